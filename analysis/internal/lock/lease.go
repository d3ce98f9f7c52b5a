package lock

import (
	"sort"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
	"github.com/dining-chaos/chaos/analysis/names"
)

// leaseRows say what a lease excused, and how early the holders that lost the lock stopped.
func leaseRows(t *check.Run) []check.Row {
	var rows []check.Row
	if t.History.Exclusion == history.Lease {
		excused := t.OverlapCounts.Total - t.OverlapCounts.Unexplained
		row := check.NewRow("excused", "no overlap")
		if excused > 0 {
			row = check.NewRow("excused", "%s with a holder that was paused. No lease can prevent that, and only a fence makes it harmless", names.Count(excused, "overlap"))
		}
		rows = append(rows, check.With(row, check.Figure{Heading: "excused", Value: float64(excused)}))
	}
	switch losses, margin := leastMargin(t); {
	case margin != nil && *margin < 0:
		rows = append(rows, marginRow(losses, "a holder that was not paused said so %s after the next grant", *margin))
	case margin != nil:
		rows = append(rows, marginRow(losses, "a holder that was not paused said so at least %s before the next grant", *margin))
	case losses > 0:
		rows = append(rows, check.NewRow("lost", "%s", names.Count(losses, "time")))
	}
	return rows
}

func marginRow(losses int, format string, margin time.Duration) check.Row {
	row := check.NewRow("lost", "%s; "+format, names.Count(losses, "time"), names.Short(margin.Abs()))
	return check.With(row, check.Figure{Name: "margin", Heading: "lease margin", Value: check.Millis(margin), Unit: check.Milliseconds})
}

// leastMargin counts the meals that ended in lost, and finds the least time from such an end to the grant that took
// the lock over. It is negative if the grant came first. A history does not show who took over a semaphore's permit.
func leastMargin(t *check.Run) (losses int, least *time.Duration) {
	for n, lane := range t.Lanes {
		for _, m := range lane.Meals {
			if !m.Lost {
				continue
			}
			losses++
			if t.History.Promise.Holders() > 1 || t.Paused(history.Node(n), timeline.Between(m.Hungry, m.To)) {
				continue
			}
			freed := releaseArrives(t, history.Node(n), m)
			for _, peer := range t.Graph.Neighbours(history.Node(n)) {
				for _, next := range t.Lanes[peer].MealsFrom(m.From) {
					if next.Reader && m.Reader {
						continue
					}
					if margin := next.From - m.To; next.From <= freed && (least == nil || margin < *least) {
						least = &margin
					}
					break
				}
			}
		}
	}
	return losses, least
}

// releaseArrives is the earliest time at which the holder's own release can have freed a lock that it had lost. A later grant says nothing about the lease.
func releaseArrives(t *check.Run, n history.Node, m timeline.Meal) time.Duration {
	sent := t.End
	for _, e := range eventsFrom(t, m.To) {
		if e.Kind == history.Exit && e.Node == n {
			sent = e.T
			break
		}
	}
	arrives := sent
	for _, f := range t.Faults {
		if f.Traits.OnLinks() && f.From <= sent && sent <= f.To && touches(t, f, n) {
			arrives = max(arrives, f.To)
		}
	}
	return arrives
}

func eventsFrom(t *check.Run, from time.Duration) []history.Event {
	events := t.History.Events
	return events[sort.Search(len(events), func(i int) bool { return events[i].T >= from }):]
}

// alwaysLost is unknown if holders say lost with no fault to cause it. A lock that is given up as soon as it is granted keeps nothing apart.
func alwaysLost(t *check.Run) check.Check {
	var meals, lost int
	for _, lane := range t.Lanes {
		for _, m := range lane.MealsFrom(t.Calm) {
			meals++
			if m.Lost {
				lost++
			}
		}
	}
	if lost < 3 || 2*lost <= meals {
		return check.Check{}
	}
	return t.Place(check.Unknown("%d of the %d grants after the last fault ended in `lost`, so the lock was hardly held; a holder should say that only when its lease is in doubt", lost, meals),
		timeline.Between(t.Calm, t.End))
}

// whyNotExcused says which part of a lease's excuse an overlap lacks.
func whyNotExcused(t *check.Run, o timeline.Overlap) string {
	for i, n := range o.Nodes {
		switch held := timeline.Between(o.Meals[i].From, o.From); {
		case t.Paused(n, held) && o.From < t.MustRememberUntil(held):
			return "and a server had been killed, and the lease of " + t.Name(n) + " cannot have run out so soon"
		case t.PausedForItsLease(n, held):
			return "and " + t.Name(n) + ", which had been paused, did not say `lost` within a lease of waking"
		case t.Paused(n, held):
			return "and the pause of " + t.Name(n) + " was too short for its lease to run out"
		}
	}
	return "which a lease excuses only if one of them was paused and then said `lost`"
}
