package explain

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

// overlapBehind finds the overlap that a failure is about: the one that it cites, or the one in which it lost an update.
func overlapBehind(t *check.Run, f failure) (_ timeline.Overlap, found bool) {
	cites := func(n history.Node, at time.Duration, kind history.Kind) bool {
		return slices.Contains(f.Events, check.Event{T: at, Node: t.History.Nodes[n], Ev: kind.String()})
	}
	i := slices.IndexFunc(t.Overlaps, func(o timeline.Overlap) bool {
		if f.Name == "register" {
			return len(f.Events) > 0 && updatedAcross(t, o, f.Events[0], f.Events[len(f.Events)-1])
		}
		if (f.Name == "exclusion" || f.Name == "linearizable") && t.Promise.HasPermits { // each may cite another pair of the same holders
			return o.From == f.Span.From && !o.Explained
		}
		return slices.Contains([]string{"exclusion", "linearizable", "swap", "monitor", "masking"}, f.Name) &&
			cites(o.Nodes[0], o.Meals[0].From, history.Eat) && cites(o.Nodes[1], o.Meals[1].From, history.Eat)
	})
	if i < 0 {
		return timeline.Overlap{}, false
	}
	return t.Overlaps[i], true
}

// updatedAcross reports whether a holder in the overlap read the counter in its hold, and wrote it after the overlap began.
// The write may land after the hold has ended, as that of a paused client does.
func updatedAcross(t *check.Run, o timeline.Overlap, read, write check.Event) bool {
	for i, n := range o.Nodes {
		if t.History.Nodes[n] == write.Node && o.Meals[i].From <= read.T && read.T <= o.Meals[i].To && o.From <= write.T {
			return true
		}
	}
	return false
}

// hold is one node's part in an overlap.
type hold struct {
	timeline.Meal
	node history.Node
}

// overlap tells who got the lock, what struck, who got it next, and what that cost.
func (d *draft) overlap(o timeline.Overlap) {
	d.At = o.From
	holds := d.holdsIn(o)
	earlier, joiner := holds[:len(holds)-1], holds[len(holds)-1]
	nodes := lists.Map(holds, func(h hold) history.Node { return h.node })
	lookBack := d.History.Lease
	if lookBack == 0 && d.System.HasServers { // a call that a fault held up may reach the server after its node has asked again
		lookBack = d.History.Patience
	}
	since := slices.Min(lists.Map(holds, func(h hold) time.Duration { return min(h.Hungry, h.From-lookBack) }))
	before := timeline.Between(since, o.From)
	d.involve(nodes...)
	d.breach = d.event(joiner.From, joiner.node, history.Eat)

	d.suspicionsOf(holds)
	d.forkBetween(earlier[0], joiner)
	d.swapsOf(nodes, before)
	for _, h := range earlier {
		d.sayAcquired(h, "")
	}
	d.lastMessageTo(joiner)
	inner := d.innerRelease(earlier[0], o.From)
	late, isLate := d.lateRelease(holds, timeline.Between(earlier[0].From, o.From))
	if isLate {
		nodes = append(nodes, late.node)
	}
	faults := d.faultsAround(nodes, before)
	crashed := d.outagesAround(nodes, before)
	for _, h := range holds {
		d.leaseOf(h, faults, o.From)
	}
	holders := check.InWords(lists.Map(earlier, func(h hold) string { return d.Name(h.node) }), mostNodes)
	still := fmt.Sprintf("while %s %s", holders, d.Words().StillHeld)
	if d.Promise.HasPermits {
		still += " (" + d.PermitsHeld(o) + ")"
	}
	d.sayAcquired(joiner, ", "+still)
	d.lostUpdates(holds)
	d.endOf(o, holds)

	d.Summary = fmt.Sprintf("%s %s %s", d.Name(joiner.node), d.Words().Acquired, still)
	first := earlier[0]
	onHolders := lists.Filter(faults, func(f timeline.Fault) bool { return d.hitsAny(f, nodes[:len(earlier)]) })
	onServers := lists.Filter(faults, func(f timeline.Fault) bool { return f.From >= first.From && len(f.Nodes) > 0 && d.IsServer(f.Nodes[0]) })
	cause := cmp.Or(d.clockBehind(holds, faults), d.terminationBehind(holds, faults))
	switch gist, lease := d.gistOf(holds, faults), d.History.Lease; {
	case cause != "" && gist == "":
		d.Summary += "; " + cause
	case gist != "" && len(onServers) > 0:
		d.Summary += "; " + gist + "; also, " + DescribeFault(d.Run, onServers[len(onServers)-1])
	case gist != "":
		d.Summary += "; " + gist
	case isLate:
		d.Summary += fmt.Sprintf("; in between, %s released a lock that it had lost", d.Name(late.node))
	case len(onHolders) > 0:
		d.Summary += "; before that, " + DescribeFault(d.Run, onHolders[len(onHolders)-1])
	case lease > 0 && first.From+lease <= o.From:
		d.Summary += fmt.Sprintf("; %s had been granted it %s before, and a lease that is not renewed lasts %s", d.Name(first.node), names.Short(o.From-first.From), names.Short(lease))
	case len(faults) > 0:
		d.Summary += "; before that, " + DescribeFault(d.Run, faults[len(faults)-1])
	case inner:
		d.Summary += fmt.Sprintf("; %s had taken it again, and had released only that inner hold", d.Name(first.node))
	case d.Has(history.Remark): // logs do not show faults
	case !crashed && d.ClientOf(first.node).Node == d.ClientOf(joiner.node).Node:
		d.Summary += "; they are threads of one process, and no fault hit it around then"
	case !crashed:
		d.Summary += "; no fault hit these nodes around then"
	}
	if drift := d.driftBehind(first.node); drift != "" {
		d.Summary += "; " + drift
	}
	// Otherwise a fault on the holder reads as if it had outlasted the lease.
	if lease := d.History.Lease; len(onHolders) > 0 && cause == "" && o.From < first.From+lease {
		d.Summary += fmt.Sprintf("; %s had held it for only %s of its lease of %s", d.Name(first.node), names.Short(o.From-first.From), names.Short(lease))
	}
}

