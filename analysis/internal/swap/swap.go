// Package swap checks changes to a running lock: swaps, the monitors and the auto-swap
// that ask for them, and the safety condition that masks a detector's mistakes.
package swap

import (
	"cmp"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/lock"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
	"github.com/dining-chaos/chaos/analysis/names"
)

// SwapFigures sums up the swaps of a run.
type SwapFigures struct { //nolint:revive // package analysis exports it under this name
	Count     int `json:"count"`
	Rollbacks int `json:"rollbacks"`
	// Carried counts the calls that waited through a change of lock.
	Carried int `json:"carried"`
	// LongestStall is the longest that a node held calls between two locks.
	LongestStall time.Duration `json:"longest_stall_ns"`
}

// Rows writes the swaps' figures.
func Rows(f *SwapFigures) []check.Row {
	return []check.Row{
		check.If(f.Count+f.Rollbacks > 0, check.NewRow("swaps", "%d, and %d rolled back; the longest stall was %s", f.Count, f.Rollbacks, names.Short(f.LongestStall))),
		check.Detail("carried calls", "%d waited through a change of lock", f.Carried),
	}
}

// Swap checks that each swap finished or rolled back, caused no overlap, and lost no waiting call.
func Swap(t *check.Run) (check.Check, *SwapFigures) {
	s := traceSwaps(t)
	return judgeSwaps(t, s), &s.figures
}

func judgeSwaps(t *check.Run, s *swapTrace) check.Check {
	if c := s.problem(); c.Status != "" {
		return c
	}
	if s.figures.Count == 0 {
		return check.Unknown("no swap took place")
	}
	if len(t.Overlaps) > 0 && len(t.Disturbances()) == 0 {
		return lock.PlaceOverlap(t, check.Unknown("%s with no fault; a mistaken suspicion explains it, but a swap without faults should show no overlap", lock.DescribeOverlap(t, t.Overlaps[0])), t.Overlaps[0])
	}
	return check.Pass("%s in force on every live node; %s carried over; the longest stall was %s",
		check.Count(s.figures.Count, "swap"), check.Count(s.figures.Carried, "waiting call"), names.Short(s.figures.LongestStall))
}

// problem is what keeps the swaps of a run from passing, if anything does.
func (s *swapTrace) problem() check.Check {
	if s.failure.Status == "" && s.OverlapCounts.Unexplained > 0 {
		return lock.Exclusion(s.Run)
	}
	if s.failure.Status == "" && !s.LongEnough() {
		return s.TooShort()
	}
	var late *history.Event
	for n := range history.Node(len(s.nodes)) {
		if c, since := s.leftOpen(n); since != nil && s.End-since.T >= s.History.Patience {
			s.violate(c, *since)
		} else {
			late = cmp.Or(late, since)
		}
	}
	switch {
	case s.failure.Status != "":
		return s.failure
	case late != nil && 2*(s.End-late.T) >= s.History.Patience:
		return s.Place(check.Unknown("a swap that reached %s by %s was not over at the end; a longer run would tell", s.Name(late.Node), check.Instant(late.T)), timeline.Between(late.T, s.End), *late)
	}
	return check.Check{}
}

// leftOpen finds what a swap still owes a live node at the end, and since which event.
func (s *swapTrace) leftOpen(id history.Node) (check.Check, *history.Event) {
	n, name := &s.nodes[id], s.Name(id)
	switch {
	case s.Lanes[id].DownAtEnd():
		return check.Check{}, nil
	case n.stopped != nil:
		return check.Fail("%s held its calls for a swap from %s to the end", name, check.Instant(n.stopped.T)), n.stopped
	case n.carried:
		return check.Fail("%s lost a waiting call: it asked at %s, and the lock that it activated at %s never served it",
			name, check.Instant(n.hungry.T), check.Instant(n.activated.T)), n.activated
	}
	for slot, asked := range n.asked {
		if asked != nil && n.epochs[slot] < asked.Value {
			return check.Fail("the swap of the %s that %s was asked for at %s never came into force there", slotNames[slot], name, check.Instant(asked.T)), asked
		}
	}
	for _, j := range s.Graph.Neighbours(id) {
		if theirs := s.nodes[j].activated; theirs != nil && n.activated != nil && versionOf(theirs).after(versionOf(n.activated)) {
			return check.Fail("%s stayed with the lock of epoch %d, though %s activated that of epoch %d at %s",
				name, n.activated.Value, s.Name(j), theirs.Value, check.Instant(theirs.T)), theirs
		}
	}
	return check.Check{}, nil
}
