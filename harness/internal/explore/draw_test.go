package explore

import (
	"errors"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/dining-chaos/chaos/harness/plan"
	"github.com/dining-chaos/chaos/harness/system"
	"github.com/dining-chaos/chaos/nemesis"
)

func TestBugsThatNeedARareDrawAreCaught(t *testing.T) {
	long(t)
	for _, c := range []struct {
		system, mutant string
		runs           int
		checks         []string
	}{
		{"dining", "wait-alone", 1000, []string{"starvation"}},
		{"dining", "never-adapt", 1000, []string{"adaptation"}},
		{"dining", "keep-strategy", 1000, []string{"swap"}},
		{"dining", "fork-by-id", 150, []string{"exclusion", "forks"}},
		{"ring", "drop-want", 1000, []string{"starvation"}},
	} {
		base := with(c.mutant)
		base.System = c.system
		_, failure, err := Search(t.Context(), base, Options{Runs: c.runs})
		if err != nil || failure == nil || !slices.Contains(c.checks, failure.Check) {
			t.Errorf("%s: %+v, %v", c.mutant, failure, err)
		}
	}
}

func drawn(t *testing.T, base plan.Plan, seed uint64) plan.Plan {
	t.Helper()
	p, err := draw(base, seed)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestTheDrawnFlagsRepeatARun(t *testing.T) {
	for seed := range uint64(30) {
		p, base := drawn(t, with(""), seed), with("")
		for pair := range slices.Chunk(drawnFlags(base, p), 2) {
			if err := base.Set(pair[0][len("--"):], pair[1]); err != nil {
				t.Fatal(err)
			}
		}
		if again := drawn(t, base, seed); again.String() != p.String() {
			t.Errorf("drew\n%v\nand then\n%v", p, again)
		}
	}
}

func TestADrawnScheduleKeepsToWhatWasAsked(t *testing.T) {
	base := plan.Plan{Sim: true, Nodes: 4, Nemesis: "pause:n3+crash", Swap: []plan.Timed{{Name: "ring", At: time.Second}}}
	for seed := range uint64(30) {
		p, crashes := drawn(t, base, seed), 0
		for _, f := range p.Faults {
			if f.Kind == "crash" {
				crashes++
			} else if f.Kind != "pause" || f.Target != "n3" {
				t.Errorf("drew %+v", f)
			}
		}
		if crashes > 1 || p.Install != nil || !reflect.DeepEqual(p.Swap, base.Swap) {
			t.Errorf("drew\n%v", p)
		}
	}
}

func TestASystemsSettingsAndTheDurationAreDrawnOnlyIfLeftOpen(t *testing.T) {
	monitor := []plan.Timed{{Name: "monitor"}}
	systems, durations := map[string]bool{}, map[time.Duration]bool{}
	for seed := range uint64(20) {
		systems[drawn(t, plan.Plan{Sim: true, System: "election"}, seed).System] = true
		durations[drawn(t, plan.Plan{Sim: true, Install: monitor}, seed).Duration] = true
		if p := drawn(t, plan.Plan{Sim: true, System: "election:term=2s"}, seed); p.System != "election:term=2s" {
			t.Errorf("drew %s", p.System)
		}
		if p := drawn(t, plan.Plan{Sim: true, Install: monitor, Duration: time.Second}, seed); p.Duration != time.Second {
			t.Errorf("drew %v", p.Duration)
		}
	}
	if len(systems) < 2 || !durations[18*time.Second] {
		t.Errorf("drew only %v and %v", systems, durations)
	}
}

func TestTheLastTwoNodesHaveTimeToTakeTurns(t *testing.T) {
	base := plan.Plan{Sim: true, Nodes: 2, Nemesis: "crash", Workload: "light", Eat: new(60 * time.Millisecond)}
	for seed := range uint64(20) {
		if p := drawn(t, base, seed); p.Faults[0].At < 2*time.Second {
			t.Errorf("drew %+v", p.Faults)
		}
	}
}

func TestWithNoHeartbeatsANetworkFaultWaitsForARequest(t *testing.T) {
	base := plan.Plan{Sim: true, System: "hygienic", Nemesis: "delay"}
	for seed := range uint64(20) {
		if p := drawn(t, base, seed); p.Faults[0].When != nemesis.Acquire {
			t.Errorf("drew %+v", p.Faults[0])
		}
	}
}

// A saved run has one, and must come out the same if it is to be shrunk.
func TestNothingIsAddedToAWrittenSchedule(t *testing.T) {
	base := plan.Plan{Sim: true, Faults: []nemesis.Fault{}}
	for seed := range uint64(30) {
		if p := drawn(t, base, seed); len(p.Faults)+len(p.Install)+len(p.Swap) > 0 || p.Detector != "" {
			t.Errorf("drew\n%v", p)
		}
	}
}

func TestOnlyGraphsThatTheSystemAcceptsAreDrawn(t *testing.T) {
	build := func(*system.Node) error { return nil }
	system.Register(
		system.System{Name: "names-a-clique", Topology: "clique", Build: build},
		system.System{Name: "refuses-others", Build: build, Validate: func(r *system.Run) error {
			if r.Plan.Topology != "clique" || r.Plan.Nodes < 4 {
				return errors.New("it needs a clique of four")
			}
			return nil
		}},
	)
	for _, name := range []string{"names-a-clique", "refuses-others"} {
		for seed := range uint64(100) {
			if p := drawn(t, plan.Plan{System: name, Sim: true}, seed); p.Topology != "clique" {
				t.Fatalf("%s, seed %d: %s", name, seed, p.Topology)
			}
		}
	}
	if p := drawn(t, plan.Plan{System: "names-a-clique", Topology: "path", Sim: true}, 1); p.Topology != "path" {
		t.Errorf("a path that was given became a %s", p.Topology)
	}
}

func TestASystemThatSaysNothingOfGraphsGetsOnlyCliques(t *testing.T) {
	system.Register(system.System{Name: "says-nothing", Build: func(*system.Node) error { return nil }})
	for seed := range uint64(20) {
		if p := drawn(t, plan.Plan{Sim: true, System: "says-nothing"}, seed); p.Topology != "clique" {
			t.Errorf("seed %d drew a %s", seed, p.Topology)
		}
	}
}
