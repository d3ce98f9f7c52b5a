// Package lock checks what any lock promises its users: exclusion, progress,
// rising fences and no lost updates, whichever protocol provides it.
package lock

import (
	"fmt"
	"slices"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
	"github.com/dining-chaos/chaos/analysis/names"
)

// Exclusion checks that two neighbours ate together only when a suspicion or a fault explains it.
func Exclusion(t *check.Run) check.Check {
	counts := t.OverlapCounts
	if i := slices.IndexFunc(t.Overlaps, func(o timeline.Overlap) bool { return !o.Explained }); i >= 0 {
		o := t.Overlaps[i]
		return PlaceOverlap(t, check.Fail("%s, %s%s", DescribeOverlap(t, o), whyUnexplained(t), check.Others(counts.Unexplained)), o)
	}
	switch {
	case !someEdgeAte(t):
		return check.Unknown("no two neighbours both ate, so nothing was kept apart")
	case counts.Total == 0:
		return check.Pass("no neighbours ate together in %s", names.Count(t.MealsBegunFrom(0), "meal"))
	case t.History.Suspicions:
		return check.Pass("%s, each explained by a suspicion", names.Count(counts.Total, "overlap"))
	}
	return check.Pass("%s, each during a fault or soon after one", names.Count(counts.Total, "overlap"))
}

func someEdgeAte(t *check.Run) bool {
	ate := func(n history.Node) bool { return len(t.Lanes[n].Meals) > 0 }
	return slices.ContainsFunc(t.History.Edges, func(e history.Edge) bool { return ate(e[0]) && ate(e[1]) })
}

// DescribeOverlap says who ate together, when and for how long.
func DescribeOverlap(t *check.Run, o timeline.Overlap) string {
	return fmt.Sprintf("%s and %s ate together for %s from %s", t.Name(o.Nodes[0]), t.Name(o.Nodes[1]), names.Short(o.Length()), check.Instant(o.From))
}

func whyUnexplained(t *check.Run) string {
	switch h := t.History; {
	case h.Exclusion != history.Eventual:
		return "which strict exclusion never allows"
	case t.AnyMistakeExplains():
		return fmt.Sprintf("with no mistaken suspicion anywhere then or in the %s before", names.Short(h.Patience))
	case h.Suspicions:
		return "and neither suspected the other as its own meal began"
	default:
		return fmt.Sprintf("with no fault, crash or restart then or in the %s before", names.Short(h.Patience))
	}
}

// PlaceOverlap cites how both meals began, and how they ended if they did.
func PlaceOverlap(t *check.Run, c check.Check, o timeline.Overlap) check.Check {
	var events []history.Event
	for i, n := range o.Nodes {
		meal := o.Meals[i]
		events = append(events, check.Happened(meal.From, n, history.Eat))
		if e, ended := t.MealEnd(n, meal.To); ended {
			events = append(events, e)
		}
	}
	return t.Place(c, o.Span, events...)
}
