package detector

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/impl/guarded"
	"github.com/dining-chaos/chaos/impl/host"
)

// transcript plays beats from one peer at the given milliseconds, a negative
// one being a hello, and returns what the detector said until 10 s.
func transcript(t *testing.T, spec string, beats ...int) string {
	t.Helper()
	var said []string
	node := host.NewNode(host.Config{Incarnation: host.First, Record: func(e history.Event) {
		said = append(said, fmt.Sprint(e.Kind, " ", e.T.Milliseconds()))
	}})
	config, err := Parse(spec, DefaultHeartbeat)
	if err != nil {
		t.Fatal(err)
	}
	c, _ := node.Program().Add("detector", 0)
	New(c, config, []guarded.Peer{1})
	runUntil := func(end time.Duration) {
		for next := node.Program().Deadline(); next < end; next = node.Program().Deadline() {
			node.Step(next, nil)
		}
	}
	for _, ms := range beats {
		m := guarded.Message{From: 1}
		if ms < 0 {
			ms, m.Hello = -ms, 2
		}
		at := time.Duration(ms) * time.Millisecond
		runUntil(at)
		node.Step(at, func() { c.Deliver(m) })
	}
	runUntil(10 * time.Second)
	return strings.Join(said, ", ")
}

func TestTranscripts(t *testing.T) {
	for _, test := range []struct {
		why, spec string
		beats     []int
		want      string
	}{
		{"silence from the start", "adaptive", nil, "suspect 250"},
		{"beats keep it quiet", "adaptive", []int{50, 100, 300}, "suspect 550"},
		{"a mistake raises the timeout to the silence and a beat", "adaptive", []int{100, 1100, 2100}, "suspect 350, trust 1100, suspect 3150"},
		{"a restart does not", "adaptive", []int{100, -1100, 1101}, "suspect 350, trust 1100, suspect 1351"},
		{"and a new incarnation starts afresh", "adaptive", []int{1000, -1500}, "suspect 250, trust 1000, suspect 1750"},
		{"fixed never learns", "fixed:100ms", []int{1000, 2000}, "suspect 100, trust 1000, suspect 1100, trust 2000, suspect 2100"},
		{"phi on steady beats", "phi", []int{50, 100, 150}, "suspect 409"},
		{"phi waits for the mean, 135, and 5.23 deviations of 106", "phi", []int{50, 290, 300, 540}, "suspect 1228"},
	} {
		if got := transcript(t, test.spec, test.beats...); got != test.want {
			t.Errorf("%s: %s, want %s", test.why, got, test.want)
		}
	}
}

// The figures are those of Akka's tests, for a mean of 1000 ms and a deviation of 100 ms.
func TestPhiMatchesAkka(t *testing.T) {
	for silence, want := range map[float64]float64{1000: 0.3, 1200: 1.6, 1400: 4.7, 1600: 10.8, 1700: 15.3} {
		if got := phi((silence - 1000) / 100); math.Abs(got-want) > 0.1 {
			t.Errorf("phi after %v ms is %.2f, want %v", silence, got, want)
		}
	}
}

func TestSuspectsAnswersForEachPeerAsOthersComeAndGo(t *testing.T) {
	node := host.NewNode(host.Config{Incarnation: host.First})
	config, _ := Parse("fixed:100ms", DefaultHeartbeat)
	c, _ := node.Program().Add("detector", 0)
	d := New(c, config, []guarded.Peer{1, 2, 3})
	for _, step := range []struct {
		do   func()
		want [3]bool
	}{
		{nil, [3]bool{true, true, true}},
		{func() { c.Deliver(guarded.Message{From: 1}) }, [3]bool{false, true, true}},
		{func() { d.Unwatch(1) }, [3]bool{false, true, true}},
		{func() { d.Unwatch(2) }, [3]bool{false, false, true}},
		{func() { d.Watch(2) }, [3]bool{false, false, true}},
		{func() { c.Deliver(guarded.Message{From: 3}) }, [3]bool{}},
	} {
		node.Step(time.Second, step.do)
		if got := [3]bool{d.Suspects(1), d.Suspects(2), d.Suspects(3)}; got != step.want {
			t.Fatalf("it suspects %v, want %v", got, step.want)
		}
	}
}
