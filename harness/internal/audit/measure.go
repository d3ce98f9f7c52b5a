package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/audit"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/harness"
	"github.com/dining-chaos/chaos/nemesis"
)

const (
	leastWarmUp = 500 * time.Millisecond
	// waitUnderNone is how long a holder is kept silent to check --lease none.
	waitUnderNone = 5 * time.Second
)

// measured is what the audit knows of the lock.
type measured struct {
	lock        audit.Lock
	supports    []history.Feature
	granted     bool          // some node has got the lock
	ownLock     bool          // each run has a lock of its own, so runs can go side by side, and be stopped at any moment
	warmUp      time.Duration // how long the load runs before a fault
	lease       time.Duration // what sizes the faults; 0 if the lock did not expire
	longestWait time.Duration // in a run with no fault that passed
	worksOn     bool          // its holders neither renew the lease nor stop as it runs out
	// leaseUnknown says that no probe found a holder to silence, so each row must find the lease out for itself.
	leaseUnknown bool
}

// glance makes one short run alone, with a cut. It shows whether the plan starts at all, and whether runs can go side by side.
func (a *Auditor) glance(ctx context.Context) {
	a.warmUp = leastWarmUp
	cut := nemesis.Fault{Kind: "partition", Target: nemesis.Eater, For: 500 * time.Millisecond, Within: 10 * time.Second}
	p := a.planOf(nemesis.Staging{Faults: []nemesis.Fault{cut}})
	if a.trial.Cluster.NoNetwork {
		p = a.planOf(nemesis.Staging{})
	}
	var talked, struck bool
	r := &run{title: "first look", plan: a.withLease(p, a.asked.Lease), hasSeenEnough: func(now harness.Progress) bool {
		talked, struck = now.Talked, struck || len(now.Faults) > 0
		return struck && len(now.Faults) == 0 && (talked || a.trial.HasOwnLock())
	}}
	r.done = func() {
		h, results := r.outcome.History, r.outcome.Results
		first := slices.IndexFunc(h.Events, func(e history.Event) bool { return e.Kind == history.Eat })
		a.supports, a.granted = results.Supports, first >= 0
		if !a.granted {
			return
		}
		usesLinks := talked && !slices.ContainsFunc(results.Faults, analysis.FaultEffect.Bypassed)
		a.lock.UsesLinks, a.lock.Fences, a.lock.Fair = &usesLinks, new(audit.GivesFences(h)), audit.IsFair(h)
		a.warmUp = (leastWarmUp + 2*h.Events[first].T).Round(100 * time.Millisecond)
		if a.asked.IsDaemon() { // its schedule begins only once one has led
			a.warmUp = leastWarmUp
		}
		a.ownLock = usesLinks || a.trial.HasOwnLock() && len(a.asked.Servers) == 0
	}
	a.runAll(ctx, r)
	if a.granted && !a.ownLock && !a.pool.Fixed {
		a.pool.Most = 1
		a.notice("the lock seems to be outside the run, so the runs go one at a time; if each has its own, give --jobs")
	}
}

// probe is a run that times how long the lock stays with one holder.
type probe struct {
	*run
	silent bool // its holder is kept silent, and not at work
	nemesis.Findings
}

// measure finds the lease, and whether a holder can outlast it. Meanwhile it tries the rows that need neither.
//
// A pause and a cut both silence a holder, but the kernel keeps a paused one's connections alive. A third probe
// pauses a holder just after a renewal, since a session that is older than the hold has only part of its lease left.
func (a *Auditor) measure(ctx context.Context) {
	var probes []*probe
	var runs []*run
	if a.granted && a.mayExpire() {
		probes = a.probes()
	}
	for _, p := range probes {
		runs = append(runs, p.run)
	}
	for _, r := range a.rows {
		if r.Unsized {
			runs = append(runs, a.stage(r, unsized)...)
		}
	}
	a.runAll(ctx, runs...)
	if ctx.Err() != nil || a.err != nil {
		return
	}
	for _, r := range runs[len(probes):] {
		if r.outcome != nil {
			a.lock.Fair = audit.IsFair(r.outcome.History)
		}
		if r.outcome != nil && r.outcome.Results.Verdict == analysis.Pass && !a.trial.Cluster.HolderNeverReleases {
			a.longestWait = r.outcome.Results.Wait.Max
		}
	}
	if len(probes) > 0 {
		a.concludeLease(probes)
	}
	if wasOverloaded(runs) {
		a.note("Every processor was busy while the lock was measured. Its times may be too long, and a row may have missed a failure: audit it again on a quieter machine.")
	}
	a.notice("it is %s", a.lock.Describe())
}

