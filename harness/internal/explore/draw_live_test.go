package explore

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness"
	"github.com/dining-chaos/chaos/harness/plan"
	_ "github.com/dining-chaos/chaos/harness/systems/sidecar"
	"github.com/dining-chaos/chaos/nemesis"
)

const onServers = "program: [cat]; lease: 2s; exclusion: lease; servers: [{name: [a, b, c], command: [cat, '{port}']}]; "

// drawLive returns the plans with all their defaults.
func drawLive(t *testing.T, text string, runs int) (plans []plan.Plan, faults []nemesis.Fault) {
	t.Helper()
	base, err := plan.Read(strings.NewReader(strings.ReplaceAll("seed: 1; "+text, "; ", "\n")))
	if err != nil {
		t.Fatal(err)
	}
	d, err := newLiveDraw(base)
	if err != nil {
		t.Fatal(err)
	}
	for range runs {
		p, err := harness.Resolve(d.next())
		if err != nil {
			t.Fatal(err)
		}
		plans, faults = append(plans, p.Plan), append(faults, p.Faults...)
	}
	return plans, faults
}

func TestALiveSearchWorksThroughEveryAimAndLength(t *testing.T) {
	plans, faults := drawLive(t, onServers+"nemesis: pause", 30)
	seen, loads, quick := map[string]bool{}, map[string]bool{}, 0
	for _, f := range faults {
		seen[fmt.Sprint(f.Target, "@", f.When, " ", (&nemesis.Search{Timeouts: []time.Duration{2 * time.Second}}).Length(f.Kind, f.For))] = true
	}
	for _, aim := range []string{"eater@", "waiter@", "idle@", "random@acquire", "random@grant", "random@renewal", "random@release", "server@held"} {
		for _, length := range []string{"just under", "just over", "several times"} {
			if want := aim + " " + length + " 2s"; !seen[want] {
				t.Error("never drawn:", want)
			}
		}
	}
	for _, p := range plans {
		loads[p.Workload] = true
		for i := 1; i < len(p.Faults); i++ {
			if !p.Faults[i].AfterRecovery && p.Faults[i].At-p.Faults[i-1].At-p.Faults[i-1].For <= 200*time.Millisecond {
				quick++
			}
		}
	}
	if len(faults) < 4*len(plans) || quick == 0 || !seen["eater@ well under 2s"] || !loads["crowds"] || !loads["long-holds:2.5s"] {
		t.Errorf("%d faults, %d in quick succession, under the loads %v", len(faults), quick, loads)
	}
}

func TestALiveSearchKeepsWhatWasGiven(t *testing.T) {
	plans, faults := drawLive(t, onServers+"nemesis: partition:one-way:n1@release; workload: light; duration: 5s", 5)
	if slices.ContainsFunc(faults, func(f nemesis.Fault) bool {
		return f.Shape != "one-way" || f.Target != "n1" || f.When != nemesis.Release
	}) ||
		slices.ContainsFunc(plans, func(p plan.Plan) bool {
			return p.Workload != "light" || p.Duration != 5*time.Second || len(p.Faults) == 0
		}) {
		t.Error(plans)
	}
	if _, faults := drawLive(t, onServers+"nemesis: none", 3); len(faults) > 0 {
		t.Error(faults)
	}
}

func TestOnlyAClientOfAServerIsReplacedAfterItsCrash(t *testing.T) {
	_, faults := drawLive(t, onServers+"nemesis: crash", 4)
	if len(faults) < 4*8 || slices.ContainsFunc(faults, func(f nemesis.Fault) bool { return f.Target == nemesis.AnyServer || !f.Replaced || !f.AfterRecovery }) {
		t.Error(faults)
	}
	if _, faults := drawLive(t, "system: dining; nemesis: crash", 4); len(faults) != 4 || faults[0].Replaced {
		t.Error("peers must stay dead:", faults)
	}
}

func TestEverySearchHasTheCornersThatNeedNoFault(t *testing.T) {
	for _, text := range []string{"nemesis: none", "nemesis: crash", "promise: leader"} {
		plans, _ := drawLive(t, onServers+text, 20)
		longHold := func(p plan.Plan) bool {
			return p.LongHold == time.Minute && *p.Latency == 20*time.Millisecond && len(p.Faults) == 0
		}
		underLoad := func(p plan.Plan) bool { return !p.StopEarly && len(p.Faults) == 0 }
		longWaits := func(p plan.Plan) bool { return p.Workload == "long-holds:2.5s" || p.Promise == "leader" }
		if !slices.ContainsFunc(plans, longHold) || !slices.ContainsFunc(plans, underLoad) || !slices.ContainsFunc(plans, longWaits) {
			t.Error(text, plans)
		}
	}
}

func TestALongHoldEndsWithTheSearchsTime(t *testing.T) {
	base, _ := plan.Read(strings.NewReader("{program: [cat], lease: 1m, nemesis: none}"))
	d, err := newLiveDraw(base)
	if err != nil {
		t.Fatal(err)
	}
	d.ends = time.Now().Add(10 * time.Minute)
	d.next()
	if hold := d.next().LongHold; hold > 10*time.Minute || hold == 0 {
		t.Error(hold)
	}
}

func TestNetworkFaultsAreDrawnOnlyOnceTheNodesHaveUsedTheLinks(t *testing.T) {
	d, err := newLiveDraw(plan.Plan{System: plan.Exec, Program: []string{"cat"}, NeverExpires: true, Seed: new(uint64(1))})
	if err != nil {
		t.Fatal(err)
	}
	drawsOnLinks := func() (found bool) {
		for range 8 {
			found = slices.ContainsFunc(d.next().Faults, nemesis.Fault.NeedsLinks) || found
		}
		return found
	}
	d.watch(harness.Progress{Meals: 10})
	if drawsOnLinks() || !slices.Contains(d.cannotAct(), "partition") {
		t.Error("a file lock got network faults, or is not told that it got none")
	}
	d.watch(harness.Progress{Meals: 10, Findings: nemesis.Findings{Talked: true}})
	if !drawsOnLinks() || d.cannotAct() != nil {
		t.Error("a lock that talks got no network faults")
	}
}

