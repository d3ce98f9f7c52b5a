package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
	"github.com/dining-chaos/chaos/analysis/names"
)

// link is what one node of a chain waits for.
type link struct {
	node history.Node
	// peer is the node that it waits for, or Nobody. The verb, such as "waits for", stands between their names.
	peer history.Node
	verb string
	// ending finishes the sentence after the last name. If it is empty, the chain goes on with the peer.
	ending string
	steps  []eventStep
}

// snapshot is what all nodes wait for at one time.
type snapshot struct {
	*draft
	at    time.Duration
	forks *forkTrace
	mail  *mailTrace
	links map[history.Node]link
}

// starvation follows each starved node to what it waits for, and tells the longest of those chains step by step.
func (d *draft) starvation(starved []history.Node) {
	type found struct {
		*snapshot
		links []link
	}
	snapshots := map[time.Duration]*snapshot{}
	chains := lists.Map(starved, func(n history.Node) found {
		at := d.End
		if w := d.Lanes[n].Waiting; w == nil { // it was served once the others had stopped asking
			at = d.LoadEnd
		}
		if snapshots[at] == nil {
			snapshots[at] = &snapshot{d, at, traceForks(d.Run, at), traceMail(d.Run, at), map[history.Node]link{}}
		}
		return found{snapshots[at], snapshots[at].follow(n)}
	})
	slices.SortStableFunc(chains, func(a, b found) int { return cmp.Compare(len(b.links), len(a.links)) })
	d.Chains = lists.Map(chains, func(c found) Chain { return c.describe(c.links) })
	d.Summary = d.Chains[0].Text
	chains[0].tell(chains[0].links)
	d.cycle()
}

// follow returns the links from node n to the end of its chain, or until the chain closes a cycle.
func (s *snapshot) follow(n history.Node) (links []link) {
	for seen := map[history.Node]bool{}; ; {
		l, known := s.links[n]
		if !known {
			l = s.linkOf(n)
			s.links[n] = l
		}
		seen[n] = true
		if l.ending == "" && seen[l.peer] {
			l.ending = ": a cycle, in which nobody moves"
		}
		links, n = append(links, l), l.peer
		if l.ending != "" {
			return links
		}
	}
}

func (s *snapshot) linkOf(n history.Node) link {
	if l, ok := s.forks.linkOf(s, n); ok {
		return l
	}
	if l, ok := s.mail.linkOf(s, n); ok {
		return l
	}
	return s.waitsForLock(n)
}

// shorten leaves out the middle of a long chain, and counts what it left out.
func shorten(links []link) (head, tail []link, omitted int) {
	const first, last = 2, 2
	if len(links) <= first+last+1 {
		return links, nil, 0
	}
	return links[:first], links[len(links)-last:], len(links) - first - last - 1
}

func (s *snapshot) describe(links []link) Chain {
	head, tail, omitted := shorten(links)
	c := Chain{Nodes: []string{s.History.Nodes[links[0].node]}}
	var text strings.Builder
	text.WriteString(s.Name(links[0].node))
	for i, l := range slices.Concat(head, tail) {
		if tail != nil && i == len(head) {
			fmt.Fprintf(&text, ", and so on through %s to %s", names.Count(omitted, "more node"), s.Name(l.node))
			c.Nodes = append(c.Nodes, s.History.Nodes[l.node])
		}
		if i > 0 {
			text.WriteString(", which")
		}
		text.WriteString(" " + l.verb)
		if l.peer != history.Nobody {
			text.WriteString(" " + s.Name(l.peer))
			c.Nodes = lists.AppendNew(c.Nodes, s.History.Nodes[l.peer])
		}
		text.WriteString(l.ending)
	}
	c.Text = text.String()
	return c
}

// tell adds the steps of one chain, and the faults that hit its nodes around the time that it stopped moving.
func (s *snapshot) tell(links []link) {
	head, tail, _ := shorten(links)
	var nodes []history.Node
	for _, l := range slices.Concat(head, tail) {
		nodes = lists.AppendNew(nodes, l.node)
		if l.peer != history.Nobody {
			nodes = lists.AppendNew(nodes, l.peer)
		}
		s.sayOf(s.event(s.waitOf(l.node).From, l.node, history.Hungry), "%s %s, and was still waiting %s later", s.Name(l.node), s.Words().Asked, names.Short(s.waitOf(l.node).Length()))
		s.steps = lists.AppendNew(s.steps, l.steps...)
	}
	s.involve(nodes...)
	s.At = s.waitOf(links[len(links)-1].node).From
	since, targets := s.At, nodes
	var last hold
	stuck := false
	if !s.forks.traced && s.History.Cycle.Length == 0 { // a cycle has no last holder or message
		last, stuck = s.lastHolder(s.rivals(links[0].node), s.at)
		stuck = stuck && s.stale(last.From)
		if stuck {
			// A lock that nobody gets may be with any rival that never heard of its grant.
			nodes, since, targets = lists.AppendNew(nodes, last.node), min(since, last.Hungry), lists.AppendNew(s.rivals(links[0].node), nodes...)
		}
		s.mail.sayLast(s)
	}
	moved := slices.Max(lists.Map(s.steps, func(step eventStep) time.Duration { return step.T }))
	if !s.stale(moved) { // others went on to the end, so only the start of the wait tells which faults matter
		moved = s.At
	}
	span := timeline.Between(since-s.History.Lease, moved+s.History.Patience/4)
	faults := s.faultsAround(targets, span)
	crashed := s.outagesAround(nodes, span)
	faults = lists.Filter(faults, func(f timeline.Fault) bool { return f.To >= last.From || f.Traits.Has(history.Permanent) })
	if stuck && !crashed && len(faults) > 0 {
		f := nearestFault(faults, last.To)
		s.involve(lists.Head(s.find(f.Nodes), 1)...)
		s.sayFault(f)
		s.Summary += "; around then, " + DescribeFault(s.Run, f)
	}
	s.swapsOf(nodes[:1], s.waitOf(nodes[0]))
}

