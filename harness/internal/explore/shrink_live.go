package explore

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/harness"
	"github.com/dining-chaos/chaos/harness/plan"
	"github.com/dining-chaos/chaos/nemesis"
)

// firstFailingLive runs the candidates side by side, each with no more time than its faults need, until one fails as f does.
func firstFailingLive(ctx context.Context, candidates iter.Seq[plan.Plan], f *Failure) (*Failure, error) {
	pull, stop := iter.Pull(candidates)
	defer stop()
	for {
		r, err := nextFailing(ctx, pull, f)
		if err == nil && r != nil && r.hadCompany && othersMayExplain(r.failure(f.Check)) {
			r, err = runAlone(ctx, r.plan)
		}
		if err != nil || r == nil {
			return nil, err
		}
		if found := r.failure(f.Check); found != nil {
			found.pool = f.pool
			return found, nil
		}
	}
}

func nextFailing(ctx context.Context, pull func() (plan.Plan, bool), f *Failure) (failing *liveRun, err error) {
	var broke error
	err = job{early: true,
		next: func(int) (plan.Plan, bool) {
			p, ok := pull()
			return trimmed(p), ok
		},
		done: func(r *liveRun) bool {
			if !errors.Is(r.err, harness.ErrInput) { // a fault names a node that is gone, say
				broke = r.err
			}
			if r.failure(f.Check) != nil {
				failing = r
			}
			return failing == nil && broke == nil
		},
	}.runIn(ctx, f.livePool())
	return failing, errors.Join(err, broke)
}

// trimmed takes out the time before the first fault and after the last. It keeps the gaps between them, on which a failure may rest.
func trimmed(p plan.Plan) plan.Plan {
	const lead = 500 * time.Millisecond
	if len(p.Faults) == 0 || len(p.Install)+len(p.Swap) > 0 {
		return p
	}
	p.Faults = slices.SortedStableFunc(slices.Values(p.Faults), func(a, b nemesis.Fault) int { return int(a.At - b.At) })
	cut, end := max(p.Faults[0].At-lead, 0), time.Duration(0)
	for i := range p.Faults {
		f := &p.Faults[i]
		f.At -= cut
		end = max(end, f.At+f.For+max(f.Within, lead))
	}
	p.Duration = min(p.Duration, end)
	return p
}

// nearestFaults keeps one fault, or two that follow each other. It begins with the last that came before the failure.
func nearestFaults(p plan.Plan, results *analysis.Results, check string) iter.Seq[plan.Plan] {
	const most = 3
	// A run falls behind its schedule, so only its scenarios, one for each fault, say when the faults came.
	failure, end := results.Checks[check].Span, min(len(p.Faults), len(results.Scenarios))
	for failure != nil && end > 0 && results.Scenarios[end-1].At > failure.From+p.Lease {
		end--
	}
	return func(yield func(plan.Plan) bool) {
		for size := 1; size <= 2 && size < len(p.Faults); size++ {
			for to := end; to >= size && to > end-most; to-- {
				q := p
				q.Faults = p.Faults[to-size : to]
				if !yield(q) {
					return
				}
			}
		}
	}
}

// plainLoad tries the default workload in place of one that was drawn.
func plainLoad(p plan.Plan) iter.Seq[plan.Plan] {
	return func(yield func(plan.Plan) bool) {
		if slices.Contains([]string{"crowds", "deadline", "cancel"}, p.Workload) || strings.HasPrefix(p.Workload, "long-holds") {
			p.Workload = ""
			yield(p)
		}
	}
}
