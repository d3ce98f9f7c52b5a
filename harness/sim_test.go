package harness_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness"
	"github.com/dining-chaos/chaos/harness/plan"
	"github.com/dining-chaos/chaos/impl/lower"
	"github.com/dining-chaos/chaos/nemesis"
)

func TestMain(m *testing.M) {
	lower.Register(planted("stuck", func(v lower.View) int64 { return v.Height }))
	lower.Register(planted("panics", func(lower.View) int64 { panic("no way down") }))
	harness.Main()
	os.Exit(m.Run())
}

func planted(name string, f lower.Func) (kind lower.Kind) {
	kind.Name, kind.New = name, func(string) (lower.Strategy, error) { return f, nil }
	return kind
}

// planOf reads a plan whose lines are separated by semicolons.
func planOf(t testing.TB, text string) plan.Plan {
	t.Helper()
	p, err := plan.Read(strings.NewReader(strings.ReplaceAll(text, "; ", "\n")))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func runPlan(t testing.TB, text string) *harness.Outcome {
	t.Helper()
	o, err := harness.Run(t.Context(), planOf(t, text), harness.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return o
}

// simulatesMuch leaves a test out of the race pass, where it is slow and finds nothing: a simulation has one goroutine.
func simulatesMuch(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("many simulated runs")
	}
}

func wantVerdict(t *testing.T, o *harness.Outcome, want analysis.Status) {
	t.Helper()
	if o.Results.Verdict != want {
		t.Errorf("verdict %s, want %s, for\n%v%+v", o.Results.Verdict, want, o.Plan, o.Results.Checks)
	}
}

func TestDiningSurvivesEveryNemesis(t *testing.T) {
	simulatesMuch(t)
	for _, entry := range nemesis.List() {
		if slices.Contains([]string{"loss", "skew", "slow-disk"}, entry.Name) { // the simulator has no packets, wall clocks or disks
			continue
		}
		bitten := 0
		for seed := range 5 {
			o := runPlan(t, fmt.Sprintf("sim: true; eat: 20ms; nemesis: %s; seed: %d", entry.Name, seed))
			wantVerdict(t, o, analysis.Pass)
			if o.Results.Mistakes.Count > 0 && o.Results.Overlaps.Total > 0 {
				bitten++
			}
		}
		harmless := slices.Contains([]string{"none", "crash", "reset", "lose-reply"}, entry.Name)
		if (harmless && bitten > 0) || (slices.Contains([]string{"partition", "pause", "delay"}, entry.Name) && bitten < 3) {
			t.Errorf("%s: %d runs of 5 had mistakes and overlaps", entry.Name, bitten)
		}
	}
}

func TestVerdicts(t *testing.T) {
	simulatesMuch(t)
	for text, want := range map[string]analysis.Status{
		"system: hygienic; nemesis: crash":                                    analysis.Fail,
		"system: hygienic; nemesis: crash; install: detector@5s":              analysis.Pass,
		"system: hygienic; nemesis: crash+restart; install: detector@1s":      analysis.Pass,
		"system: hygienic; nemesis: restart+restart+partition+pause+reset":    analysis.Pass,
		"nemesis: pause; exclusion: strict":                                   analysis.Fail,
		"nemesis: crash+crash+crash+crash":                                    analysis.Pass,
		"nemesis: partition:bridge:n0; topology: star":                        analysis.Unknown, // there is nothing to cut
		"nemesis: crash; faults: []":                                          analysis.Unknown,
		"nemesis: all; detector: phi":                                         analysis.Pass,
		"nemesis: crash; detector: fixed:3s":                                  analysis.Pass,
		"nemesis: crash; eat: 300ms; topology: clique":                        analysis.Pass,
		"faults: [{kind: restart, target: n0, at: 0s}]":                       analysis.Pass,
		"edges: [[a, b], [c]]; faults: [{kind: crash, target: a, at: 500ms}]": analysis.Pass,
	} {
		wantVerdict(t, runPlan(t, "sim: true; seed: 1; "+text), want)
	}
}

func TestASparseLoadHidesNoStarvation(t *testing.T) {
	simulatesMuch(t)
	for seed := range 12 {
		for _, load := range []string{"workload: poisson:5; nodes: 50", "think: 10s", "think: 10s; patience: 2s"} {
			o := runPlan(t, fmt.Sprintf("sim: true; system: hygienic; nemesis: crash; %s; seed: %d", load, seed))
			if o.Results.Verdict == analysis.Pass {
				t.Errorf("a pass for\n%v", o.Plan)
			}
		}
	}
}

func TestAPauseThatFindsNoHolderIsNoEvidence(t *testing.T) {
	const afterACrash = "sim: true; seed: 1; detector: fixed:3s; topology: clique; faults: [{kind: crash, at: 10ms}, {kind: pause, at: 100ms, for: 3s%s}]"
	wantVerdict(t, runPlan(t, fmt.Sprintf(afterACrash, ", within: 1s")), analysis.Unknown)
	o := runPlan(t, fmt.Sprintf(afterACrash, ""))
	if wantVerdict(t, o, analysis.Pass); o.Results.Faults[1].Doing != "holding" {
		t.Errorf("with no bound of its own it must wait for a holder: %+v", o.Results.Faults)
	}
}

func TestNeighboursThatRestartAtOneInstantKeepOneFork(t *testing.T) {
	wantVerdict(t, runPlan(t, "sim: true; seed: 1; nodes: 3; faults: [{kind: partition, target: n1, at: 1s, for: 1s}, "+
		"{kind: restart, target: n1, at: 1500ms, for: 500ms}, {kind: restart, target: n2, at: 1500ms, for: 500ms}]"), analysis.Pass)
}

func TestAFaultyStrategyIsTheNodesDeath(t *testing.T) {
	for _, sim := range []string{"true", "false"} {
		for strategy, want := range map[string]string{"stuck": "must fall", "panics": "no way down"} {
			health := runPlan(t, "nodes: 2; sim: "+sim+"; lower: "+strategy).Results.Checks["health"]
			if health.Status != analysis.Fail || !strings.Contains(health.Reason, want) ||
				strategy == "panics" && !strings.Contains(health.Reason, "sim_test.go:") {
				t.Errorf("%s, sim %s: %+v", strategy, sim, health)
			}
		}
	}
}

func TestASeedFixesEveryByte(t *testing.T) {
	simulatesMuch(t)
	written := func(seed string, opts harness.Options) []byte {
		o, err := harness.Run(t.Context(), planOf(t, "sim: true; nemesis: all; topology: random; nodes: 9; lower: random; seed: "+seed), opts)
		var out bytes.Buffer
		if err != nil || history.Write(&out, o.History) != nil {
			t.Fatal(err)
		}
		return out.Bytes()
	}
	first := written("1", harness.Options{})
	slowWatcher := func(harness.Progress) { time.Sleep(time.Millisecond) }
	if !bytes.Equal(first, written("1", harness.Options{Progress: slowWatcher})) || bytes.Equal(first, written("2", harness.Options{})) {
		t.Error("the history does not follow from the seed alone")
	}
}

func TestAnInterruptedSimulationIsNoPass(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	o, err := harness.Run(ctx, planOf(t, "sim: true"), harness.Options{})
	if err != nil {
		t.Fatal(err)
	}
	wantVerdict(t, o, analysis.Unknown)
}

func TestPatienceGrowsWithThePlan(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"nodes: 5":   2 * time.Second,
		"lease: 3s":  6 * time.Second,
		"eat: 100ms": 6 * time.Second,
		"eat: 10ms; workload: skewed; latency: 5ms": 3 * time.Second,
		"nodes: 200":                                  2 * time.Second,
		"nodes: 200; workload: saturated":             4 * time.Second,
		"nodes: 41; topology: star":                   4100 * time.Millisecond,
		"detector: fixed:1s":                          4 * time.Second,
		"faults: [{kind: pause, at: 1s, for: 2.5s}]":  5 * time.Second,
		"patience: 100ms; eat: 1s; topology: clique ": 100 * time.Millisecond,
	} {
		if p, err := harness.Resolve(planOf(t, text)); err != nil || p.Patience != want {
			t.Errorf("%s: %v, %v; want %v", text, p.Patience, err, want)
		}
	}
}

