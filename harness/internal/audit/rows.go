package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/audit"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness/internal/live"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/harness/plan"
	"github.com/dining-chaos/chaos/nemesis"
)

// row is a row of the audit, as it is being tried.
type row struct {
	nemesis.Row
	accepted bool
	parts    []*part // none until it is staged
	folders  int     // how many runs it has made
}

// part is one of a row's runs, or the reason why that cannot be made.
type part struct {
	plan        plan.Plan
	found       *audit.Row // nil until it is known
	failed      []string   // the checks
	longestWait time.Duration
	resampled   bool // it repeats another part, at another moment
}

func (r *row) blank(verdict analysis.Status, reason string) *audit.Row {
	return &audit.Row{Name: r.Name, Title: r.About, Accepted: r.accepted, Verdict: verdict, Reason: reason}
}

func (r *row) finished() bool {
	return len(r.parts) > 0 && !slices.ContainsFunc(r.parts, func(p *part) bool { return p.found == nil })
}

// result is that of the row's worst part. Of those that survive, it is the one with the longest outage.
func (r *row) result() audit.Row {
	var all []*audit.Row
	if !r.finished() {
		all = append(all, r.blank(analysis.Unknown, "the audit was interrupted"))
	}
	for _, p := range r.parts {
		if p.found != nil {
			all = append(all, p.found)
		}
	}
	return *slices.MaxFunc(all, func(a, b *audit.Row) int {
		if a.Severity() != b.Severity() || a.Outage == nil || b.Outage == nil {
			return a.Severity() - b.Severity()
		}
		return cmp.Compare(*a.Outage, *b.Outage)
	})
}

// tryRows starts the longest runs first. Runs that share one lock kill its holder last, since that may leave it taken for good.
func (a *Auditor) tryRows(ctx context.Context) {
	var runs []*run
	for _, r := range a.rows {
		if !r.Unsized || slices.ContainsFunc(r.parts, a.wasImpatient) {
			runs = append(runs, a.stage(r, a.sized)...)
		}
	}
	kills := func(r *run) int {
		return slices.IndexFunc(r.plan.Faults, func(f nemesis.Fault) bool { return !a.ownLock && f.Does(history.Kills) })
	}
	slices.SortStableFunc(runs, func(x, y *run) int {
		return cmp.Or(kills(x)-kills(y), cmp.Compare(y.plan.Duration+y.plan.LongHold, x.plan.Duration+x.plan.LongHold))
	})
	a.runAll(ctx, runs...)
}

// wasImpatient reports whether a run that was made before the lease was known may have given up on a wait that the lease explains.
func (a *Auditor) wasImpatient(p *part) bool {
	return p.found != nil && p.found.Verdict != analysis.Pass && p.plan.Patience < 2*a.lease && p.longestWait < 2*a.lease &&
		!slices.Contains(p.failed, string(analysis.CheckExclusion))
}

// stage returns the runs of a row that can be made, and settles the rest.
func (a *Auditor) stage(r *row, size func(plan.Plan) plan.Plan) (runs []*run) {
	r.parts = nil
	settle := func(verdict analysis.Status, reason string) {
		r.parts = append(r.parts, &part{found: r.blank(verdict, reason)})
	}
	if !a.granted && !r.Unsized {
		settle(analysis.Unknown, "there was no holder to try this on")
		return nil
	}
	cluster := a.trial.Cluster
	cluster.Lease, cluster.Supports = a.lease, a.supports
	stagings, err := r.Stage(nemesis.Lock{Cluster: cluster, Renews: a.renews()})
	if err == nil {
		stagings, err = a.onEachKindOfServer(stagings)
	}
	if err != nil {
		settle(audit.Skipped, err.Error())
	}
	for _, s := range stagings {
		p, err := a.withSettings(size(a.planOf(s)), s.Settings)
		if err = cmp.Or(err, a.refusal(p)); err != nil {
			settle(audit.Skipped, rootCause(err).Error())
		} else if verdict, reason := a.outOfReach(p); reason != "" {
			settle(verdict, reason)
		} else {
			r.parts = append(r.parts, &part{plan: p})
			runs = append(runs, a.attempt(r, r.parts[len(r.parts)-1], nil))
		}
	}
	return runs
}

// refusal says why a plan does not apply to the lock.
func (a *Auditor) refusal(p plan.Plan) error {
	t, err := trial.New(p)
	if err != nil {
		return err
	}
	return cmp.Or(t.CheckSupport(a.supports), live.CheckMachine(p.Faults))
}

