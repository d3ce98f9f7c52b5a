// Package dining checks the dining protocol's own invariants, from the events that its diners record.
package dining

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/analysis/rules"
)

// Forks follows each edge's fork and token, and compares with what the
// diners say that they hold: Lemmas 1, 2.1 and 2.2 of the dining paper.
func Forks(t *check.Run) check.Check {
	model := forkModel{Run: t, sides: make([]*side, len(t.Graph.Peer)), sessions: map[sessionKey]*[2]side{}}
	for i := range t.History.Events {
		e := &t.History.Events[i]
		if wrong, earlier := model.step(e); wrong != "" {
			c := check.Fail("at %s, on its edge to %s, %s %s", check.Instant(e.T), t.Name(e.Peer), t.Name(e.Node), wrong)
			if earlier == nil {
				return t.Cite(c, *e)
			}
			return t.Cite(c, *earlier, *e)
		}
	}
	if c := leak(t); c.Status != "" {
		return c
	}
	switch e := model.unjoined; {
	case e != nil:
		return t.Cite(check.Unknown("%s used its edge to %s at %s with no join recorded", t.Name(e.Node), t.Name(e.Peer), check.Instant(e.T)), *e)
	case model.received == 0:
		return check.Unknown("no fork or request was recorded as received")
	}
	return check.Pass("one fork and one token on each edge, through %s", names.Count(model.received, "message"))
}

// mostKept is twice the bytes after which a link acknowledges even if it has nothing to say. The few messages that an edge has on their way add little.
const mostKept = 32 << 10

// leak fails a link that has kept what its peer received long ago. Otherwise it is the zero Check.
// A link rightly keeps what it sent to a node that is down, or that it has only just heard from again.
func leak(t *check.Run) check.Check {
	anyDown := slices.ContainsFunc(t.Lanes, func(l timeline.Lane) bool { return l.DownAtEnd() })
	if anyDown || t.LoadEnd-max(t.Calm, t.LastMistake()) < t.History.Patience {
		return check.Check{}
	}
	for e := range t.EventsOf(history.SentMessages) {
		if e.Aux > mostKept {
			return t.Cite(check.Fail("a link of %s still held %d bytes at %s, long after the last fault, so its memory grows with use",
				t.Name(e.Node), e.Aux, check.Instant(e.T)), *e)
		}
	}
	return check.Check{}
}

type forkModel struct {
	*check.Run
	sides    []*side // by end: its part in the session that it joined last
	sessions map[sessionKey]*[2]side
	received int
	unjoined *history.Event // the first that belongs to no session
}

type sessionKey struct {
	edge    int // the lower of its two ends
	session int64
}

// side is one end of an edge within one session. A restart leaves the old
// session behind whole, so its messages can still arrive.
type side struct {
	peer   *side
	joined *history.Event
	last   *history.Event
	end    rules.ForkEnd
	outbox [2]*history.Event // sent and not yet received, oldest first
}

// step says what is wrong with e, if anything, and which earlier event shows it.
func (m *forkModel) step(e *history.Event) (wrong string, earlier *history.Event) {
	switch e.Kind {
	case history.Crash:
		from, to := m.Graph.Ends(e.Node)
		clear(m.sides[from:to])
	case history.Join, history.SendRequest, history.RecvRequest, history.SendFork, history.RecvFork:
		if end, ok := m.Graph.End(e.Node, e.Peer); ok {
			return m.stepEnd(end, e)
		}
	}
	return "", nil
}

func (m *forkModel) stepEnd(end int, e *history.Event) (wrong string, earlier *history.Event) {
	if e.Kind == history.Join {
		m.sides[end] = m.sideOf(end, e.Value)
	}
	s := m.sides[end]
	switch {
	case s == nil:
		m.unjoined = cmp.Or(m.unjoined, e)
		return "", nil
	case s.joined == nil:
		return s.join(e), s.peer.joined
	}
	earlier, s.last = s.last, e
	wrong = s.end.Compare(e)
	if wrong != "" || e.Kind == history.Join {
		return wrong, earlier
	}
	if e.Kind == history.SendRequest || e.Kind == history.SendFork {
		return s.send(e), earlier
	}
	m.received++
	earlier = cmp.Or(s.peer.outbox[0], earlier)
	return s.receive(e), earlier
}

func (m *forkModel) sideOf(end int, session int64) *side {
	other := int(m.Graph.Other[end])
	key := sessionKey{min(end, other), session}
	pair := m.sessions[key]
	if pair == nil {
		pair = new([2]side)
		pair[0].peer, pair[1].peer, m.sessions[key] = &pair[1], &pair[0], pair
	}
	if end < other {
		return &pair[0]
	}
	return &pair[1]
}

func (s *side) join(e *history.Event) string {
	s.joined, s.last, s.end = e, e, rules.NewForkEnd(e)
	if s.peer.joined == nil {
		return ""
	}
	return s.end.Meet(s.peer.end)
}

func (s *side) send(e *history.Event) string {
	if s.outbox[1] != nil {
		return "put a third message into a channel that holds two at most"
	}
	s.outbox[slices.Index(s.outbox[:], nil)] = e
	return s.end.Move(e)
}

func (s *side) receive(e *history.Event) string {
	item, channel := rules.Moved(e), s.peer.outbox
	is := func(sent *history.Event) bool { return sent != nil && rules.Moved(sent) == item }
	switch {
	case is(channel[1]):
		return fmt.Sprintf("received the %s ahead of the %s sent before it: the channel lost or reordered a message", item.Name, rules.Moved(channel[0]).Name)
	case !is(channel[0]):
		return fmt.Sprintf("received a %s that was not on its way (%s)", item.Name, item.Lemma)
	case e.Kind == history.RecvRequest && e.Has(history.HasValue) && channel[0].Has(history.HasValue) && e.Value != channel[0].Value:
		return fmt.Sprintf("received a request with height %d, but it was sent with %d", e.Value, channel[0].Value)
	}
	s.peer.outbox = [2]*history.Event{channel[1]}
	return s.end.Move(e)
}
