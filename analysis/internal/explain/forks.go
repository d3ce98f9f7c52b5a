package explain

import (
	"cmp"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
	"github.com/dining-chaos/chaos/analysis/names"
)

// edgeEnd is one diner's end of an edge, as that diner last reported it.
type edgeEnd struct {
	joined, last *history.Event
	holds        history.Flags // Fork and Token
	// The latest of each kind since the join.
	sentRequest, gotRequest, sentFork, gotFork *history.Event
}

func (end *edgeEnd) follow(e *history.Event) {
	if e.Kind == history.Join {
		*end = edgeEnd{joined: e}
	}
	end.last, end.holds = e, e.Flags&(history.Fork|history.Token)
	switch e.Kind {
	case history.SendRequest:
		end.sentRequest, end.holds = e, end.holds&^history.Token
	case history.RecvRequest:
		end.gotRequest, end.holds = e, end.holds|history.Token
	case history.SendFork:
		end.sentFork, end.holds = e, end.holds&^history.Fork
	case history.RecvFork:
		end.gotFork, end.holds = e, end.holds|history.Fork
	}
}

func (end *edgeEnd) has(item history.Flags) bool { return end.holds&item != 0 }

// undelivered reports whether a message was sent, and has yet to be received.
func undelivered(sent, received *history.Event) bool {
	return sent != nil && (received == nil || received.T < sent.T)
}

func onAnEdge(k history.Kind) bool { return history.Join <= k && k <= history.RecvFork }

// forkTrace is where the forks and tokens are at one time.
type forkTrace struct {
	traced bool
	ends   []edgeEnd
	// masked diners do not eat on a suspicion, and away ones have stopped dining for a swap.
	masked, away []bool
}

func traceForks(t *check.Run, until time.Duration) *forkTrace {
	f := &forkTrace{ends: make([]edgeEnd, len(t.Graph.Peer)), masked: make([]bool, len(t.Lanes)), away: make([]bool, len(t.Lanes))}
	events := eventsIn(t, timeline.Between(0, until))
	for i := range events {
		switch e := &events[i]; {
		case onAnEdge(e.Kind):
			if end, ok := t.Graph.End(e.Node, e.Peer); ok {
				f.traced = true
				f.ends[end].follow(e)
			}
		case e.Kind == history.Mask:
			f.masked[e.Node] = true
		case e.Kind == history.SwapStop, e.Kind == history.SwapActivate:
			f.away[e.Node] = e.Kind == history.SwapStop || e.Aux != 0 // the lock 0 is dining
		}
	}
	return f
}

// linkOf finds the missing fork that has been stuck for longest. One at a node that is down comes first.
func (f *forkTrace) linkOf(s *snapshot, n history.Node) (link, bool) {
	from, to := s.Graph.Ends(n)
	if !f.traced || f.away[n] || from == to {
		return link{}, false
	}
	var stuck []int
	moving := false
	for end := from; end < to; end++ {
		needed := !f.ends[end].has(history.Fork) && (f.masked[n] || !s.suspects(n, s.Graph.Peer[end]))
		if !s.stale(f.lastMove(s, end)) {
			moving = true
		} else if needed {
			stuck = append(stuck, end)
		}
	}
	if len(stuck) == 0 {
		return f.notBlocked(s, n, moving), true
	}
	rank := func(end int) time.Duration {
		if _, down := s.outageOf(s.Graph.Peer[end]); down {
			return -1
		}
		return f.lastMove(s, end)
	}
	return f.blockedAt(s, n, slices.MinFunc(stuck, func(a, b int) int { return cmp.Compare(rank(a), rank(b)) })), true
}

func (f *forkTrace) lastMove(s *snapshot, end int) (at time.Duration) {
	for _, e := range []*history.Event{f.ends[end].last, f.ends[s.Graph.Other[end]].last} {
		if e != nil {
			at = max(at, e.T)
		}
	}
	return at
}

func (s *snapshot) suspects(n, peer history.Node) bool {
	return slices.ContainsFunc(s.Suspicions, func(x timeline.Suspicion) bool {
		return x.Node == n && x.Peer == peer && x.From <= s.at && (x.Open || s.at < x.To)
	})
}

// notBlocked is the link of a diner that no one fork holds up.
func (f *forkTrace) notBlocked(s *snapshot, n history.Node, moving bool) link {
	l := link{node: n, peer: history.Nobody, verb: "does not eat", ending: ", though it has each fork or suspects its holder"}
	if !moving {
		for _, x := range lists.Head(s.suspicionsAt(hold{timeline.Meal{Span: timeline.Between(s.at, s.at)}, n}), mostNodes) {
			l.steps = append(l.steps, s.suspicionStep(x))
		}
		return l
	}
	meals := func(peer history.Node) int { return s.grantsTo([]history.Node{peer}, s.waitOf(n)) }
	l.peer = slices.MaxFunc(s.Graph.Neighbours(n), func(a, b history.Node) int { return cmp.Compare(meals(a), meals(b)) })
	l.verb, l.ending = "does not get to eat as its forks come and go, and is overtaken by", ", which began "+names.Count(meals(l.peer), "meal")+" meanwhile"
	return l
}

