package analysis

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/health"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
)

func TestALeaseExcusesAnyFaultThatFreezes(t *testing.T) {
	const lease = leased + `,"exclusion":"lease","lease_ns":20000000`
	during := func(fault string) string {
		return `1 a hungry; 2 a eat; 10 fault id=1 nodes=["a"] ` + fault + `; ` + eats("b", 35, 40) + "50 heal id=1; 51 a lost; 51 a exit; " + theEnd
	}
	runCases(t, "exclusion", []verdictCase{
		{lease, during(`kind="hibernate" traits=["freezes"]`), Pass, "only with a holder that was paused"},
		{lease, during(`kind="hibernate" traits=["Freezes"]`), Pass, "only with a holder that was paused"},
		{lease, during(`kind="hibernate"`), Fail, "a lease excuses only"},
		{lease, during(`kind="pause"`), Pass, "only with a holder that was paused"},
		{lease, during(`kind="pause" traits=["slows"]`), Fail, "a lease excuses only"},
	})
}

func TestAFaultOfANewKindIsExplainedByItsTraits(t *testing.T) {
	for fault, want := range map[string]string{
		`kind="hibernate" traits=["freezes"]`:                                 "a hibernate stopped a for 40ms",
		`kind="outage" traits=["blocks","isolates"]`:                          "an outage cut a off from all others for 40ms",
		`kind="firewall" traits=["blocks"] links=[["a","b"]]`:                 "a firewall blocked what a sent to b for 40ms",
		`kind="firewall" traits=["blocks"] links=[["a","b"],["b","a"]]`:       "a firewall cut the link between a and b for 40ms",
		`kind="rift" traits=["blocks"] links=[["a","b"]] sides=[["a"],["b"]]`: "a rift kept a apart from b for 40ms",
		`kind="throttle" traits=["slows"] delay_ns=5000000`:                   "a throttle of 5ms slowed the links of a for 40ms",
		`kind="noise" traits=["drops"] loss=0.25`:                             "a noise dropped 25% of the packets of a for 40ms",
		`kind="failover" traits=["blocks","cuts"]`:                            "a failover held up the connections of a for 40ms, and then cut them",
		`kind="ray" traits=["glows"]`:                                         "the fault ray hit a for 40ms",
	} {
		r := Judge(script(t, strict, `1 a hungry; 2 a eat; 10 fault id=1 nodes=["a"] `+fault+`; `+eats("b", 35, 40)+"50 heal id=1; 51 a exit; "+theEnd), Options{})
		if len(r.Explanations) != 1 || !strings.Contains(r.Explanations[0].String(), want) {
			t.Errorf("%s: want %q in %v", fault, want, r.Explanations)
		}
	}
}

func TestAnOverlapIsExplainedByAClockOrASignal(t *testing.T) {
	const clock, signal = `kind="skew" traits=["moves-clock"] `, `kind="terminate" traits=["kills","terminates"] `
	const during, after = "35 b eat; 40 b exit; 50 heal id=1", "30 heal id=1; 35 b eat; 40 b exit"
	for _, c := range []struct{ fault, then, want string }{
		{clock + `nodes=["s"] by_ns=3000000000`, during, "the clock of the server s had jumped forward by 3s, so by that clock a's lease ran out"},
		{clock + `nodes=["a"] by_ns=-3000000000`, during, "the clock of a had been set back by 3s"},
		{clock + `nodes=["s"] by_ns=-3000000000`, after, "had been 3s behind, and as it was put right"},
		{clock + `nodes=["s"] by_ns=-3000000000`, during, "before that, a skew set the wall clock of the server s back by 3s, for 40ms"},
		{clock + `nodes=["s"] by_ns=3000000000`, "35 b eat; 40 b exit; 50 clock_reads id=1 count=0; 50 heal id=1", "no fault hit these nodes"},
		{`kind="slow-disk" traits=["stalls-disk"] nodes=["s"]`, during, "the fault slow-disk held up every fsync of the server s for 40ms"},
		{signal + `nodes=["a"]`, during, "a had been sent SIGTERM, and let go of the lock 16ms before it stopped working"},
		{signal + `nodes=["b"]`, during, "b had been sent SIGTERM 25ms before, while it waited"},
	} {
		r := Judge(script(t, strict, "1 a hungry; 2 a eat; 3 b hungry; 10 fault id=1 "+c.fault+"; "+c.then+"; 51 a exit; "+theEnd), Options{})
		if len(r.Explanations) != 1 || !strings.Contains(r.Explanations[0].Summary, c.want) {
			t.Errorf("%s: want %q in %v", c.fault, c.want, r.Explanations)
		}
	}
}

func TestAClockOrADiskThatWasNeverUsedLeavesTheRunUnknown(t *testing.T) {
	fault := func(trait, count string) string {
		return `1 fault id=1 kind="x" nodes=["a"] traits=["` + trait + `"]; 5 ` + count + "; 5 heal id=1; " + theEnd
	}
	runCases(t, "health", []verdictCase{
		{"", fault("moves-clock", "clock_reads id=1 count=0"), Unknown, "no target read its wall clock"},
		{"", fault("moves-clock", "clock_reads id=1 count=1"), Pass, ""},
		{"", fault("stalls-disk", "syncs_held id=1 count=0"), Unknown, "no target called fsync"},
		{"", fault("stalls-disk", "syncs_held id=1 count=2"), Pass, ""},
	})
}

