package nemesis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/nemesis/proxy"
)

const ms = time.Millisecond

// square is a ring of a, b, c and d, and a server s that a talks to.
var square = Cluster{Names: []string{"a", "b", "c", "d", "s"}, Nodes: 4, Links: []history.Edge{{0, 1}, {1, 2}, {2, 3}, {3, 0}, {0, 4}}}

// script is a runtime that writes down what is done to it.
type script struct {
	now       time.Duration
	timers    []timer
	lines     []string
	links     map[string]proxy.State
	injector  *Injector
	eatsAfter time.Duration // 0 for never
}

type timer struct {
	at   time.Duration
	fire func()
}

func play(t *testing.T, eatsAfter time.Duration, schedule ...Fault) *script {
	t.Helper()
	if err := Check(schedule, square, 6*time.Second); err != nil {
		t.Fatal(err)
	}
	s := &script{links: map[string]proxy.State{}, eatsAfter: eatsAfter}
	s.injector = Inject(schedule, square, 6*time.Second, 1, s, s)
	return s
}

func (s *script) until(end time.Duration) *script {
	for len(s.timers) > 0 && s.timers[0].at <= end {
		first := s.timers[0]
		s.timers, s.now = s.timers[1:], first.at
		first.fire()
	}
	return s
}

func (s *script) say(what string, n history.Node) {
	s.lines = append(s.lines, fmt.Sprint(s.now.Milliseconds(), " ", what, " ", square.Names[n]))
}

func (s *script) At(t time.Duration, f func()) {
	s.timers = append(s.timers, timer{t, f})
	slices.SortStableFunc(s.timers, func(a, b timer) int { return cmp.Compare(a.at, b.at) })
}

func (s *script) Record(e history.Event, _ history.Note) {
	s.lines = append(s.lines, "["+e.Kind.String()+"]")
}
func (s *script) Now() time.Duration              { return s.now }
func (s *script) Kill(n history.Node)             { s.say("kill", n) }
func (s *script) Start(n history.Node, wipe bool) { s.say(fmt.Sprint("start wipe=", wipe), n) }
func (s *script) Pause(n history.Node)            { s.say("stop", n) }
func (s *script) Resume(n history.Node)           { s.say("continue", n) }
func (s *script) Reset(_, b history.Node)         { s.say("reset to", b) }
func (s *script) Unhold(n history.Node)           { s.say("unhold", n) }
func (s *script) Leader() history.Node            { return history.Nobody }

func (s *script) Hold(n history.Node) {
	if s.say("hold", n); s.eatsAfter > 0 {
		s.At(s.now+s.eatsAfter, func() { s.injector.Holding(n) })
	}
}

func (s *script) Shape(from, to history.Node, state proxy.State) {
	s.links[square.Names[from]+square.Names[to]] = state
}

func (s *script) disturbed() string {
	var list []string
	for link, state := range s.links {
		if state != (proxy.State{}) {
			list = append(list, link)
		}
	}
	slices.Sort(list)
	return strings.Join(list, " ")
}

func TestTranscripts(t *testing.T) {
	for _, test := range []struct {
		why       string
		eatsAfter time.Duration
		schedule  []Fault
		want      string
	}{
		{"a crash waits for the meal", 7 * ms, []Fault{{Kind: "crash", At: ms}},
			"1 hold X, [crash], 8 kill X"},
		{"but not for ever", 0, []Fault{{Kind: "crash", At: ms}},
			"1 hold X, [crash], 6000 kill X"},
		{"a paused meal stays open", 7 * ms, []Fault{{Kind: "pause", At: ms, For: 10 * ms}},
			"1 hold X, [fault], 8 stop X, 18 continue X, [heal], 18 unhold X"},
		{"pauses nest", 0, []Fault{{Kind: "pause", Target: "a", For: 10 * ms}, {Kind: "pause", Target: "a", At: 5 * ms, For: 10 * ms}},
			"[fault], 0 stop a, [fault], [heal], 15 continue a, [heal]"},
		{"a pause does not outlive its process", 0, []Fault{{Kind: "pause", Target: "a", For: 10 * ms}, {Kind: "restart", Target: "a", At: ms, For: ms}},
			"[fault], 0 stop a, [crash], 1 kill a, [restart], 2 start wipe=false a, [heal]"},
		{"the dead cannot be paused, but can come back", 0, []Fault{{Kind: "crash", Target: "a"}, {Kind: "pause", Target: "a", At: ms, For: ms}, {Kind: "restart", Target: "a", At: 5 * ms}},
			"[crash], 0 kill a, [skipped], [restart], 5 start wipe=false a"},
		{"a server's restart is a fault", 0, []Fault{{Kind: "restart", Target: AnyServer, For: ms, Wipe: true}},
			"[fault], 0 kill s, 1 start wipe=true s, [heal]"},
		{"a reset comes after a stall", 0, []Fault{{Kind: "reset", Target: "b", For: 9 * ms}},
			"[fault], 9 reset to a, 9 reset to c, [heal]"},
		{"a cut that no live pair feels is no fault", 0, []Fault{{Kind: "crash", Target: "b"}, {Kind: "partition", Target: "b", At: ms, For: ms}},
			"[crash], 0 kill b, [skipped]"},
	} {
		s := play(t, test.eatsAfter, test.schedule...).until(time.Hour)
		_, victim, _ := strings.Cut(s.lines[0], "hold ")
		if got, want := strings.Join(s.lines, ", "), strings.ReplaceAll(test.want, "X", victim); got != want {
			t.Errorf("%s:\n got %s\nwant %s", test.why, got, want)
		}
	}
}

