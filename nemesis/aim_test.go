package nemesis

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/nemesis/proxy"
)

// star is four nodes that share a lock on the server s.
var star = Cluster{
	Names: square.Names, Nodes: 4, Leased: true, Links: []history.Edge{{0, 4}, {1, 4}, {2, 4}, {3, 4}},
	Conflicts: []history.Edge{{0, 1}, {0, 2}, {0, 3}, {1, 2}, {1, 3}, {2, 3}},
}

// clients are a script whose lock takes two round trips to acquire, and one to renew or release.
type clients struct {
	*script
	holder  history.Node
	queue   []history.Node
	sent    map[[2]history.Node]int64
	flying  map[history.Node]string // the message that is on its way to or from each node
	notes   []string                // of each fault
	starved history.Node            // never gets the lock
}

func newClients(starved history.Node) *clients {
	return &clients{
		script: &script{links: map[string]proxy.State{}}, holder: history.Nobody, starved: starved,
		sent: map[[2]history.Node]int64{}, flying: map[history.Node]string{},
	}
}

func steer(t *testing.T, starved history.Node, schedule ...Fault) *clients {
	t.Helper()
	if err := Check(schedule, star, 6*time.Second); err != nil {
		t.Fatal(err)
	}
	c := newClients(starved)
	c.injector = Inject(schedule, star, 6*time.Second, 1, c, c)
	if c.until(time.Minute); c.disturbed() != "" || slices.ContainsFunc(c.injector.members, func(m member) bool { return m.steered != nil }) {
		t.Errorf("%+v left links slow or nodes steered: %v", schedule, c.lines)
	}
	return c
}

func (c *clients) exchange(n history.Node, messages []string, then func()) {
	if delete(c.flying, n); len(messages) == 0 {
		then()
		return
	}
	way := [2]history.Node{n, 4}
	if len(messages)%2 == 1 {
		way = [2]history.Node{4, n}
	}
	c.sent[way]++
	c.flying[n] = messages[0]
	c.At(c.now+watchDelay, func() { c.exchange(n, messages[1:], then) })
}

func (c *clients) Hold(n history.Node) {
	switch {
	case c.holder == n:
		c.At(c.now, func() { c.injector.Holding(n) })
	case n != c.starved && !slices.Contains(c.queue, n):
		c.queue = append(c.queue, n)
		c.serve()
	}
}

func (c *clients) serve() {
	if c.holder != history.Nobody || len(c.queue) == 0 {
		return
	}
	n := c.queue[0]
	c.holder, c.queue = n, c.queue[1:]
	c.exchange(n, []string{"enqueue", "enqueued", "check", "granted"}, func() {
		c.injector.Holding(n)
		c.At(c.now+300*ms, func() {
			if c.holder == n && c.flying[n] == "" {
				c.exchange(n, []string{"renew", "renewed"}, func() {})
			}
		})
	})
}

func (c *clients) Unhold(n history.Node) {
	if c.queue = slices.DeleteFunc(c.queue, func(m history.Node) bool { return m == n }); c.holder == n {
		c.exchange(n, []string{"release", "released"}, func() {
			c.holder = history.Nobody
			c.serve()
		})
	}
}

func (c *clients) Write(history.Node) {}

func (c *clients) Rest(n history.Node, until time.Duration) {
	if until > 0 {
		c.At(c.now+3*watchDelay, func() { c.injector.Resting(n) })
	}
}

func (c *clients) Traffic(from, to history.Node) proxy.Traffic {
	return proxy.Traffic{Arrived: c.sent[[2]history.Node{from, to}]}
}

func (c *clients) Record(e history.Event, note history.Note) {
	if e.Kind != history.Fault {
		return
	}
	n, met := history.Node(slices.Index(star.Names, note.Nodes[0])), "idle"
	switch {
	case e.Has(history.Failed):
		met = "missed"
	case n == 4:
		met = "held by " + star.Names[c.holder]
	case c.flying[n] != "":
		met = c.flying[n]
	case c.holder == n:
		met = "holding"
	case slices.Contains(c.queue, n):
		met = "waiting"
	}
	c.notes = append(c.notes, met)
}

