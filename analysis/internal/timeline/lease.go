package timeline

import (
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
)

// findStaleMeals finds the meals that no lease can keep apart from others. The node was paused while it held the lock, or
// while its grant was on the way, and it stopped within a lease of waking: it said so, or it was killed, or the run ended.
func (t *Timeline) findStaleMeals() {
	pauses := map[string][]Span{}
	for _, f := range t.Faults {
		if f.Traits.Has(history.Freezes) && !t.leaseOutlasts(f) {
			for _, name := range f.Nodes {
				pauses[name] = append(pauses[name], f.Span)
			}
		}
	}
	for n := range t.Lanes {
		lane, name := &t.Lanes[n], t.ProcessOf(history.Node(n))
		for i := 0; i < len(lane.Meals) && len(pauses[name]) > 0; i++ {
			m := lane.Meals[i]
			if !m.Lost && m.To != t.End && !slices.ContainsFunc(lane.Down, func(o Outage) bool { return o.MidMeal && o.From == m.To }) {
				continue
			}
			during := lists.Filter(pauses[name], func(p Span) bool { return p.To >= m.Hungry && p.From <= m.To })
			if asleep := Cover(during, t.History.Lease); len(asleep) > 0 && asleep[len(asleep)-1].To >= m.To {
				t.stale[mealID{history.Node(n), i}] = max(asleep[len(asleep)-1].From, t.MustRememberUntil(m.Span))
			}
		}
	}
}

// leaseOutlasts reports whether a pause only kept a holder from hearing of a server's fault. Any lease must
// outlast such a pause, unless a busy machine made it too long.
func (t *Timeline) leaseOutlasts(pause Fault) bool {
	return pause.When == history.Unaware && pause.Length() <= t.History.Lease*2/3
}

// MustRememberUntil is the time before which a server that was killed during a hold can have freed the lock only by forgetting
// its holder. A lease that no earlier fault has touched has at least half to run at the grant. It is 0 if there is no such time.
func (t *Timeline) MustRememberUntil(hold Span) time.Duration {
	lease, killed := t.History.Lease, false
	for _, f := range t.Faults {
		if f.From < hold.From && f.To > hold.From-lease {
			return 0
		}
		killed = killed || f.Traits.Has(history.Kills) && slices.ContainsFunc(f.Nodes, t.IsServer) && f.From >= hold.From && f.From < hold.From+lease/2
	}
	if !killed {
		return 0
	}
	return hold.From + lease/2
}

// mealID is a meal by its node, and its place in that node's lane.
type mealID struct {
	node  history.Node
	index int
}

// StaleFrom is the time from which a lease excuses the overlaps of node n's meal at index, if it excuses any.
func (t *Timeline) StaleFrom(n history.Node, index int) (from time.Duration, stale bool) {
	from, stale = t.stale[mealID{n, index}]
	return from, stale
}

func (t *Timeline) staleAt(n history.Node, index int, at time.Duration) bool {
	from, stale := t.StaleFrom(n, index)
	return stale && from <= at
}

// Paused reports whether a pause of node n touches the span.
func (t *Timeline) Paused(n history.Node, span Span) bool {
	return slices.ContainsFunc(t.Faults, func(f Fault) bool { return t.pauses(f, n, span) })
}

// PausedForItsLease is Paused without the pauses that any lease must outlast.
func (t *Timeline) PausedForItsLease(n history.Node, span Span) bool {
	return slices.ContainsFunc(t.Faults, func(f Fault) bool { return t.pauses(f, n, span) && !t.leaseOutlasts(f) })
}

func (t *Timeline) pauses(f Fault, n history.Node, span Span) bool {
	return f.To >= span.From && f.From <= span.To && f.Freezes(t.ProcessOf(n))
}