// rootCause leaves out the flag that an error blames, since the user gave none.
func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

// outOfReach says why a plan's faults would pass the lock by. With servers in the plan, that is a mistake in it, and no reason to pass.
func (a *Auditor) outOfReach(p plan.Plan) (_ analysis.Status, reason string) {
	overTheNetwork := func(f nemesis.Fault) bool { return f.NeedsLinks() || a.trial.Cluster.IsServer(f.Target) }
	switch {
	case !slices.ContainsFunc(p.Faults, overTheNetwork) || *a.lock.UsesLinks:
		return "", ""
	case len(p.Servers) > 0:
		return analysis.Unknown, "the lock does not reach the plan's servers at the addresses that the harness hands out; use those, or --network packets"
	case a.trial.Cluster.Packets:
		return audit.Skipped, "the lock does not use the network"
	}
	return audit.Skipped, "none of its traffic passes the harness; if it has a server, list that in the plan"
}

// attempt returns a run of the part. A run that leaves a doubt is made once more, with the first as its earlier.
func (a *Auditor) attempt(r *row, p *part, earlier *audit.Row) *run {
	next := &run{title: r.About, plan: p.plan}
	next.prepare = func() bool {
		r.folders++
		next.folder = r.Name
		if r.folders > 1 {
			next.folder += fmt.Sprint("-", r.folders)
		}
		return true
	}
	next.done = func() {
		found, doubtful := a.judge(r, next)
		switch {
		case doubtful && earlier == nil:
			a.queue = append(a.queue, a.attempt(r, p, found))
			return
		case earlier != nil && earlier.Verdict == analysis.Fail && found.Verdict != analysis.Fail:
			found = earlier
			found.Verdict, found.Advice = analysis.Unknown, "Run it again on a quieter machine."
			found.Reason = "it failed in one run of two, while this machine was short of time: " + found.Reason
		}
		p.found, p.failed = found, nil
		if next.outcome != nil {
			p.failed, p.longestWait = failedChecks(next.outcome.Results), next.outcome.Results.Wait.Max
		}
		if found.Verdict == analysis.Fail && !r.Unsized && a.failsAnyway(p.failed) {
			found.Reason = "it fails with no fault too; here " + found.Reason
		}
		a.resample(r, p)
	}
	next.failed = next.done
	return next
}

// resample makes a run again if its holder stopped only just in time. Clients and servers look at
// their timers now and then, so at another point in that cycle the holder may be late.
func (a *Auditor) resample(r *row, p *part) {
	const times = 4
	margin := p.found.Margin
	if p.resampled || p.found.Verdict != analysis.Pass || margin == nil || *margin <= 0 || *margin >= min(a.lease/4, time.Second) {
		return
	}
	for i := range time.Duration(times) {
		later := (min(a.lease/2, time.Second) * (i + 1) / (times + 1)).Round(time.Millisecond)
		again := &part{plan: p.plan, resampled: true}
		again.plan.Faults, again.plan.Duration = slices.Clone(p.plan.Faults), p.plan.Duration+later
		for j := range again.plan.Faults {
			again.plan.Faults[j].At += later
		}
		r.parts = append(r.parts, again)
		a.queue = append(a.queue, a.attempt(r, again, nil))
	}
}

// failsAnyway reports whether all those checks also failed under the plain load.
func (a *Auditor) failsAnyway(checks []string) bool {
	for _, r := range a.rows {
		if r.Unsized && len(r.parts) > 0 {
			return !slices.ContainsFunc(checks, func(name string) bool { return !slices.Contains(r.parts[0].failed, name) })
		}
	}
	return false
}

// tryWithoutStability keeps one failure from hiding the rest. If holders lose the lock with no fault, they do so in the other rows too, whose faults are not to blame.
func (a *Auditor) tryWithoutStability(ctx context.Context) {
	stability := string(analysis.CheckStability)
	var runs []*run
	unstable := slices.IndexFunc(a.rows, func(r *row) bool {
		return slices.ContainsFunc(r.parts, func(p *part) bool { return len(p.plan.Faults) == 0 && slices.Contains(p.failed, stability) })
	})
	for i, r := range a.rows {
		for _, p := range r.parts {
			if unstable >= 0 && i != unstable && slices.Equal(p.failed, []string{stability}) {
				p.plan.SkipCheck, p.found = append(slices.Clip(p.plan.SkipCheck), stability), nil
				runs = append(runs, a.attempt(r, p, nil))
			}
		}
	}
	a.runAll(ctx, runs...)
}
