package analysis

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

const (
	asking        = `,"asking":true`
	othersDrained = "300 drain; 300 a drained; 300 c drained; "
)

func TestTheDrainServesEveryWaiter(t *testing.T) {
	runCases(t, "starvation", []verdictCase{
		{"", "299 b hungry; " + othersDrained + "310 b eat; 311 b exit; 311 b drained; 311 end", Pass, ""},
		{"", "299 b hungry; " + othersDrained + "400 end", Fail, "b starved: b was waiting from 299ms to the end, 101ms later, though nobody asked anew after 300ms"},
		{"", "299 b hungry; " + othersDrained + "399 end", Unknown, "b was still waiting"},
		{"", "299 b hungry; " + othersDrained + "400 interrupted", Unknown, "interrupted"},
		// A meal in the drain does not excuse a wait that was too long already.
		{"", "200 b hungry; " + othersDrained + "310 b eat; 311 b exit; 311 b drained; 311 end", Fail, "until the others stopped asking"},
	})
}

func TestTheDrainFinishesEveryRelease(t *testing.T) {
	const releasing = "298 b hungry; 298 b eat; 299 b exit pending; " + othersDrained
	runCases(t, "health", []verdictCase{
		{"", releasing + "301 b released; 301 b drained; 301 end", Pass, ""},
		{"", releasing + "400 end", Fail, "b left its release at 299ms unanswered"},
		{"", releasing + "350 end", Unknown, "b had not finished"},
		{"", "298 b hungry; 298 b eat; " + othersDrained + "400 end", Fail, "b got the lock at 298ms, and its release never finished"},
		{"", "5 b crash; 6 b restart; " + othersDrained + "400 end", Unknown, "b had not finished"},
	})
	if got := Judge(script(t, "", othersDrained+"400 end"), Options{}).Checks["health"]; got.Status != Fail || !strings.Contains(got.Reason, "b stopped responding") {
		t.Errorf("%+v", got)
	}
}

func TestALockThatNobodyAsksForIsUntested(t *testing.T) {
	early := eats("a", 1, 2) + eats("b", 3, 4) + eats("c", 5, 6)
	runCases(t, "starvation", []verdictCase{
		{asking, early + "600000 end", Unknown, "nobody asked for the lock in the last 10m"},
		{"", early + "600000 end", Pass, ""},
		{asking, early + eats("b", 250, 251) + theEnd, Pass, ""},
		{asking, early + eats("b", 550, 551) + "600 end", Unknown, "a did not ask"},
	})
}

func TestOnlyThoseThatANodeWaitsForLetItCatchUp(t *testing.T) {
	const cComesDown = "290 c hungry height=5; 290 c eat; 290 c exit height=-99; "
	runCases(t, "starvation", []verdictCase{
		{"", "10 a hungry height=-5; " + cComesDown + theEnd, Fail, "a starved"},
		{"", "10 a hungry height=-5; 10 b hungry height=0; " + cComesDown + theEnd, Unknown, "is catching up"},
		{"", "10 a hungry height=-5; 10 b hungry height=-6; " + cComesDown + theEnd, Fail, "a starved"},
	})
}

func TestEveryKindOfFaultMustHaveAnEffect(t *testing.T) {
	partition := func(heal string) string {
		return `60 fault id=2 kind="partition:halves" nodes=["a"]; 70 heal id=2 ` + heal + "; "
	}
	reset := func(count string) string {
		return `60 fault id=2 kind="reset" nodes=["a"]; 70 cut id=2 count=` + count + "; 70 heal id=2 bytes=0; "
	}
	runCases(t, "health", []verdictCase{
		{"", partition("bytes=1") + theEnd, Pass, ""},
		{"", partition("") + theEnd, Pass, ""}, // a history that does not count bytes
		{"", aPause + partition("bytes=0") + theEnd, Unknown, "no partition had any effect, so the run says nothing about it: no byte crossed the links that it hit, most likely"},
		{"", "1 a hungry; 1 a eat; 2 a exit sent=3; " + partition("bytes=0") + theEnd, Unknown, "try a longer fault"},
		{"", partition("bytes=0") + `80 fault id=3 kind="partition:edge"; 90 heal id=3 bytes=9; ` + theEnd, Pass, ""},
		{"", reset("1") + theEnd, Pass, ""},
		{"", reset("0") + theEnd, Unknown, "no reset had any effect"},
		{"", `5 a crash; 9 skipped kind="pause" cause="down"; ` + theEnd, Unknown, "no pause had any effect, so the run says nothing about it: one was skipped: down"},
		{"", `9 skipped kind="pause"; ` + aPause + theEnd, Pass, ""},
	})
}