func TestShapes(t *testing.T) {
	for want, f := range map[string]Fault{
		"ab ba bc cb":       {Shape: "isolate"},
		"ba bc":             {Shape: "one-way"},
		"bc":                {Shape: "one-way", Peer: "c"},
		"ab ba":             {Shape: "edge", Peer: "a"},
		"ad as bc cb da sa": {Shape: "halves", Group: []string{"a", "b"}},
		"ad as da sa":       {Shape: "bridge", Group: []string{"a", "b"}},
	} {
		f.Kind, f.Target, f.For = "partition", "b", time.Second
		s := play(t, 0, f).until(ms)
		if got := s.disturbed(); got != want || s.until(time.Second).disturbed() != "" {
			t.Errorf("%s cut %q, want %q; after healing, %q", f.Shape, got, want, s.disturbed())
		}
	}
}

func TestHealingOneFaultLeavesAnother(t *testing.T) {
	s := play(t, 0,
		Fault{Kind: "partition", Target: "b", For: 10 * ms},
		Fault{Kind: "delay", Target: "c", For: 20 * ms, Delay: ms})
	if got := s.until(5 * ms).links["bc"]; got != (proxy.State{Stalled: true, Delay: ms}) {
		t.Errorf("under both: %+v", got)
	}
	if got := s.until(15 * ms).links["bc"]; got != (proxy.State{Delay: ms}) {
		t.Errorf("under the delay: %+v", got)
	}
}

func TestClogFreesLinksInAnotherOrder(t *testing.T) {
	s := play(t, 0, Fault{Kind: "clog", Target: "c", For: time.Second})
	var stalls, frees []string
	for now, before := time.Duration(0), []string{}; now <= time.Second; now += ms {
		after := strings.Fields(s.until(now).disturbed())
		stalls = append(stalls, slices.DeleteFunc(slices.Clone(after), func(l string) bool { return slices.Contains(before, l) })...)
		frees = append(frees, slices.DeleteFunc(before, func(l string) bool { return slices.Contains(after, l) })...)
		before = after
	}
	if len(stalls) != 6 || len(frees) != 6 || slices.Equal(stalls, frees) {
		t.Errorf("stalled %v, freed %v", stalls, frees)
	}
}

func TestDrawnSchedulesStartEarlyAndHealInTime(t *testing.T) {
	for _, spec := range []string{"crash", "restart", "pause", "partition", "partition:bridge", "delay", "reset", "clog", "all", "crash+crash+crash"} {
		asked, err := Parse(spec)
		if err != nil {
			t.Fatal(err)
		}
		for seed := range uint64(50) {
			duration := []time.Duration{12 * ms, time.Second, 6 * time.Second}[seed%3]
			schedule := Draw(asked, square, duration, time.Duration(seed%2)*2*time.Second, seed)
			if err := Check(schedule, square, duration); err != nil || schedule[0].At > duration/3 {
				t.Fatalf("%s, seed %d: %v in %+v", spec, seed, err, schedule)
			}
			s := &script{links: map[string]proxy.State{}}
			s.injector = Inject(schedule, square, duration, seed, s, s)
			if s.until(duration); len(s.timers) > 0 || s.disturbed() != "" || len(s.lines) == 0 {
				t.Fatalf("%s, seed %d: not healed by %v: %v", spec, seed, duration, s.lines)
			}
		}
	}
}

