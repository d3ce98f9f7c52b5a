package lock

import (
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
	"github.com/dining-chaos/chaos/analysis/names"
)

// longWait is a wait that keeps starvation from passing.
type longWait struct {
	timeline.Wait
	node history.Node
}

// longWaits sorts the long waits of a run by what they say about starvation.
type longWaits struct {
	starved    []longWait // open at the end for patience, and not catching up
	slow       []longWait // ended, but only patience or more after calm
	stuck      []longWait // open at the end for half of patience
	catchingUp []longWait // like stuck, but diners above it came down meanwhile
}

// Starved describes the nodes that starved. Results hold the same figures.
type Starved struct {
	Nodes         []string
	Omitted, Hops int
	CatchingUp    bool
}

// Starvation checks that every live node that was hungry got to eat.
func Starvation(t *check.Run) (check.Check, Starved) {
	if !t.LongEnough() {
		return t.TooShort(), Starved{}
	}
	switch h := findLongWaits(t); {
	case len(h.starved) > 0:
		return describeStarved(t, h.starved)
	case len(h.slow) > 0:
		return describeLongWait(t, h.slow, "%s did eat, but only after waiting %s from %s, patience or more of it in calm"), Starved{}
	case len(h.stuck) > 0:
		return describeLongWait(t, h.stuck, "%s was still waiting at the end, %s after %s; a longer run would tell"), Starved{}
	case len(h.catchingUp) > 0:
		return describeLongWait(t, h.catchingUp, "%s was still waiting at the end, %s after %s, but is catching up as diners above it lower their heights"), Starved{CatchingUp: true}
	}
	if c := untriedCrash(t); c.Status != "" && t.History.Asking {
		return c, Starved{}
	}
	longest := slices.Max(append(lists.Map(t.Nodes(), t.LongestWait), 0))
	return check.Pass("nobody was left hungry; the longest wait was %s", names.Short(longest)), Starved{}
}

// untriedCrash finds a live node that has not eaten since it or its neighbour crashed.
// Under a sparse load it may just not have asked, and would starve if it did.
func untriedCrash(t *check.Run) check.Check {
	for n, lane := range t.Lanes {
		if len(lane.Down) == 0 {
			continue
		}
		crashed, at := history.Node(n), lane.Down[len(lane.Down)-1].From
		if back := lane.Down[len(lane.Down)-1].To; !lane.DownAtEnd() && len(lane.MealsFrom(back)) == 0 {
			c := check.Unknown("%s began no meal after its restart at %s; it may have been starting still, and a longer patience would tell", t.Name(crashed), check.Instant(back))
			return t.Place(c, timeline.Between(back, t.End), check.Happened(back, crashed, history.Restart))
		}
		for _, peer := range t.Graph.Neighbours(crashed) {
			if theirs := &t.Lanes[peer]; !theirs.DownAtEnd() && len(theirs.MealsFrom(at)) == 0 {
				c := check.Unknown("%s began no meal after its neighbour %s crashed at %s; a busier or longer run would tell whether it can",
					t.Name(peer), t.Name(crashed), check.Instant(at))
				return t.Place(c, timeline.Between(at, t.End), check.Happened(at, crashed, history.Crash))
			}
		}
	}
	return check.Check{}
}

func findLongWaits(t *check.Run) (h longWaits) {
	events, patience := t.History.Events, t.History.Patience
	asked := make([]*history.Event, len(t.Lanes)) // each node's latest hungry
	var lowered lowerings
	for i := range events {
		switch e := &events[i]; e.Kind {
		case history.Hungry:
			asked[e.Node] = e
		case history.Exit:
			lowered.add(asked[e.Node], e, e.T-patience)
		case history.Eat:
			w := timeline.WaitFrom(asked[e.Node])
			if w.To = e.T; w.To-max(w.From, t.Calm) >= patience && !lowered.above(asked[e.Node], w.To-patience) {
				h.slow = append(h.slow, longWait{w, e.Node})
			}
		}
	}
	for n, lane := range t.Lanes {
		if lane.Waiting == nil || 2*lane.Waiting.Length() < patience {
			continue
		}
		switch w := (longWait{*lane.Waiting, history.Node(n)}); {
		case t.End-w.Hungry >= patience && !lowered.above(asked[n], t.End-patience):
			h.starved = append(h.starved, w)
		case lowered.above(asked[n], max(t.End-patience, w.Hungry+1)):
			h.catchingUp = append(h.catchingUp, w)
		default:
			h.stuck = append(h.stuck, w)
		}
	}
	return h
}

