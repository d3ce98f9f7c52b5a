package audit

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/audit"
	"github.com/dining-chaos/chaos/harness"
	"github.com/dining-chaos/chaos/harness/internal/pool"
	"github.com/dining-chaos/chaos/harness/plan"
)

// run is a plan in the audit's queue. Only hasSeenEnough is called on another goroutine than the audit's.
type run struct {
	title  string
	plan   plan.Plan
	folder string // within the audit's; a measurement keeps none

	// prepare, if set, is called as the run's turn comes, and may call it off.
	prepare func() (needed bool)
	// hasSeenEnough, if set, may stop the run.
	hasSeenEnough func(harness.Progress) bool
	// done is called if the run has an outcome, and failed if it did not start. Either may be nil.
	done, failed func()

	outcome *harness.Outcome
	err     error
}

// runAll makes the runs, and those that they add to the queue.
func (a *Auditor) runAll(ctx context.Context, runs ...*run) {
	a.queue = runs
	a.pool.Run(ctx, func(int) pool.Task {
		for len(a.queue) > 0 {
			r := a.queue[0]
			a.queue = a.queue[1:]
			if r.prepare == nil || r.prepare() {
				a.running = append(a.running, r.title)
				a.report()
				return a.task(r)
			}
		}
		return nil
	})
}

func (a *Auditor) task(r *run) pool.Task {
	// Runs that share one lock must let the last holder's lease run out, unless that holder released it.
	var rest time.Duration
	if !a.ownLock {
		rest = a.lease
	}
	return func(ctx context.Context, started func()) func(bool) bool {
		r.outcome, r.err = a.make(ctx, r, started)
		if r.err == nil && (r.outcome.Results.Verdict != analysis.Pass || a.trial.Cluster.HolderNeverReleases) {
			select {
			case <-ctx.Done():
			case <-time.After(rest):
			}
		}
		return func(hadCompany bool) bool {
			a.ended(r, hadCompany)
			return a.err == nil
		}
	}
}

func (a *Auditor) make(ctx context.Context, r *run, started func()) (*harness.Outcome, error) {
	var dir string
	if r.folder != "" {
		dir = filepath.Join(a.dir, r.folder)
		if err := os.Mkdir(dir, 0o777); err != nil {
			return nil, err
		}
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	return harness.Run(ctx, r.plan, harness.Options{
		Dir: dir, Notice: func(string) {}, Judge: analysis.Options{SkipLinearizable: r.folder == ""},
		Progress: func(now harness.Progress) {
			started()
			if r.hasSeenEnough != nil && ctx.Err() == nil && r.hasSeenEnough(now) {
				stop()
			}
		},
	})
}

func (a *Auditor) ended(r *run, hadCompany bool) {
	i := slices.Index(a.running, r.title)
	a.running = slices.Delete(a.running, i, i+1)
	if r.outcome != nil && a.stopsUnseen {
		a.stopsUnseen = !audit.StopsMatched(r.outcome.History)
	}
	unstarted := errors.Is(r.err, harness.ErrInput)
	switch {
	case unstarted && hadCompany: // the first run did start, so the runs share a port, or are too many for the machine
		a.pool.Most, a.pool.Least = max(min(a.pool.Most, len(a.running)+1)/2, 1), 0
		a.queue = append(a.queue, r)
	case unstarted && r.failed != nil:
		r.failed()
	case r.err != nil:
		a.err = r.err
	case r.done != nil:
		r.done()
	}
	a.report()
}

func (a *Auditor) report() {
	now := Progress{Total: len(a.rows), Running: a.running}
	for _, r := range a.rows {
		if r.finished() {
			now.Finished = append(now.Finished, r.result())
		}
	}
	if a.opts.Progress != nil {
		a.opts.Progress(now)
	}
}
