package sim

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/history"
	_ "github.com/dining-chaos/chaos/harness/internal/systems"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/harness/plan"
	"github.com/dining-chaos/chaos/harness/system"
)

// worldOf reads a plan whose lines are separated by semicolons.
func worldOf(t *testing.T, text string) *world {
	t.Helper()
	p, err := plan.Read(strings.NewReader(strings.ReplaceAll("sim: true; seed: 1; "+text, "; ", "\n")))
	if err != nil {
		t.Fatal(err)
	}
	resolved, err := trial.New(p)
	if err != nil {
		t.Fatal(err)
	}
	return newWorld(resolved)
}

// swept makes a world sweep, however small it is.
func swept(w *world) *world {
	w.sweep = newSweep(w)
	return w
}

// judged runs a world, and judges its history as it would be read from its file.
func judged(t *testing.T, w *world) (*history.History, *analysis.Results) {
	t.Helper()
	h := w.run(t.Context(), trial.Workspace{})
	if !slices.IsSortedFunc(h.Events, func(a, b history.Event) int { return cmp.Compare(a.T, b.T) }) {
		t.Error("the events are out of order")
	}
	var file bytes.Buffer
	if err := history.Write(&file, h); err != nil {
		t.Fatal(err)
	}
	h, _, err := history.Read(&file)
	if err != nil {
		t.Fatal(err)
	}
	return h, analysis.Judge(h, analysis.Options{})
}

func TestARunThatFillsItsHistoryFailsOnABreachAndNeverPasses(t *testing.T) {
	const short = "duration: 500ms; patience: 500ms"
	whole, _ := judged(t, worldOf(t, short))
	for _, test := range []struct {
		world     *world
		maxEvents int
		want      analysis.Status
	}{
		{worldOf(t, short), len(whole.Events), analysis.Pass},
		{worldOf(t, short), len(whole.Events) - 1, analysis.Unknown},
		{worldOf(t, short), 1000, analysis.Unknown},
		{worldOf(t, short), 1001, analysis.Unknown},
		{swept(worldOf(t, short)), 1002, analysis.Unknown},
		{worldOf(t, short+"; mutant: keep-fork"), 1000, analysis.Fail},
	} {
		test.world.maxEvents = test.maxEvents
		h, results := judged(t, test.world)
		if len(h.Events) != test.maxEvents || results.Verdict != test.want {
			t.Errorf("%d of %d events: %s, want %s: %+v", len(h.Events), test.maxEvents, results.Verdict, test.want, results.Checks)
		}
		if reason := results.Checks["health"].Reason; test.want != analysis.Pass && !strings.Contains(reason, "reached the limit") {
			t.Errorf("health says %q", reason)
		}
	}
}

func TestOnlyALargeSparseGraphIsSwept(t *testing.T) {
	for text, want := range map[string]bool{
		"nodes: 300":                   true,
		"nodes: 300; topology: grid":   true,
		"nodes: 100":                   false,
		"nodes: 300; topology: clique": false,
		"nodes: 300; latency: 0s":      false,
	} {
		if got := worldOf(t, text).sweep != nil; got != want {
			t.Errorf("%s: swept is %v", text, got)
		}
	}
}

// Only the order of what reaches a node at one instant is open, so the diners begin at drawn times, and no two links are alike.
func TestASweepGivesEachNodeTheMealsThatItHasInOrderOfTime(t *testing.T) {
	const load = "nodes: 40; duration: 300ms; patience: 100ms; think: 3ms; regions: a+b+c; " +
		"latency-matrix: [[from, a, b, c], [a, 1.003, 1.117, 2.339], [b, 0.701, 1.511, 1.913], [c, 3.001, 0.907, 1.229]]; "
	meals := func(w *world) []history.Event {
		h, _ := judged(t, w)
		list := slices.DeleteFunc(h.Events, func(e history.Event) bool { return e.Kind != history.Eat })
		slices.SortStableFunc(list, func(a, b history.Event) int { return cmp.Compare(a.Node, b.Node) })
		return list
	}
	for _, text := range []string{"topology: ring", "topology: grid", "topology: star", "topology: random; drift: 5%"} {
		if got, want := meals(swept(worldOf(t, load+text))), meals(worldOf(t, load+text)); len(want) < 400 || !slices.Equal(got, want) {
			t.Errorf("%s: the %d meals differ from the %d in order of time", text, len(got), len(want))
		}
	}
}

func TestASweepKeepsTheVerdictsOfFaults(t *testing.T) {
	for text, want := range map[string]analysis.Status{
		"nemesis: all": analysis.Pass,
		"nemesis: all; topology: tree; latency: 20ms":            analysis.Pass,
		"nemesis: rolling; stop-early: true":                     analysis.Pass,
		"nemesis: pause; exclusion: strict":                      analysis.Fail,
		"system: hygienic; nemesis: crash":                       analysis.Fail,
		"system: hygienic; nemesis: crash; install: detector@5s": analysis.Pass,
	} {
		text = "nodes: 8; eat: 20ms; " + text
		h, results := judged(t, swept(worldOf(t, text)))
		if results.Verdict != want {
			t.Errorf("%s: %s, want %s: %+v", text, results.Verdict, want, results.Checks)
		}
		watched := swept(worldOf(t, text))
		watched.begin()
		for !watched.over {
			watched.coordinator.Progress()
			watched.advance()
		}
		watched.coordinator.Close()
		sameMoment := func(a, b history.Event) bool { return a.T == b.T && a.Kind == b.Kind }
		if !slices.EqualFunc(watched.spool.events(), h.Events, sameMoment) {
			t.Errorf("%s: a second run, which was watched, has another history", text)
		}
	}
}

func TestASweepGoesOnAfterANodePanics(t *testing.T) {
	w := swept(worldOf(t, "nodes: 20; duration: 100ms; patience: 500ms"))
	build := w.trial.System.Build
	w.trial.System.Build = func(n *system.Node) error {
		if c, _ := n.Program.Add("bug", 0); n.Self == 7 {
			timer := c.Timer()
			timer.After(100 * time.Millisecond)
			c.Async("panic", timer.Due, func() { panic("planted") })
		}
		return build(n)
	}
	_, results := judged(t, w)
	if health := results.Checks["health"]; !strings.Contains(health.Reason, "planted") || results.Checks["starvation"].Status != analysis.Pass {
		t.Errorf("%+v", results.Checks)
	}
}