func TestAWrapperWithNoServersIsToldThatItGotNoNetworkFaults(t *testing.T) {
	d, err := newLiveDraw(plan.Plan{System: plan.Exec, Program: []string{"cat"}, Wrap: true, Seed: new(uint64(1))})
	if err != nil {
		t.Fatal(err)
	}
	if got := d.cannotAct(); !slices.Contains(got, "partition") || slices.Contains(got, "pause") {
		t.Errorf("left out: %v", got)
	}
}

func TestEveryLiveSystemGetsFaults(t *testing.T) {
	for _, text := range []string{
		"system: dining", "system: http; install: ring@1s", "system: election", "system: replicas", "system: expense", "network: packets",
		onServers + "promise: leader", onServers + "promise: rw", "program: [cat]; wrap: true",
	} {
		plans, _ := drawLive(t, text, 4)
		if slices.ContainsFunc(plans, func(p plan.Plan) bool { return len(p.Faults) == 0 }) {
			t.Error(text, plans)
		}
	}
}

func TestASearchOfASavedPlanBeginsWithThatRun(t *testing.T) {
	saved, _ := harness.Resolve(plan.Plan{Sim: true, Nemesis: "crash", System: "hygienic", Seed: new(uint64(3))})
	_, failure, err := Search(t.Context(), saved.Without("faults"), Options{Runs: 1})
	if err != nil || failure == nil || fmt.Sprint(failure.Outcome.Plan.Faults) != fmt.Sprint(saved.Faults) {
		t.Errorf("%+v, %v", failure, err)
	}
	saved.Sim = false
	if d, err := newLiveDraw(saved.Without("faults")); err != nil || d.next().Faults != nil || d.next().Faults == nil {
		t.Error("the first live run must be the saved one, and the next a drawn one", err)
	}
}

func TestOnlyAStallNearAFailureCastsDoubtOnIt(t *testing.T) {
	at := func(from, to time.Duration) analysis.Span {
		return analysis.Span{From: from * time.Second, To: to * time.Second}
	}
	for _, c := range []struct {
		check string
		stall analysis.Stall
		want  bool
	}{
		{"starvation", analysis.Stall{Span: at(9, 10), Cause: history.HostBusy}, true},
		{"starvation", analysis.Stall{Span: at(1, 2), Cause: history.HostBusy}, false},
		{"exclusion", analysis.Stall{Span: at(9, 10), Cause: history.HostBusy}, false},
		{"exclusion", analysis.Stall{Span: at(9, 10)}, true},
		{"stability", analysis.Stall{}, true},
	} {
		results := &analysis.Results{Checks: map[string]analysis.Check{c.check: {Span: new(at(10, 12))}}}
		results.Stalls.Items = []analysis.Stall{c.stall}
		f := &Failure{Check: c.check, Outcome: &harness.Outcome{Results: results, Plan: plan.Plan{Patience: 2 * time.Second, Lease: time.Second}.AsResolved()}}
		if got := othersMayExplain(f); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestALiveSearchKillsAsManyNodesAsWereAskedFor(t *testing.T) {
	for spec, want := range map[string]int{"crash": 1, "crash+crash": 2, "crash:n0+crash:n1": 2} {
		plans, _ := drawLive(t, onServers+"nodes: 3; nemesis: "+spec, 4)
		for _, p := range plans {
			if at := slices.IndexFunc(p.Faults[1:], func(f nemesis.Fault) bool { return f.AfterRecovery }); at+1 != want {
				t.Errorf("%s: a run has the faults %+v", spec, p.Faults)
			}
		}
	}
}

func TestASearchFindsTheLeaseOutOnce(t *testing.T) {
	for found, want := range map[time.Duration]string{2900 * time.Millisecond: "3s", 0: "none"} {
		base, _ := plan.Read(strings.NewReader("{seed: 1, program: [cat]}"))
		d, err := newLiveDraw(base)
		if err != nil {
			t.Fatal(err)
		}
		awaits := func(f nemesis.Fault) bool { return f.When == nemesis.Expiry }
		first, _ := harness.Resolve(d.next())
		d.learnLease(&analysis.Results{Lease: &found})
		second, _ := harness.Resolve(d.next())
		if !slices.ContainsFunc(first.Faults, awaits) || slices.ContainsFunc(second.Faults, awaits) || second.Get("lease") != want {
			t.Errorf("after\n%v\nit drew\n%v", first, second)
		}
	}
}

func TestALiveSearchDrawsWhatTheLockSupports(t *testing.T) {
	d, err := newLiveDraw(plan.Plan{System: plan.Exec, Program: []string{"cat"}, NeverExpires: true, Keys: 3, Seed: new(uint64(1))})
	if err != nil {
		t.Fatal(err)
	}
	d.supports = []history.Feature{history.Threads, history.Keys, history.Cancel}
	seen := map[string]bool{}
	for range 30 {
		p := d.next()
		if p.Keys != 3 || p.Reentry || p.Workload == "deadline" {
			t.Errorf("it drew what was given, or what is not supported:\n%s", p)
		}
		seen[fmt.Sprint(p.Threads > 1, p.Workload == "cancel")], seen[fmt.Sprint(p.KeysPerHold > 1)] = true, true
	}
	if len(seen) != 6 {
		t.Errorf("it drew only %v", seen)
	}
}
