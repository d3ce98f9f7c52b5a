package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
	"github.com/dining-chaos/chaos/analysis/names"
)

// exchange is what a waiting node and one peer have sent each other during the wait.
type exchange struct {
	first *Message            // the first that the node sent
	heard map[string]struct{} // the types that it has received since then
}

// mailTrace is what the waiting nodes have sent and heard by one time.
type mailTrace struct {
	waits []map[history.Node]*exchange // by node and peer
	// calls and replies are each node's latest, to and from the services.
	calls, replies []*Message
	// granting is the type of message that most often came last before a grant: the answer that a waiter needs.
	granting string
	last     *Message
	partial  bool // some messages were not recorded, so none can be said to have had no answer
}

func traceMail(t *check.Run, until time.Duration) *mailTrace {
	nodes := len(t.Lanes)
	m := &mailTrace{waits: make([]map[history.Node]*exchange, nodes), calls: make([]*Message, nodes), replies: make([]*Message, nodes)}
	latest, beforeGrant, post := make([]string, nodes), map[string]int{}, newPost(t)
	for _, e := range eventsIn(t, timeline.Between(0, until)) {
		switch e.Kind {
		case history.Hungry:
			m.waits[e.Node], latest[e.Node] = map[history.Node]*exchange{}, ""
		case history.Eat:
			m.waits[e.Node] = nil
			if latest[e.Node] != "" {
				beforeGrant[latest[e.Node]]++
			}
		case history.Crash:
			m.waits[e.Node], m.calls[e.Node], m.replies[e.Node] = nil, nil, nil
		case history.Unrecorded:
			m.partial = true
		case history.ServiceCall:
			m.calls[e.Node] = post.follow(e)
		case history.ServiceReply:
			m.replies[e.Node] = post.follow(e)
		case history.Send:
			m.last = post.follow(e)
			if m.waits[e.Node] != nil && m.waits[e.Node][e.Peer] == nil {
				m.waits[e.Node][e.Peer] = &exchange{m.last, map[string]struct{}{}}
			}
		case history.Receive:
			if message := post.follow(e); message != nil {
				latest[e.Node] = message.Type
				if m.waits[e.Node][e.Peer] != nil {
					m.waits[e.Node][e.Peer].heard[message.Type] = struct{}{}
				}
			}
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(beforeGrant)) {
		if beforeGrant[kind] > beforeGrant[m.granting] {
			m.granting = kind
		}
	}
	return m
}

// linkOf finds a message of node n that has had no answer. A peer that is down comes first, and then one that never got it.
func (m *mailTrace) linkOf(s *snapshot, n history.Node) (link, bool) {
	if m.partial {
		return link{}, false
	}
	if call, reply := m.calls[n], m.replies[n]; call != nil && s.stale(call.Sent) && (reply == nil || reply.Sent < call.Sent) && call.Sent >= s.waitOf(n).From {
		step := eventStep{s.event(call.Sent, n, history.ServiceCall), fmt.Sprintf("%s sent %s, and no reply came", s.Name(n), quoteType(call.Type))}
		return link{n, history.Nobody, "has had no answer", " to its " + quoteType(call.Type), []eventStep{step}}, true
	}
	var open []*Message
	for _, x := range m.waits[n] {
		if _, granted := x.heard[m.granting]; s.stale(x.first.Sent) && !granted && (m.granting != "" || len(x.heard) == 0) {
			open = append(open, x.first)
		}
	}
	if len(open) == 0 {
		return link{}, false
	}
	rank := func(asked *Message) int {
		if _, down := s.outageOf(asked.To); down {
			return 0
		} else if !asked.Arrived {
			return 1
		}
		return 2
	}
	return m.unanswered(s, slices.MinFunc(open, func(a, b *Message) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(s.waitOf(a.To).From, s.waitOf(b.To).From), cmp.Compare(a.To, b.To))
	})), true
}

func (m *mailTrace) unanswered(s *snapshot, asked *Message) link {
	answer, fate := "answer", "it arrived at "+Clock(asked.Received)
	if m.granting != "" {
		answer = quoteType(m.granting)
	}
	if !asked.Arrived {
		fate = "it never arrived"
	}
	l := link{node: asked.From, peer: asked.To, verb: "has had no " + answer + " from"}
	l.steps = []eventStep{{s.sending(asked), fmt.Sprintf("%s sent %s to %s; %s, and no %s came back", s.Name(l.node), quoteType(asked.Type), s.Name(l.peer), fate, answer)}}
	switch outage, down := s.outageOf(l.peer); {
	case down && outage.MidMeal:
		l.ending = ", which crashed while it held the lock"
	case down && asked.Arrived && s.longBetween(asked.Received, outage.From):
		l.ending = fmt.Sprintf(", which had left it unanswered for %s when it crashed", names.Short(outage.From-asked.Received))
	case down:
		l.ending = ", which crashed"
	case !asked.Arrived:
		l.ending = ", which never got its " + quoteType(asked.Type)
	case s.waitOf(l.peer).Length() > 0 && s.stale(s.waitOf(l.peer).From):
	case s.MealAt(l.peer, s.at).To >= s.at && s.stale(s.MealAt(l.peer, s.at).From):
		l.ending = ", which has held the lock since " + check.Instant(s.MealAt(l.peer, s.at).From)
	default:
		l.ending = ", which is live and got its " + quoteType(asked.Type)
	}
	return l
}

// sayLast adds the last message between nodes, if they fell silent after it.
func (m *mailTrace) sayLast(s *snapshot) {
	if m.last == nil || m.partial || !s.stale(m.last.Sent) {
		return
	}
	const silence = "; no node sent a message after that, heartbeats aside"
	sent := fmt.Sprintf("%s sent %s to %s", s.Name(m.last.From), quoteType(m.last.Type), s.Name(m.last.To))
	if told := slices.IndexFunc(s.steps, func(x eventStep) bool { return x.T == m.last.Sent && strings.HasPrefix(x.text, sent) }); told >= 0 {
		s.steps[told].text += silence
		return
	}
	if !m.last.Arrived {
		sent += ", and it never arrived"
	}
	s.involve(m.last.From, m.last.To)
	s.sayOf(s.sending(m.last), "%s", sent+silence)
}

// sending cites the event at which a message between two nodes was sent.
func (d *draft) sending(m *Message) check.Event {
	sent := d.event(m.Sent, m.From, history.Send)
	sent.Peer = d.History.Nodes[m.To]
	return sent
}

func quoteType(name string) string { return strconv.Quote(check.Clip(name, check.LongestName)) }
