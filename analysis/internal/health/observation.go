package health

import (
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
	"github.com/dining-chaos/chaos/analysis/names"
)

// Observation checks that a system which was only watched, or whose logs were read, left no doubt about who held the lock.
func Observation(t *check.Run) check.Check {
	var doubt check.Check
	var rows []check.Row
	for e := range t.EventsOf(history.Remark) {
		note := t.History.NoteOf(*e)
		if e.Has(history.Failed) {
			doubt = check.First(doubt, t.Cite(check.Unknown("%s", check.Excerpt(note.Cause)), *e))
		} else if len(rows) < check.LongestList {
			rows = append(rows, check.NewRow(check.Quote(note.Kind), "%s", check.Excerpt(note.Cause)))
		}
	}
	var longest time.Duration
	for e := range t.EventsOf(history.Unobserved) {
		gap := timeline.Between(e.T-time.Duration(e.Value), e.T)
		if t.Paused(e.Node, gap) { // it does no work then, and PausedLeaders looks at its waking
			continue
		}
		longest = max(longest, gap.Length())
		if rival := leaderDuring(t, e.Node, gap); e.Has(history.Failed) && rival != history.Nobody && !shuttingDown(t, e.Node, gap.To) {
			doubt = check.First(doubt, t.Place(check.Unknown("%s led, and then gave no answer for %s from %s, in which %s led; it may have gone on leading",
				t.Name(e.Node), names.Short(gap.Length()), check.Instant(gap.From), t.Name(rival)), gap))
		}
	}
	for _, p := range PausedLeaders(t) {
		doubt = check.First(doubt, p.doubt(t))
		if len(rows) < check.LongestList {
			rows = append(rows, check.NewRow("paused", "%s", p.Describe(t)))
		}
	}
	doubt = check.First(doubt, tooFewSamples(t, longest))
	c := check.First(doubt, check.Pass("nothing was left in doubt"))
	if doubt.Status == "" && longest > 0 {
		c.Reason = couldHaveMissed(longest)
	}
	c.Rows = rows
	return c
}

// Stops checks that some line matched a daemon's --stops. A wrong pattern would hide each time that it gave up its lead.
func Stops(t *check.Run) check.Check {
	if !StopsMatched(t.History) {
		return check.Unknown("no line matched --stops, even as the last leader got SIGTERM after the run, so the pattern may be wrong; the run's logs have the lines. " +
			"Give a fault at which the daemon steps down, such as a partition. If it leads until it exits, or you are sure of the pattern, give --skip-check stops")
	}
	return check.Pass("the daemon printed a line that matches --stops")
}

// StopsMatched reports whether a daemon's history shows that.
func StopsMatched(h *history.History) bool {
	return slices.ContainsFunc(h.Events, func(e history.Event) bool {
		return e.Kind == history.Lost || e.Kind == history.Remark && h.NoteOf(e).Kind == history.StopsMatched
	})
}

// couldHaveMissed allows for a gap between samples at each end of an overlap.
func couldHaveMissed(longestGap time.Duration) string {
	return "an overlap of under " + names.Short(2*longestGap) + " could have been missed"
}

// tooFewSamples is unknown if an overlap as long as the run could have been missed, and otherwise the zero Check.
// The length of a fault does not count, since a fault may keep a process from answering.
func tooFewSamples(t *check.Run, longestGap time.Duration) check.Check {
	unexplained := longestGap
	for _, f := range t.Faults {
		unexplained = min(unexplained, longestGap-f.Length())
	}
	if unexplained <= 0 || 2*unexplained < t.End {
		return check.Check{}
	}
	return check.Unknown("the samples of who led were up to %s apart in a run of %s, so two leaders could have been missed altogether; "+
		"give a longer --duration, or run it on a less busy machine", names.Short(longestGap), names.Short(t.End))
}

// shuttingDown reports whether a node had been sent SIGTERM by then. Many stop answering first, and their term ends there.
func shuttingDown(t *check.Run, n history.Node, at time.Duration) bool {
	return slices.ContainsFunc(t.Faults, func(f timeline.Fault) bool {
		return f.Traits.Has(history.Terminates) && f.From <= at && at <= f.To && slices.Contains(f.Nodes, t.ProcessOf(n))
	})
}

func leaderDuring(t *check.Run, except history.Node, span timeline.Span) history.Node {
	return history.Node(slices.IndexFunc(t.Nodes(), func(n history.Node) bool { return n != except && t.MealAt(n, span.To).Overlaps(span) }))
}