// stale reports whether a time lies so long before the snapshot that what has not followed by then was not merely slow.
func (s *snapshot) stale(at time.Duration) bool { return s.longBetween(at, s.at) }

func (d *draft) longBetween(from, to time.Duration) bool { return to-from >= d.History.Patience/4 }

// waitOf is the wait of node n up to the snapshot. It is empty if the node is not waiting.
func (s *snapshot) waitOf(n history.Node) timeline.Span {
	for w := range s.Lanes[n].Waits {
		if w.Hungry <= s.at && s.at <= w.To {
			return timeline.Between(w.Hungry, s.at)
		}
	}
	return timeline.Between(s.at, s.at)
}

func (s *snapshot) outageOf(n history.Node) (timeline.Outage, bool) {
	for _, o := range s.Lanes[n].Down {
		if o.From <= s.at && (o.Open || s.at < o.To) {
			return o, true
		}
	}
	return timeline.Outage{}, false
}

func (s *snapshot) rivals(n history.Node) []history.Node {
	return append([]history.Node{n}, s.Graph.Neighbours(n)...)
}

// waitsForLock is the link of a node whose messages, if any, do not show whom it waits for.
func (s *snapshot) waitsForLock(n history.Node) link {
	l := link{node: n, peer: history.Nobody, verb: s.Say("waits to eat", "waits for the lock")}
	last, ok := s.latestHold(s.rivals(n), s.at)
	switch grants := s.grantsTo(s.Graph.Neighbours(n), s.waitOf(n)); {
	case !ok:
		l.ending = ", which nobody ever got"
	case !s.stale(last.From) && s.Promise.ReadersShare:
		l.ending = fmt.Sprintf(", while others acquired it %s, %d of them as readers", names.Count(grants, "time"), s.readsOf(s.Graph.Neighbours(n), s.waitOf(n)))
	case !s.stale(last.From):
		l.ending = fmt.Sprintf(", while others %s %s", s.Say("began to eat", "acquired it"), names.Count(grants, "time"))
	case last.node == n:
		l.ending = ", and was itself the last to hold it; " + s.fateOf(last, "it")
	default:
		l.verb, l.peer, l.ending = l.verb+", last held by", last.node, ", "+s.fateOf(last, "which")
	}
	return l
}

// readsOf counts the holds as readers that the nodes began in a span.
func (d *draft) readsOf(nodes []history.Node, span timeline.Span) (count int) {
	for _, n := range nodes {
		count += len(lists.Filter(d.Lanes[n].MealsFrom(span.From), func(m timeline.Meal) bool { return m.Reader && m.From < span.To }))
	}
	return count
}

// longWait tells what went on while a node waited for longer than it may.
func (d *draft) longWait(n history.Node, wait timeline.Span) {
	rivals, nodes := d.Graph.Neighbours(n), []history.Node{n}
	d.involve(n)
	d.sayOf(d.event(wait.From, n, history.Hungry), "%s %s", d.Name(n), d.Words().Asked)
	d.Summary = fmt.Sprintf("%s waited %s, while others %s %s", d.Name(n), names.Short(wait.Length()), d.Words().Acquired, names.Count(d.grantsTo(rivals, wait), "time"))
	if last, ok := d.lastHolder(rivals, wait.To); ok {
		nodes = append(nodes, last.node)
	}
	d.faultsAround(nodes, wait)
	d.outagesAround(nodes, wait)
	if m := d.MealAt(n, wait.To); m.From == wait.To {
		d.sayOf(d.event(wait.To, n, history.Eat), "%s %s", d.Name(n), d.Words().Acquired)
	}
}