// innerRelease adds the last time that a holder had given back an inner hold by some time, if it had.
func (d *draft) innerRelease(h hold, by time.Duration) bool {
	for _, e := range slices.Backward(eventsIn(d.Run, timeline.Between(h.From, by))) {
		if e.Kind == history.InnerExit && e.Node == h.node {
			d.sayEvent(e)
			return true
		}
	}
	return false
}

// holdsIn lists the holds in order of start. Those of a semaphore are more than two.
func (d *draft) holdsIn(o timeline.Overlap) (holds []hold) {
	for _, n := range d.Holders(o) {
		if !slices.Contains(o.Nodes[:], n) && len(holds) < check.LongestList {
			holds = append(holds, hold{d.MealAt(n, o.From), n})
		}
	}
	for i, n := range o.Nodes {
		m := d.MealAt(n, o.Meals[i].From)
		m.Span = o.Meals[i] // a node may begin two meals at one instant
		holds = append(holds, hold{m, n})
	}
	slices.SortStableFunc(holds, func(a, b hold) int { return int(a.From - b.From) })
	return holds
}

func (d *draft) sayAcquired(h hold, more string) {
	text := d.Words().Acquired
	if h.Reader {
		text += " as a reader"
	} else if d.Promise.ReadersShare {
		text += " as a writer"
	}
	for _, e := range eventsIn(d.Run, timeline.Between(h.From, h.From)) {
		if e.Kind == history.Eat && e.Node == h.node && e.Has(history.HasValue) {
			text += fmt.Sprint(" with the fence ", e.Value)
		}
	}
	if wait := h.From - h.Hungry; d.History.Lease > 0 && 2*wait > d.History.Lease {
		text += " after waiting " + names.Short(wait)
	}
	d.sayOf(d.event(h.From, h.node, history.Eat), "%s %s%s", d.Name(h.node), text, more)
}

// lateRelease finds another node that had lost the lock, and whose release was under way during the span.
func (d *draft) lateRelease(holds []hold, span timeline.Span) (late hold, found bool) {
	if d.History.Promise.Holders() > 1 {
		return late, false
	}
	for _, e := range eventsIn(d.Run, span) {
		if e.Kind != history.Exit && e.Kind != history.Released || slices.ContainsFunc(holds, func(h hold) bool { return h.node == e.Node }) {
			continue
		}
		if m := d.MealAt(e.Node, e.T); m.Lost && m.From < span.From {
			late, found = hold{m, e.Node}, true
			d.involve(e.Node)
			d.sayOf(d.event(m.To, e.Node, history.Lost), "%s, an earlier holder, %s", d.Name(e.Node), d.Words().Lost)
			d.sayEvent(e)
		}
	}
	return late, found
}

