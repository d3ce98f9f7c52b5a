// Package swap checks changes to a running lock: swaps, the monitors and the auto-swap
// that ask for them, and the safety condition that masks a detector's mistakes.
package swap

import (
	"cmp"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/lock"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
	"github.com/dining-chaos/chaos/analysis/internal/tuning"
	"github.com/dining-chaos/chaos/analysis/names"
)

// Figures sums up the swaps of a run.
type Figures struct {
	Count     int `json:"count"`
	Rollbacks int `json:"rollbacks"`
	// Carried counts the calls that waited through a change of lock.
	Carried int `json:"carried"`
	// LongestStall is the longest that a node held calls between two locks.
	LongestStall time.Duration `json:"longest_stall_ns"`
}

// Rows writes the swaps' figures.
func Rows(f *Figures) []check.Row {
	return []check.Row{
		check.If(f.Count+f.Rollbacks > 0, check.NewRow("swaps", "%d, and %d rolled back; the longest stall was %s", f.Count, f.Rollbacks, names.Short(f.LongestStall))),
		check.Detail("carried calls", "%d waited through a change of lock", f.Carried),
	}
}

// Swap checks that each swap finished or rolled back, caused no overlap, and lost no waiting call.
func Swap(t *check.Run) (check.Check, *Figures) {
	s := traceSwaps(t)
	if t.Has(history.SwapTune) {
		s.Failure = check.First(s.Failure, tuning.Heights(t), tuning.Timeouts(t))
	}
	i := firstOverlapSinceChange(t)
	switch c, f := s.problem(), &s.figures; {
	case c.Status != "":
		return c, f
	case f.Count == 0:
		return check.Unknown("no swap took place"), f
	case i >= 0 && len(t.Disturbances()) == 0:
		c = check.Unknown("%s with no fault; a mistaken suspicion explains it, but a swap without faults should show no overlap; swap after the detector has settled, or give it a longer timeout", lock.DescribeOverlap(t, t.Overlaps[i]))
		return lock.PlaceOverlap(t, c, t.Overlaps[i]), f
	default:
		return check.Pass("%s in force on every live node; %s carried over; the longest stall was %s",
			names.Count(f.Count, "swap"), names.Count(f.Carried, "waiting call"), names.Short(f.LongestStall)), f
	}
}

// firstOverlapSinceChange passes over the overlaps from before any node had changed anything, as when
// a detector is still learning. Those are not the swap's. It returns -1 if there is no other.
func firstOverlapSinceChange(t *check.Run) int {
	began := slices.IndexFunc(t.History.Events, func(e history.Event) bool { return e.Kind == history.SwapStop || e.Kind == history.SwapTune })
	return slices.IndexFunc(t.Overlaps, func(o timeline.Overlap) bool { return o.To >= t.History.Events[max(began, 0)].T })
}

// problem is what keeps the swaps of a run from passing, if anything does.
func (s *swapTrace) problem() check.Check {
	switch {
	case s.Failed():
		return s.Failure
	case s.OverlapCounts.Unexplained > 0:
		return lock.Exclusion(s.Run)
	case !s.LongEnough():
		return s.TooShort()
	}
	var late *history.Event
	for n := range history.Node(len(s.nodes)) {
		c, since := s.leftOpen(n)
		if since != nil && s.End-since.T >= s.History.Patience {
			return s.BlameDetector(s.Cite(c, *since))
		}
		late = cmp.Or(late, since)
	}
	if late != nil && 2*(s.End-late.T) >= s.History.Patience {
		return s.Place(check.Unknown("a swap that reached %s by %s was not over at the end; a longer run would tell", s.Name(late.Node), check.Instant(late.T)), timeline.Between(late.T, s.End), *late)
	}
	return check.Check{}
}

// leftOpen finds a swap that is unfinished at a live node when the run ends. It returns
// the failure that this would be, and the event since which the node has waited.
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
