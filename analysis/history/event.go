package history

import "time"

// Event is one line of a history. Its [Kind] says which fields count.
type Event struct {
	T     time.Duration // since the run began
	Value int64
	Aux   int64
	Node  Node
	Peer  Node
	Note  int32 // 1 + its place in [History.Notes]; 0 for none
	Kind  Kind
	Flags Flags
}

// Flags are an event's yes-or-no fields.
type Flags uint8

// HasValue and HasAux tell a zero from a field left out.
const (
	HasValue Flags = 1 << iota
	HasAux
	Unplanned // "unplanned": no nemesis caused this crash
	Pending   // "pending": the lock has yet to answer this exit's release
	Fork      // "fork": see SendRequest
	Token     // "token": see SendRequest
	Failed    // "failed": the operation was refused, or had no answer
	Shared    // "shared": the node asks for the lock as a reader
)

// Has reports whether all of flags are set.
func (e Event) Has(flags Flags) bool { return e.Flags&flags == flags }

// WithValue returns e with its first number set.
func (e Event) WithValue(v int64) Event {
	e.Value, e.Flags = v, e.Flags|HasValue
	return e
}

// WithAux returns e with its second number set.
func (e Event) WithAux(v int64) Event {
	e.Aux, e.Flags = v, e.Flags|HasAux
	return e
}