func TestASavedPlanWorksOutAgainOnlyWhatItWorkedOut(t *testing.T) {
	reload := func(text string, edit func(string) string) plan.Resolved {
		saved, _ := harness.Resolve(planOf(t, text))
		path := filepath.Join(t.TempDir(), "plan.yaml")
		if err := os.WriteFile(path, []byte(edit(saved.String())), 0o600); err != nil {
			t.Fatal(err)
		}
		p, err := harness.LoadPlan(path)
		if err = errors.Join(err, p.Set("eat", "100ms"), p.Set("system", "hygienic")); err != nil {
			t.Fatal(err)
		}
		resolved, _ := harness.Resolve(p)
		return resolved
	}
	if p := reload("nemesis: crash", strings.Clone); p.Patience != 6*time.Second || p.Exclusion != history.Strict {
		t.Errorf("defaults were kept:\n%v", p)
	}
	if p := reload("patience: 2s; exclusion: eventual", strings.Clone); p.Patience != 2*time.Second || p.Exclusion != history.Eventual {
		t.Errorf("given values were lost:\n%v", p)
	}
	edit := strings.NewReplacer("patience: 2s", "patience: 3s", "target: eater", "target: n1").Replace
	if p := reload("nemesis: crash", edit); p.Patience != 3*time.Second || p.Faults[0].Target != "n1" {
		t.Errorf("edits were lost:\n%v", p)
	}
}

