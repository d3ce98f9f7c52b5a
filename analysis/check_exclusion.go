package analysis

import (
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
)

func checkExclusion(t *trial) Check {
	counts := t.OverlapCounts
	if i := slices.IndexFunc(t.Overlaps, func(o Overlap) bool { return !o.Explained }); i >= 0 {
		o := t.Overlaps[i]
		return t.placeOverlap(fail("%s, %s%s", t.tellOverlap(o), t.noExcuse(), others(counts.Unexplained)), o)
	}
	switch {
	case !t.someEdgeAte():
		return unknown("no two neighbours both ate, so nothing was kept apart")
	case counts.Total == 0:
		return pass("no neighbours ate together in %s", count(t.results.Meals, "meal"))
	case t.History.Suspicions:
		return pass("%s, each explained by a suspicion", count(counts.Total, "overlap"))
	}
	return pass("%s, each during a fault or soon after one", count(counts.Total, "overlap"))
}

func (t *Timeline) someEdgeAte() bool {
	ate := func(n history.Node) bool { return len(t.Lanes[n].Meals) > 0 }
	return slices.ContainsFunc(t.History.Edges, func(e history.Edge) bool { return ate(e[0]) && ate(e[1]) })
}

func (t *Timeline) tellOverlap(o Overlap) string {
	return fmt.Sprintf("%s and %s ate together for %s from %s", t.name(o.Nodes[0]), t.name(o.Nodes[1]), short(o.Length()), instant(o.From))
}

func (t *Timeline) noExcuse() string {
	switch h := t.History; {
	case h.Exclusion != history.Eventual:
		return "which strict exclusion never allows"
	case t.globalExcuses():
		return fmt.Sprintf("with no mistaken suspicion anywhere then or in the %s before", short(h.Patience))
	case h.Suspicions:
		return "and neither suspected the other as its own meal began"
	default:
		return fmt.Sprintf("with no fault, crash or restart then or in the %s before", short(h.Patience))
	}
}

// placeOverlap cites how both meals began, and how they ended if they did.
func (t *Timeline) placeOverlap(c Check, o Overlap) Check {
	var events []history.Event
	for i, n := range o.Nodes {
		meal := o.Meals[i]
		events = append(events, happened(meal.From, n, history.Eat))
		for _, e := range t.eventsAt(meal.To) {
			if e.Node == n && (e.Kind == history.Exit || e.Kind == history.Crash) {
				events = append(events, e)
				break
			}
		}
	}
	return t.place(c, o.Span, events...)
}

func (t *Timeline) eventsAt(at time.Duration) []history.Event {
	events := t.History.Events
	from := func(at time.Duration) int {
		return sort.Search(len(events), func(i int) bool { return events[i].T >= at })
	}
	return events[from(at):from(at+1)]
}