func TestATerminationIsOneFaultFromItsSignalToItsNewProcess(t *testing.T) {
	const note = `kind="terminate" traits=["kills","terminates"]`
	faults := Judge(script(t, "", `10 fault id=1 nodes=["a"] `+note+"; 11 a crash "+note+"; 20 exited id=1; 20 a restart; 30 heal id=1; "+theEnd), Options{}).Faults
	if len(faults) != 1 || faults[0].For != 20*time.Millisecond || faults[0].Did != "it exited 10ms after SIGTERM" {
		t.Errorf("%+v", faults)
	}
}

func TestAKillOfANewKindIsOneFaultWithItsRestart(t *testing.T) {
	faults := Judge(script(t, "", `10 a crash kind="reboot" traits=["kills"]; 30 a restart; `+theEnd), Options{}).Faults
	if len(faults) != 1 || faults[0].For != 20*time.Millisecond || faults[0].Traits.Has(history.Permanent) {
		t.Errorf("%+v", faults)
	}
}

func TestAScenarioMustReachItsEnd(t *testing.T) {
	const missed = `1 scenario id=1 kind="eater" fault="pause"; 5 scenario_end id=1 failed cause="no\u0020grant"; `
	again := func(fields string) string { return "6 scenario id=2 " + fields + "; 9 scenario_end id=2; " + theEnd }
	runCases(t, "health", []verdictCase{
		{"", missed + theEnd, Unknown, "the scenario holder with the fault pause, begun at 1ms, did not reach its end, so the run says nothing about it: no grant"},
		{"", missed + again(`kind="eater" fault="pause"`), Pass, ""},
		{"", missed + again(`kind="eater" fault="crash"`), Unknown, "no grant"},
		{"", missed + again(`kind="waiter" fault="pause"`), Unknown, "no grant"},
		{"", `1 scenario id=1 kind="crowd"; ` + theEnd, Unknown, "the scenario crowd, begun at 1ms, did not reach its end, so the run says nothing about it: the run ended first"},
	})
}

func TestResultsListTheScenarios(t *testing.T) {
	r := Judge(script(t, "", `1 scenario id=7 kind="eater" fault="crash"; 2 a crash; 3 a role id=7 kind="holder"; 5 scenario_end id=7; `+theEnd), Options{})
	want := []health.Scenario{{
		Name: "eater", Fault: "crash", Staged: true, At: time.Millisecond, For: 4 * time.Millisecond,
		Roles: []timeline.Role{{Name: "holder", Node: "a", At: 3 * time.Millisecond}},
	}}
	if diff := cmp.Diff(want, reread(t, r).Scenarios); diff != "" {
		t.Error(diff)
	}
}

func TestTheHeaderSaysWhatTheSystemIs(t *testing.T) {
	for header, want := range map[string]string{
		`,"checks":["exclusion"],"system":{"dining":true}`: "ate together",
		`,"checks":["exclusion","forks"],"system":{}`:      "held the lock together",
		`,"checks":["exclusion","forks"]`:                  "ate together",
	} {
		r := Judge(script(t, strict+header, clash(15)+theEnd), Options{})
		if got := r.Checks["exclusion"].Reason; !strings.Contains(got, want) {
			t.Errorf("%s: %s", header, got)
		}
		if got := reread(t, r).System; got != r.System {
			t.Errorf("%s: %+v was read back as %+v", header, r.System, got)
		}
	}
}

func TestStoredResultsOfDinersStillSpeakOfMeals(t *testing.T) {
	r, err := ReadResults(strings.NewReader(`{"chaos_results":1,"verdict":"unknown","skipped":["forks"],"meals":1,"wait_ns":{"count":1}}`))
	if err != nil {
		t.Fatal(err)
	}
	if rowText(r, "meals") == "" {
		t.Errorf("%+v", r.Rows())
	}
}

func TestAPromiseIsOneValue(t *testing.T) {
	builtIn := history.Promises
	t.Cleanup(func() { history.Promises = builtIn })
	history.Promises = append(slices.Clip(builtIn), history.PromiseSpec{
		Kind: "pool", HasPermits: true, Words: history.Words{Together: "shared a pool of PERMITS", Claim: "the pool had PERMITS"},
	})
	const pool = strict + triangle + `,"promise":"pool:2"`
	two, three := clash(15)+theEnd, clash(15)+eats("c", 16, 17)+theEnd
	runCases(t, "exclusion", []verdictCase{{pool, two, Pass, "2 holders at once"}, {pool, three, Fail, "a, b and c shared a pool of 2 permits"}})
	runCases(t, "linearizable", []verdictCase{{pool, two, Pass, "the pool had 2 permits"}, {pool, three, Fail, "no order in which the pool had"}})
}
