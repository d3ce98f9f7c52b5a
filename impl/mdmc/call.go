package mdmc

import (
	"fmt"
	"iter"
	"net/http"
	"slices"
	"strings"
	"time"
)

// call is a request on its way through a proxy.
type call struct {
	trace
	proxy *proxy

	at       *group        // that holds it; nil while the sidecar has yet to learn the groups
	wake     chan struct{} // closed when a held call may go on
	deadline time.Duration // how long it may be held
	refusal  string
	turns    []*turn
	chain    *chain // set once it is let through
	place    int    // in its proxy's calls
	sent     bool
	hungUp   time.Duration // when its client did, if it did
}

// trace is what is remembered of a call.
type trace struct {
	address
	client     string
	status     int  // 0 without an answer
	unfinished bool // its client went, and its end upstream was not seen
	ended      time.Duration
}

func (c *trace) succeeded() bool {
	return c.unfinished || (c.status > 0 && c.status < http.StatusBadRequest)
}

// memory keeps the last calls that ended.
type memory struct {
	traces []trace
	next   int
	forgot time.Duration // when the last call ended that it has had to drop
}

const (
	mostTraces  = 4096
	longestPath = 1 << 10 // that is remembered
)

func (m *memory) add(t trace) {
	if len(t.path)+len(t.client) > longestPath {
		t.path, t.client, t.paths = clip(t.path), clip(t.client), nil
	}
	if len(m.traces) < mostTraces {
		m.traces = append(m.traces, t)
		return
	}
	m.forgot = m.traces[m.next].ended
	m.traces[m.next], m.next = t, (m.next+1)%mostTraces
}

func clip(text string) string { return strings.Clone(text[:min(len(text), longestPath)]) }

// since yields the traces that ended after a time, the oldest first.
func (m *memory) since(t time.Duration) iter.Seq[*trace] {
	return func(yield func(*trace) bool) {
		for i := range m.traces {
			if c := &m.traces[(m.next+i)%len(m.traces)]; c.ended > t && !yield(c) {
				return
			}
		}
	}
}

// admit holds a call at the first group that stops it, or lets it through.
// Groups are in one order everywhere, so two locks on a call cannot deadlock.
func (s *Sidecar) admit(c *call) {
	if s.closing && c.wake == nil && s.opens(c) {
		s.refuse(c, "this sidecar is shutting down")
		return
	}
	if !s.informed() && s.config.Mutant != eagerJoiner {
		s.hold(c, nil, defaultDeadline, defaultQueue)
		return
	}
	for _, g := range s.groups {
		if g.stops(c) {
			s.hold(c, g, g.Spec.Deadline, g.Spec.Queue)
			return
		}
	}
	p := c.proxy
	c.chain, c.place, p.calls = p.chain, len(p.calls), append(p.calls, c)
	s.store.mark(true)
	s.unhold(c)
}

// opens reports whether a call would begin a session.
func (s *Sidecar) opens(c *call) bool {
	return slices.ContainsFunc(s.groups, func(g *group) bool {
		return g.locks() && slices.Contains(g.guarded, c.proxy.Target) && g.role(&c.address) == acquirer
	})
}

func (s *Sidecar) hold(c *call, g *group, deadline time.Duration, queue int) {
	if c.wake != nil && c.at == g {
		return
	}
	ahead := 0
	for _, other := range s.held {
		if other.at == g && other.proxy.Target == c.proxy.Target {
			ahead++
		}
	}
	if c.at = g; ahead >= queue {
		s.refuse(c, fmt.Sprintf("the queue for %s is full at %d: %s", c.proxy.Target, queue, s.obstacle(c)))
	} else if c.wake == nil {
		c.wake, c.deadline, s.held = make(chan struct{}), deadline, append(s.held, c)
	}
}

func (s *Sidecar) unhold(c *call) {
	if c.wake != nil {
		s.held = slices.DeleteFunc(s.held, func(other *call) bool { return other == c })
		close(c.wake)
	}
}

func (s *Sidecar) refuse(c *call, why string) {
	c.refusal = why
	s.unhold(c)
	for _, t := range c.turns {
		t.finish(c)
	}
}

// giveUp refuses a call if it is still held.
func (s *Sidecar) giveUp(c *call) {
	if c.chain == nil && c.refusal == "" {
		s.refuse(c, fmt.Sprintf("the call was held for %v: %s", c.deadline, s.obstacle(c)))
	}
}

// obstacle says what a held call waits for.
func (s *Sidecar) obstacle(c *call) string {
	g := c.at
	if g == nil {
		return "this sidecar cannot tell what is installed until it hears from " + s.strangers()
	}
	if why := g.pending(); why != "" && !g.doubted() {
		return fmt.Sprintf("group %s is not ready at this sidecar: %s", g.Spec.Name, why)
	}
	for _, v := range g.views {
		if !slices.Contains(v.own(), c.proxy.Target) {
			continue
		}
		suspected := slices.DeleteFunc(slices.Clone(v.seats), func(st seat) bool { return st.member == nil || !g.suspects(st.member.id) })
		if len(suspected) > 0 && g.strict() {
			return fmt.Sprintf("group %s waits for %s, suspected of having crashed", g.Spec.Name, s.names(suspected))
		}
		if awaited := g.awaited(v); len(awaited) > 0 {
			return fmt.Sprintf("group %s waits for earlier calls to end at %s", g.Spec.Name, s.names(awaited))
		}
	}
	if c.client != "" && slices.ContainsFunc(g.turns, func(t *turn) bool { return t.client == c.client && slices.Contains(t.open, c.proxy.Target) }) {
		return fmt.Sprintf("this client already holds %s under group %s, and must release it first", c.proxy.Target, g.Spec.Name)
	}
	return fmt.Sprintf("another client holds %s under group %s", c.proxy.Target, g.Spec.Name)
}

func (s *Sidecar) names(seats []seat) string {
	var list []string
	for _, st := range seats {
		list = append(list, s.nameOf(st))
	}
	return strings.Join(list, ", ")
}

// patience is how long a call goes on without its client: 0 unless a lock covers it.
func (c *call) patience() (hold time.Duration) {
	for _, t := range c.turns {
		hold = max(hold, t.group.Spec.Hold)
	}
	return hold
}

// finish takes note of the end of a call that was let through.
func (s *Sidecar) finish(c *call) {
	p := c.proxy
	last := len(p.calls) - 1
	p.calls[c.place], p.calls[last].place = p.calls[last], c.place
	p.calls = slices.Delete(p.calls, last, last+1)

	if c.ended = s.now(); c.hungUp == 0 {
		c.hungUp = c.ended
	}
	if c.sent {
		p.recent.add(c.trace)
	}
	if c.unfinished && len(c.turns) == 0 {
		p.orphans.add(c.trace)
		s.stale = s.stale || s.locking.Load()
	}
	for _, t := range c.turns {
		t.finish(c)
	}
	// An acquire that has just succeeded may let more of its client's calls in.
	if p.Side == Resource || (c.client != "" && slices.ContainsFunc(s.held, func(held *call) bool { return held.client == c.client })) {
		s.readmit()
	}
}

func (s *Sidecar) readmit() {
	for _, c := range slices.Clone(s.held) {
		s.admit(c)
	}
}

func (s *Sidecar) busy() bool {
	return slices.ContainsFunc(s.proxies, func(p *proxy) bool { return len(p.calls) > 0 }) ||
		slices.ContainsFunc(s.groups, func(g *group) bool { return len(g.turns) > 0 })
}
