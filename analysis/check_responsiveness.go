package analysis

import (
	"slices"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
)

// PollingFigures sets what polling cost against the delay that it added.
type PollingFigures struct {
	Polls int `json:"polls"`
	// Hits are the polls that found work.
	Hits int `json:"hits"`
	// Delay runs from each arrival of work to the poll that finds it.
	Delay Delays `json:"delay"`
}

// gap is a time in which a live node's poller did not poll.
type gap struct {
	Span
	since history.Event
	bound time.Duration
}

// checkResponsiveness bounds every gap, and not only those in which work waited:
// a poller cannot know which those are, so a short delay would be luck.
func checkResponsiveness(t *trial) Check {
	figures, late := t.tracePolls()
	if figures == nil {
		return unknown("no poller was started")
	}
	t.results.Polling = figures
	var doubt *gap
	stalls := t.stalledTimes()
	for _, g := range late {
		paused := t.pausedTimes(g.since.Node)
		switch {
		case g.Length()-paused.within(g.Span) <= g.bound:
		case g.Length()-unionOf(slices.Concat(paused, stalls)).within(g.Span) > g.bound:
			return t.tellGap(fail, g)
		case doubt == nil:
			doubt = &g
		}
	}
	switch {
	case doubt != nil:
		return t.tellGap(unknown, *doubt)
	case !slices.ContainsFunc(t.History.Events, func(e history.Event) bool { return e.Kind == history.PollBound && e.T+time.Duration(e.Value) < t.End }):
		return unknown("the run was no longer than the bound, so no gap could have passed it")
	case figures.Hits == 0:
		return unknown("no poll found any work")
	}
	return pass("%s, each within the bound of the one before, pauses aside", count(figures.Polls, "poll"))
}

func (t *Timeline) tellGap(verdict func(string, ...any) Check, g gap) Check {
	c := verdict("%s did not poll for %s from %s, past its bound of %s", t.name(g.since.Node), short(g.Length()), instant(g.From), short(g.bound))
	return t.place(c, g.Span, g.since)
}

// tracePolls also returns the gaps that are longer than their bound.
func (t *Timeline) tracePolls() (figures *PollingFigures, late []gap) {
	open, waiting := make([]*gap, len(t.Lanes)), make([]bool, len(t.Lanes))
	end := func(n history.Node, now time.Duration) {
		if g := open[n]; g != nil && now-g.From > g.bound {
			late = append(late, gap{Span{g.From, now}, g.since, g.bound})
		}
	}
	var f PollingFigures
	for _, e := range t.History.Events {
		switch {
		case e.Kind == history.PollBound:
			figures, open[e.Node] = &f, &gap{Span{From: e.T}, e, time.Duration(e.Value)}
		case e.Kind == history.Arise:
			waiting[e.Node] = true
		case e.Kind == history.Crash:
			end(e.Node, e.T)
			open[e.Node], waiting[e.Node] = nil, false
		case e.Kind == history.Poll && open[e.Node] != nil:
			end(e.Node, e.T)
			if f.Polls++; waiting[e.Node] {
				f.Hits++
			}
			open[e.Node].From, open[e.Node].since, waiting[e.Node] = e.T, e, false
		}
	}
	for n := range history.Node(len(open)) {
		end(n, t.End)
	}
	f.Delay = t.pollDelays()
	return figures, late
}

func (t *Timeline) pollDelays() Delays {
	var took []time.Duration
	arrivals := 0
	for _, s := range t.Spells() {
		if s.Began != history.Arise {
			continue
		}
		if arrivals++; s.endedBy == history.Poll {
			took = append(took, s.Length())
		}
	}
	return delaysOf(took, arrivals)
}

func (t *Timeline) pausedTimes(n history.Node) union {
	var spans []Span
	for _, f := range t.Faults {
		if strings.EqualFold(f.Kind, "pause") && slices.Contains(f.Nodes, t.History.Nodes[n]) {
			spans = append(spans, f.Span)
		}
	}
	return unionOf(spans)
}

func (t *Timeline) stalledTimes() union {
	var spans []Span
	for _, s := range t.Stalls {
		spans = append(spans, s.Span)
	}
	return unionOf(spans)
}