// wasOverloaded reports whether the machine held the runs up for over three quarters of their time.
func wasOverloaded(runs []*run) bool {
	var stalled, total time.Duration
	for _, r := range runs {
		if r.outcome != nil {
			stalled, total = stalled+r.outcome.Results.Stalls.Total, total+r.outcome.Results.End
		}
	}
	return 4*stalled > 3*total
}

func (a *Auditor) probes() (probes []*probe) {
	longest, when := max(nemesis.LongestLease, a.asked.Lease*3/2), nemesis.Expiry
	length := cmp.Or(a.asked.Lease, nemesis.ShortestLease)
	if a.asked.NeverExpires {
		longest, length, when = waitUnderNone, waitUnderNone+100*time.Millisecond, nemesis.Held
	} else {
		a.notice("measuring the lease, for up to %.0fs; if the lock never expires, --lease none shortens that to %v", longest.Seconds(), waitUnderNone)
	}
	// Once a probe has found a lease, the others have half as long again. The holder at work must outlast whatever they find.
	var found, silent atomic.Int64
	limit := func() time.Duration {
		if lease := time.Duration(found.Load()); lease > 0 {
			return lease*3/2 + nemesis.ShortestLease
		}
		return longest
	}
	add := func(title string, faults ...nemesis.Fault) *probe {
		plan := a.planOf(nemesis.Staging{Faults: faults})
		plan.NeverExpires = false
		p := &probe{run: &run{title: title, plan: plan}, silent: faults != nil}
		p.done = func() {}
		if p.silent {
			silent.Add(1)
			p.done = sync.OnceFunc(func() { silent.Add(-1) })
		}
		p.hasSeenEnough = func(now harness.Progress) bool {
			p.Findings = now.Findings
			if p.silent && p.PassedOn && int64(p.Kept) >= found.Load() {
				found.Store(int64(max(p.Kept, 1)))
			}
			outlasted := p.Kept >= limit() && (p.silent || silent.Load() == 0)
			return a.ownLock && (p.PassedOn || outlasted || p.Kept == 0 && now.Now >= limit()+a.warmUp)
		}
		probes = append(probes, p)
		return p
	}
	add("lease of a paused holder", nemesis.Fault{Kind: "pause", When: when, For: length, Within: longest})
	if *a.lock.UsesLinks {
		add("lease of a holder that is cut off", nemesis.Fault{Kind: "partition", When: when, For: length, Within: longest})
	}
	if *a.lock.UsesLinks && !a.asked.NeverExpires {
		add("lease after a renewal", nemesis.Fault{Kind: "pause", When: nemesis.Renewed, For: length, Within: longest})
	}
	working := add("renewal")
	working.prepare = func() (needed bool) {
		working.plan.LongHold = limit()
		if silent.Load() > 0 {
			working.plan.LongHold = longest
		}
		return found.Load() > 0 || len(a.running) > 0
	}
	return probes
}

// concludeLease takes the longest lease that a probe found, since every fault that is meant to outlast it must.
func (a *Auditor) concludeLease(probes []*probe) {
	for _, p := range probes {
		if p.silent && p.PassedOn {
			a.lock.Lease = max(a.lock.Lease, p.Kept, 1)
		} else if p.silent {
			a.lock.Outlived = max(a.lock.Outlived, p.Kept)
		}
	}
	lease, given := a.lock.Lease, a.trial.Plan.Lease
	if lease > 0 {
		a.lock.Outlived, a.lease = 0, max(lease.Round(10*time.Millisecond), nemesis.ShortestLease)
		if working := probes[len(probes)-1]; working.Kept > 0 {
			a.lock.Renews = new(working.Kept > lease*5/4 || !working.PassedOn && working.Kept > lease)
			a.worksOn = !a.renews() && !working.Stopped
		}
	}
	// A waiter that polls, and a server that looks for expired leases now and then, both add to the measurement.
	agrees := lease >= given*3/4 && lease <= given*5/4+nemesis.ShortestLease
	switch {
	case given > 0 && agrees:
		a.lease = given
	case given > 0 && lease == 0 && a.lock.Outlived > given:
		a.note("--lease %v is wrong: the lock had not expired after %s. The audit goes by that.", given, names.Short(a.lock.Outlived))
	case given > 0 && lease > 0:
		a.note("--lease %v is wrong: the lock outlives a silent holder by %s. The audit goes by that.", given, names.Short(lease))
	case a.asked.NeverExpires && lease > 0:
		a.note("--lease none is wrong: the lock outlives a silent holder by only %s. The audit goes by that.", names.Short(lease))
	case a.asked.NeverExpires:
		a.note("Under --lease none a holder was kept silent for only %v. Leave that flag out to check that the lock never expires.", waitUnderNone)
	case lease == 0 && a.lock.Outlived == 0:
		a.leaseUnknown = true
	}
}

func (a *Auditor) note(format string, args ...any) {
	a.notes = append(a.notes, fmt.Sprintf(format, args...))
}
