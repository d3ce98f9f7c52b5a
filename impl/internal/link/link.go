// Package link makes a reliable FIFO channel out of connections that break.
// It does no I/O, so the simulator runs it too.
//
// TCP loses what it has buffered when a connection is reset, and one lost fork
// deadlocks an edge for good. So messages are numbered, kept until they are
// acknowledged, sent again on each new connection, and dropped when repeated.
// A connection loses only its tail, so there is no timer.
//
// Numbering is per session: a pair of incarnations. Every frame names both, so
// the first frame of a restarted peer is its hello, and what was meant for an
// older incarnation of either end is dropped.
package link

import "slices"

const (
	// A sender that checks Room stops at softLimit. One that does not is refused
	// at hardLimit.
	softLimit = 16 << 20
	hardLimit = 2 * softLimit
	// What a queued message costs besides its body.
	overhead = 64
	// Acknowledgements ride on other frames; one goes alone only after this much.
	ackAfter = 16 << 10
	// Flush stops once it has this much, so that beats do not queue behind bulk.
	batch = 64 << 10
)

// Link is one end of the channel between two nodes.
type Link struct {
	self, peer uint64 // incarnations; peer is 0 until heard from

	queue   []message // not yet acknowledged
	acked   uint64    // the number of the message before queue[0]
	written int       // how much of the queue is on the present connection
	size    int

	received uint64
	unacked  int  // bytes received since the last frame went out
	hello    bool // a frame must go out even if there is nothing to say
	beating  bool // one of the beats is unsent
	beats    []heartbeat

	totals Totals
}

// Totals count what a link has written, framing included. Acknowledgements and repeats count among the messages' bytes.
type Totals struct{ MessageBytes, Beats, BeatBytes int64 }

// Written returns the link's totals.
func (l *Link) Written() Totals { return l.totals }

// Kept is about how many bytes the link holds: the messages that are not yet acknowledged, and its beats.
func (l *Link) Kept() int { return l.size + len(l.beats)*overhead }

type message struct {
	Address
	body []byte
	// Later incarnations of the peer up to this one may have the message too.
	newest uint64
}

type heartbeat struct {
	Address
	body   []byte
	unsent bool
}

// New returns the end at incarnation self. If the peer's incarnation is not
// known, pass 0, and the link says hello.
func New(self, peer uint64) *Link { return &Link{self: self, peer: peer, hello: peer == 0} }

// Peer is the newest incarnation heard from.
func (l *Link) Peer() uint64 { return l.peer }

// Room reports whether the queue is below its limit.
func (l *Link) Room() bool { return l.size < softLimit }

// Send queues body for the peer's present incarnation, and for any later one
// up to newest. It reports false if the body or the queue is too large.
func (l *Link) Send(to Address, body []byte, newest uint64) bool {
	if len(body) > MaxBody || l.size > hardLimit {
		return false
	}
	l.queue = append(l.queue, message{to, slices.Clone(body), newest})
	l.size += len(body) + overhead
	return true
}

// Beat replaces the instance's unsent beat, so nothing piles up for a dead peer.
func (l *Link) Beat(to Address, body []byte) {
	i := slices.IndexFunc(l.beats, func(b heartbeat) bool { return b.Instance == to.Instance })
	if i < 0 {
		i, l.beats = len(l.beats), append(l.beats, heartbeat{})
	}
	l.beats[i] = heartbeat{to, append(l.beats[i].body[:0], body...), true}
	l.beating = true
}

// Forget drops the beat of an instance that was removed.
func (l *Link) Forget(instance uint64) {
	l.beats = slices.DeleteFunc(l.beats, func(b heartbeat) bool { return b.Instance == instance })
	l.beating = slices.ContainsFunc(l.beats, func(b heartbeat) bool { return b.unsent })
}

// Broken says that the connection lost whatever was on it.
func (l *Link) Broken() { l.written, l.hello = 0, true }

// Pending reports whether Flush has anything to write.
func (l *Link) Pending() bool {
	return l.hello || l.unacked >= ackAfter || l.unwritten() || l.beating
}

func (l *Link) unwritten() bool { return l.peer != 0 && l.written < len(l.queue) }

// Flush appends the next frames for the present connection, at least one.
func (l *Link) Flush(buf []byte) []byte {
	start := len(buf)
	f := Frame{kind: beat, from: l.self, to: l.peer, ack: l.received}
	for i := 0; l.beating && i < len(l.beats); i++ {
		if b := &l.beats[i]; b.unsent {
			f.Address, f.Body, b.unsent = b.Address, b.body, false
			buf = f.appendTo(buf)
			l.totals.Beats++
		}
	}
	afterBeats := len(buf)
	for l.unwritten() && len(buf)-start < batch {
		m := &l.queue[l.written]
		l.written++
		f.kind, f.seq, f.Address, f.Body = data, l.acked+uint64(l.written), m.Address, m.body
		buf = f.appendTo(buf)
	}
	if len(buf) == start {
		f.kind = bare
		buf = f.appendTo(buf)
	}
	l.hello, l.beating, l.unacked = false, false, 0
	l.totals.BeatBytes += int64(afterBeats - start)
	l.totals.MessageBytes += int64(len(buf) - afterBeats)
	return buf
}

// Receive takes in a frame. It reports whether the frame is the first from a
// new incarnation of the peer, and whether its body is to be delivered.
func (l *Link) Receive(f *Frame) (hello, deliver bool) {
	if f.from < l.peer {
		return false, false
	}
	hello = f.from > l.peer
	if hello {
		l.meet(f.from)
	}
	if f.to != l.self {
		l.hello = true // the peer has yet to hear of this incarnation
		return hello, f.kind == beat
	}
	l.acknowledge(f.ack)
	if f.kind != data {
		return hello, f.kind == beat
	}
	l.unacked += len(f.Body) + overhead
	if f.seq != l.received+1 {
		return hello, false
	}
	l.received++
	return hello, true
}

func (l *Link) meet(peer uint64) {
	if l.peer != 0 {
		l.queue = slices.DeleteFunc(l.queue, func(m message) bool { return m.newest < peer })
		l.size = 0
		for _, m := range l.queue {
			l.size += len(m.body) + overhead
		}
	}
	l.peer, l.acked, l.written, l.received, l.hello = peer, 0, 0, 0, true
}

func (l *Link) acknowledge(ack uint64) {
	if ack <= l.acked || ack-l.acked > uint64(len(l.queue)) {
		return
	}
	n := int(ack - l.acked)
	for _, m := range l.queue[:n] {
		l.size -= len(m.body) + overhead
	}
	if len(l.queue) <= 2*n {
		l.queue = slices.Delete(l.queue, 0, n) // cheap, and keeps the array in use
	} else {
		l.queue = l.queue[n:]
	}
	l.acked, l.written = ack, max(l.written-n, 0)
}
