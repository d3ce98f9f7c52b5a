package ring

import (
	"encoding/binary"

	"github.com/dining-chaos/chaos/impl/guarded"
)

const (
	inviteMessage    byte = iota + 1 // value: the digest of the leader's view
	acceptMessage                    // to the leader
	quitMessage                      // to the leader: the sender has left the epoch
	idleTokenMessage                 // value: the counter
	busyTokenMessage                 // the same, on a lap that another will follow
	wantMessage                      // to the leader: a call waits
	dismissMessage                   // value: a serial number
	goneMessage                      // value: that of the dismissal
)

var messageNames = [...]string{
	inviteMessage: "invite", acceptMessage: "accept", quitMessage: "quit", idleTokenMessage: "token", busyTokenMessage: "token",
	wantMessage: "want", dismissMessage: "dismiss", goneMessage: "gone",
}

func describe(body []byte) string { return messageNames[body[0]] }

// message is the body of every kind.
type message struct {
	epoch epoch
	value uint64
}

func (r *Ring) send(to guarded.Peer, kind byte, m message) {
	r.body = m.appendTo(append(r.body[:0], kind))
	r.Send(to, r.body)
}

func (m message) appendTo(body []byte) []byte {
	for _, field := range [...]uint64{uint64(m.epoch.leader), uint64(m.epoch.incarnation), m.epoch.number, m.value} {
		body = binary.AppendUvarint(body, field)
	}
	return body
}

func decode(m guarded.Message) message {
	var fields [4]uint64
	rest := m.Body[1:]
	for i := range fields {
		value, size := binary.Uvarint(rest)
		if size <= 0 {
			return message{}
		}
		fields[i], rest = value, rest[size:]
	}
	return message{epoch{guarded.Peer(fields[0]), guarded.Incarnation(fields[1]), fields[2]}, fields[3]}
}

func is(kind byte) func(guarded.Message) bool {
	return func(m guarded.Message) bool { return m.Is(kind) }
}

// current is the guard for a message of this node's epoch. Any other is dropped.
func (r *Ring) current(kind byte) func(guarded.Message) bool {
	return func(m guarded.Message) bool { return m.Is(kind) && r.inEpoch() && decode(m).epoch == r.epoch }
}
