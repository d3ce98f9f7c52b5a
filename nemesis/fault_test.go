package nemesis

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/nemesis/proxy"
)

func TestAPauseDoesNotOutliveItsProcess(t *testing.T) {
	w := newWorld(square).start(t, Fault{Kind: "pause", Target: "a", For: 10 * ms}, Fault{Kind: "restart", Target: "a", At: ms, For: ms}, Fault{Kind: "pause", Target: "a", At: 5 * ms, For: 10 * ms})
	if !w.until(12 * ms).paused[0] || w.until(15 * ms).paused[0] {
		t.Error("the end of the first pause must not wake the new process, and that of the second must")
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
		s := newWorld(square).start(t, f).until(ms)
		if got := s.disturbed(); got != want || s.until(time.Second).disturbed() != "" {
			t.Errorf("%s cut %q, want %q; after healing, %q", f.Shape, got, want, s.disturbed())
		}
	}
}

func TestHealingOneFaultLeavesAnother(t *testing.T) {
	s := newWorld(square).start(t,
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
	s := newWorld(square).start(t, Fault{Kind: "clog", Target: "c", For: time.Second})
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

func TestTCPsBackoffRunsOnThroughFaultsThatComeClose(t *testing.T) {
	cut := func(at, length time.Duration) Fault { return Fault{Kind: "partition", At: at, For: length} }
	for want, schedule := range map[time.Duration][]Fault{
		0:         {{Kind: "pause", At: 0, For: 5000 * ms}, {Kind: "delay", At: 0, For: 5000 * ms}},
		1000 * ms: {cut(0, 100*ms), cut(2000*ms, 100*ms)},
		2000 * ms: {cut(0, 2000*ms), cut(4100*ms, 1500*ms)},
		5400 * ms: {cut(0, 2000*ms), cut(3900*ms, 1500*ms)},
	} {
		if got := (Cluster{Packets: true}).LongestBackoff(schedule, 6*time.Second); got != want {
			t.Errorf("%v: got %v, want %v", schedule, got, want)
		}
	}
}

func TestAFaultThatCannotActIsRefused(t *testing.T) {
	files, pair := star, Cluster{Names: []string{"a", "b"}, Nodes: 2, Links: []history.Edge{{0, 1}}}
	files.NoNetwork = true
	for _, test := range []struct {
		fault   Fault
		cluster Cluster
		want    string
	}{
		{Fault{Kind: "partition", For: ms}, files, "needs traffic"},
		{Fault{Kind: "reset"}, files, "needs traffic"},
		{Fault{Kind: "pause", For: ms, When: Grant}, files, "needs traffic"},
		{Fault{Kind: "partition", Shape: bridge, For: ms}, pair, "three in all"},
	} {
		if err := test.fault.Check(test.cluster, time.Second); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%+v: got %v, want %s", test.fault, err, test.want)
		}
		if err := test.fault.Check(star, time.Second); err != nil {
			t.Errorf("%+v: %v", test.fault, err)
		}
	}
}