// unserved tells who held the lock last before an outage, what struck, and who got it next.
func (d *draft) unserved(gap timeline.Span) {
	all := d.Run.Nodes()
	d.At, d.Summary = gap.From, "the lock stayed with nobody for "+names.Short(gap.Length())
	nodes := all
	last, wasHeld := d.latestHold(all, gap.From)
	if wasHeld && d.Graph.Complete() {
		nodes = []history.Node{last.node}
		d.involve(last.node)
		d.sayAcquired(last, "")
		if e, ended := d.MealEnd(last.node, last.To); ended {
			d.sayEvent(e)
		}
	}
	faults := d.faultsAround(nodes, gap)
	if len(faults) == 0 {
		faults = d.faultsAround(all, gap)
	}
	switch {
	case len(faults) > 0:
		d.Summary += ", after " + DescribeFault(d.Run, nearestFault(faults, gap.From))
	case wasHeld && d.Graph.Complete():
		d.Summary += ", after " + d.fateOf(last, d.Name(last.node))
	default:
		d.outagesAround(all, gap)
	}
	if lease := d.History.Lease; lease > 0 && gap.Length() > lease/2 && len(faults) > 0 && nearestFault(faults, gap.From).Traits.Has(history.Terminates) {
		d.Summary += fmt.Sprintf("; a holder that exits without releasing leaves the others to wait for its lease of %s", names.Short(lease))
	}
	if next, ok := d.latestHold(all, gap.To); ok && next.From == gap.To {
		d.sayAcquired(next, "")
	} else {
		d.say(gap.To, "the outage ended with no grant")
	}
}

// latestHold is the last hold that any of the nodes began by a time.
func (d *draft) latestHold(nodes []history.Node, at time.Duration) (last hold, found bool) {
	for _, n := range nodes {
		if lane := &d.Lanes[n]; len(lane.MealsFrom(at+1)) < len(lane.Meals) {
			if m := d.MealAt(n, at); !found || m.From > last.From {
				last, found = hold{m, n}, true
			}
		}
	}
	return last, found
}

// lastHolder adds how the last hold before a time began and ended.
func (d *draft) lastHolder(nodes []history.Node, at time.Duration) (last hold, found bool) {
	last, found = d.latestHold(nodes, at)
	if !found {
		return last, false
	}
	d.involve(last.node)
	if at < d.End {
		d.sayAcquired(last, ", the last to do so by "+Clock(at))
	} else {
		d.sayAcquired(last, ", the last to do so")
	}
	if e, ended := d.MealEnd(last.node, last.To); ended && e.Kind == history.Crash {
		d.outagesAround([]history.Node{last.node}, timeline.Between(e.T, e.T))
	} else if ended && d.releaseUnanswered(last) {
		d.sayOf(citation(d.Run, e), "%s, and its release was never answered", Phrase(d.Run, e))
	} else if ended {
		d.sayEvent(e)
	}
	return last, true
}

// fateOf says how a hold ended, as a clause with the given subject.
func (d *draft) fateOf(h hold, subject string) string {
	switch e, ended := d.MealEnd(h.node, h.To); {
	case !ended:
		return subject + " never let go of it"
	case d.Promise.HolderNeverReleases:
		return subject + strings.TrimPrefix(Phrase(d.Run, e), d.Name(h.node))
	case e.Kind == history.Crash:
		return subject + d.Say(" crashed in the middle of its meal", " crashed while it held it")
	case d.releaseUnanswered(h):
		return subject + " got no answer to its release"
	case e.Kind == history.Lost:
		return subject + " said that it had lost it"
	case e.Has(history.Pending): // the lock's answer is all that the history has, and a client may hide an error
		return subject + " returned from its call to release it"
	}
	return subject + " released it"
}

// releaseUnanswered reports whether the lock never answered the release that ended a hold.
func (d *draft) releaseUnanswered(h hold) (pending bool) {
	for _, e := range eventsIn(d.Run, timeline.Between(h.To, d.End)) {
		switch {
		case !e.Kind.HasNode() || e.Node != h.node:
		case e.Kind == history.Exit && !pending:
			pending = e.Has(history.Pending)
			if !pending {
				return false
			}
		case e.Kind == history.Released && pending:
			return false
		}
	}
	return pending
}

// InCycle begins the text of each step of a cycle.
const InCycle = "| "

// cycle tells one turn of the cycle in which a history ends, if it has one.
func (d *draft) cycle() {
	const mostEvents = 40
	c := d.History.Cycle
	if c.Length == 0 || c.From+c.Length > d.End {
		return
	}
	d.Summary += "; this goes on for ever, in a cycle of " + names.Short(c.Length)
	d.say(c.From, "a cycle begins here")
	told := 0
	for _, e := range eventsIn(d.Run, timeline.Between(c.From, c.From+c.Length-1)) {
		if !e.Kind.HasNode() || e.Kind == history.Receive {
			continue
		}
		d.involve(e.Node)
		told++
		switch {
		case told == mostEvents+1:
			d.say(e.T, InCycle+"and so on")
		case told > mostEvents:
		case e.Kind == history.Send:
			d.sayOf(citation(d.Run, e), InCycle+"%s sent %s to %s", d.Name(e.Node), quoteType(d.History.NoteOf(e).Kind), d.Name(e.Peer))
		default:
			d.sayOf(citation(d.Run, e), InCycle+"%s", Phrase(d.Run, e))
		}
	}
	d.say(c.From+c.Length, "the cycle closes: from here, the steps since %s repeat for ever", Clock(c.From))
}