func TestUnderALeaseFaultsTakeTurnsAndOutlastIt(t *testing.T) {
	const lease = 2 * time.Second
	asked, _ := Parse("all")
	for seed := range uint64(50) {
		duration := Room(asked, lease) * time.Duration(1+seed%3)
		schedule, free := Draw(asked, square, duration, lease, seed), time.Duration(0)
		if err := Check(schedule, square, duration); err != nil || len(schedule) < len(asked) {
			t.Fatalf("seed %d: %v in %+v", seed, err, schedule)
		}
		for _, f := range schedule {
			if f.At < free || f.kind().lasts == always && f.For < lease*3/2 {
				t.Fatalf("seed %d: %+v in %+v", seed, f, schedule)
			}
			free = f.At + max(f.For, lease)
		}
	}
	if CheckRoom(asked, lease, lease) == nil || CheckRoom(asked[:1], lease, lease) != nil || CheckRoom(asked, 2*lease, lease) != nil {
		t.Error("only a fault that must last needs room")
	}
}

func TestTheFirstFaultOfAKindTestsTheLease(t *testing.T) {
	const lease = 2 * time.Second
	cluster := square
	cluster.Lease = lease
	for seed := range uint64(20) {
		if f := Draw([]Fault{{Kind: "partition"}}, cluster, 3*lease, lease, seed)[0]; f.Target != Eater || f.Shape != "isolate" || f.For <= lease {
			t.Errorf("it does not cut off a holder: %+v", f)
		}
		if f := Draw([]Fault{{Kind: "restart", Target: AnyServer}}, cluster, 3*lease, lease, seed)[0]; f.For >= lease/2 {
			t.Errorf("no lease would outlast %+v", f)
		}
	}
}

func TestAMealOutlastsAReset(t *testing.T) {
	lines := play(t, 7*ms, Fault{Kind: "reset", Target: Eater, At: ms, For: 10 * ms}).until(time.Second).lines
	if !strings.HasPrefix(lines[len(lines)-1], "268 unhold") {
		t.Error(lines)
	}
}

func TestLongestStretch(t *testing.T) {
	pause := func(target string, at, length time.Duration) Fault {
		return Fault{Kind: "pause", Target: target, At: at * ms, For: length * ms}
	}
	for want, schedule := range map[time.Duration][]Fault{
		0:    {{Kind: "crash"}},
		300:  {pause("a", 0, 200), pause("a", 500, 300)},
		450:  {pause("a", 0, 200), pause("b", 150, 300)},
		1200: {pause(Eater, 0, 900), pause("a", 1500, 300)}, // the first may come a second late
	} {
		if got := LongestStretch(schedule, 6*time.Second); got != want*ms {
			t.Errorf("%+v: %v, want %v", schedule, got, want*ms)
		}
	}
}

func TestBadFaultsAreRefused(t *testing.T) {
	crash := Fault{Kind: "crash"}
	for want, schedule := range map[string][]Fault{
		`did you mean "pause"`:  {{Kind: "puase"}},
		`unknown target "e"`:    {{Kind: "crash", Target: "e"}},
		"needs `for`":           {{Kind: "pause"}},
		"takes no `for`":        {{Kind: "crash", For: ms}},
		"over by the duration":  {{Kind: "pause", At: 900 * ms, For: 200 * ms}},
		"needs `delay`":         {{Kind: "delay", For: ms}},
		"only a partition":      {{Kind: "pause", For: ms, Peer: "a"}},
		"have no link":          {{Kind: "partition", Shape: "edge", Target: "a", Peer: "c", For: ms}},
		"has no leader":         {{Kind: "crash", Target: Leader}},
		"all but one may crash": {crash, crash, crash, crash},
	} {
		if err := Check(schedule, square, time.Second); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("crash:a+partition:halves:b, all")
	f.Fuzz(func(t *testing.T, spec string) {
		asked, err := Parse(spec)
		if err != nil || len(asked) > 100 {
			return
		}
		if schedule := Draw(asked, square, time.Second, 0, 1); Spell(asked) != none && len(schedule) < len(asked) {
			t.Errorf("%q: %d faults for %d kinds", spec, len(schedule), len(asked))
		}
	})
}

func TestTCPsBackoffRunsOnThroughFaultsThatComeClose(t *testing.T) {
	cut := func(at, length time.Duration) Fault { return Fault{Kind: "partition", At: at, For: length} }
	for want, schedule := range map[time.Duration][]Fault{
		0:         {{Kind: "pause", At: 0, For: 5000 * ms}, {Kind: "delay", At: 0, For: 5000 * ms}},
		1000 * ms: {cut(0, 100*ms), cut(2000*ms, 100*ms)},
		2000 * ms: {cut(0, 2000*ms), cut(4100*ms, 1500*ms)},
		5400 * ms: {cut(0, 2000*ms), cut(3900*ms, 1500*ms)},
	} {
		if got := LongestBackoff(schedule, 6*time.Second); got != want {
			t.Errorf("%v: got %v, want %v", schedule, got, want)
		}
	}
}
