package nemesis

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/dining-chaos/chaos/analysis/history"
)

var update = flag.Bool("update", false, "write the transcripts in testdata again")

// stagings are played by TestScenarios. Each has its transcript in testdata/NAME.txt, with times in milliseconds.
var stagings = []struct {
	name    string
	cluster Cluster
	prepare func(*world)
	faults  []Fault
}{
	{"random", star, nil, []Fault{{Kind: "pause", Target: Random, At: ms, For: 10 * ms}}},
	{"named", star, nil, []Fault{{Kind: "crash", Target: "a"}, {Kind: "pause", Target: "a", At: ms, For: ms}, {Kind: "restart", Target: "a", At: 5 * ms}}},
	{"leader", func() Cluster { c := star; c.ServersElect = true; return c }(), nil, []Fault{{Kind: "pause", Target: Leader, For: ms, Within: 100 * ms}}},
	{"server", star, slowToStart, []Fault{{Kind: "restart", Target: AnyServer, For: 10 * ms}, {Kind: "pause", Target: "a", At: 20 * ms, For: ms}}},
	{"server-never-ready", star, func(w *world) { w.startup = 2 * time.Hour }, []Fault{{Kind: "restart", Target: AnyServer}}},
	{"eater", star, nil, []Fault{{Kind: "pause", For: 100 * ms}}},
	{"eater-of-an-unfair-lock", star, func(w *world) { w.starved = "b" }, []Fault{{Kind: "pause", For: 100 * ms}}},
	{"eater-reset", star, nil, []Fault{{Kind: "reset", Target: Eater, For: 10 * ms}}},
	{"eater-with-an-unknown-lease", expiring(star, 0), withLease(30 * time.Second), []Fault{{Kind: "crash"}, {Kind: "pause", Target: Random, At: time.Second, For: ms}}},
	{"held-too-late", star, nil, []Fault{{Kind: "pause", Target: "a", When: Held, For: 100 * ms, Within: 25 * ms}}},
	{"held-over-a-restart", expiring(star, time.Second), slowToStart, []Fault{{Kind: "restart", Target: "s", For: 10 * ms}}},
	{"held-over-two-faults", star, nil, []Fault{{Kind: "pause", Target: "s", When: Held, For: 50 * ms}, {Kind: "pause", Target: "s", When: Held, At: 500 * ms, For: 50 * ms}}},
	{"expiry-paused", expiring(star, 0), withLease(30 * time.Second), []Fault{{Kind: "pause", When: Expiry, For: 500 * ms}}},
	{"expiry-cut-off", expiring(star, time.Second), withLease(time.Second), []Fault{{Kind: "partition", When: Expiry, For: 1500 * ms}}},
	{"expiry-of-a-leader", func() Cluster { c := expiring(star, 0); c.HolderNeverReleases = true; return c }(), func(w *world) { w.lease, w.clings = 2*time.Second, true }, []Fault{{Kind: "partition", When: Expiry, For: 500 * ms}}},
	{"expiry-never", expiring(star, 0), nil, []Fault{{Kind: "pause", When: Expiry, For: 500 * ms}}},
	{"expiry-over-a-restart", expiring(star, 0), slowToStart, []Fault{{Kind: "restart", Target: "s", When: Expiry, For: 10 * ms}}},
	{"unaware", expiring(star, time.Second), nil, []Fault{{Kind: "restart", Target: "s", When: Unaware, For: 10 * ms}}},
	{"failover", twoServers(), nil, []Fault{{Kind: "partition", Target: "s", When: Failover, For: 100 * ms}}},
	{"unaware-of-a-reset", expiring(star, time.Second), nil, []Fault{{Kind: "reset", When: Unaware, For: 10 * ms}}},
	{"waiter", star, nil, []Fault{{Kind: "pause", Target: Waiter, For: 100 * ms}}},
	{"waiter-held", expiring(star, time.Second), nil, []Fault{{Kind: "partition", Target: Waiter, When: Held, For: 100 * ms}}},
	{"idle", star, nil, []Fault{{Kind: "pause", Target: Idle, For: 100 * ms}}},
	{"acquire", star, nil, []Fault{{Kind: "reset", When: Acquire, Step: 3}}},
	{"acquire-past-its-end", star, nil, []Fault{{Kind: "reset", When: Acquire, Step: 9}}},
	{"acquire-reply", star, nil, []Fault{{Kind: "lose-reply"}}},
	{"grant", star, nil, []Fault{{Kind: "partition", When: Grant, For: 100 * ms}}},
	{"renewal", star, nil, []Fault{{Kind: "partition", When: Renewal, Step: 2, For: 100 * ms}}},
	{"renewed", expiring(star, 0), withLease(3 * time.Second), []Fault{{Kind: "pause", When: Renewed, For: 500 * ms}}},
	{"renewal-too-late", star, nil, []Fault{{Kind: "lose-reply", When: Renewal, Within: 200 * ms}}},
	{"release", star, nil, []Fault{{Kind: "lose-reply", When: Release}}},
	{"uncontended", star, nil, []Fault{{Kind: "slow-disk", Target: "s", When: Uncontended, For: 100 * ms}}},
	{"expiry-of-a-slow-disk", expiring(star, 0), func(w *world) { w.syncs = 1 }, []Fault{{Kind: "slow-disk", Target: "s", When: Expiry, For: 100 * ms}}},
	{"expiry-of-an-idle-disk", expiring(star, 0), nil, []Fault{{Kind: "slow-disk", Target: "s", When: Expiry, For: 100 * ms}}},
	{"stalls-nest", square, nil, []Fault{{Kind: "slow-disk", Target: "s", For: 10 * ms}, {Kind: "slow-disk", Target: "s", At: 5 * ms, For: 10 * ms}}},
	{"skews-add-up", square, nil, []Fault{{Kind: "skew", Target: "a", For: 10 * ms, By: time.Minute}, {Kind: "skew", Target: "a", At: 5 * ms, For: 10 * ms, By: -time.Second}}},
	{"terminate", star, stopsIn(300 * ms), []Fault{{Kind: "terminate"}, {Kind: "pause", Target: Random, At: 100 * ms, For: ms}}},
	{"terminate-for-a-time", square, stopsIn(ms), []Fault{{Kind: "terminate", Target: "a", For: 100 * ms}}},
	{"terminate-past-the-grace", star, stopsIn(time.Minute), []Fault{{Kind: "terminate", Target: Waiter, When: Held}}},
	{"terminate-then-crash", square, stopsIn(time.Second), []Fault{{Kind: "terminate", Target: "a", For: 100 * ms}, {Kind: "crash", Target: "a", At: 50 * ms}}},
	{"rolling", expiring(star, time.Second), stopsIn(100 * ms), []Fault{{Kind: "rolling"}}},
	{"rolling-servers", func() Cluster { c := star; c.Names = []string{"a", "b", "c", "s", "t"}; return c }(), slowToStart, []Fault{{Kind: "rolling", Target: AnyServer}}},
	{"replaced-after-recovery", expiring(star, time.Second), withLease(time.Second), []Fault{
		{Kind: "crash", Replaced: true, AfterRecovery: true}, {Kind: "crash", At: 10 * ms, Replaced: true, AfterRecovery: true},
		{Kind: "crash", At: 20 * ms, Replaced: true, AfterRecovery: true},
	}},
	{"hand-over", func() Cluster { c := expiring(star, 200*ms); c.OutlastsLease = true; return c }(), nil, nil},
	{"pauses-nest", square, nil, []Fault{{Kind: "pause", Target: "a", For: 10 * ms}, {Kind: "pause", Target: "a", At: 5 * ms, For: 10 * ms}}},
	{"cut-of-a-dead-node", square, nil, []Fault{{Kind: "crash", Target: "b"}, {Kind: "partition", Target: "b", At: ms, For: ms}}},
}

