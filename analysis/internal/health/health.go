// Package health checks that a run went as planned, and that its failure detectors worked.
package health

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
	"github.com/dining-chaos/chaos/analysis/names"
)

// Health checks that no node died by itself or ignored a release, and that the planned scenarios and faults came about.
func Health(t *check.Run, effects []FaultEffect) check.Check {
	c := check.First(unplannedCrash(t), unansweredRelease(t), t.Unfinished(), unfinishedDrain(t), faultWithoutEffect(t, effects), missedFault(t), unstagedScenario(t),
		check.Pass("the run ended as planned, and no node died by itself"))
	c.Rows = append(overflowRows(t), supervisedRows(t)...)
	return c
}

// overflowRows tells of packets that the harness lost by itself. Any real network does that, so it changes no verdict.
func overflowRows(t *check.Run) []check.Row {
	var dropped int64
	var first time.Duration
	for e := range t.EventsOf(history.Overflow) {
		dropped, first = dropped+e.Value, cmp.Or(first, e.T)
	}
	if dropped <= 0 {
		return nil
	}
	return []check.Row{check.NewRow("overflow", "the harness could not keep up, and dropped %s that no fault was aimed at; the first by %s",
		names.Count(dropped, "packet"), names.Short(first))}
}

func supervisedRows(t *check.Run) []check.Row {
	exits := lists.Filter(t.Outages, func(o timeline.Outage) bool { return o.Supervised })
	if len(exits) == 0 {
		return nil
	}
	return []check.Row{check.NewRow("exits", "%s exited at %s, after a fault, and was started again as by a supervisor%s",
		t.Name(exits[0].Node), names.Short(exits[0].From), check.Others(len(exits)))}
}

// missedFault is unknown if the nemesis did nothing, or never hit the node that it was aimed at.
func missedFault(t *check.Run) check.Check {
	asked := lists.Filter(t.History.Nemesis, func(name string) bool { return name != "none" })
	if len(asked) > 0 && len(t.Disturbances()) == 0 {
		return check.Unknown("the nemesis %s was asked for, but no fault took hold", check.Quote(strings.Join(asked, "+")))
	}
	for e := range t.EventsOf(history.Skipped) {
		note := t.History.NoteOf(*e)
		if e.Has(history.Failed) {
			return t.Cite(check.Unknown("the %s at %s was skipped: %s", check.Quote(note.Kind), check.Instant(e.T), check.Excerpt(note.Cause)), *e)
		}
	}
	if len(t.Scenarios) > 0 { // they say which faults missed their aim
		return check.Check{}
	}
	for _, f := range t.Faults {
		// A fault of another shape makes up for it only if the history shows that it met a moment.
		kind, _, _ := strings.Cut(f.Kind, ":")
		hit := func(g timeline.Fault) bool {
			return !g.Missed && (g.Kind == f.Kind || g.When != "" && strings.HasPrefix(g.Kind+":", kind+":"))
		}
		if f.Missed && !slices.ContainsFunc(t.Faults, hit) {
			return t.Place(check.Unknown("the %s at %s was aimed at a holder, a waiter or a message, and none came in time; let it wait longer, with its key `within` or a longer duration, or try it alone",
				check.Quote(f.Kind), check.Instant(f.From)), f.Span)
		}
	}
	return check.Check{}
}

func unplannedCrash(t *check.Run) check.Check {
	crashes := lists.Filter(t.Outages, func(o timeline.Outage) bool { return o.Unplanned && !o.Supervised && t.FirstOfProcess(o.Node) })
	if len(crashes) == 0 {
		return check.Check{}
	}
	first := crashes[0]
	name := check.Quote(t.ProcessOf(first.Node))
	c := check.Fail("%s died at %s, though no fault killed it%s", name, check.Instant(first.From), check.Others(len(crashes)))
	switch {
	case first.Starting && first.From > 0:
		c = check.Fail("%s did not come back from its restart%s", name, check.Others(len(crashes)))
	case first.Starting: // nobody had asked for the lock yet
		c = check.Unknown("%s did not start%s", name, check.Others(len(crashes)))
	}
	if first.Cause != "" {
		c.Reason += ": " + check.Excerpt(first.Cause)
	}
	return t.Cite(c, check.Happened(first.From, first.Node, history.Crash))
}

// unansweredRelease fails if a live node did not answer a release within the patience, counted from the last fault.
func unansweredRelease(t *check.Run) check.Check {
	pending := make([][]time.Duration, len(t.Lanes)) // the exits not yet answered, oldest first
	overdue := func(n history.Node, now time.Duration) bool {
		return len(pending[n]) > 0 && now-max(pending[n][0], t.Calm) >= t.History.Patience
	}
	failure := func(n history.Node, now time.Duration) check.Check {
		span := timeline.Between(pending[n][0], now)
		c := check.Fail("%s left its release at %s unanswered for %s; the patience is %s, so if it may rightly take that long, raise --patience",
			t.Name(n), check.Instant(span.From), names.Short(span.Length()), names.Short(t.History.Patience))
		return t.Place(c, span, check.Happened(span.From, n, history.Exit))
	}
	for i := range t.History.Events {
		switch e := &t.History.Events[i]; {
		case e.Kind == history.Exit && e.Has(history.Pending):
			pending[e.Node] = append(pending[e.Node], e.T)
		case e.Kind == history.Released && overdue(e.Node, e.T):
			return failure(e.Node, e.T)
		case e.Kind == history.Released && len(pending[e.Node]) > 0:
			pending[e.Node] = pending[e.Node][1:]
		case e.Kind == history.Crash:
			pending[e.Node] = nil
		}
	}
	for n := range history.Node(len(pending)) {
		if overdue(n, t.End) {
			return failure(n, t.End)
		}
	}
	return check.Check{}
}

// unfinishedDrain finds a live node that never finished, though it was not waiting for the lock.
func unfinishedDrain(t *check.Run) check.Check {
	var doubt check.Check
	stuck, span := t.DrainStuck(), timeline.Between(t.LoadEnd, t.End)
	waits := map[history.Node]bool{} // by node: one of its clients waits, which is for starvation to judge
	for n, lane := range t.Lanes {
		if last := len(lane.Reentries) - 1; lane.Waiting != nil || last >= 0 && lane.Reentries[last].To == t.End {
			waits[t.ClientOf(history.Node(n)).Node] = true
		}
	}
	for n, lane := range t.Lanes {
		if !t.HasDrain || lane.Drained != nil || waits[t.ClientOf(history.Node(n)).Node] || lane.DownAtEnd() {
			continue
		}
		name, restarts := t.Name(history.Node(n)), len(lane.Down)
		switch {
		case !stuck || restarts > 0 && len(lane.MealsFrom(lane.Down[restarts-1].To)) == 0: // it may be starting still
			doubt = check.First(doubt, t.Place(check.Unknown("%s had not finished its last call, or was still starting, when the run ended %s after the load stopped", name, names.Short(span.Length())), span))
		case len(lane.Meals) > 0 && lane.Meals[len(lane.Meals)-1].To == t.End:
			last := lane.Meals[len(lane.Meals)-1]
			c := check.Fail("%s got the lock at %s, and its release never finished", name, check.Instant(last.From))
			return t.Place(c, last.Span, check.Happened(last.From, history.Node(n), history.Eat))
		default:
			c := t.Place(check.Fail("%s stopped responding: it did not answer the harness in the %s after the load stopped", name, names.Short(span.Length())), span)
			c.Nodes = []string{t.History.Nodes[n]}
			return c
		}
	}
	return doubt
}
