package audit

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/audit"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness"
	"github.com/dining-chaos/chaos/nemesis"
)

// judge also reports whether the machine may be to blame for the verdict.
func (a *Auditor) judge(r *row, made *run) (_ *audit.Row, doubtful bool) {
	if made.err != nil {
		return r.blank(analysis.Unknown, made.err.Error()), true
	}
	o, faults, found := made.outcome, made.plan.Faults, r.blank("", "")
	judged := audit.NewRun(o.History, o.Results)
	*found = judged.Judge(*found, audit.Advice{Usual: r.Advice, Stuck: r.StuckAdvice})
	dir := filepath.Join(a.dir, made.folder)
	found.Run, found.Repeat = made.folder, a.opts.Repeat(filepath.Join(dir, harness.PlanFile))
	switch {
	case o.Results.Meals == 0 && !a.granted:
		found.Verdict, found.Reason = analysis.Unknown, "nobody ever got the lock"+firstComplaint(dir)
		found.Advice = "Check the lock's code and its server's address. What the nodes printed is in " + filepath.Join(dir, "logs") + "."
	case o.Results.Meals == 0:
		found.Verdict, found.Advice = analysis.Unknown, "If an earlier run left the lock taken, free it by hand, and try this row alone with --only."
		found.Reason = "nobody got the lock in this run, not even before a fault" + firstComplaint(dir)
	case found.Verdict == analysis.Fail && pausedTooLong(o):
		found.Verdict, found.Advice = analysis.Unknown, "Run it again on a quieter machine."
		found.Reason = "this machine was so slow that a short pause of the holder lasted for most of its lease"
	case found.Verdict == analysis.Pass && restartedTooSlowly(o) && wasOverloaded([]*run{made}):
		found.Verdict, found.NeedsFence, found.Advice = analysis.Unknown, false, "Run it again on a quieter machine."
		found.Reason = "this machine was so slow that the holder may have stopped before the server was back"
	case found.Verdict == analysis.Fail && len(faults) > 0 && a.worksOn && judged.OnlyOutlastedItsLease():
		*found = *r.blank(audit.Skipped, "it needs a hold of over a lease, which fails with no fault; the lock did last until then")
	case len(a.replicaSets()) > 1 && len(faults) > 0 && a.trial.Cluster.IsServer(faults[0].Target):
		found.Reason = "on " + strings.Replace(faults[0].Target, nemesis.Leader, "the leader", 1) + ": " + found.Reason
	}
	stoodStill := slices.ContainsFunc(o.Results.Stalls.Items, func(s analysis.Stall) bool { return s.MayCost(cmp.Or(a.lease, o.Plan.Patience)) })
	return found, found.Verdict == analysis.Unknown && a.granted || found.Verdict == analysis.Fail && (stoodStill || onlySlow(o.Results))
}

// pausedTooLong reports whether the harness was late to wake a holder that it had only meant to keep unaware, in a run that excuses no pause.
func pausedTooLong(o *harness.Outcome) bool {
	p := o.Plan
	return len(p.Faults) > 0 && p.Faults[0].When == nemesis.Unaware && p.Exclusion == history.Strict && slices.ContainsFunc(o.Results.Faults, func(f analysis.FaultEffect) bool {
		return f.Traits.Has(history.Freezes) && f.Doing == "holding" && f.For > p.Lease*2/3
	})
}

// restartedTooSlowly reports whether a server was down for longer than its holder can be kept unaware. A server that forgets then does no harm.
func restartedTooSlowly(o *harness.Outcome) bool {
	p := o.Plan
	return len(p.Faults) > 0 && p.Faults[0].When == nemesis.Unaware && slices.ContainsFunc(o.Results.Faults, func(f analysis.FaultEffect) bool {
		return f.Traits.Has(history.Kills) && f.For > p.Lease/2
	})
}

// complaint is a line of a node's log that names an error, without its time.
var complaint = regexp.MustCompile(`(?im)^\[.*?\] +(.*(?:error|exception|panic|refused|failed)\b\W+\w.*)$`)

// firstComplaint quotes the first error that a node printed, if any did.
func firstComplaint(dir string) string {
	const longest = 200
	paths, _ := filepath.Glob(filepath.Join(dir, "logs", "node-*.log"))
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		if line := complaint.FindSubmatch(text); line != nil {
			return "; a node printed: " + strings.ToValidUTF8(string(line[1][:min(len(line[1]), longest)]), "")
		}
	}
	return ""
}

// onlySlow reports whether each failure is a wait, most of which went by with every processor busy.
func onlySlow(results *analysis.Results) bool {
	return !slices.ContainsFunc(failedChecks(results), func(name string) bool {
		span, busy := results.Checks[name].Span, time.Duration(0)
		if span == nil || name != string(analysis.CheckHealth) && name != string(analysis.CheckStarvation) {
			return true
		}
		for _, s := range results.Stalls.Items {
			busy += max(s.Shared(*span).Length(), 0)
		}
		return 2*busy <= span.Length()
	})
}

func failedChecks(results *analysis.Results) []string {
	return slices.DeleteFunc(results.CheckNames(), func(name string) bool { return results.Checks[name].Status != analysis.Fail })
}
