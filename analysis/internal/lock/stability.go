package lock

import (
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
	"github.com/dining-chaos/chaos/analysis/names"
)

// hold is a meal, with its node.
type hold struct {
	timeline.Meal
	node history.Node
}

// Stability checks that no holder lost the lock without a cause. A client that never renews may give up each hold at one age.
func Stability(t *check.Run) check.Check {
	if !t.Has(history.Lost) {
		return check.Pass("no holder lost the lock")
	}
	var lost []hold
	var longest hold // a pause stops a client's timer too
	for _, n := range t.Nodes() {
		for _, m := range t.Lanes[n].Meals {
			// A thread that loses one key stops working under all, and the one that it took first tells at what age.
			if m.Lost && (t.ClientOf(n).Depth == 0 || !t.MealAt(n-1, m.To).Lost) {
				lost = append(lost, hold{m, n})
			}
			if m.Length() > longest.Length() && !t.Paused(n, m.Span) {
				longest = hold{m, n}
			}
		}
	}
	unprovoked := lists.Filter(lost, func(h hold) bool { return !afterAFault(t, h) })
	faulty := timeline.Cover(t.Faults, 0)
	undisturbed := lists.Filter(lost, func(h hold) bool { return !faulty.Touches(h.Span) })
	var doubt check.Check
	for _, h := range unprovoked {
		c := judgeLoss(t, h, undisturbed, longest)
		if c.Status == check.Failed {
			return c
		}
		doubt = check.First(doubt, c)
	}
	if len(unprovoked) == 0 {
		return check.Pass("holders lost the lock only to faults")
	}
	return check.First(doubt, check.Pass("holders lost the lock only to faults, or after %s, as a client that never renews does", names.Short(longest.Length())))
}

// judgeLoss returns the zero Check if the client's own timer ended the hold. Such a timer runs
// for at most the lease, lets no hold last longer, and ends a long hold that was staged at the same age.
func judgeLoss(t *check.Run, h hold, undisturbed []hold, longest hold) check.Check {
	lease, age := t.History.Lease, h.Length()
	slack := age/10 + lease/20
	if lease == 0 {
		slack += 50 * time.Millisecond // a client may look at its timer only now and then
	}
	sameAge := func(other hold) bool { return other != h && (other.Length()-age).Abs() <= slack }
	c := check.Fail("%s lost the lock at %s, after %s, though no fault had touched it", t.Name(h.node), check.Instant(h.To), names.Short(age))
	switch {
	case lease > 0 && age > lease+slack:
	case longest.Length() > age+slack:
		c.Reason += "; it is not a client that never renews, since " + t.Name(longest.node) + " kept the lock for " + names.Short(longest.Length())
		if len(t.Stalls) > 0 && longest.Length() <= age+slack+history.ShortestStall { // a delay that short leaves no record
			c.Status = check.Undecided
			c.Reason += "; but on a machine this busy, its timer may only have been late: run it again"
		}
	case slices.ContainsFunc(undisturbed, sameAge), inALongHold(t, h):
		return check.Check{}
	default:
		c.Status = check.Undecided
		c.Reason += "; it may never renew, but no longer hold was tried"
	}
	if timeline.Cover(timeline.Standstills(t.Stalls), 0).Touches(timeline.Between(max(h.Hungry, h.To-t.History.Patience), h.To)) {
		c.Status = check.Undecided
		c.Reason += "; but this machine held up the harness meanwhile, so a renewal may only have timed out: run it again"
	}
	return t.Place(c, h.Span, check.Happened(h.From, h.node, history.Eat), check.Happened(h.To, h.node, history.Lost))
}

// inALongHold reports whether a scenario with no fault kept the hold open until it was lost.
func inALongHold(t *check.Run, h hold) bool {
	return slices.ContainsFunc(t.Scenarios, func(s timeline.Scenario) bool { return s.Fault == "" && s.From <= h.To && h.To <= s.To })
}

// afterAFault reports whether a fault came within the patience before the loss. A node may learn only at its next
// grant that a fault has ended its session, so one before that grant counts too, if the loss follows within the patience.
func afterAFault(t *check.Run, h hold) bool {
	lane, patience := &t.Lanes[h.node], t.History.Patience
	since := h.To - patience
	if earlier := len(lane.Meals) - len(lane.MealsFrom(h.From)); h.From > since && earlier > 0 {
		since = min(since, lane.Meals[earlier-1].To)
	} else if h.From > since {
		since = 0
	}
	latest := latestLoss(t, h)
	recent := func(s timeline.Span) bool { return s.From <= latest && s.To >= since }
	// A holder that is judged by the lease of a server depends on no other node.
	if t.System.HasServers && t.History.Exclusion == history.Lease {
		return slices.ContainsFunc(t.Faults, func(f timeline.Fault) bool {
			return (recent(f.Span) || f.Traits.Has(history.Permanent) && f.From <= h.To) && touches(t, f, h.node)
		})
	}
	return slices.ContainsFunc(t.Disturbances(), recent)
}

// latestLoss is the latest time at which a hold can have been lost. A daemon has its loss dated at
// its last yes, so the fault that caused it may have begun at any time until its first no.
func latestLoss(t *check.Run, h hold) time.Duration {
	for e := range t.EventsOf(history.Unobserved) {
		if e.Node == h.node && e.T-time.Duration(e.Value) == h.To {
			return e.T
		}
	}
	return h.To
}

// touches reports whether a fault hit node n, a server, or a link from a server to either.
func touches(t *check.Run, f timeline.Fault, n history.Node) bool {
	ours := func(name string) bool { return name == t.ProcessOf(n) || t.IsServer(name) }
	return len(f.Nodes) == 0 || slices.ContainsFunc(f.Nodes, ours) ||
		slices.ContainsFunc(f.Links, func(link [2]string) bool { return ours(link[0]) && ours(link[1]) })
}