func TestALockThatTakesTurnsAcrossACutBypassesIt(t *testing.T) {
	var turns, oneHandOver string
	for at := 10; at < 90; at += 4 {
		turns += eats("a", at, at+1) + eats("b", at+2, at+3)
		oneHandOver += eats("a", 5+at/2, 6+at/2) + eats("b", 46+at/2, 47+at/2)
	}
	once := eats("a", 1, 30) + "31 a hungry; " + eats("b", 50, 96) + "97 a eat; 98 a exit; "
	cut := func(until string) string {
		return `9 fault id=1 kind="partition:isolate" nodes=["a"]; ` + until + " heal id=1 bytes=14; "
	}
	halves := func(sides string) string {
		return `9 fault id=1 kind="partition:halves" nodes=["a"] sides=` + sides + "; 95 heal id=1 bytes=14; "
	}
	oneWay := func(links string) string {
		return `9 fault id=1 kind="partition:one-way" nodes=["a"] links=` + links + "; 95 heal id=1 bytes=14; "
	}
	const edge = `1 fault id=2 kind="partition:edge" nodes=["c"]; 5 heal id=2 bytes=14; `
	runCases(t, "health", []verdictCase{
		{leased, cut("95") + turns + theEnd, Unknown, "handed over across a complete cut"},
		{leased, edge + cut("95") + turns + theEnd, Unknown, "handed over across a complete cut"},
		{leased, halves(`[["b","c"],["a"]]`) + turns + theEnd, Unknown, "handed over across a complete cut"},
		{leased, halves(`[["a","b"],["c"]]`) + turns + theEnd, Pass, ""},
		{leased, oneWay(`[["a","b"],["a","c"]]`) + turns + theEnd, Unknown, "handed over across a complete cut"},
		{leased, oneWay(`[["a","c"]]`) + turns + theEnd, Pass, ""},
		{leased, cut("95") + oneHandOver + theEnd, Unknown, "handed over across a complete cut"},
		{leased, cut("95") + once + theEnd, Unknown, "handed over across a complete cut"},
		{leased + `,"lease_ns":20000000`, cut("95") + once + theEnd, Pass, ""}, // the lock may have expired
		{leased + `,"lease_ns":20000000`, cut("95") + turns + theEnd, Unknown, "handed over across a complete cut"},
		{leased, cut("45") + once + theEnd, Pass, ""},
	})
}

func TestTheListOfFaults(t *testing.T) {
	const ms = time.Millisecond
	r := Judge(script(t, "", `1 a hungry; 2 a eat; 3 b hungry; 4 a crash kind="restart"; 9 b eat; 10 b exit; 14 a restart; `+
		`20 c hungry; 21 fault id=1 kind="partition:isolate" nodes=["c"]; 31 heal id=1 bytes=40; 33 c eat; 34 c exit; `+
		`40 fault id=2 kind="pause" nodes=["redis"]; 45 heal id=2; 50 skipped kind="delay" cause="unlinked"; `+theEnd), Options{})
	want := []FaultEffect{
		{Kind: "restart", Nodes: []string{"a"}, At: 4 * ms, For: 10 * ms, Doing: "holding", Effect: true, Did: "killed it, and started it again", NextGrant: new(5 * ms)},
		{Kind: "partition", Shape: "isolate", Nodes: []string{"c"}, At: 21 * ms, For: 10 * ms, Doing: "waiting", Effect: true, Did: "held up 40 bytes", NextGrant: new(12 * ms)},
		{Kind: "pause", Nodes: []string{"redis"}, At: 40 * ms, For: 5 * ms, Doing: "serving", Effect: true, Did: "the signal landed"},
		{Kind: "delay", Nodes: []string{}, At: 50 * ms, Doing: "nothing", Did: "was skipped: unlinked"},
	}
	if diff := cmp.Diff(want, r.Faults, cmpopts.IgnoreUnexported(FaultEffect{}), cmpopts.IgnoreFields(FaultEffect{}, "Traits")); diff != "" {
		t.Error(diff)
	}
}

