package harness_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/history"
)

func TestASimulatedVerdictNamesItsCause(t *testing.T) {
	simulatesMuch(t)
	for _, c := range []struct {
		plan, check string
		status      analysis.Status
		reason      string
	}{
		{
			"seed: 2; system: hygienic; lower: decrement; duration: 20s; faults: [{kind: crash, target: a, at: 15s}]; " +
				"edges: [[a,b],[c,d],[c,e],[c,f],[c,g],[d,e],[d,f],[d,g],[e,f],[e,g],[f,g]]",
			"starvation", analysis.Fail, "b starved",
		},
		{
			"seed: 1; nodes: 2; faults: [{kind: crash, target: n0, at: 1s}, {kind: partition, target: n1, at: 2s, for: 1s}, {kind: pause, target: n0, at: 4s, for: 1s}]",
			"health", analysis.Unknown, "no partition or pause had any effect",
		},
		{"seed: 1; nodes: 3; topology: star; nemesis: pause+partition:bridge:n0", "health", analysis.Unknown, "no partition had any effect"},
		{"seed: 1; topology: clique; nodes: 3; latency: 3s; swap: ring@1s", "swap", analysis.Unknown, "swap after the detector has settled"},
		{"seed: 1; system: ring; detector: fixed:10ms", "convergence", analysis.Unknown, ""},
	} {
		r := runPlan(t, "sim: true; "+c.plan).Results
		if got := r.Checks[c.check]; r.Verdict != c.status || got.Status != c.status || !strings.Contains(got.Reason, c.reason) {
			t.Errorf("%s\n got %s: %+v\nwant %s: %s", c.plan, r.Verdict, r.Checks, c.status, c.reason)
		}
	}
}

func TestASlowPlanGetsTheTimeThatItNeeds(t *testing.T) {
	simulatesMuch(t)
	for seed := range 4 {
		simulate(t, seed, "system: expense:bound=20s")
		simulate(t, seed, "topology: clique; nodes: 3; latency: 3s; swap: ring@3s")
	}
}

func TestADetectorMayErrWhileItLearns(t *testing.T) {
	simulatesMuch(t)
	for seed := range 4 {
		if r := simulate(t, seed, "detector: adaptive:10ms"); r.Mistakes.Count == 0 {
			t.Error("the detector made no mistake")
		}
	}
}

func TestEveryClientDrains(t *testing.T) {
	for _, system := range []string{"dining", "hygienic", "ring"} {
		o := runPlan(t, "sim: true; seed: 1; duration: 1s; workload: saturated; system: "+system)
		events := o.History.Events
		drain := slices.IndexFunc(events, func(e history.Event) bool { return e.Kind == history.Drain })
		if drain < 0 || events[drain].T != o.Plan.Length() {
			t.Fatalf("%s: no drain at %v", system, o.Plan.Length())
		}
		counts := map[history.Kind]int{}
		for _, e := range events[drain:] {
			counts[e.Kind]++
		}
		if counts[history.Hungry] != 0 || counts[history.Eat] == 0 || counts[history.Drained] != o.Plan.Nodes {
			t.Errorf("%s: after the drain began came %v", system, counts)
		}
	}
}

func TestEachKindOfFaultHasAnEffect(t *testing.T) {
	simulatesMuch(t)
	for _, nodes := range []int{2, 3, 5} {
		for seed := range 5 {
			r := runPlan(t, fmt.Sprintf("sim: true; nemesis: all; nodes: %d; seed: %d", nodes, seed)).Results
			struck := map[string]bool{}
			for _, f := range r.Faults {
				if f.Effect {
					struck[f.Kind] = true
				}
			}
			if len(struck) != 8 {
				t.Errorf("%d nodes, seed %d: %+v", nodes, seed, r.Faults)
			}
		}
	}
}