func TestAFaultMeetsWhatItIsAimedAt(t *testing.T) {
	for _, test := range []struct {
		Fault
		want string
	}{
		{Fault{Kind: "pause", Target: Eater}, "holding"},
		{Fault{Kind: "pause", Target: Waiter}, "waiting"},
		{Fault{Kind: "pause", Target: Idle}, "idle"},
		{Fault{Kind: "pause", Target: "c", When: Held}, "holding"},
		{Fault{Kind: "reset", When: Acquire}, "enqueue"},
		{Fault{Kind: "reset", When: Acquire, Step: 3}, "check"},
		{Fault{Kind: "reset", When: Acquire, Step: 9}, "granted"},
		{Fault{Kind: "partition", When: Grant}, "granted"},
		{Fault{Kind: "pause", When: Renewal}, "renew"},
		{Fault{Kind: "partition", When: Renewal, Step: 2}, "renewed"},
		{Fault{Kind: "pause", When: Renewal, Within: 200 * ms}, "missed"},
		{Fault{Kind: "reset", When: Release}, "release"},
		{Fault{Kind: "lose-reply"}, "enqueued"},
		{Fault{Kind: "lose-reply", When: Release}, "released"},
		{Fault{Kind: "pause", Target: Eater, At: 5900 * ms}, "missed"}, // it has 25 ms, and the acquire takes 40
		{Fault{Kind: "pause", Target: Eater, At: 5000 * ms, For: 1000 * ms}, "holding"},
	} {
		if test.For == 0 {
			test.For = 100 * ms
		}
		if got := steer(t, history.Nobody, test.Fault).notes; !slices.Equal(got, []string{test.want}) {
			t.Errorf("%+v met %q, want %s", test.Fault, got, test.want)
		}
	}
}

func TestAnUnfairLockStillHasItsHolderHit(t *testing.T) {
	for starved := range history.Node(4) {
		if got := steer(t, starved, Fault{Kind: "pause", For: ms}).notes; !slices.Equal(got, []string{"holding"}) {
			t.Errorf("with %s starved it met %q", star.Names[starved], got)
		}
	}
}

func TestFaultsOnServersShareOneHold(t *testing.T) {
	pause := func(at time.Duration) Fault {
		return Fault{Kind: "pause", Target: "s", When: Held, At: at, For: 50 * ms}
	}
	c := steer(t, history.Nobody, pause(0), pause(500*ms), pause(1200*ms))
	if len(c.notes) != 3 || len(slices.Compact(c.notes)) != 1 || !strings.HasPrefix(c.notes[0], "held by") {
		t.Error(c.notes)
	}
}

func TestOnlyALossByTheSecondHolderBringsALongHold(t *testing.T) {
	cluster := star
	cluster.Lease = 800 * ms
	longHolds := 0
	for loser := range history.Node(4) {
		c := newClients(history.Nobody)
		c.injector = Inject([]Fault{{Kind: "partition", Target: "a", When: Held, For: time.Second}}, cluster, 6*time.Second, 1, c, c)
		c.until(1100 * ms).injector.Lost(loser)
		if c.until(8100 * ms); c.holder != history.Nobody { // it is asked at 7.2 s, and keeps the lock for 900 ms
			longHolds++
		}
		if c.until(time.Minute); c.holder != history.Nobody {
			t.Errorf("after a loss at %s the lock is kept for good", star.Names[loser])
		}
	}
	if longHolds != 1 {
		t.Errorf("a loss at %d of the nodes brought a long hold", longHolds)
	}
}

func TestMomentsAreReadAndChecked(t *testing.T) {
	asked, err := Parse("reset@grant+partition:isolate:waiter@held+crash:me@home")
	if got := fmt.Sprint(asked[0].When, " ", asked[1].Target, " ", asked[1].When, " ", asked[2].Target); err != nil || got != "grant waiter held me@home" {
		t.Error(got, err)
	}
	if _, err := Parse("reset@grnat"); err == nil || !strings.Contains(err.Error(), `did you mean "grant"`) {
		t.Error(err)
	}
	election, named := star, square
	election.Kept, named.Names = true, []string{"idle", "b", "c", "d", "s"}
	for want, err := range map[string]error{
		"`step` counts":       Fault{Kind: "reset", Step: 2}.Check(star, time.Second),
		"waits for none":      Fault{Kind: "reset", Within: ms}.Check(star, time.Second),
		"a moment of its own": Fault{Kind: "reset", Target: Idle, When: Grant}.Check(star, time.Second),
		"a reply is lost at":  Fault{Kind: "lose-reply", When: Held}.Check(star, time.Second),
		"in an election":      Fault{Kind: "reset", When: Release}.Check(election, time.Second),
		"no client":           Fault{Kind: "reset", Target: Waiter}.Check(square, time.Second),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if err := (Fault{Kind: "crash", Target: Idle}).Check(named, time.Second); err != nil {
		t.Error("a node that is named idle:", err)
	}
}
