// Package host runs guarded programs. A [Node] joins a program to its links
// and does no I/O. A [Loop] drives a Node over TCP; the simulator drives the
// same Node in virtual time.
package host

import (
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/impl/guarded"
	"github.com/dining-chaos/chaos/impl/internal/link"
	"github.com/dining-chaos/chaos/impl/internal/peers"
)

// First is the incarnation of nodes that all start together at time 0. They
// know each other without a hello.
const First guarded.Incarnation = 1

// IncarnationAt is the incarnation of a node that starts at time t.
func IncarnationAt(t time.Duration) guarded.Incarnation { return First + guarded.Incarnation(t) }

// Config says which node this is.
type Config struct {
	Self        guarded.Peer
	Incarnation guarded.Incarnation
	Seed        uint64
	// Record, if set, receives the events of the node's components.
	Record func(history.Event)
	// CheckPeer, if set, is called before the node first uses the link to a peer. An error stops the node.
	CheckPeer func(guarded.Peer) error
	// Newest is the latest incarnation of a peer that can have begun by now, which is the last that Mail may reach.
	// Set it unless all nodes number their incarnations with [IncarnationAt], on one clock.
	Newest func(guarded.Peer) guarded.Incarnation
}

// Wire carries a node's bytes: one ordered stream to each peer.
type Wire interface {
	// Ready reports whether the stream to a peer can take more. If it cannot,
	// the runtime calls [Node.Flush] again when it can.
	Ready(to guarded.Peer) bool
	// Write takes whole frames, and must not keep the slice.
	Write(to guarded.Peer, frames []byte)
}

// Tap sees each message that a component sends or is given, beats aside, and returns the bytes that take its place.
type Tap interface {
	Sending(c *guarded.Component, to guarded.Peer, body []byte) []byte
	Received(c *guarded.Component, from guarded.Peer, body []byte) []byte
}

// Node is one incarnation of a node. It is not safe for concurrent use.
type Node struct {
	// Tap may be set before the first step.
	Tap Tap

	config    Config
	program   *guarded.Program
	instances instances
	peers     []listedPeer // by id
	dirty     []*peer      // links that may have something to write
	scratch   []byte
	now       time.Duration
	sent      int64
	err       error
}

type peer struct {
	id    guarded.Peer
	dirty bool
	link.Link
}

// listedPeer repeats the id, so that a search touches no link but the one that it finds.
type listedPeer struct {
	id guarded.Peer
	*peer
}

// NewNode returns a node with an empty program.
func NewNode(config Config) *Node {
	n := &Node{config: config}
	if config.Newest == nil {
		n.config.Newest = func(guarded.Peer) guarded.Incarnation { return IncarnationAt(n.now) }
	}
	n.instances = instances{node: n, retired: map[uint64]uint64{}}
	n.program = guarded.NewProgram(&n.instances)
	return n
}

// Program is the node's program. Change it only inside [Node.Step] or an action.
func (n *Node) Program() *guarded.Program { return n.program }

// Now is the time of the present step.
func (n *Node) Now() time.Duration { return n.now }

// Sent counts the messages that the program has sent, beats aside.
func (n *Node) Sent() int64 { return n.sent }

// Traffic is what the node has written to its links so far, framing included.
func (n *Node) Traffic() (messageBytes, beats, beatBytes int64) {
	for _, p := range n.peers {
		w := p.Written()
		messageBytes, beats, beatBytes = messageBytes+w.MessageBytes, beats+w.Beats, beatBytes+w.BeatBytes
	}
	return messageBytes, beats, beatBytes
}

// MostKept is about how many bytes the fullest of the node's links holds.
func (n *Node) MostKept() (bytes int64) {
	for _, p := range n.peers {
		bytes = max(bytes, int64(p.Kept()))
	}
	return bytes
}

// Err is why the node has stopped, or nil.
func (n *Node) Err() error { return n.err }

// Step moves the time to now, runs command, if any, between actions, and lets
// the program react.
func (n *Node) Step(now time.Duration, command func()) {
	n.advance(now)
	if command != nil && n.err == nil {
		command()
	}
	n.settle()
}

// Receive hands the node the next bytes from a peer, and returns how many it
// used; the rest are the start of a frame. An error means that they are malformed.
func (n *Node) Receive(now time.Duration, from guarded.Peer, bytes []byte) (used int, err error) {
	timerDue := now >= n.program.Deadline()
	n.advance(now)
	var f link.Frame
	for n.err == nil {
		size, err := f.Decode(bytes[used:])
		if size == 0 {
			return used, err
		}
		used += size
		p := n.peer(from)
		wasFull := !p.Room()
		hello, deliver := p.Receive(&f)
		if hello {
			n.instances.greet(from, guarded.Incarnation(p.Peer()))
		}
		changed := deliver && n.instances.deliver(from, &f)
		if changed || hello || wasFull || timerDue {
			n.settle()
			timerDue = false
		}
	}
	return len(bytes), nil
}

// Broken tells the node that its stream to a peer lost what was on it.
func (n *Node) Broken(to guarded.Peer) {
	if _, open := n.find(to); open {
		n.peer(to).Broken()
	}
}

// Flush writes the frames that the links have ready. Store the recorded events first.
func (n *Node) Flush(wire Wire) {
	waiting := n.dirty[:0]
	for _, p := range n.dirty {
		for p.dirty = p.Pending(); p.dirty && wire.Ready(p.id); p.dirty = p.Pending() {
			n.scratch = p.Flush(n.scratch[:0])
			wire.Write(p.id, n.scratch)
		}
		if p.dirty {
			waiting = append(waiting, p)
		}
	}
	n.dirty = waiting
}

func (n *Node) advance(now time.Duration) {
	n.now = now
	n.program.Expire(now)
}

func (n *Node) settle() {
	for n.err == nil {
		n.Fail(n.program.Settle())
		if !n.instances.deliverEarly() {
			return
		}
	}
}

// Fail stops the node for good, unless err is nil.
func (n *Node) Fail(err error) {
	if n.err == nil {
		n.err = err
	}
}

func (n *Node) find(id guarded.Peer) (place int, open bool) {
	return peers.Search(n.peers, id, func(p *listedPeer) guarded.Peer { return p.id })
}

// peer opens the link if need be, and marks it for the next Flush.
func (n *Node) peer(id guarded.Peer) *peer {
	i, open := n.find(id)
	if !open {
		if n.config.CheckPeer != nil {
			n.Fail(n.config.CheckPeer(id))
		}
		var known guarded.Incarnation
		if n.config.Incarnation == First || id == n.config.Self {
			known = n.config.Incarnation
		}
		n.peers = slices.Insert(n.peers, i, listedPeer{id, &peer{Link: *link.New(uint64(n.config.Incarnation), uint64(known)), id: id}})
	}
	p := n.peers[i].peer
	if !p.dirty {
		p.dirty = true
		n.dirty = append(n.dirty, p)
	}
	return p
}
