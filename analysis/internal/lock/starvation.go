package lock

import (
	"cmp"
	"fmt"
	"slices"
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
	starved    []longWait // open when the load stops for patience, and not catching up
	slow       []longWait // ended, but only patience or more after calm
	stuck      []longWait // open when the load stops for half of patience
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
	if c := waitsForItself(t); c.Status != "" {
		return c, Starved{Nodes: c.Nodes}
	}
	if t.Promise.HolderNeverReleases {
		return somebodyLeads(t), Starved{}
	}
	c, starved := everyoneEats(t)
	if leak := leakedGrant(t); leak.Status == check.Failed || c.Status == check.Passed || c.Untried {
		c = check.First(leak, c)
	}
	c.Rows = deadlineRows(t)
	return c, starved
}

func everyoneEats(t *check.Run) (check.Check, Starved) {
	if !t.LongEnough() {
		return t.TooShort(), Starved{}
	}
	switch h := findLongWaits(t); {
	case len(h.starved) > 0:
		c, figures := describeStarved(t, h.starved)
		c = t.BlameDetector(c)
		if c.Status != check.Failed {
			return c, Starved{}
		}
		if lease := t.MeasuredLease(); lease != nil && *lease == 0 && t.History.Lease == 0 {
			c.Reason += "; if the lock does expire, but only after more than a minute, give that time as --lease"
		}
		return c, figures
	case len(h.slow) > 0:
		return describeLongWait(t, h.slow, "%s did "+t.Say("eat", "get the lock")+", but only after waiting %s from %s, patience or more of it in calm"), Starved{}
	case len(h.stuck) > 0:
		return describeLongWait(t, h.stuck, "%s was still waiting at the end of the load, %s after %s; a longer run would tell"), Starved{}
	case len(h.catchingUp) > 0:
		return describeLongWait(t, h.catchingUp, "%s was still waiting at the end of the load, %s after %s, but is catching up as "+t.Say("diners", "nodes")+" above it lower their heights"), Starved{CatchingUp: true}
	}
	if c := check.First(untriedCrash(t), silence(t), untriedDeadlines(t), untriedReentry(t)); c.Status != "" && t.History.Asking {
		return check.Untried(c), Starved{}
	}
	longest := slices.Max(append(lists.Map(t.Nodes(), t.LongestWait), 0))
	return check.Pass("nobody was left %s; the longest wait was %s", t.Say("hungry", "waiting"), names.Short(longest)), Starved{}
}

// untriedCrash finds a live node that has not eaten since it or its neighbour crashed.
// Under a sparse load it may just not have asked, and would starve if it did.
func untriedCrash(t *check.Run) check.Check {
	if t.Recovered() { // each node has had a turn, though maybe not each of its threads
		return check.Check{}
	}
	never := t.Say("began no meal", "did not get the lock")
	for n, lane := range t.Lanes {
		if len(lane.Down) == 0 {
			continue
		}
		crashed, at := history.Node(n), lane.Down[len(lane.Down)-1].From
		if back := lane.Down[len(lane.Down)-1].To; !lane.DownAtEnd() && len(lane.MealsFrom(back)) == 0 {
			c := check.Unknown("%s %s after its restart at %s; it may have been starting still, and a longer patience would tell", t.Name(crashed), never, check.Instant(back))
			return t.Place(c, timeline.Between(back, t.End), check.Happened(back, crashed, history.Restart))
		}
		for _, peer := range t.Graph.Neighbours(crashed) {
			if theirs := &t.Lanes[peer]; !theirs.DownAtEnd() && len(theirs.MealsFrom(at)) == 0 {
				c := check.Unknown("%s %s after its neighbour %s crashed at %s; a busier or longer run would tell whether it can",
					t.Name(peer), never, t.Name(crashed), check.Instant(at))
				return t.Place(c, timeline.Between(at, t.End), check.Happened(at, crashed, history.Crash))
			}
		}
	}
	return check.Check{}
}

