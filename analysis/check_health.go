package analysis

import (
	"slices"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
)

func checkHealth(t *trial) Check {
	if c, found := t.unplannedCrash(); found {
		return c
	}
	if c, found := t.unansweredRelease(); found {
		return c
	}
	if !t.Ended {
		return t.unfinished()
	}
	asked := slices.DeleteFunc(slices.Clone(t.History.Nemesis), func(name string) bool { return name == "none" })
	if len(asked) > 0 && len(t.disturbances()) == 0 {
		return unknown("the nemesis %s was asked for, but no fault took hold", quote(strings.Join(asked, "+")))
	}
	for _, f := range t.Faults {
		if f.Missed && !slices.ContainsFunc(t.Faults, func(g Fault) bool { return g.Kind == f.Kind && !g.Missed }) {
			return t.place(unknown("the %s at %s was aimed at the lock's holder, but its target was not eating; try that fault alone, or a longer duration",
				quote(f.Kind), instant(f.From)), f.Span)
		}
	}
	return pass("the run ended as planned, and no node died by itself")
}

func (t *Timeline) unplannedCrash() (Check, bool) {
	var first *Outage
	node, crashes := history.Nobody, 0
	for n, lane := range t.Lanes {
		for i, o := range lane.Down {
			if !o.Unplanned {
				continue
			}
			if crashes++; first == nil || o.order.first < first.order.first {
				first, node = &lane.Down[i], history.Node(n)
			}
		}
	}
	if first == nil {
		return Check{}, false
	}
	c := fail("%s died at %s, though no nemesis touched it%s", t.name(node), instant(first.From), others(crashes))
	if first.Cause != "" {
		c.Reason += ": " + excerpt(first.Cause)
	}
	return t.place(c, Span{first.From, first.From}, happened(first.From, node, history.Crash)), true
}

// unansweredRelease finds a release that a live node sat on for patience after calm.
func (t *Timeline) unansweredRelease() (Check, bool) {
	pending := make([][]time.Duration, len(t.Lanes)) // the exits not yet answered, oldest first
	overdue := func(n history.Node, now time.Duration) bool {
		return len(pending[n]) > 0 && now-max(pending[n][0], t.Calm) >= t.History.Patience
	}
	failure := func(n history.Node, now time.Duration) Check {
		span := Span{pending[n][0], now}
		c := fail("%s left its release at %s unanswered for %s", t.name(n), instant(span.From), short(span.Length()))
		return t.place(c, span, happened(span.From, n, history.Exit))
	}
	for i := range t.History.Events {
		switch e := &t.History.Events[i]; {
		case e.Kind == history.Exit && e.Has(history.Pending):
			pending[e.Node] = append(pending[e.Node], e.T)
		case e.Kind == history.Released && overdue(e.Node, e.T):
			return failure(e.Node, e.T), true
		case e.Kind == history.Released && len(pending[e.Node]) > 0:
			pending[e.Node] = pending[e.Node][1:]
		case e.Kind == history.Crash:
			pending[e.Node] = nil
		}
	}
	for n := range history.Node(len(pending)) {
		if overdue(n, t.End) {
			return failure(n, t.End), true
		}
	}
	return Check{}, false
}
