// Package harness runs a plan, on real processes or in the simulator, and
// judges what happened.
//
// Data goes one way: plan, history, results, report. Each is a file in the run
// folder, and each needs only those before it.
package harness

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/harness/internal/live"
	"github.com/dining-chaos/chaos/harness/internal/proc"
	"github.com/dining-chaos/chaos/harness/internal/secret"
	"github.com/dining-chaos/chaos/harness/internal/sim"
	"github.com/dining-chaos/chaos/harness/internal/systems"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/harness/plan"
	"github.com/dining-chaos/chaos/harness/system"
)

// ErrInput matches the errors that are the user's to mend, such as a bad plan
// or a missing program. Any other error is a failure of the harness.
var ErrInput = trial.ErrInput

// Main must come first in main, or in TestMain, of a program that makes live
// runs; only the registering of systems, checks and strategies goes before it.
// Nodes are the same executable in another role, and in them Main does not return.
func Main() { proc.Dispatch() }

// Progress is how far a run has come.
type Progress = trial.Progress

// Options say how to run a plan. They never change its history.
type Options struct {
	// Dir is the run folder, from [NewDir]. If it is empty, nothing is kept.
	Dir string
	// NoReport leaves the report out of the run folder.
	NoReport bool
	// Progress, if set, is called a few times a second.
	Progress func(Progress)
	// Notice is told why a live run is taking longer than planned. By default each reason goes to stderr, once in a process.
	Notice func(string)
	Judge  analysis.Options
}

// noticed holds the reasons that have gone to stderr.
var noticed sync.Map

func noticeOnce(reason string) {
	if _, known := noticed.LoadOrStore(reason, true); !known {
		fmt.Fprintln(os.Stderr, reason)
	}
}

// watch returns what a runtime calls with its progress.
func (o Options) watch(simulated bool) func(Progress) {
	if simulated {
		return o.Progress
	}
	notice, last := o.Notice, ""
	if notice == nil {
		notice = noticeOnce
	}
	return func(p Progress) {
		if p.Waiting != "" && p.Waiting != last {
			last = p.Waiting
			notice(last)
		}
		if o.Progress != nil {
			o.Progress(p)
		}
	}
}

// Outcome is a run that has been judged.
type Outcome struct {
	Plan    plan.Resolved // zero if a history was judged alone
	History *history.History
	Results *analysis.Results
	// Warnings tell of what went wrong without bearing on the verdict.
	Warnings []string
	// Unrepeatable says that a second simulation with the same seed went otherwise. A warning says where.
	Unrepeatable bool
}

// Resolve checks a plan, and returns it with every setting, its seed and its
// fault schedule.
func Resolve(p plan.Plan) (plan.Resolved, error) {
	t, err := newTrial(p)
	if err != nil {
		return plan.Resolved{}, err
	}
	return t.Plan, nil
}

func newTrial(p plan.Plan) (*trial.Trial, error) {
	if err := systems.CheckImported(p.System); err != nil {
		return nil, trial.Input(p.Blame("system", err))
	}
	t, err := trial.New(p)
	return t, secret.HideInError(p, err)
}

// ServesLock reports whether the plan's system serves a lock. If it does not, there
// are no meals, and the settings of the load mean nothing.
func ServesLock(p plan.Plan) bool {
	s, _, err := names.Pick("system", p.System, system.All())
	return err != nil || s.ServesLock()
}

// Run launches, injects, records and judges. If ctx ends first, it stops
// everything and judges what was recorded. A system that fails is no error.
func Run(ctx context.Context, p plan.Plan, opts Options) (_ *Outcome, err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("panic: %v\n%s", r, debug.Stack())
		}
	}()
	t, err := newTrial(p)
	if err != nil {
		return nil, err
	}
	dir := folder(opts.Dir)
	if dir != "" {
		if err := t.Plan.CheckReadable(); err != nil {
			return nil, trial.Input(err)
		}
	}
	if err := dir.savePlan(t.Plan); err != nil {
		return nil, err
	}
	space := trial.Workspace{Logs: dir.logs(), Progress: opts.watch(t.Plan.Sim)}
	if t.Plan.KeepData && dir != "" {
		space.Data = dir.path(dataDir)
	}
	h, err := runtimeOf(t)(ctx, t, space)
	if err != nil {
		return nil, secret.HideInError(p, err)
	}
	h.Limit = t.Limit()
	collectAfterStage(h)
	o, err := dir.saveAndJudge(h, opts.Judge)
	if err != nil {
		return nil, err
	}
	o.Plan = t.Plan
	if worthReplaying(t, o, dir) {
		o.replay(ctx, t)
	}
	dir.quoteLogs(o)
	if space.Data != "" && o.Results.Verdict == analysis.Pass {
		if err := os.RemoveAll(space.Data); err != nil {
			o.Warnings = append(o.Warnings, "the servers' data could not be removed: "+err.Error())
		}
	}
	if opts.NoReport {
		return o, dir.saveResults(o)
	}
	collectAfterStage(h)
	return o, dir.saveResultsAndReport(o)
}

// saveAndJudge does both at once, since neither changes the history. It is saved even if a check panics.
func (f folder) saveAndJudge(h *history.History, opts analysis.Options) (_ *Outcome, err error) {
	saved := make(chan error)
	go func() { saved <- f.saveHistory(h) }()
	defer func() { err = <-saved }()
	return &Outcome{History: h, Results: analysis.Judge(h, opts)}, nil
}

// collectAfterStage lets the next stage reuse the memory of the last. Beside a large history the
// collector would wait until the heap had doubled. It costs little, as events hold no pointers.
func collectAfterStage(h *history.History) {
	const large = 1 << 20
	if len(h.Events) > large {
		runtime.GC()
	}
}

func runtimeOf(t *trial.Trial) trial.RunFunc {
	if t.Plan.Sim {
		return sim.Run
	}
	return live.Run
}
