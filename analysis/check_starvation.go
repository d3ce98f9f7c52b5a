package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
)

// longWait is a wait that keeps starvation from passing.
type longWait struct {
	Wait
	node history.Node
}

// hunger sorts the long waits of a run.
type hunger struct {
	starved    []longWait // open at the end for patience, and not catching up
	slow       []longWait // ended, but only patience or more after calm
	stuck      []longWait // open at the end for half of patience
	catchingUp []longWait // like stuck, but diners above it came down meanwhile
}

func checkStarvation(t *trial) Check {
	if !t.longEnough() {
		return t.tooShort()
	}
	switch h := t.findLongWaits(); {
	case len(h.starved) > 0:
		return t.tellStarved(h.starved)
	case len(h.slow) > 0:
		return t.tellLongWait(h.slow, "%s did eat, but only after waiting %s from %s, patience or more of it in calm")
	case len(h.stuck) > 0:
		return t.tellLongWait(h.stuck, "%s was still waiting at the end, %s after %s; a longer run would tell")
	case len(h.catchingUp) > 0:
		t.results.CatchingUp = true
		return t.tellLongWait(h.catchingUp, "%s was still waiting at the end, %s after %s, but is catching up as diners above it lower their heights")
	}
	if c, untried := t.untriedCrash(); untried && t.History.Asking {
		return c
	}
	return pass("nobody was left hungry; the longest wait was %s", short(t.results.Wait.Max))
}

// untriedCrash finds a live node that has not eaten since it or its neighbour crashed.
// Under a sparse load it may just not have asked, and would starve if it did.
func (t *Timeline) untriedCrash() (_ Check, found bool) {
	for n, lane := range t.Lanes {
		if len(lane.Down) == 0 {
			continue
		}
		crashed, at := history.Node(n), lane.Down[len(lane.Down)-1].From
		if back := lane.Down[len(lane.Down)-1].To; !lane.downAtEnd() && len(lane.mealsFrom(back)) == 0 {
			c := unknown("%s began no meal after its restart at %s; it may have been starting still, and a longer patience would tell", t.name(crashed), instant(back))
			return t.place(c, Span{back, t.End}, happened(back, crashed, history.Restart)), true
		}
		for _, peer := range t.graph.neighbours(crashed) {
			if theirs := &t.Lanes[peer]; !theirs.downAtEnd() && len(theirs.mealsFrom(at)) == 0 {
				c := unknown("%s began no meal after its neighbour %s crashed at %s; a busier or longer run would tell whether it can",
					t.name(peer), t.name(crashed), instant(at))
				return t.place(c, Span{at, t.End}, happened(at, crashed, history.Crash)), true
			}
		}
	}
	return Check{}, false
}

func (t *Timeline) findLongWaits() (h hunger) {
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
			w := waitFrom(asked[e.Node])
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

// lowerings holds the recent exits that lowered a height, less those that a
// later one from a higher priority outdoes. So priorities fall as time rises.
type lowerings []lowering

type lowering struct {
	at   time.Duration
	from priority
}

func (l *lowerings) add(hungry, exit *history.Event, forgetBefore time.Duration) {
	if !hungry.Has(history.HasValue) || !exit.Has(history.HasValue) || exit.Value >= hungry.Value {
		return
	}
	list, from := *l, priority{hungry.Value, hungry.Node}
	for len(list) > 0 && list[0].at < forgetBefore {
		list = list[1:]
	}
	for len(list) > 0 && !list[len(list)-1].from.above(from) {
		list = list[:len(list)-1]
	}
	list = append(list, lowering{exit.T, from})
	*l = list
}

// above reports whether a diner came down from above the hungry one, at or after since.
// That is the paper's progress metric, still falling.
func (l lowerings) above(hungry *history.Event, since time.Duration) bool {
	i := sort.Search(len(l), func(i int) bool { return l[i].at >= since })
	return i < len(l) && hungry.Has(history.HasValue) && l[i].from.above(priority{hungry.Value, hungry.Node})
}

func longestOf(waits []longWait) longWait {
	return slices.MaxFunc(waits, func(a, b longWait) int { return cmp.Compare(a.Length(), b.Length()) })
}

func (t *Timeline) tellLongWait(waits []longWait, format string) Check {
	w := longestOf(waits)
	c := unknown(format+"%s", t.name(w.node), short(w.Length()), instant(w.From), others(len(waits)))
	if w.Hungry-w.From > w.To-w.Hungry {
		c.Reason += "; most of that was a backlog of the open-loop load"
	}
	return t.place(c, w.Span, happened(w.Hungry, w.node, history.Hungry))
}

func (t *trial) tellStarved(starved []longWait) Check {
	const mostNamed, mostCited = 1000, 20
	near, first := t.nearestCrashes(), longestOf(starved)
	var nodes []history.Node
	var events []history.Event
	for i, w := range starved {
		nodes = append(nodes, w.node)
		t.results.StarvationHops = max(t.results.StarvationHops, near[w.node].hops)
		if i < mostNamed {
			t.results.Starved = append(t.results.Starved, t.History.Nodes[w.node])
		}
		if i < mostCited || w == first {
			events = append(events, happened(w.Hungry, w.node, history.Hungry))
		}
	}
	t.results.StarvedOmitted = len(starved) - len(t.results.Starved)
	c := fail("%s starved: %s was hungry from %s to the end, %s later", t.nameList(nodes), t.name(first.node), instant(first.Hungry), short(t.End-first.Hungry))
	if crash := near[first.node]; crash.source != history.Nobody {
		down := t.Lanes[crash.source].Down
		at := down[len(down)-1].From
		events = append(events, happened(at, crash.source, history.Crash))
		c.Reason += fmt.Sprintf(", %s from %s, which crashed at %s", count(crash.hops, "hop"), t.name(crash.source), instant(at))
	}
	return t.place(c, Span{first.Hungry, t.End}, events...)
}

// nearestCrashes measures from the nodes that stayed down, or failing those from any that crashed.
func (t *Timeline) nearestCrashes() []reach {
	var down, restarted []history.Node
	for n, lane := range t.Lanes {
		if lane.downAtEnd() {
			down = append(down, history.Node(n))
		} else if len(lane.Down) > 0 {
			restarted = append(restarted, history.Node(n))
		}
	}
	if len(down) == 0 {
		return t.graph.nearest(restarted)
	}
	return t.graph.nearest(down)
}