func TestAnEditOfASavedPlanEqualsAFlag(t *testing.T) {
	const base = "seed: 1; nemesis: pause"
	saved, _ := harness.Resolve(planOf(t, base))
	for _, edit := range [][3]string{
		{"nemesis", "pause", "crash"}, {"nemesis", "pause", "none"}, {"nemesis", "pause", "pause:n1"},
		{"system", "dining", "hygienic"}, {"eat", "5ms", "900ms"}, {"seed", "1", "2"},
	} {
		edited, err := plan.Read(strings.NewReader(strings.Replace(saved.String(), edit[0]+": "+edit[1], edit[0]+": "+edit[2], 1)))
		flagged := planOf(t, base)
		if err = errors.Join(err, flagged.Set(edit[0], edit[2])); err != nil {
			t.Fatal(err)
		}
		got, err := harness.Resolve(edited)
		if want, _ := harness.Resolve(flagged); err != nil || got.String() != want.String() {
			t.Errorf("%v: %v\n%v\nwant\n%v", edit, err, got, want)
		}
	}
}

func TestAScheduleMustHoldWhatTheNemesisNames(t *testing.T) {
	for text, want := range map[string]string{
		"nemesis: crash+pause; faults: [{kind: pause, at: 1s, for: 1s}]":          "it asks for crash,",
		"nemesis: partition:halves; faults: [{kind: partition, at: 1s, for: 1s}]": "it asks for partition:halves,",
	} {
		if _, err := harness.Resolve(planOf(t, text)); !errors.Is(err, harness.ErrInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestAPlanBuiltInGoIsHeldToTheSameLimits(t *testing.T) {
	for _, p := range []plan.Plan{{Nodes: 1}, {Duration: -1}, {Eat: new(-time.Second)}, {Exclusion: "loose"}} {
		if _, err := harness.Resolve(p); !errors.Is(err, harness.ErrInput) {
			t.Errorf("%v: %v", p, err)
		}
	}
}

// BenchmarkSimulator reports how much faster than real time the default plan is run and judged.
func BenchmarkSimulator(b *testing.B) {
	for _, skip := range []bool{true, false} {
		b.Run(fmt.Sprint("porcupine=", !skip), func(b *testing.B) {
			p, virtual := planOf(b, "sim: true; seed: 1"), time.Duration(0)
			for b.Loop() {
				o, err := harness.Run(b.Context(), p, harness.Options{Judge: analysis.Options{SkipLinearizable: skip}})
				if err != nil {
					b.Fatal(err)
				}
				virtual += o.Plan.Length()
			}
			b.ReportMetric(float64(virtual)/float64(b.Elapsed()), "x-real-time")
		})
	}
}