func TestRecurringMistakesNeedALongerQuiet(t *testing.T) {
	twice := func(second string) string { return aMistake + second + eats("a", 290, 291) + theEnd }
	for _, name := range []string{"convergence", "accuracy"} {
		runCases(t, name, []verdictCase{
			{"", twice("87 a suspect b; 90 a trust b; "), Pass, ""},
			{"", twice("91 a suspect b; 92 a trust b; "), Unknown, "the failure detector may never settle"},
			{"", twice("91 c suspect b; 92 c trust b; "), Unknown, "on 2 occasions"},
			{"", twice(`80 fault id=1 nodes=["c"]; 85 heal id=1; 91 a suspect b; 92 a trust b; `), Unknown, "may never settle"},
			{"", twice(`80 fault id=1 nodes=["b"]; 85 heal id=1; 91 a suspect b; 92 a trust b; `), Pass, ""},
			{"", twice(`80 fault id=1 nodes=["redis"]; 85 heal id=1; 91 a suspect b; 92 a trust b; `), Pass, ""},
			{"", twice(`80 fault id=1; 85 heal id=1; 91 a suspect b; 92 a trust b; `), Pass, ""},
		})
	}
}

func TestADetectorThatNeverSettlesIsNotTheRingsFault(t *testing.T) {
	runCases(t, "starvation", []verdictCase{
		{globally, "1 b hungry; 250 c suspect a; 251 c trust a; " + theEnd, Unknown, "the failure detector never settled"},
		{globally, "1 b hungry; " + cIsMistook + theEnd, Fail, "b starved"},
		{"", "1 b hungry; 250 c suspect a; 251 c trust a; " + theEnd, Fail, "b starved"},
	})
}

func TestAStallIsMentionedOnlyWhereItMayBeTheCause(t *testing.T) {
	for events, want := range map[string]bool{
		"140 stall ns=50000000; " + clash(150):                                     true,
		"140 stall ns=5000000; " + clash(150):                                      false,
		"40 stall ns=30000000; " + clash(150):                                      false,
		`140 stall ns=50000000 cause="busy"; ` + eats("a", 1, 2) + eats("b", 3, 4): false,
	} {
		r := Judge(script(t, "", events), Options{})
		if got := r.Checks["exclusion"].Reason; strings.Contains(got, "the host stalled") != want || len(r.Stalls.Items) != 1 {
			t.Errorf("%s: %s; %+v", events, got, r.Stalls)
		}
	}
}

// The proxy is part of the harness, so a harness that did not run excuses a lost lease even if some node went on.
func TestABusyMachineIsToldFromAStoppedOne(t *testing.T) {
	const lost = "1 a hungry; 2 a eat; 50 a lost; 50 a exit; "
	const late, goesOn = `49 stall ns=40000000 cause="late"; `, "20 c hungry; 25 c eat; 35 c exit; "
	for events, want := range map[string]struct {
		status  Status
		stopped time.Duration
		note    string
	}{
		late:          {Unknown, 40 * time.Millisecond, "the host stalled for 40ms"},
		late + goesOn: {Unknown, 0, "this machine was busy for 40ms"},
		`49 stall ns=40000000 cause="every\u0020processor\u0020was\u0020busy";`: {Fail, 0, "no fault had touched it"},
	} {
		r := Judge(script(t, `,"checks":["stability"]`, events+lost+eats("b", 60, 400)), Options{})
		if c := r.Checks["stability"]; c.Status != want.status || r.Stalls.Stopped != want.stopped || !strings.Contains(c.Reason, want.note) {
			t.Errorf("%s: stopped for %s; %s: %s", events, r.Stalls.Stopped, c.Status, c.Reason)
		}
	}
}

func TestHoldsOfNearlyOneAgeAreNoFailureOnABusyMachine(t *testing.T) {
	const lost, busy = "1 a hungry; 2 a eat; 178 a lost; 178 a exit; ", `900 stall ns=40000000 cause="every\u0020processor\u0020was\u0020busy"`
	runCases(t, "stability", []verdictCase{
		{`,"checks":["stability"]`, lost + eats("b", 200, 450), Fail, "not a client that never renews"},
		{`,"checks":["stability"]`, lost + eats("b", 200, 450) + busy, Unknown, "its timer may only have been late"},
		{`,"checks":["stability"]`, lost + eats("b", 200, 800) + busy, Fail, "not a client that never renews"},
	})
}