// lowerings holds the recent exits that lowered a height, oldest first. An exit is dropped once a
// later one starts from a priority at least as high, so the priorities in the list only fall.
type lowerings []lowering

type lowering struct {
	at   time.Duration
	from timeline.Priority
}

func (l *lowerings) add(hungry, exit *history.Event, forgetBefore time.Duration) {
	if !hungry.Has(history.HasValue) || !exit.Has(history.HasValue) || exit.Value >= hungry.Value {
		return
	}
	list, from := *l, timeline.Priority{Height: hungry.Value, ID: hungry.Node}
	for len(list) > 0 && list[0].at < forgetBefore {
		list = list[1:]
	}
	for len(list) > 0 && !list[len(list)-1].from.Above(from) {
		list = list[:len(list)-1]
	}
	list = append(list, lowering{exit.T, from})
	*l = list
}

// above reports whether a diner came down from above the hungry one, at or after since.
// That is the paper's progress metric, still falling.
func (l lowerings) above(hungry *history.Event, since time.Duration) bool {
	i := sort.Search(len(l), func(i int) bool { return l[i].at >= since })
	return i < len(l) && hungry.Has(history.HasValue) && l[i].from.Above(timeline.Priority{Height: hungry.Value, ID: hungry.Node})
}

func describeLongWait(t *check.Run, waits []longWait, format string) check.Check {
	w := timeline.Longest(waits)
	c := check.Unknown(format+"%s", t.Name(w.node), names.Short(w.Length()), check.Instant(w.From), check.Others(len(waits)))
	if w.Hungry-w.From > w.To-w.Hungry {
		c.Reason += "; most of that was a backlog of the open-loop load"
	}
	return t.Place(c, w.Span, check.Happened(w.Hungry, w.node, history.Hungry))
}

func describeStarved(t *check.Run, starved []longWait) (_ check.Check, figures Starved) {
	const mostNamed, mostCited = 1000, 20
	near, first := nearestCrashes(t), timeline.Longest(starved)
	nodes := lists.Map(starved, func(w longWait) string { return t.History.Nodes[w.node] })
	figures.Nodes, figures.Omitted = lists.Head(nodes, mostNamed), max(len(nodes)-mostNamed, 0)
	var events []history.Event
	for i, w := range starved {
		figures.Hops = max(figures.Hops, near[w.node].Hops)
		if i < mostCited || w == first {
			events = append(events, check.Happened(w.Hungry, w.node, history.Hungry))
		}
	}
	c := check.Fail("%s starved: %s was hungry from %s to the end, %s later", check.InWords(lists.Map(nodes, check.Quote), 5), t.Name(first.node), check.Instant(first.Hungry), names.Short(t.End-first.Hungry))
	if crash := near[first.node]; crash.Source != history.Nobody {
		down := t.Lanes[crash.Source].Down
		at := down[len(down)-1].From
		events = append(events, check.Happened(at, crash.Source, history.Crash))
		c.Reason += fmt.Sprintf(", %s from %s, which crashed at %s", names.Count(crash.Hops, "hop"), t.Name(crash.Source), check.Instant(at))
	}
	return t.Place(c, timeline.Between(first.Hungry, t.End), events...), figures
}

// nearestCrashes finds for each node the nearest that stayed down, or if none did, the nearest that crashed.
func nearestCrashes(t *check.Run) []timeline.Reach {
	crashed := lists.Filter(t.Nodes(), func(n history.Node) bool { return t.Lanes[n].DownAtEnd() })
	if len(crashed) == 0 {
		crashed = lists.Filter(t.Nodes(), func(n history.Node) bool { return len(t.Lanes[n].Down) > 0 })
	}
	return t.Graph.Nearest(crashed)
}
