package analysis

import (
	"cmp"

	"github.com/dining-chaos/chaos/analysis/history"
)

func checkSwap(t *trial) Check {
	s := t.traceSwaps()
	if c, objects := s.objection(); objects {
		return c
	}
	if s.figures.Count == 0 {
		return unknown("no swap took place")
	}
	if len(t.Overlaps) > 0 && len(t.disturbances()) == 0 {
		return t.placeOverlap(unknown("%s with no fault; a mistaken suspicion explains it, but a swap without faults should show no overlap", t.tellOverlap(t.Overlaps[0])), t.Overlaps[0])
	}
	return pass("%s in force on every live node; %s carried over; the longest stall was %s",
		count(s.figures.Count, "swap"), count(s.figures.Carried, "waiting call"), short(s.figures.LongestStall))
}

// objection is what keeps the swaps of a run from passing, if anything does.
func (s *swapTrace) objection() (Check, bool) {
	if s.failure == nil && s.OverlapCounts.Unexplained > 0 {
		return checkExclusion(&trial{Timeline: s.Timeline}), true
	}
	if s.failure == nil && !s.longEnough() {
		return s.tooShort(), true
	}
	var late *history.Event
	for n := range history.Node(len(s.nodes)) {
		if c, since := s.leftOpen(n); since != nil && s.End-since.T >= s.History.Patience {
			s.breach(c, since)
		} else {
			late = cmp.Or(late, since)
		}
	}
	switch {
	case s.failure != nil:
		return *s.failure, true
	case late != nil && 2*(s.End-late.T) >= s.History.Patience:
		return s.place(unknown("a swap that reached %s by %s was not over at the end; a longer run would tell", s.name(late.Node), instant(late.T)), Span{late.T, s.End}, *late), true
	}
	return Check{}, false
}

// leftOpen finds what a swap still owes a live node at the end, and since which event.
func (s *swapTrace) leftOpen(id history.Node) (Check, *history.Event) {
	n, name := &s.nodes[id], s.name(id)
	switch {
	case s.Lanes[id].downAtEnd():
		return Check{}, nil
	case n.stopped != nil:
		return fail("%s held its calls for a swap from %s to the end", name, instant(n.stopped.T)), n.stopped
	case n.carried:
		return fail("%s lost a waiting call: it asked at %s, and the lock that it activated at %s never served it",
			name, instant(n.hungry.T), instant(n.activated.T)), n.activated
	}
	for slot, asked := range n.asked {
		if asked != nil && n.epochs[slot] < asked.Value {
			return fail("the swap of the %s that %s was asked for at %s never came into force there", slotNames[slot], name, instant(asked.T)), asked
		}
	}
	for _, j := range s.graph.neighbours(id) {
		if theirs := s.nodes[j].activated; theirs != nil && n.activated != nil && versionOf(theirs).after(versionOf(n.activated)) {
			return fail("%s stayed with the lock of epoch %d, though %s activated that of epoch %d at %s",
				name, n.activated.Value, s.name(j), theirs.Value, instant(theirs.T)), theirs
		}
	}
	return Check{}, nil
}