func twoServers() Cluster {
	c := expiring(star, time.Second)
	c.Names, c.Links = append(slices.Clip(c.Names), "t"), slices.Clip(c.Links)
	for n := range history.Node(len(c.Names) - 1) {
		c.Links = append(c.Links, history.Edge{n, history.Node(len(c.Names) - 1)})
	}
	return c
}

func slowToStart(w *world) { w.startup = 4 * time.Second }

func stopsIn(d time.Duration) func(*world) { return func(w *world) { w.shutdown = d } }

func withLease(lease time.Duration) func(*world) { return func(w *world) { w.lease = lease } }

func TestScenarios(t *testing.T) {
	var all string
	for _, test := range stagings {
		w := newWorld(test.cluster)
		if test.prepare != nil {
			test.prepare(w)
		}
		got, path := w.play(t, test.faults...).transcript()+"\n", filepath.Join("testdata", test.name+".txt")
		if *update {
			if err := os.WriteFile(path, []byte(got), 0o666); err != nil {
				t.Fatal(err)
			}
		}
		want, err := os.ReadFile(path)
		if diff := cmp.Diff(string(want), got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", test.name, err, diff)
		}
		all += got
	}
	for _, s := range scenarios {
		if !strings.Contains(all, " scenario "+s.Name+"\n") {
			t.Errorf("no transcript shows the scenario %s", s.Name)
		}
	}
}

