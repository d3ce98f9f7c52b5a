package lock

import (
	"slices"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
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
			if losses++; t.History.Promise.Holders() > 1 || t.Paused(history.Node(n), timeline.Between(m.Hungry, m.To)) {
				continue
			}
			for _, peer := range t.Graph.Neighbours(history.Node(n)) {
				for _, next := range t.Lanes[peer].MealsFrom(m.From) {
					if next.Reader && m.Reader {
						continue
					}
					if margin := next.From - m.To; least == nil || margin < *least {
						least = &margin
					}
					break
				}
			}
		}
	}
	return losses, least
}

// alwaysLost is unknown if holders say lost with no fault to cause it. A lock that is given up as soon as it is granted keeps nothing apart.
func alwaysLost(t *check.Run) check.Check {
	var meals, lost int
	for _, lane := range t.Lanes {
		for _, m := range lane.MealsFrom(t.Calm) {
			if meals++; m.Lost {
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
		if t.Paused(n, timeline.Between(o.Meals[i].From, o.From)) {
			return "and " + t.Name(n) + ", which had been paused, did not say `lost` within a lease of waking"
		}
	}
	return "which a lease excuses only if one of them was paused and then said `lost`"
}

// untriedLease is unknown if a crash showed that the lock expires, and no pause or partition lasted that long. A holder that
// comes back after its lease is the case in which such a lock breaks, and the plan gave no lease or too short a one.
func untriedLease(t *check.Run) check.Check {
	const leastLease = 500 * time.Millisecond // a shorter delay may be only the machine's
	silences := lists.Filter(t.Faults, func(f timeline.Fault) bool { return f.Kind == "pause" || strings.HasPrefix(f.Kind, "partition") })
	if len(silences) == 0 || t.History.Suspicions || t.History.Promise.Holders() > 1 || !t.HasDrain {
		return check.Check{}
	}
	longest := timeline.Longest(silences).Length()
	for _, crash := range lists.Filter(t.Outages, func(o timeline.Outage) bool { return o.MidMeal }) {
		next := t.NextMeal(t.Graph.Neighbours(crash.Node), crash.From)
		if next == nil || !crash.Open && crash.To <= next.From {
			continue
		}
		wait := timeline.Between(max(crash.From, next.Hungry), next.From)
		// Time that another fault may account for is left out.
		if kept := wait.Length() - timeline.Cover(t.Faults, 0).Within(wait); kept > max(longest, leastLease) {
			c := check.Unknown("the lock outlived its crashed holder by %s, so it seems to expire, but no pause or partition lasted that long; give its time to live as --lease", names.Short(wait.Length()))
			return t.Place(c, wait, check.Happened(crash.From, crash.Node, history.Crash))
		}
	}
	return check.Check{}
}

// lostToAnother fails if a holder lost a lock on a server just after the last holder came back from a fault, though none touched
// itself. That is the trace of a late release that freed somebody else's lock, where the holder noticed before a third node took it.
func lostToAnother(t *check.Run) check.Check {
	if t.History.Exclusion != history.Lease || !slices.Contains(t.History.Checks, "servers") {
		return check.Check{}
	}
	lease := t.History.Lease
	for n, lane := range t.Lanes {
		for _, m := range lane.Meals {
			if !m.Lost {
				continue
			}
			before := timeline.Between(min(m.From, m.To-2*lease), m.To)
			near := lists.Filter(t.Faults, func(f timeline.Fault) bool { return f.Overlaps(before) })
			healed := slices.IndexFunc(near, func(f timeline.Fault) bool { return f.To <= m.To && m.To <= f.To+2*lease && lossesDuring(t, f) != nil })
			if healed < 0 || slices.ContainsFunc(near, func(f timeline.Fault) bool { return touches(t, f, history.Node(n)) }) {
				continue
			}
			c := check.Fail("%s lost the lock at %s, though no fault touched it or a server; %s, which held it before, had just come back from a %s, and its late release seems to have freed a lock that was not its own",
				t.Name(history.Node(n)), check.Instant(m.To), check.Quote(near[healed].Nodes[0]), check.Quote(near[healed].Kind))
			if slices.ContainsFunc(timeline.Standstills(t.Stalls), func(s timeline.Stall) bool { return s.Overlaps(before) }) {
				c.Status = check.Undecided // a renewal may only have timed out
			}
			return t.Place(c, m.Span, append(lossesDuring(t, near[healed]), check.Happened(m.From, history.Node(n), history.Eat), check.Happened(m.To, history.Node(n), history.Lost))...)
		}
	}
	return check.Check{}
}

// lossesDuring cites how the target of a fault lost the lock, if it held it during the fault.
func lossesDuring(t *check.Run, f timeline.Fault) (losses []history.Event) {
	target := slices.IndexFunc(t.History.Nodes, func(name string) bool { return len(f.Nodes) > 0 && name == f.Nodes[0] })
	if target < 0 {
		return nil
	}
	for _, m := range t.Lanes[target].Meals {
		if m.Lost && m.Overlaps(f.Span) {
			losses = append(losses, check.Happened(m.From, history.Node(target), history.Eat), check.Happened(m.To, history.Node(target), history.Lost))
		}
	}
	return losses
}

// touches reports whether a fault hit node n, a server, or a link from a server to either.
func touches(t *check.Run, f timeline.Fault, n history.Node) bool {
	server := func(name string) bool { return !slices.Contains(t.History.Nodes, name) }
	ours := func(name string) bool { return name == t.History.Nodes[n] || server(name) }
	return len(f.Nodes) == 0 || slices.ContainsFunc(f.Nodes, ours) ||
		slices.ContainsFunc(f.Links, func(link [2]string) bool { return ours(link[0]) && ours(link[1]) })
}
