package explore

import (
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/harness/plan"
	"github.com/dining-chaos/chaos/nemesis"
)

// learned is what the runs of a live search have shown of its lock, so that later runs draw only what can act on it.
type learned struct {
	seen     bool // a run has had a grant
	supports []history.Feature
	// usesLinks says that the nodes send over the harness's links. It is a guess from the plan until a run has shown it.
	usesLinks bool
	bypassed  bool // the lock has passed across a complete cut, so what the nodes send there is not the lock's
	// stopsMatched says that a daemon has printed its --stops, so a run in which none has cause to need not be unknown.
	stopsMatched bool
	patience     time.Duration // the least that leaves time for the waits that have been seen
}

// watch learns from a run that is under way.
func (d *liveDraw) watch(now harness.Progress) {
	d.supports = now.Supports
	if now.Meals > 0 {
		d.seen, d.usesLinks = true, d.usesLinks || now.Talked && !d.bypassed
	}
}

// learn takes a run that has ended, and the last that was seen of it.
func (d *liveDraw) learn(o *harness.Outcome, last harness.Progress) {
	results := o.Results
	d.watch(last)
	d.supports = results.Supports
	d.bypassed = d.bypassed || slices.ContainsFunc(results.Faults, analysis.FaultEffect.Bypassed)
	if d.bypassed || d.trial.Cluster.External && last.Meals > o.Plan.Nodes && !last.Talked {
		d.usesLinks = false
	}
	if results.Checks[string(analysis.CheckStarvation)].Status == analysis.Unknown && results.Verdict == analysis.Unknown {
		d.patience = max(d.patience, min(2*o.Plan.Patience, 4*d.trial.Plan.Patience))
	}
	d.stopsMatched = d.stopsMatched || results.Checks[string(analysis.CheckStops)].Status == analysis.Pass
	d.learnLease(results)
}

func (d *liveDraw) trustStops(p *plan.Plan) {
	if d.stopsMatched {
		p.SkipCheck = append(slices.Clip(p.SkipCheck), string(analysis.CheckStops))
	}
}

// allowForLongWaits gives more patience to a lock whose waits have left a run unknown, as those of one that polls slowly do.
func (d *liveDraw) allowForLongWaits(p *plan.Plan) {
	t, err := trial.New(*p)
	if err == nil && p.Patience == 0 && t.Plan.Patience < d.patience {
		p.Patience = d.patience
	}
}

// learnLease sizes the later runs by the lease that a run has found out, so that they need not wait for it again.
func (d *liveDraw) learnLease(results *analysis.Results) {
	if d.trial.Plan.Lease > 0 || d.trial.Plan.NeverExpires || results.Lease == nil {
		return
	}
	const step = 500 * time.Millisecond
	base := d.base
	base.Seed, base.NeverExpires = new(d.trial.Plan.Seed), *results.Lease == 0
	if !base.NeverExpires {
		base.Lease = max(results.Lease.Round(step), nemesis.ShortestLease)
	}
	if sized, err := newLiveDraw(base); err == nil { // a duration that was given may have no room for the lease
		sized.runs, sized.ends, sized.learned = d.runs, d.ends, d.learned
		*d = *sized
	}
}
