// Package explore searches many runs for a failure, and shrinks the plan that
// shows it.
package explore

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/harness"
	"github.com/dining-chaos/chaos/harness/internal/pool"
	"github.com/dining-chaos/chaos/harness/internal/proc"
	"github.com/dining-chaos/chaos/harness/plan"
)

// Options bound a search. With neither Runs nor Time, it goes on until it finds
// a failure or its context ends.
type Options struct {
	Runs int
	Time time.Duration // after which no run starts
	// Jobs is how many runs go at once. Unless given, it is one for each core in
	// the simulator, and on real processes as many as the machine has time for.
	Jobs int
	// Found, if set, is given the first failure of each of [Tally.Failures] as it comes, and the search goes on through all its runs. An error ends it.
	Found func(*Failure) error
	// ByScenario groups the failures by their scenario as well as their check.
	ByScenario bool
	// Progress, if set, is called after each run.
	Progress func(Tally)
	// Unconfirmed, if set, is given the first live run that fails while the machine is short of time,
	// before that is run again alone. An error ends the search.
	Unconfirmed func(*Failure) error
}

// Failure is a run that failed.
type Failure struct {
	Check   string           // the first of its checks to fail
	Outcome *harness.Outcome // judged without Porcupine until it has been through [Shrink]
	plan    plan.Plan        // with its defaults still open
	logs    []proc.File
	pool    *pool.Pool // that of the live search which found it
}

// Save writes the run, with the logs of its processes, into a folder from [harness.NewDir].
func (f *Failure) Save(dir string) error {
	err := f.Outcome.Save(dir)
	for _, log := range f.logs {
		err = cmp.Or(err, os.WriteFile(filepath.Join(dir, logsDir, log.Path), []byte(log.Text), 0o666))
	}
	return err
}

func (f *Failure) livePool() *pool.Pool { return cmp.Or(f.pool, newPool(1)) }

// Search runs base with the seeds from its own upwards, and draws from each
// seed whatever base leaves open. It returns the first failure, which in the simulator
// is the same on any number of cores. If ctx ends, or a run has an error, it returns what it has found so far.
func Search(ctx context.Context, base plan.Plan, opts Options) (Tally, *Failure, error) {
	whole, err := harness.Resolve(base)
	if err != nil {
		return Tally{}, nil, err
	}
	base.ExpectFail = nil // the search looks for failures, expected or not
	// A trace is read once, and its nodes are not drawn.
	if whole.Requests != nil {
		base.Workload, base.Requests, base.Nodes = whole.Workload, whole.Requests, whole.Nodes
	}
	if !base.Sim {
		return searchLive(ctx, base, opts)
	}
	ctx, stop := context.WithCancel(ctx)
	pending := launch(ctx, base, whole.Seed, opts)
	defer func() {
		stop()
		for result := range pending {
			<-result
		}
	}()
	var tally Tally
	var failure *Failure
	for result := range pending {
		r := <-result
		if ctx.Err() != nil {
			break
		} else if r.err != nil {
			return tally, failure, fmt.Errorf("run %d of the search: %w", tally.Runs+1, r.err)
		}
		isNew := tally.add(r.outcome.Results, drawnFlags(base, r.plan), opts.ByScenario)
		if opts.Progress != nil {
			opts.Progress(tally)
		}
		if !isNew {
			continue
		}
		f := &Failure{Check: first(analysis.Fail, r.outcome.Results), Outcome: r.outcome, plan: r.plan}
		failure = cmp.Or(failure, f)
		if opts.Found == nil {
			break
		}
		if err := opts.Found(f); err != nil {
			return tally, nil, err
		}
	}
	return tally, failure, nil
}

type result struct {
	plan    plan.Plan
	outcome *harness.Outcome
	err     error
}

// launch starts simulated runs as cores come free, and yields their results in order of seed.
func launch(ctx context.Context, base plan.Plan, seed uint64, opts Options) <-chan chan result {
	cores := cmp.Or(opts.Jobs, runtime.GOMAXPROCS(0))
	ahead := 4 * cores // so that one long run does not idle the others
	pending, busy := make(chan chan result, ahead), make(chan struct{}, cores)
	began := time.Now()
	go func() {
		defer close(pending)
		for i := range cmp.Or(opts.Runs, math.MaxInt) {
			busy <- struct{}{}
			if ctx.Err() != nil || (i > 0 && opts.Time > 0 && time.Since(began) > opts.Time) {
				return
			}
			done := make(chan result, 1)
			pending <- done
			go func() {
				defer func() { <-busy }()
				r := result{plan: base}
				// A saved run is repeated first, so that it can be shrunk. A search that counts failures draws every run alike.
				if i > 0 || !wasRun(base) || base.Seed == nil || opts.Found != nil {
					r.plan, r.err = draw(base, seed+uint64(i))
				}
				if r.err == nil {
					r.outcome, r.err = runQuickly(ctx, r.plan)
				}
				if r.err == nil && r.outcome.Results.Verdict != analysis.Fail {
					r.outcome.History = nil // it may wait long for its turn
				}
				done <- r
			}()
		}
	}()
	return pending
}

func runQuickly(ctx context.Context, p plan.Plan) (*harness.Outcome, error) {
	return harness.Run(ctx, p, harness.Options{Judge: analysis.Options{SkipLinearizable: true}})
}