// silence finds clients that stopped asking long before the load did. A lock that is not asked for cannot be seen
// to starve anyone. One node's think time may by chance be long, so it is given five times as much as all together.
func silence(t *check.Run) check.Check {
	var latest time.Duration
	var quietest check.Check
	for n, lane := range t.Lanes {
		if lane.DownAtEnd() || lane.Drained != nil && *lane.Drained < t.LoadEnd {
			continue
		}
		var since time.Duration
		if lane.Waiting != nil {
			since = t.End
		} else if len(lane.Meals) > 0 {
			since = lane.Meals[len(lane.Meals)-1].To
		}
		latest = max(latest, since)
		if quietest.Status == "" && (t.LoadEnd-since)/5 >= t.History.Patience {
			quietest = describeSilence(t, t.Name(history.Node(n))+" did not ask", since)
		}
	}
	if t.LoadEnd-latest >= t.History.Patience {
		return describeSilence(t, "nobody asked", latest)
	}
	return quietest
}

func describeSilence(t *check.Run, who string, since time.Duration) check.Check {
	span := timeline.Between(since, t.LoadEnd)
	return t.Place(check.Unknown("%s for the lock in the last %s of the load, so the run cannot show that a request would still be served", who, names.Short(span.Length())), span)
}

func findLongWaits(t *check.Run) (h longWaits) {
	events, patience, p := t.History.Events, t.History.Patience, newProgress(t)
	for i := range events {
		switch e := &events[i]; {
		case e.Kind == history.Drain:
			h.addOpen(p)
		case e.Kind == history.Eat && e.T <= t.LoadEnd:
			w := timeline.WaitFrom(p.asked[e.Node])
			w.To = e.T
			if w.To-max(w.From, t.Calm) >= patience && p.latest(e.Node, map[history.Node]time.Duration{}) < w.To-patience {
				h.addServed(t, longWait{w, e.Node})
			}
		}
		p.follow(&events[i])
	}
	if !t.HasDrain {
		h.addOpen(p)
		return h
	}
	return h.withDrain(t)
}

// addServed notes a wait that ended after a patience of calm, unless others got the lock all the while and the node was only unlucky.
func (h *longWaits) addServed(t *check.Run, w longWait) {
	// A load that was extended would have stopped for a wait that is too long.
	tooLong := !t.Has(history.LoadExtended) && w.To-max(w.Hungry, t.Calm) >= history.TimeToStarve(t.History.Patience, 0)
	if t.System.Dining || tooLong || !overtaken(t, w) {
		h.slow = append(h.slow, w)
	}
}

// overtaken reports whether no patience of the wait, in calm, went by without a grant to a neighbour.
func overtaken(t *check.Run, w longWait) bool {
	patience := t.History.Patience
	for at := max(w.Hungry, t.Calm); ; {
		last := at
		for _, peer := range t.Graph.Neighbours(w.node) {
			last = max(last, t.MealAt(peer, min(at+patience, w.To)).From)
		}
		if last == at {
			return at > max(w.Hungry, t.Calm) && w.To-at < patience
		}
		at = last
	}
}

// timeToStarve goes by the waits that were served while the load was extended.
func timeToStarve(t *check.Run, due time.Duration) time.Duration {
	var longest time.Duration
	for _, lane := range t.Lanes {
		for _, m := range lane.MealsFrom(due) {
			if m.From < t.LoadEnd {
				longest = max(longest, m.From-max(m.Hungry, due-t.History.Patience))
			}
		}
	}
	return history.TimeToStarve(t.History.Patience, longest)
}

// extendedAt is when the load was due to stop, if it went on for nodes that others had overtaken.
func extendedAt(t *check.Run) (at time.Duration, extended bool) {
	for e := range t.EventsOf(history.LoadExtended) {
		return e.T, true
	}
	return 0, false
}

// addOpen sorts the waits that are open as the load stops. Were they judged only after the drain,
// a node that unfair peers starve would be excused by the meal that it gets once they stop asking.
func (h *longWaits) addOpen(p *progress) {
	now, patience, known := p.LoadEnd, p.History.Patience, map[history.Node]time.Duration{}
	due, extended := extendedAt(p.Run)
	for n := range history.Node(len(p.Lanes)) {
		if !p.hungry[n] {
			continue
		}
		w := longWait{timeline.WaitFrom(p.asked[n]), n}
		w.To = now
		if 2*w.Length() < patience {
			continue
		}
		lowered, unlucky := p.latest(n, known), extended && overtaken(p.Run, w)
		switch {
		case unlucky && now-max(w.Hungry, p.Calm) >= timeToStarve(p.Run, due):
			h.starved = append(h.starved, w)
		case unlucky && 2*(due-w.Hungry) < patience: // it is too young to judge, and the drain must still serve it
		case unlucky:
			h.stuck = append(h.stuck, w)
		case now-w.Hungry >= patience && lowered < now-patience:
			h.starved = append(h.starved, w)
		case lowered >= max(now-patience, w.Hungry+1):
			h.catchingUp = append(h.catchingUp, w)
		default:
			h.stuck = append(h.stuck, w)
		}
	}
}