// leaseOf says what became of a holder's lease by the time that the overlap began.
func (d *draft) leaseOf(h hold, faults []timeline.Fault, overlap time.Duration) {
	lease, who := d.History.Lease, d.Name(h.node)
	if lease == 0 {
		return
	}
	for _, f := range slices.Backward(faults) {
		how := d.silenced(f, h.node)
		switch expiry := f.From + lease; {
		case how == "" || f.To < h.Hungry:
		case f.To < h.From && f.Length() >= lease:
			d.say(expiry, "%s, still waiting, had been %s for a whole lease of %s: if it had a session, or a grant on its way, that must have run out", who, how, names.Short(lease))
			return
		case f.To < h.From:
		case expiry <= min(overlap, f.To):
			d.say(expiry, "%s's lease of %s must have run out by now, since it could not be renewed while %s was %s", who, names.Short(lease), who, how)
			return
		case f.To >= overlap && h.From < overlap && overlap < h.From+lease:
			d.say(overlap, "%s had been %s for %s, but its lease of %s had %s left, if it began with the grant",
				who, how, names.Short(overlap-f.From), names.Short(lease), names.Short(h.From+lease-overlap))
			return
		case f.To >= overlap && h.From < overlap:
			d.say(overlap, "%s had been %s for %s, less than its lease of %s, which had run out only if it was last renewed before %s",
				who, how, names.Short(overlap-f.From), names.Short(lease), Clock(overlap-lease))
			return
		}
	}
	if h.From+lease <= overlap {
		d.say(h.From+lease, "%s's lease of %s ran out here, unless it was renewed; the history does not show renewals", who, names.Short(lease))
	}
}

// gistOf names the suspicion or the fault that bears most directly on an overlap, if there is one.
func (d *draft) gistOf(holds []hold, faults []timeline.Fault) string {
	joiner := holds[len(holds)-1]
	for _, h := range holds {
		for _, f := range slices.Backward(faults) {
			if how := d.silenced(f, h.node); how != "" && h != joiner && f.From <= joiner.From && f.To >= joiner.From {
				return fmt.Sprintf("%s was %s at the time, and had been for %s", d.Name(h.node), how, names.Short(joiner.From-f.From))
			}
		}
	}
	for _, h := range slices.Backward(holds) {
		for _, s := range d.suspicionsAt(h) {
			if slices.ContainsFunc(holds, func(other hold) bool { return other.node == s.Peer }) {
				return fmt.Sprintf("%s wrongly suspected %s", d.Name(s.Node), d.Name(s.Peer))
			}
		}
	}
	if len(holds) == 2 {
		return d.gistOfFork(holds[0], joiner)
	}
	return ""
}

// gistOfFork says what was wrong with the fork of two diners that ate together, if the history follows it.
func (d *draft) gistOfFork(first, second hold) string {
	firstHeld, firstKnown := holdsFork(d.Run, first.node, second.node, first.From)
	secondHeld, secondKnown := holdsFork(d.Run, second.node, first.node, second.From)
	switch _, midMeal := lastForkSent(d.Run, first.node, second.node, second.From); {
	case secondKnown && !secondHeld:
		return d.Name(second.node) + " began its meal without their fork"
	case firstKnown && !firstHeld:
		return d.Name(first.node) + " began its meal without their fork"
	case midMeal:
		return d.Name(first.node) + " sent their fork in the middle of its meal"
	case firstKnown && secondKnown:
		return "each had a fork for their edge, which should have only one"
	}
	return ""
}

// suspicionsAt lists whom a node suspected as its hold began.
func (d *draft) suspicionsAt(h hold) []timeline.Suspicion {
	return lists.Filter(d.Suspicions, func(s timeline.Suspicion) bool { return s.Node == h.node && s.From <= h.From && h.From <= s.To })
}

func (d *draft) suspicionsOf(holds []hold) {
	const most = 2
	for _, h := range holds {
		for _, s := range lists.Head(d.suspicionsAt(h), most) {
			d.steps = lists.AppendNew(d.steps, d.suspicionStep(s))
		}
	}
}

func (d *draft) suspicionStep(s timeline.Suspicion) eventStep {
	state := "live"
	if slices.ContainsFunc(d.Lanes[s.Peer].Down, func(o timeline.Outage) bool { return o.From <= s.From && (o.Open || s.From < o.To) }) {
		state = "down"
	}
	began := d.event(s.From, s.Node, history.Suspect)
	began.Peer = d.History.Nodes[s.Peer]
	return eventStep{began, fmt.Sprintf("%s began to suspect %s, which was %s", d.Name(s.Node), d.Name(s.Peer), state)}
}

// forkBetween says where the fork of two diners went last before they ate together.
func (d *draft) forkBetween(first, second hold) {
	sent, midMeal := lastForkSent(d.Run, first.node, second.node, second.From)
	if sent == nil {
		return
	}
	if midMeal { // told after the start of that meal, even at the same instant
		d.sayAcquired(first, "")
	}
	d.sayEvent(*sent)
}

