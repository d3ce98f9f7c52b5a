package ring

import "github.com/dining-chaos/chaos/impl/guarded"

// Config sets up one member.
type Config struct {
	// Members includes this node, or it takes no part.
	Members []guarded.Peer
	// Suspects reports whether the failure detector suspects a member.
	// Only Proceed needs it.
	Suspects func(guarded.Peer) bool
	// Proceed reforms the ring around suspected members. Otherwise it waits for them.
	Proceed bool
}

// Ring is one member's part of the protocol.
type Ring struct {
	*guarded.Component
	port    *guarded.Port
	holding bool // the client holds the lock, perhaps from an epoch that has ended

	membership
	formation
	token

	body []byte `verify:"-"` // reused by send
}

// New makes c a member of the ring that serves port.
func New(c *guarded.Component, port *guarded.Port, config Config) *Ring {
	r := &Ring{Component: c, port: port}
	c.Describe = describe
	r.invitations = map[guarded.Peer]message{}
	if config.Proceed {
		r.suspects = config.Suspects
	}
	c.DeclareState(r)
	c.DeclareCounters(guarded.Counters{InState: r.renumber, InMessage: renumberMessage})
	r.addMembership()
	r.addFormation()
	r.addToken()
	r.SetMembers(config.Members)
	return r
}

// renumber and renumberMessage cover the token's counter, which rises with every lap.
func (r *Ring) renumber(to func(int64) int64) {
	r.cur, r.in = renumberLap(r.cur, to), renumberLap(r.in, to)
}

// renumberLap leaves 0 and 1 alone, since they say that the token has yet to go round.
func renumberLap(counter uint64, to func(int64) int64) uint64 {
	if counter < 2 {
		return counter
	}
	return 2 + uint64(to(int64(counter-2)))
}

func renumberMessage(body []byte, to func(int64) int64) []byte {
	if body[0] != idleTokenMessage && body[0] != busyTokenMessage {
		return body
	}
	m := decode(guarded.Message{Body: body})
	m.value = renumberLap(m.value, to)
	return m.appendTo([]byte{body[0]})
}

// Formed reports whether this node is in an epoch whose token it has seen.
func (r *Ring) Formed() bool { return r.in > 0 }

// Whole holds while this node's view leaves no member out. It is the ring's
// safety condition: calls served under it never overlap.
func (r *Ring) Whole() bool { return len(r.view) == len(r.members) }
