// Package lock checks what any lock promises its users: exclusion, progress,
// rising fences and no lost updates, whichever protocol provides it.
package lock

import (
	"fmt"
	"slices"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
	"github.com/dining-chaos/chaos/analysis/names"
)

// Exclusion checks that nodes held the lock together only as its promise allows, or when a suspicion or a fault explains it.
func Exclusion(t *check.Run) check.Check {
	c := check.First(notOneLock(t), unexplainedOverlap(t), check.Untried(untriedPromise(t)), check.Untried(alwaysLost(t)), untriedLease(t), keptApart(t))
	c.Rows = leaseRows(t)
	return c
}

// notOneLock is unknown for a history that gives a conflict graph to a promise that has no use for one.
func notOneLock(t *check.Run) check.Check {
	if t.Promise.PerEdge || t.Graph.Complete() {
		return check.Check{}
	}
	return check.Unknown("the promise %s is about one lock that all nodes share, so the history must have an edge between every two", t.History.Promise)
}

func unexplainedOverlap(t *check.Run) check.Check {
	i := slices.IndexFunc(t.Overlaps, func(o timeline.Overlap) bool { return !o.Explained })
	if i < 0 {
		return check.Check{}
	}
	o := t.Overlaps[i]
	return PlaceOverlap(t, check.Fail("%s, %s%s", DescribeOverlap(t, o), whyUnexplained(t, o), check.Others(t.OverlapCounts.Unexplained)), o)
}

// untriedPromise is unknown if the run never came to where the promise could have been broken.
func untriedPromise(t *check.Run) check.Check {
	permits := t.History.Promise.Permits
	switch {
	case t.Promise.HolderNeverReleases:
		if t.MealsBegunFrom(0) == 0 {
			return check.Unknown("nobody ever led")
		}
	case !someEdgeAte(t):
		return check.Unknown("%s, so nothing was kept apart", noTwoHeld(t))
	case t.Promise.HasPermits && t.MostHolders < permits:
		return check.Unknown("there were never %d holders at once, and at most %d: the lock has fewer permits than promised, or too few nodes asked together", permits, t.MostHolders)
	case t.Promise.HasPermits && t.History.Asking && t.LongEnough() && t.LastFull < t.LoadEnd-t.History.Patience && survivors(t) >= permits:
		return t.Place(check.Unknown("there were never %d holders at once after %s: permits may have leaked at a crash or a deadline, or too few nodes asked together",
			permits, check.Instant(t.LastFull)), timeline.Between(t.LastFull, t.LoadEnd))
	case t.Promise.ReadersShare && t.MostHolders < 2:
		return check.Unknown("no two readers ever shared the lock; does it look at the acquire's mode?")
	case t.Promise.ReadersShare && !slices.ContainsFunc(t.Lanes, wrote):
		return check.Unknown("no writer ever held the lock, so nothing was kept apart")
	}
	return check.Check{}
}

func survivors(t *check.Run) int {
	return len(lists.Filter(t.Lanes, func(lane timeline.Lane) bool { return !lane.DownAtEnd() }))
}

func wrote(lane timeline.Lane) bool {
	return slices.ContainsFunc(lane.Meals, func(m timeline.Meal) bool { return !m.Reader })
}

func keptApart(t *check.Run) check.Check {
	overlaps, grants := names.Count(t.OverlapCounts.Total, "overlap"), t.MealsBegunFrom(0)
	switch h := t.History; {
	case t.OverlapCounts.Total == 0:
	case h.Exclusion == history.Lease:
		return check.Pass("%s, only with a holder that was paused and then stopped", overlaps)
	case h.Suspicions:
		return check.Pass("%s, each explained by a suspicion", overlaps)
	default:
		return check.Pass("%s, each during a fault or soon after one", overlaps)
	}
	switch {
	case t.Promise.HasPermits:
		return check.Pass("%s at once, and never more, in %s", names.Count(t.MostHolders, "holder"), names.Count(grants, "grant"))
	case t.Promise.ReadersShare:
		return check.Pass("each writer was alone, and up to %d readers shared, in %s", t.MostHolders, names.Count(grants, "grant"))
	case t.Promise.HolderNeverReleases:
		return check.Pass("never two leaders at once, in %s", names.Count(grants, "term"))
	}
	return check.Pass("%s in %s", t.Say("no neighbours ate together", "no two "+rivalsOf(t)+" held the lock together"), names.Count(grants, t.Say("meal", "grant")))
}