// blockedAt is the link of a diner whose fork at one end does not come.
func (f *forkTrace) blockedAt(s *snapshot, n history.Node, end int) link {
	own, theirs := &f.ends[end], &f.ends[s.Graph.Other[end]]
	l := link{node: n, peer: s.Graph.Peer[end], verb: "waits for"}
	note := func(e *history.Event, more string) {
		if e != nil {
			l.steps = append(l.steps, eventStep{citation(s.Run, *e), Phrase(s.Run, *e) + more})
		}
	}
	outage, down := s.outageOf(l.peer)
	switch {
	case down && !outage.MidMeal && theirs.has(history.Fork) && own.sentRequest != nil &&
		!undelivered(own.sentRequest, theirs.gotRequest) && s.longBetween(theirs.gotRequest.T, outage.From):
		note(theirs.gotRequest, ", and never answered it")
		l.ending = ", which had kept the fork for " + names.Short(outage.From-theirs.gotRequest.T) + " when it crashed" + s.undetected(f, n)
		l.steps = append(l.steps, (&draft{Run: s.Run}).outageSteps(outage)...)
	case down:
		note(own.sentRequest, "")
		l.ending = ", which " + crashedWith(own, theirs) + s.undetected(f, n)
		l.steps = append(l.steps, (&draft{Run: s.Run}).outageSteps(outage)...)
	case own.joined == nil || theirs.joined == nil || own.joined.Value != theirs.joined.Value:
		l.ending = ", with which it has not set up their edge again since one of them restarted"
	case own.has(history.Token):
		note(own.sentFork, ", and never asked for it back")
		l.verb, l.ending = "lacks the fork that it shares with", ", and has not asked for it"
	case undelivered(own.sentRequest, theirs.gotRequest):
		note(own.sentRequest, "; the request never arrived")
		l.ending = ", which never got its request"
	case !theirs.has(history.Fork) && undelivered(theirs.sentFork, own.gotFork):
		note(theirs.sentFork, "; it never arrived")
		l.ending = ", which sent it a fork that never arrived"
	case !theirs.has(history.Fork):
		note(own.sentRequest, "")
		l.ending = ", but neither of them has their fork"
	case s.waitOf(l.peer).Length() > 0 && s.stale(s.waitOf(l.peer).From):
		note(theirs.gotRequest, ", and kept the fork")
	default:
		note(theirs.gotRequest, ", and never answered it")
		l.ending = ", which has the fork and the request, and " + s.withholding(l.peer, f.lastMove(s, end))
	}
	return l
}

func (d *draft) outageSteps(o timeline.Outage) []eventStep {
	d.sayOutage(o, o.From)
	return d.steps
}

func crashedWith(own, theirs *edgeEnd) string {
	switch {
	case theirs.has(history.Fork):
		return "crashed holding the fork"
	case undelivered(own.sentFork, theirs.gotFork):
		return "crashed before it got the fork that was sent to it"
	}
	return "crashed, and the fork was lost with it"
}

// undetected says why a crash does not free a diner from the fork.
func (s *snapshot) undetected(f *forkTrace, n history.Node) string {
	switch {
	case !s.History.Suspicions:
		return "; this system has no failure detector"
	case f.masked[n]:
		return "; the mask keeps " + s.Name(n) + " from eating on a suspicion"
	}
	return "; " + s.Name(n) + " does not suspect it"
}

// withholding says what a diner has done since it was asked for a fork.
func (s *snapshot) withholding(n history.Node, since time.Duration) string {
	m := s.MealAt(n, s.at)
	switch meals := s.grantsTo([]history.Node{n}, timeline.Between(since, s.at)); {
	case m.To >= s.at && s.stale(m.From):
		return "has been eating since " + check.Instant(m.From)
	case meals > 0:
		return "has begun " + names.Count(meals, "meal") + " since without answering"
	}
	return "does not answer"
}

// holdsFork follows the moves of one fork, and reports whether they leave it with node n as that begins a meal at the given time.
func holdsFork(t *check.Run, n, peer history.Node, meal time.Duration) (held, known bool) {
	for _, e := range eventsIn(t, timeline.Between(0, meal)) {
		switch {
		case !e.Kind.HasNode() || e.Node != n:
		case e.Kind == history.Eat && e.T == meal:
			return held, known
		case e.Kind == history.SwapDrained, e.Kind == history.Crash:
			known = false
		case !onAnEdge(e.Kind) || e.Peer != peer:
		case e.Kind == history.Join:
			held, known = e.Has(history.Fork), true
		case e.Kind == history.SendFork, e.Kind == history.RecvFork:
			held = e.Kind == history.RecvFork
		}
	}
	return held, known
}

// lastForkSent is the last time, within the patience before the meal that b began at the given time, that a or b sent the other their fork.
// It also reports whether a sent it after beginning its latest meal, which only the history's order can tell at one instant.
func lastForkSent(t *check.Run, a, b history.Node, meal time.Duration) (sent *history.Event, midMeal bool) {
	for _, e := range eventsIn(t, timeline.Between(meal-t.History.Patience, meal)) {
		switch {
		case e.Kind == history.Eat && e.Node == b && e.T == meal:
			return sent, midMeal
		case e.Kind == history.Eat && e.Node == a:
			midMeal = false
		case e.Kind == history.SendFork && (e.Node == a && e.Peer == b || e.Node == b && e.Peer == a):
			sent, midMeal = &e, e.Node == a
		}
	}
	return sent, midMeal
}
