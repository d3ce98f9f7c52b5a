package harness_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/harness/plan"
)

// withFlags lays flags over a plan, as the command line does.
func withFlags(t *testing.T, p plan.Plan, flags string) plan.Plan {
	t.Helper()
	for _, flag := range strings.Split(flags, "--")[1:] {
		words := append(strings.Fields(flag), "true")
		if err := p.Set(words[0], words[1]); err != nil {
			t.Fatal(err)
		}
	}
	return p
}

func fittingFlags(t *testing.T, err error) string {
	t.Helper()
	refusal, is := errors.AsType[*trial.TooManyEventsError](err)
	if !is {
		t.Fatalf("want a refusal for the number of events, got %v", err)
	}
	return strings.Join(refusal.Fitting, " ")
}

func TestARunThatCannotFitIsRefusedWithOneThatDoes(t *testing.T) {
	simulatesMuch(t)
	for text, want := range map[string]string{
		"nodes: 6500":                         "--think",
		"duration: 20h":                       "--duration",
		"patience: 20h":                       "--think",
		"nodes: 4000; topology: grid":         "--think",
		"nodes: 2000; workload: saturated":    "--nodes",
		"nodes: 20000; workload: bursty":      "--think",
		"system: ring; duration: 20h; eat: 0": "--duration",
		"duration: 20h; faults: [{kind: crash, target: n0, at: 19h}]": "--think",
	} {
		asked := planOf(t, "sim: true; seed: 1; "+text)
		_, err := harness.Resolve(asked)
		if !errors.Is(err, harness.ErrInput) {
			t.Fatalf("%s: %v", text, err)
		}
		_, flags, _ := strings.Cut(err.Error(), "smaller, with ")
		command := fittingFlags(t, err)
		advised := withFlags(t, asked, flags)
		if _, err := harness.Resolve(advised); err != nil || !strings.HasPrefix(flags, want) {
			t.Errorf("%s: the advice is %q: %v", text, flags, err)
		}
		if whole := withFlags(t, plan.Plan{}, command); asked.Faults == nil && whole.String() != advised.String() || asked.Faults != nil && command != "" {
			t.Errorf("%s: the command is %q", text, command)
		}
	}
}

// A node of a ring does as much whatever the ring's size, so a small one shows what the large one records.
func TestTheAdviceForALargeRingPassesAndFits(t *testing.T) {
	simulatesMuch(t)
	const small = 20
	for _, large := range []int{6500, history.MaxNodes} {
		asked := plan.Plan{Sim: true, Seed: new(uint64(1)), Nodes: large}
		_, err := harness.Resolve(asked)
		advised := withFlags(t, plan.Plan{}, fittingFlags(t, err))
		for _, p := range []plan.Plan{asked, advised} {
			p.Nodes = small
			o, err := harness.Run(t.Context(), p, harness.Options{})
			if err != nil {
				t.Fatal(err)
			}
			wantVerdict(t, o, analysis.Pass)
			if events := len(o.History.Events) * large / small; advised.Nodes != large || (events <= history.MaxEvents) != (p.Think != nil) {
				t.Errorf("%d nodes would record %d events with\n%v", large, events, p)
			}
		}
	}
}