// lastMessageTo adds the last message from another node that arrived during a wait, before the grant.
func (d *draft) lastMessageTo(h hold) {
	var last *Message
	post := newPost(d.Run)
	for _, e := range eventsIn(d.Run, timeline.Between(h.Hungry-d.History.Patience, h.From)) {
		if e.Kind == history.Eat && e.Node == h.node && e.T == h.From {
			break
		}
		if e.Kind == history.Send && e.Peer == h.node {
			post.follow(e)
		} else if e.Kind == history.Receive && e.Node == h.node && e.T >= h.Hungry {
			last = post.follow(e)
		}
	}
	if last != nil && !slices.ContainsFunc(d.History.Events, func(e history.Event) bool { return e.Kind == history.Unrecorded && e.T <= h.From }) {
		d.involve(last.From)
		d.sayOf(d.sending(last), "%s sent %s to %s, the last message that %[3]s got before its grant", d.Name(last.From), quoteType(last.Type), d.Name(h.node))
	}
}

func (d *draft) swapsOf(nodes []history.Node, span timeline.Span) {
	for _, e := range eventsIn(d.Run, span) {
		if slices.Contains([]history.Kind{history.SwapStop, history.SwapDrained, history.SwapActivate, history.Mask}, e.Kind) && slices.Contains(nodes, e.Node) {
			d.sayEvent(e)
		}
	}
}

// lostUpdates adds the first updates begun in the holds that undid other nodes' updates, and the first that a fence stopped.
func (d *draft) lostUpdates(holds []hold) {
	type reader struct {
		node    history.Node
		counter int64
	}
	inHold := func(e history.Event) bool {
		return slices.ContainsFunc(holds, func(h hold) bool { return h.node == e.Node && h.From <= e.T && e.T <= h.To })
	}
	left, reads, writes := 2, map[reader]history.Event{}, map[int64]history.Event{}
	undone := map[int64]int64{} // the value that a counter's last write undid, if that write was told of
	for _, e := range d.History.Events {
		if e.Kind != history.CounterRead && e.Kind != history.CounterWrite && e.Kind != history.CounterStale {
			continue
		}
		who := reader{e.Node, e.Aux}
		read, wasRead := reads[who]
		delete(reads, who)
		ours := left > 0 && (inHold(e) || wasRead && inHold(read))
		last, before := writes[e.Aux], undone[e.Aux]
		if e.Kind == history.CounterWrite {
			writes[e.Aux] = e
			delete(undone, e.Aux)
		}
		switch {
		case e.Kind == history.CounterRead:
			reads[who] = e
		case e.Kind == history.CounterStale && ours:
			left--
			d.sayOf(citation(d.Run, e), "the counter refused %s, whose fence was stale", d.Name(e.Node))
		case e.Kind == history.CounterWrite && wasRead && before > last.Value && read.Value == before:
			d.sayOf(citation(d.Run, e), "%s wrote %d over that, since it had read %d before: that brought those updates back, and lost %s's",
				d.Name(e.Node), e.Value, read.Value, d.Name(last.Node))
		case e.Kind == history.CounterWrite && ours && wasRead && last.Value > read.Value:
			left--
			undone[e.Aux] = last.Value
			d.sayOf(citation(d.Run, e), "%s wrote %d to the counter over %s's %d, since it had read %d at %s: that lost %s",
				d.Name(e.Node), e.Value, d.Name(last.Node), last.Value, read.Value, Clock(read.T), names.Count(last.Value-read.Value, "update"))
		}
	}
}

// endOf says how the two holds ended, and how many more grants the first one outlasted.
func (d *draft) endOf(o timeline.Overlap, holds []hold) {
	for _, h := range holds {
		e, ended := d.MealEnd(h.node, h.To)
		if !ended || !slices.Contains(o.Nodes[:], h.node) {
			continue
		}
		text := Phrase(d.Run, e)
		if more := d.grantsTo(d.Graph.Neighbours(h.node), timeline.Between(o.From+1, h.To)); more > 0 && d.Promise.PerEdge {
			text += fmt.Sprintf("; by then others had %s %s", d.Say("begun", "been granted it"), d.Say(names.Count(more, "more meal"), names.Count(more, "more time")))
		}
		d.sayOf(citation(d.Run, e), "%s", text)
	}
}

// grantsTo counts the holds that the nodes began from the start of a span, and before its end.
func (d *draft) grantsTo(nodes []history.Node, span timeline.Span) (count int) {
	for _, n := range nodes {
		count += max(0, len(d.Lanes[n].MealsFrom(span.From))-len(d.Lanes[n].MealsFrom(span.To)))
	}
	return count
}
