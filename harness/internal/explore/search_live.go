package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/harness"
	"github.com/dining-chaos/chaos/harness/internal/pool"
	"github.com/dining-chaos/chaos/harness/plan"
	"github.com/dining-chaos/chaos/nemesis"
)

// liveSearch is a search on real processes. Its failure is the first to come, whichever seed that has.
type liveSearch struct {
	opts  Options
	draw  *liveDraw
	pool  *pool.Pool
	tally Tally
	began time.Time
	found *Failure
	// latest is the last that was seen of any run that has had a grant.
	latest atomic.Pointer[harness.Progress]
}

func searchLive(ctx context.Context, base plan.Plan, opts Options) (Tally, *Failure, error) {
	draw, err := newLiveDraw(base)
	if err != nil {
		return Tally{}, nil, err
	}
	s := &liveSearch{opts: opts, draw: draw, pool: newPool(opts.Jobs), began: time.Now()}
	if opts.Time > 0 {
		draw.ends = s.began.Add(opts.Time)
	}
	s.tally.Untried = draw.namedKinds()
	if !s.pool.Fixed && !draw.trial.HasOwnLock() {
		s.pool.Most, s.tally.OneAtATime = 1, sharedLock
	}
	failure, err := s.run(ctx)
	s.tally.Jobs, s.tally.CannotAct = s.pool.Peak, draw.cannotAct()
	if base.Faults == nil {
		s.tally.NotAsked = nemesis.KindsNotTried(draw.drawer.Asked, draw.trial.Cluster)
	}
	s.tally.Untried = slices.DeleteFunc(slices.Clone(s.tally.Untried), func(kind string) bool { return slices.Contains(s.tally.CannotAct, kind) })
	if draw.hasServers() { // its nodes should use the links to them, so the search has missed what it was to test
		s.tally.Untried = append(s.tally.Untried, s.tally.CannotAct...)
	}
	return s.tally, failure, err
}

const (
	sharedLock = "the lock seems to be outside the run, where runs would compete for it; if not, give --jobs"
	sharedPort = "a run did not start beside another, as when they share a port"
)

func (s *liveSearch) run(ctx context.Context) (*Failure, error) {
	for {
		var last *liveRun
		var broke error
		err := job{next: s.next, watch: s.watch, early: true, done: func(r *liveRun) bool {
			if r.endsSearch() && !s.countsAtOnce(r) {
				last = r
				return false
			}
			broke = s.count(r)
			return broke == nil
		}}.runIn(ctx, s.pool)
		err = errors.Join(err, broke)
		if err == nil && last != nil && last.hadCompany {
			last, err = s.confirm(ctx, last)
			if err == nil && last == nil && ctx.Err() == nil {
				continue
			}
		}
		switch {
		case err != nil || last == nil:
			return s.found, err
		case last.err != nil:
			return s.found, fmt.Errorf("run %d of the search: %w", s.tally.Runs+1, last.err)
		}
		if err := s.count(last); err != nil || s.opts.Found == nil {
			return s.found, err
		}
	}
}

// countsAtOnce reports whether a run is a failure that needs no confirming, in a search that goes on after one.
func (s *liveSearch) countsAtOnce(r *liveRun) bool {
	f := r.failure("")
	if s.opts.Found == nil || f == nil {
		return false
	}
	return !r.hadCompany || !othersMayExplain(f) || slices.ContainsFunc(s.tally.Failures, groupOf(r.outcome.Results, nil, s.opts.ByScenario).sameAs)
}

func (s *liveSearch) watch(now harness.Progress) {
	if now.Meals > 0 {
		s.latest.Store(&now)
	}
}

func (s *liveSearch) next(running int) (plan.Plan, bool) {
	late := s.opts.Time > 0 && s.draw.runs > 0 && time.Since(s.began) > s.opts.Time
	if late || s.opts.Runs > 0 && s.tally.Runs+running >= s.opts.Runs {
		return plan.Plan{}, false
	}
	if now := s.latest.Swap(nil); now != nil {
		s.draw.watch(*now)
	}
	return s.draw.next(), true
}

func (s *liveSearch) count(r *liveRun) error {
	results := r.outcome.Results
	isNew := s.tally.add(results, nil, s.opts.ByScenario)
	s.tally.addTried(results.Faults, s.draw.drawer.Search)
	s.tally.markTried(results)
	s.draw.learn(r.outcome, r.last)
	if s.tally.OneAtATime == sharedLock && results.MessagesPerMeal != nil {
		s.pool.Most, s.tally.OneAtATime = newPool(0).Most, ""
	}
	if s.opts.Progress != nil {
		s.opts.Progress(s.tally)
	}
	if !isNew {
		return nil
	}
	f := r.failure("")
	f.pool, s.found = s.pool, cmp.Or(s.found, f)
	if s.opts.Found == nil {
		return nil
	}
	return s.opts.Found(f)
}

// confirm runs a plan again alone, if the other runs may be to blame for how it ended. It returns the run
// to report, or nil if the search is to go on, which it then does with fewer runs at once.
func (s *liveSearch) confirm(ctx context.Context, r *liveRun) (*liveRun, error) {
	const tries = 2
	unstarted := errors.Is(r.err, harness.ErrInput)
	f := r.failure("")
	if !unstarted && (f == nil || !othersMayExplain(f)) {
		return r, nil
	}
	if f != nil && s.found == nil && s.tally.FirstUnconfirmed == nil && s.opts.Unconfirmed != nil {
		if err := s.opts.Unconfirmed(f); err != nil {
			return nil, err
		}
	}
	for range tries {
		again, err := runAlone(ctx, r.plan)
		switch {
		case err != nil || again == nil && f == nil:
			return nil, err
		case again == nil: // interrupted
			s.tally.addUnconfirmed(f)
			return nil, nil
		case again.endsSearch():
			return again, nil
		case unstarted:
			s.pool.Most, s.tally.OneAtATime = 1, sharedPort
			return nil, s.count(again)
		}
	}
	s.pool.Most = max(min(s.pool.Most, s.pool.Peak)/2, 1)
	s.tally.addUnconfirmed(f)
	return nil, nil
}

// othersMayExplain reports whether a failure beside other runs must be seen again alone, since the machine
// was short of time near it. It takes a standstill to make two holders.
func othersMayExplain(f *Failure) bool {
	// One renewal that times out can lose a lock, and a server may be slow for that long with no stall to be seen.
	if f.Check == string(analysis.CheckStability) {
		return true
	}
	results, p := f.Outcome.Results, f.Outcome.Plan
	span := results.Checks[f.Check].Span
	return slices.ContainsFunc(results.Stalls.Items, func(s analysis.Stall) bool {
		near := span == nil || s.From <= span.To && s.To+p.Patience > span.From
		return near && (f.Check != string(analysis.CheckExclusion) || s.MayCost(p.Lease))
	})
}

// Repeat runs a live failure's plan that many times more, and counts the runs that were made, and those in which the same
// check failed. It returns one of those in place of a failure whose run was cut short.
func Repeat(ctx context.Context, f *Failure, times int) (_ *Failure, failed, made int, err error) {
	var broke error
	err = job{
		next: func(running int) (plan.Plan, bool) { return f.plan, made+running < times },
		done: func(r *liveRun) bool {
			made, broke = made+1, r.err
			if r.failure(f.Check) != nil {
				if failed++; failed == 1 {
					f = r.failure(f.Check)
				}
			}
			return broke == nil
		},
	}.runIn(ctx, f.livePool())
	return f, failed, made, errors.Join(err, broke)
}
