package explore

import (
	"context"

	"github.com/dining-chaos/chaos/harness"
	"github.com/dining-chaos/chaos/harness/internal/pool"
	"github.com/dining-chaos/chaos/harness/internal/proc"
	"github.com/dining-chaos/chaos/harness/plan"
)

const mostJobsPerCore = 8

func newPool(jobs int) *pool.Pool { return pool.New(jobs, 0, mostJobsPerCore) }

// job is what a pool is to run.
type job struct {
	// next gives the next plan, if there is one now. The pool ends when there is none and nothing runs.
	next func(running int) (plan.Plan, bool)
	// done takes each run as it ends. If it returns false, the other runs are stopped and dropped.
	done func(*liveRun) bool
	// watch, if set, is told how each run is getting on, from that run's goroutine.
	watch func(harness.Progress)
	// early ends a run as soon as it has a failure that nothing can excuse.
	early bool
}

func (j job) runIn(ctx context.Context, p *pool.Pool) error {
	reaper, err := proc.StartReaper()
	if err != nil {
		return err
	}
	defer reaper.Close()
	p.Run(ctx, func(running int) pool.Task {
		next, ok := j.next(running)
		if !ok {
			return nil
		}
		return func(ctx context.Context, started func()) func(bool) bool {
			r := &liveRun{plan: next}
			r.run(ctx, reaper, j.early, func(now harness.Progress) {
				started()
				r.last = now
				if j.watch != nil {
					j.watch(now)
				}
			})
			return func(hadCompany bool) bool {
				r.hadCompany = hadCompany
				return j.done(r)
			}
		}
	})
	return nil
}

// runAlone makes one run with no other beside it. It returns nil if ctx ends first.
func runAlone(ctx context.Context, p plan.Plan) (result *liveRun, err error) {
	err = job{
		next: func(int) (plan.Plan, bool) { return p, true }, early: true,
		done: func(r *liveRun) bool {
			result = r
			return false
		},
	}.runIn(ctx, newPool(1))
	return result, err
}