// rivalsOf names those that must not hold the lock together.
func rivalsOf(t *check.Run) string {
	switch {
	case !t.Graph.Complete():
		return "neighbours"
	case len(t.Recorded.Threads) > 0:
		return "threads"
	}
	return "nodes"
}

func noTwoHeld(t *check.Run) string {
	return t.Say("no two neighbours both ate", "no two "+rivalsOf(t)+" ever got the lock")
}

func someEdgeAte(t *check.Run) bool {
	ate := func(n history.Node) bool { return len(t.Lanes[n].Meals) > 0 }
	return slices.ContainsFunc(t.History.Edges, func(e history.Edge) bool { return ate(e[0]) && ate(e[1]) })
}

// DescribeOverlap says who ate together, when and for how long.
func DescribeOverlap(t *check.Run, o timeline.Overlap) string {
	who := lists.Map(o.Nodes[:], t.Name)
	switch {
	case t.Promise.HasPermits:
		who = lists.Map(slices.Sorted(slices.Values(t.Holders(o))), t.Name)
	case t.Promise.ReadersShare:
		who = []string{role(t, o, 0), role(t, o, 1)}
	}
	return fmt.Sprintf("%s %s for %s from %s", check.InWords(who, 6), t.Words().Together, names.Short(o.Length()), check.Instant(o.From))
}

func role(t *check.Run, o timeline.Overlap, i int) string {
	if t.MealAt(o.Nodes[i], o.Meals[i].From).Reader {
		return "the reader " + t.Name(o.Nodes[i])
	}
	return "the writer " + t.Name(o.Nodes[i])
}

func whyUnexplained(t *check.Run, o timeline.Overlap) string {
	switch h := t.History; {
	case h.Exclusion == history.Lease:
		return whyNotExcused(t, o)
	case h.Exclusion != history.Eventual && t.Has(history.Lost) && (t.PausedForItsLease(o.Nodes[0], o.Meals[0]) || t.PausedForItsLease(o.Nodes[1], o.Meals[1])):
		flags := "--exclusion lease"
		if h.Lease > 0 {
			flags += " --lease " + h.Lease.String()
		}
		return "which strict exclusion never allows, though no lease survives a pause; " + flags + " excuses a holder that stops as it wakes"
	case h.Exclusion != history.Eventual:
		return "which strict exclusion never allows"
	case t.AnyMistakeExplains():
		return fmt.Sprintf("with no mistaken suspicion anywhere then or in the %s before", names.Short(h.Patience))
	case h.Suspicions:
		return "and neither suspected the other as " + t.Say("its own meal began", "it acquired the lock")
	default:
		return fmt.Sprintf("with no fault, crash or restart then or in the %s before", names.Short(h.Patience))
	}
}

// PlaceOverlap cites how both meals began, and how they ended if they did. Of a semaphore it also cites the grants of the other holders.
func PlaceOverlap(t *check.Run, c check.Check, o timeline.Overlap) check.Check {
	var events []history.Event
	for i, n := range o.Nodes {
		meal := o.Meals[i]
		events = append(events, check.Happened(meal.From, n, history.Eat))
		if e, ended := t.MealEnd(n, meal.To); ended {
			events = append(events, e)
		}
	}
	for _, n := range lists.Head(t.Holders(o), check.LongestList) {
		if !slices.Contains(o.Nodes[:], n) {
			events = append(events, check.Happened(t.MealAt(n, o.From).From, n, history.Eat))
		}
	}
	return t.Place(c, o.Span, events...)
}
