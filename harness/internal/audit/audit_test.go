package audit

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/audit"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness"
	"github.com/dining-chaos/chaos/harness/plan"
	"github.com/dining-chaos/chaos/nemesis"
)

// simulated gives a lease, since only that tells the simulator that a lock may expire.
func simulated(ttl, manner string) plan.Plan {
	return plan.Plan{System: "leased:" + ttl, Mutant: manner, Lease: 2 * time.Second, Sim: true, Seed: new(uint64(1)), Nodes: 3, Think: new(20 * time.Millisecond)}
}

func auditOf(t *testing.T, p plan.Plan, opts Options) (*audit.Audit, string) {
	t.Helper()
	opts.Repeat, opts.Jobs = func(file string) string { return file }, 4
	maker, err := New(p, opts)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	a, err := maker.Run(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	return a, dir
}

var ofAMemoryLock = []string{"no-fault+long-hold+holder-killed+holder-paused+waiter-killed"}

func TestEachMannerGetsItsRows(t *testing.T) {
	const s, fence, fails = "survives", "needs a fence", "FAILS"
	for _, c := range []struct {
		manner, is string
		words      []string
		cause      string
	}{
		{"", "a mutex; replaces a silent holder after 2.0s; renews; not fair; gives no fence", []string{s, s, s, fence, s}, "two holders for 1.0s, then it noticed"},
		{"fenced", "gives fences", []string{s, s, s, s, s}, "their fences tell them apart"},
		{"reuses-fence", "gives fences", []string{s, s, fails, fails, s}, "with the fence"},
		{"never-renews", "does not renew", []string{s, s, s, fence, s}, "it stopped after 1.6s"},
		{"works-on", "does not renew", []string{s, fails, s, fails, s}, "the lease ran out under a holder that was still at work"},
		{"deletes-blindly", "renews", []string{s, s, s, fails, s}, "released it late"},
		{"fickle", "replaces a silent holder after 2.0s", []string{s, fails, s, fence, s}, "though no fault had touched it"},
		{"lets-all-in", "a mutex", []string{fails, fails, fails, fails, fails}, "it fails with no fault too"},
		{"never-grants", "a mutex", []string{"unknown", "unknown", "unknown", "unknown", "unknown"}, "nobody ever got the lock"},
	} {
		t.Run(c.manner, func(t *testing.T) {
			a, _ := auditOf(t, simulated("2s", c.manner), Options{Only: ofAMemoryLock})
			var words []string
			var reasons string
			for _, r := range a.Rows {
				words, reasons = append(words, r.Word()), reasons+"\n"+r.Reason
				if r.Verdict == analysis.Fail && (r.Advice == "" || r.Repeat == "") {
					t.Errorf("a failure with nothing to do about it: %+v", r)
				}
			}
			if !cmp.Equal(words, c.words) || !strings.Contains(a.Describe(), c.is) || !strings.Contains(reasons, c.cause) {
				t.Errorf("%s: %q%s", a.Describe(), words, reasons)
			}
		})
	}
}

func TestTheLeaseIsMeasuredAndAWrongOneIsNamed(t *testing.T) {
	for _, lease := range []time.Duration{time.Second, 2 * time.Second, 5 * time.Second, 30 * time.Second} {
		a, _ := auditOf(t, simulated(lease.String(), ""), Options{Only: []string{"holder-killed"}})
		saidWrong := strings.Contains(strings.Join(a.Notes, ""), "--lease 2s is wrong")
		if (a.Lease-lease).Abs() > lease/10 || a.Verdict != analysis.Pass || saidWrong != (lease != 2*time.Second) || (*a.Rows[0].Outage-lease).Abs() > lease/10 {
			t.Errorf("%v: %+v", lease, a)
		}
	}
}

func TestALockThatNeverExpiresFailsOnlyWhereItsHolderDies(t *testing.T) {
	a, _ := auditOf(t, simulated("24h", ""), Options{Only: []string{"holder-killed+holder-paused"}})
	if a.Lease != 0 || a.Outlived < time.Minute || a.Rows[0].Verdict != analysis.Fail || !strings.Contains(a.Rows[1].Reason, "the others waited") {
		t.Errorf("%+v", a)
	}
}

func TestAWaitThatTheLeaseExplainsIsNoStarvation(t *testing.T) {
	if a, _ := auditOf(t, simulated("15s", "leaves-it-to-expire"), Options{Only: []string{"no-fault"}}); a.Verdict != analysis.Pass || a.Rows[0].Run == "no-fault" {
		t.Errorf("%+v", a)
	}
}

func TestAFaultIsNotBlamedForAHoldThatOutlastedItsLease(t *testing.T) {
	a, _ := auditOf(t, simulated("2s", "works-on"), Options{Only: []string{"holder-paused+waiter-terminated+client-clock"}})
	for i, r := range a.Rows {
		if (r.Verdict == analysis.Fail) != (i == 0) {
			t.Errorf("%+v", r)
		}
	}
}

func TestEachKindOfServerIsTried(t *testing.T) {
	server := func(name, program string, leader ...string) plan.Server {
		return plan.Server{Name: name, Command: []string{program, "{port}"}, Leader: leader}
	}
	maker, err := New(plan.Plan{System: plan.Exec, Program: []string{"true"}, Servers: []plan.Server{server("a", "true", "true"), server("b", "true", "true"), server("c", "false")}}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	for when, want := range map[nemesis.Moment][]string{nemesis.Held: {nemesis.Leader, "c"}, nemesis.Failover: {nemesis.Leader}} {
		runs, err := maker.onEachKindOfServer([]nemesis.Staging{{Faults: []nemesis.Fault{{Kind: "restart", Target: nemesis.AnyServer, When: when}}}})
		var got []string
		for _, r := range runs {
			got = append(got, r.Faults[0].Target)
		}
		if err != nil || !cmp.Equal(got, want) {
			t.Errorf("%s: %q, %v", when, got, err)
		}
	}
}

func TestOneRunMustShowThatStopsMatches(t *testing.T) {
	for kind, want := range map[history.Kind]analysis.Status{history.Eat: analysis.Unknown, history.Lost: analysis.Pass} {
		maker, err := New(plan.Plan{System: plan.Exec, Program: []string{"true"}, Leads: "leads", Stops: "stops"}, Options{Only: []string{"no-fault"}})
		if err != nil {
			t.Fatal(err)
		}
		only := maker.rows[0]
		only.parts, maker.running = []*part{{found: only.blank(analysis.Pass, "")}}, []string{"another"}
		maker.ended(&run{title: "another", outcome: &harness.Outcome{History: &history.History{Events: []history.Event{{Kind: kind}}}}}, false)
		if a := maker.result(); a.Verdict != want {
			t.Errorf("after %v: %+v", kind, a)
		}
	}
}

func TestAPauseThatOverranFailsNobody(t *testing.T) {
	p := plan.Plan{Lease: 3 * time.Second, Exclusion: history.Strict, Faults: []nemesis.Fault{{When: nemesis.Unaware}}}
	for lasted, want := range map[time.Duration]bool{time.Second: false, 3 * time.Second: true} {
		results := &analysis.Results{Faults: []analysis.FaultEffect{{Doing: "holding", For: lasted, Traits: history.Traits{history.Freezes}}}}
		if got := pausedTooLong(&harness.Outcome{Plan: p.AsResolved(), Results: results}); got != want {
			t.Errorf("%v: %v", lasted, got)
		}
	}
}

func TestARestartThatABusyMachineHeldUpIsNoPass(t *testing.T) {
	p := simulated("2s", "")
	p.Duration = time.Second
	maker, err := New(p, Options{Repeat: func(string) string { return "" }})
	if err != nil {
		t.Fatal(err)
	}
	o, err := harness.Run(t.Context(), p, harness.Options{})
	if err != nil {
		t.Fatal(err)
	}
	maker.granted, o.Plan.Faults = true, []nemesis.Fault{{When: nemesis.Unaware}}
	for _, c := range []struct {
		down, stalled time.Duration
		want          analysis.Status
	}{{3 * time.Second, o.Results.End, analysis.Unknown}, {3 * time.Second, 0, analysis.Pass}, {time.Millisecond, o.Results.End, analysis.Pass}} {
		o.Results.Faults, o.Results.Stalls.Total = []analysis.FaultEffect{{For: c.down, Traits: history.Traits{history.Kills}}}, c.stalled
		if found, again := maker.judge(&row{}, &run{outcome: o}); found.Verdict != c.want || again != (c.want == analysis.Unknown) {
			t.Errorf("%+v: %+v", c, found)
		}
	}
}

func TestANodesFirstErrorIsQuoted(t *testing.T) {
	dir := t.TempDir()
	log := "[ 0.002s] starting\n[ 0.010s] TypeError: redlock.usign is not a function\n[ 0.010s]     at acquire (lock.mjs:9)\n"
	if err := errors.Join(os.Mkdir(dir+"/logs", 0o777), os.WriteFile(dir+"/logs/node-n0.log", []byte(log), 0o600)); err != nil {
		t.Fatal(err)
	}
	if got := firstComplaint(dir); got != "; a node printed: TypeError: redlock.usign is not a function" {
		t.Error(got)
	}
}

func TestAnElectionIsAudited(t *testing.T) {
	for manner, want := range map[string]analysis.Status{"": analysis.Pass, "works-on": analysis.Fail} {
		p := simulated("2s", manner)
		p.Promise = "leader"
		if a, _ := auditOf(t, p, Options{Only: ofAMemoryLock}); a.Verdict != want || a.Fair != nil || !strings.HasPrefix(a.Describe(), "an election; replaces a silent holder after") {
			t.Errorf("%s: %+v", manner, a)
		}
	}
}

func TestAFailureRepeatsFromItsPlan(t *testing.T) {
	a, dir := auditOf(t, simulated("2s", "deletes-blindly"), Options{Only: []string{"holder-paused"}})
	p, err := harness.LoadPlan(a.Rows[0].Repeat)
	if err != nil {
		t.Fatal(err)
	}
	if o, err := harness.Run(t.Context(), p, harness.Options{}); err != nil || o.Results.Verdict != analysis.Fail {
		t.Error(err, o)
	}
	if _, err := os.Stat(filepath.Join(dir, a.Rows[0].Run, harness.ReportFile)); err != nil {
		t.Error(err)
	}
	if saved, err := Load(dir); err != nil || !cmp.Equal(saved, a) {
		t.Error(err, cmp.Diff(a, saved))
	}
}

func TestAcceptExcusesOnlyTheFailuresThatItNames(t *testing.T) {
	for accept, want := range map[string]analysis.Status{"long-hold": analysis.Fail, "long hold,holder-paused+holder-killed": analysis.Pass} {
		a, _ := auditOf(t, simulated("2s", "works-on"), Options{Only: []string{"long-hold", "holder-paused+holder-killed"}, Accept: []string{accept}})
		if nowPasses := strings.Contains(strings.Join(a.Notes, ""), "holder-killed, which now passes"); a.Verdict != want || nowPasses != (want == analysis.Pass) {
			t.Errorf("%s: %+v", accept, a)
		}
	}
	if a, _ := auditOf(t, simulated("2s", "never-grants"), Options{Only: []string{"long-hold"}, Accept: []string{"long-hold"}}); a.Verdict != analysis.Unknown {
		t.Errorf("an unknown row was accepted: %+v", a)
	}
}

func TestWhatWasNotTriedIsARowAndNoPass(t *testing.T) {
	a, _ := auditOf(t, simulated("2s", ""), Options{Only: []string{"deadline+holder-cut-off+server-restarted"}})
	for i, reason := range []string{`does not support "deadline"`, "none of its traffic", "has no servers"} {
		if r := a.Rows[i]; r.Verdict != audit.Skipped || !strings.Contains(r.Reason, reason) || strings.Contains(r.Reason, "--nemesis") {
			t.Errorf("%+v", r)
		}
	}
	if a.Verdict != analysis.Unknown {
		t.Error(a.Verdict)
	}
}

func TestAnInterruptedAuditIsUnknown(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	maker, err := New(simulated("2s", ""), Options{Jobs: 1, Only: ofAMemoryLock, Repeat: func(string) string { return "" }, Progress: func(p Progress) {
		if len(p.Finished) == 2 {
			stop()
		}
	}})
	if err != nil {
		t.Fatal(err)
	}
	if a, err := maker.Run(ctx, t.TempDir()); err != nil || a.Verdict != analysis.Unknown || a.Rows[0].Verdict != analysis.Pass || !strings.Contains(a.Tally(), "3 unknown") {
		t.Errorf("%v: %+v", err, a)
	}
}

func TestWhatCannotBeAuditedIsRefused(t *testing.T) {
	for want, c := range map[string]struct {
		system string
		opts   Options
	}{
		`--only: unknown row "holder-kiled"; did you mean "holder-killed"`: {"dining", Options{Only: []string{"holder-kiled"}}},
		"--accept: unknown row": {"dining", Options{Accept: []string{"pause"}}},
		"election has none":     {"election", Options{}},
	} {
		if _, err := New(plan.Plan{System: c.system}, c.opts); !errors.Is(err, harness.ErrInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestARunStopsEarlyOnlyOnceEveryNodeHasHadItsTurn(t *testing.T) {
	for ttl, want := range map[string]analysis.Status{"2s": analysis.Pass, "24h": analysis.Fail} {
		p := simulated(ttl, "")
		p.Nemesis, p.StopEarly = "crash", true
		o, err := harness.Run(t.Context(), p, harness.Options{})
		if err != nil || o.Results.Verdict != want || (o.Results.End-o.Results.Calm < 2*o.Plan.Patience) != (want == analysis.Pass) {
			t.Errorf("%s: %v, %+v", ttl, err, o.Results)
		}
	}
}

func TestAHolderThatStoppedOnlyJustInTimeIsTriedAtOtherMoments(t *testing.T) {
	for margin, want := range map[time.Duration]int{13 * time.Millisecond: 5, 1800 * time.Millisecond: 1} {
		a := &Auditor{}
		a.lease = 2 * time.Second
		first := &part{plan: plan.Plan{Faults: []nemesis.Fault{{At: time.Second}}}, found: &audit.Row{Verdict: analysis.Pass, Margin: &margin}}
		r := &row{parts: []*part{first}}
		a.resample(r, first)
		moments := map[time.Duration]bool{}
		for _, p := range r.parts {
			moments[p.plan.Faults[0].At] = true
		}
		if len(moments) != want || len(a.queue) != want-1 {
			t.Errorf("a margin of %v is tried at %v", margin, moments)
		}
	}
}
