package host

import (
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/dining-chaos/chaos/impl/guarded"
	"github.com/dining-chaos/chaos/impl/internal/link"
)

// maxEarly bounds the bytes that wait for components not yet installed.
const maxEarly = 32 << 20

// maxRetired bounds the removed components that are remembered. A sidecar removes one at each change of members, for as
// long as it runs. A message that is later than that many removals waits with the early ones, and is never delivered.
const maxRetired = 4096

// instances routes frames to components. It is the node's guarded.Platform.
type instances struct {
	node    *Node
	open    []*env
	retired map[uint64]uint64 // the last removed epoch of each instance
	order   []uint64          // the keys of retired, the oldest first
	// A peer may install a component, and use it, before this node does.
	early     []earlyMessage
	earlySize int
	opened    bool // a component was installed since early was last searched
}

type earlyMessage struct {
	link.Address
	from guarded.Peer
	body []byte
}

func (m earlyMessage) size() int { return len(m.body) + 64 }

func (s *instances) Open(c *guarded.Component) (guarded.Env, error) {
	h := fnv.New64a()
	h.Write([]byte(c.Name()))
	e := &env{node: s.node, component: c, address: link.Address{Instance: h.Sum64(), Epoch: c.Epoch()}}
	if s.stale(e.address) {
		return nil, fmt.Errorf("component %q needs an epoch above %d", c.Name(), s.retired[e.address.Instance])
	}
	s.open, s.opened = append(s.open, e), true
	if c.Epoch() > 0 {
		s.retire(link.Address{Instance: e.address.Instance, Epoch: c.Epoch() - 1})
	}
	return e, nil
}

func (s *instances) Close(c *guarded.Component) {
	e := c.Env.(*env)
	s.open = slices.DeleteFunc(s.open, func(other *env) bool { return other == e })
	s.retire(e.address)
	for _, p := range s.node.peers {
		p.Forget(e.address.Instance)
	}
}

func (s *instances) retire(a link.Address) {
	if _, known := s.retired[a.Instance]; !known {
		s.order = append(s.order, a.Instance)
	}
	s.retired[a.Instance] = a.Epoch
	if len(s.order) > maxRetired {
		delete(s.retired, s.order[0])
		s.order = s.order[1:]
	}
	s.dropEarly(func(m earlyMessage) bool { return s.stale(m.Address) })
}

func (s *instances) stale(a link.Address) bool {
	last, ok := s.retired[a.Instance]
	return ok && a.Epoch <= last
}

func (s *instances) find(a link.Address) *guarded.Component {
	for _, e := range s.open {
		if e.address == a {
			return e.component
		}
	}
	return nil
}

func (s *instances) greet(from guarded.Peer, incarnation guarded.Incarnation) {
	s.dropEarly(func(m earlyMessage) bool { return m.from == from })
	for _, c := range s.node.program.Components() {
		c.Deliver(guarded.Message{From: from, Hello: incarnation})
	}
}

// deliver reports false for a beat that changed nothing.
func (s *instances) deliver(from guarded.Peer, f *link.Frame) (changed bool) {
	// A hello in this same frame may have led to an install.
	for s.deliverEarly() {
		changed = true
	}
	switch c := s.find(f.Address); {
	case !f.Reliable():
		return c != nil && c.Deliver(guarded.Message{From: from, Body: f.Body}) || changed
	case c != nil:
		s.hand(c, from, f.Body)
	case !s.stale(f.Address):
		s.keepEarly(from, f)
	}
	return true
}

func (s *instances) keepEarly(from guarded.Peer, f *link.Frame) {
	m := earlyMessage{f.Address, from, slices.Clone(f.Body)}
	s.early, s.earlySize = append(s.early, m), s.earlySize+m.size()
	if s.earlySize > maxEarly {
		s.node.Fail(fmt.Errorf("over %d MB of messages wait for components that are not installed", maxEarly>>20))
	}
}

// hand gives a component a message that is not a beat.
func (s *instances) hand(c *guarded.Component, from guarded.Peer, body []byte) {
	if s.node.Tap != nil {
		body = s.node.Tap.Received(c, from, body)
	}
	c.Deliver(guarded.Message{From: from, Body: body})
}

// deliverEarly delivers the oldest message whose component has now come, if any.
func (s *instances) deliverEarly() bool {
	if !s.opened {
		return false
	}
	for i, m := range s.early {
		if c := s.find(m.Address); c != nil {
			s.early, s.earlySize = slices.Delete(s.early, i, i+1), s.earlySize-m.size()
			s.hand(c, m.from, m.body)
			return true
		}
	}
	s.opened = false
	return false
}

func (s *instances) dropEarly(drop func(earlyMessage) bool) {
	s.early, s.earlySize = slices.DeleteFunc(s.early, drop), 0
	for _, m := range s.early {
		s.earlySize += m.size()
	}
}