// withDrain adds the nodes that the drain never served.
func (h longWaits) withDrain(t *check.Run) longWaits {
	stuck := t.DrainStuck()
	if stuck {
		h.starved = lists.Filter(h.starved, func(w longWait) bool { return t.Lanes[w.node].Waiting == nil })
	}
	for n, lane := range t.Lanes {
		switch {
		case lane.Waiting == nil:
		case stuck:
			h.starved = append(h.starved, longWait{*lane.Waiting, history.Node(n)})
		case lane.Drained == nil:
			h.stuck = append(h.stuck, longWait{*lane.Waiting, history.Node(n)})
		}
	}
	slices.SortFunc(h.starved, func(a, b longWait) int { return cmp.Compare(a.node, b.node) })
	return h
}

func describeLongWait(t *check.Run, waits []longWait, format string) check.Check {
	w := timeline.Longest(waits)
	c := check.Unknown(format+"%s", t.Name(w.node), names.Short(w.Length()), check.Instant(w.From), check.Others(len(waits)))
	if w.Hungry-w.From > w.To-w.Hungry {
		c.Reason += "; most of that was a backlog of the open-loop load"
	}
	return t.Place(c, w.Span, check.Happened(w.Hungry, w.node, history.Hungry))
}

// mostCited bounds the waits that a failure cites.
const mostCited = 20

func describeStarved(t *check.Run, starved []longWait) (_ check.Check, figures Starved) {
	const mostNamed = 1000
	first := timeline.Longest(starved)
	crashes := newCrashes(t, first)
	nodes := lists.Map(starved, func(w longWait) string { return t.History.Nodes[w.node] })
	figures.Nodes, figures.Omitted = lists.Head(nodes, mostNamed), max(len(nodes)-mostNamed, 0)
	var events []history.Event
	for i, w := range starved {
		figures.Hops = max(figures.Hops, crashes.nearest(w).Hops)
		if i < mostCited || w == first {
			events = append(events, check.Happened(w.Hungry, w.node, history.Hungry))
		}
	}
	until := "to the end"
	if first.To < t.End && t.Lanes[first.node].Waiting == nil {
		until = "until the others stopped asking"
	}
	c := check.Fail("%s starved: %s was %s from %s %s, %s later", check.InWords(lists.Map(nodes, check.Quote), 5),
		t.Name(first.node), t.Say("hungry", "waiting"), check.Instant(first.Hungry), until, names.Short(first.To-first.Hungry))
	if t.LoadEnd-first.Hungry < t.History.Patience {
		c.Reason += fmt.Sprintf(", though nobody asked anew after %s", names.Short(t.LoadEnd))
	}
	if crash := crashes.nearest(first); crash.Source != history.Nobody {
		events = append(events, check.Happened(crash.at, crash.Source, history.Crash))
		c.Reason += fmt.Sprintf(", %s from %s, which crashed at %s", names.Count(crash.Hops, "hop"), t.Name(crash.Source), check.Instant(crash.at))
	}
	if t.Promise.ReadersShare && readersWentOn(t, first) {
		c.Reason += "; readers kept getting the lock meanwhile"
	}
	return t.Place(c, timeline.Between(first.Hungry, first.To), events...), figures
}

// readersWentOn reports whether a reader got the lock in the second half of the wait.
func readersWentOn(t *check.Run, w longWait) bool {
	return slices.ContainsFunc(t.Lanes, func(lane timeline.Lane) bool {
		next := lane.MealsFrom((w.Hungry + w.To) / 2)
		return len(next) > 0 && next[0].Reader && next[0].From < w.To
	})
}