func TestAnUnfairLockStillHasItsHolderHit(t *testing.T) {
	for _, starved := range star.Names[:star.Nodes] {
		w := newWorld(star)
		w.starved = starved
		if lines := w.play(t, Fault{Kind: "pause", For: ms}).lines; !slices.ContainsFunc(lines, func(l string) bool { return strings.HasSuffix(l, " staged") }) {
			t.Errorf("with %s starved: %q", starved, lines)
		}
	}
}

func TestTheRunSaysThatItWaitsForALease(t *testing.T) {
	w := newWorld(expiring(star, 0)).start(t, Fault{Kind: "pause", When: Expiry, For: 500 * ms})
	w.At(10*time.Second, func() {})
	if got := w.until(10 * time.Second).injector.Waiting(); !strings.Contains(got, "--lease none") || w.injector.Now() > time.Second {
		t.Errorf("at %v of the schedule it says %q", w.injector.Now(), got)
	}
	if got := w.until(time.Hour).injector.Waiting(); got != "" {
		t.Error(got)
	}
}

func TestMomentsAreReadAndChecked(t *testing.T) {
	asked, err := Parse("reset@grant+partition:isolate:waiter@held+crash:me@home", star)
	if got := fmt.Sprint(asked[0].When, " ", asked[1].Target, " ", asked[1].When, " ", asked[2].Target); err != nil || got != "grant waiter held me@home" {
		t.Error(got, err)
	}
	if _, err := Parse("reset@grnat", star); err == nil || !strings.Contains(err.Error(), `did you mean "grant"`) {
		t.Error(err)
	}
	election, named := star, square
	election.HolderNeverReleases, named.Names = true, []string{"idle", "b", "c", "d", "s"}
	for want, err := range map[string]error{
		"`step` counts":       Fault{Kind: "reset", Step: 2}.Check(star, time.Second),
		"waits for none":      Fault{Kind: "reset", Within: ms}.Check(star, time.Second),
		"a moment of its own": Fault{Kind: "reset", Target: Idle, When: Grant}.Check(star, time.Second),
		"a reply is lost at":  Fault{Kind: "lose-reply", When: Held}.Check(star, time.Second),
		"in an election":      Fault{Kind: "reset", When: Release}.Check(election, time.Second),
		"no client":           Fault{Kind: "reset", Target: Waiter}.Check(square, time.Second),
		"keeps a holder":      Fault{Kind: "reset", When: Expiry}.Check(star, time.Second),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if err := (Fault{Kind: "crash", Target: Idle}).Check(named, time.Second); err != nil {
		t.Error("a node that is named idle:", err)
	}
}
