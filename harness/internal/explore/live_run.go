package explore

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness"
	"github.com/dining-chaos/chaos/harness/internal/parts"
	"github.com/dining-chaos/chaos/harness/internal/proc"
	"github.com/dining-chaos/chaos/harness/plan"
)

const logsDir = "logs"

// liveRun is one run of a pool.
type liveRun struct {
	plan       plan.Plan
	hadCompany bool // another ran at the same time

	last    harness.Progress
	outcome *harness.Outcome
	logs    []proc.File // kept only if it failed
	err     error
}

// run calls progress from the time that the run's processes are all up.
func (r *liveRun) run(ctx context.Context, reaper *proc.Reaper, early bool, progress func(harness.Progress)) {
	var dir string
	if dir, r.err = reaper.TempDir(); r.err != nil {
		return
	}
	defer os.RemoveAll(dir)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if early {
		go stopAtAFailure(ctx, filepath.Join(dir, logsDir), stop)
	}
	r.outcome, r.err = harness.Run(ctx, r.plan, harness.Options{Dir: dir, NoReport: true, Progress: progress})
	if r.err != nil || r.outcome.Results.Verdict != analysis.Fail {
		return
	}
	paths, _ := filepath.Glob(filepath.Join(dir, logsDir, "*.log"))
	for _, path := range paths {
		if text, err := os.ReadFile(path); err == nil {
			r.logs = append(r.logs, proc.File{Path: filepath.Base(path), Text: string(text)})
		}
	}
}

func (r *liveRun) endsSearch() bool { return r.err != nil || r.failure("") != nil }

// failure is nil unless the run failed that check, or any check if none is named.
func (r *liveRun) failure(check string) *Failure {
	if r.err != nil {
		return nil
	}
	if check == "" {
		check = first(analysis.Fail, r.outcome.Results)
	}
	if r.outcome.Results.Checks[check].Status != analysis.Fail {
		return nil
	}
	return &Failure{Check: check, Outcome: r.outcome, plan: r.plan, logs: r.logs}
}

// stopAtAFailure spares a run that has failed for certain the rest of its faults, and its calm tail.
func stopAtAFailure(ctx context.Context, logs string, stop func()) {
	// The nodes' parts are not read in one instant, so the last moments may show an overlap that never was.
	const lookEvery, unsure = 250 * time.Millisecond, 300 * time.Millisecond
	suspected := time.Duration(-1)
	for wait := lookEvery; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		began := time.Now()
		h, err := parts.Peek(logs)
		if err != nil || len(h.Events) == 0 {
			continue
		}
		at, failed := failedForCertain(h)
		took := time.Since(began)
		// Holders that work on in silence add no event, so a second look may have to settle it.
		if failed && (at+unsure+took < h.Events[len(h.Events)-1].T || at == suspected) {
			stop()
			return
		}
		wait = max(lookEvery, 30*took)
		if failed {
			suspected, wait = at, unsure
		}
	}
}

// failedForCertain finds the time of a failure, in a run that is under way, that nothing later can excuse.
func failedForCertain(h *history.History) (at time.Duration, failed bool) {
	checks := analysis.Judge(h, analysis.Options{SkipLinearizable: true}).Checks
	// Under eventual exclusion, a later mistake may yet excuse an overlap.
	if c := checks[string(analysis.CheckExclusion)]; c.Status == analysis.Fail && c.Span != nil && h.Exclusion != history.Eventual {
		return c.Span.From, true
	}
	for _, name := range []analysis.CheckName{analysis.CheckStability, analysis.CheckIndependence} {
		if c := checks[string(name)]; c.Status == analysis.Fail && c.Span != nil {
			return c.Span.To, true
		}
	}
	i := slices.IndexFunc(h.Events, func(e history.Event) bool { return e.Kind == history.Crash && e.Has(history.Unplanned) })
	if i >= 0 && checks[string(analysis.CheckHealth)].Status == analysis.Fail {
		return h.Events[i].T, true
	}
	return 0, false
}
