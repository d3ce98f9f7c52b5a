package tuning

import (
	"cmp"
	"math/bits"
	"slices"
	"strconv"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
)

// Heights fails a diner that left a meal at a height which its strategy does not give. Otherwise it is the zero Check.
func Heights(t *check.Run) check.Check {
	strategies := newPart(t, lowerSlot, "lower", t.History.Tuning.Lower)
	hungry := make([]*history.Event, len(t.Lanes))        // under the present lock
	requests := make([]*history.Event, len(t.Graph.Peer)) // by end: the last that it received in this session
	traced := t.Has(history.Join) && !t.Has(history.SwapStop)
	var heard []int64
	for i := range t.History.Events {
		e := &t.History.Events[i]
		strategies.Follow(e)
		switch e.Kind {
		case history.Hungry:
			hungry[e.Node] = e
		case history.SwapActivate:
			hungry[e.Node] = nil
		case history.Crash:
			from, to := t.Graph.Ends(e.Node)
			clear(requests[from:to])
		case history.Join, history.RecvRequest:
			if end, ok := t.Graph.End(e.Node, e.Peer); ok {
				requests[end] = e
			}
		case history.Exit:
			before, strategy := hungry[e.Node], strategies.InForce[e.Node]
			if before == nil || !before.Has(history.HasValue) || !e.Has(history.HasValue) {
				continue
			}
			from, to := t.Graph.Ends(e.Node)
			heard = heard[:0]
			for _, request := range requests[from:to] {
				if request != nil && request.Kind == history.RecvRequest {
					heard = append(heard, request.Value)
				}
			}
			if !allowsStep(strategy, before.Value-e.Value) || traced && !allowsHeight(strategy, before.Value, e.Value, heard) {
				return t.Cite(check.Fail("%s lowered its height by %d at %s, to %d, which is not what its strategy %s gives",
					t.Name(e.Node), before.Value-e.Value, check.Instant(e.T), e.Value, strategy), strategy.evidence(e)...)
			}
		}
	}
	return check.Check{}
}

// allowsStep judges the strategies whose step is known without the neighbours' heights.
func allowsStep(strategy Choice, step int64) bool {
	switch strategy.Kind {
	case "decrement":
		k, err := strconv.ParseInt(cmp.Or(strategy.Param, "1"), 10, 64)
		return err != nil || step == k
	case "random":
		k, err := strconv.ParseInt(cmp.Or(strategy.Param, "10"), 10, 64)
		return err != nil || step <= k
	case "adaptive": // it doubles from 1, up to a cap
		return bits.OnesCount64(uint64(step)) == 1 || step > 1<<29
	}
	return true
}

// allowsHeight judges the strategies that go by the heights in the neighbours' last requests.
func allowsHeight(strategy Choice, before, after int64, heard []int64) bool {
	least := before
	for _, height := range heard {
		least = min(least, height)
	}
	switch strategy.Kind {
	case "below-min":
		return after == least-1
	case "first-fit":
		return after <= least+1 && !slices.Contains(heard, after)
	}
	return true
}
