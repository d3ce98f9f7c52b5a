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

// Kind is what happened. The comments give the keys of Value and Aux in a file.
type Kind uint8

// The kinds of event.
const (
	Hungry   Kind = iota + 1 // Node; Value "height", Aux "due"
	Eat                      // Node; Value "fence"
	Exit                     // Node; Value "height" (the new one), Aux "sent" (protocol messages of this incarnation so far)
	Released                 // Node: the lock answered a Pending exit
	Suspect                  // Node, Peer
	Trust                    // Node, Peer
	Crash                    // Node; Note.Cause
	Restart                  // Node
	Fault                    // Value "id"; Note.Kind, Nodes and Links
	Heal                     // Value "id"
	Install                  // Note.Component
	Stall                    // Value "ns", ending at T; Note.Cause: the host, not the system, stood still
	End

	// Join says that Node set up its end of the edge to Peer, with the Fork and
	// Token shown. Value "session" is the same at both ends, and new whenever
	// either end restarts or the protocol is installed anew. Aux is "height".
	Join
	// SendRequest and the three after it carry Node, Peer, and the Fork and
	// Token that Node held just before. Requests carry Value "height".
	SendRequest
	RecvRequest
	SendFork
	RecvFork

	// Interrupted stands in place of End when the run was stopped early. No
	// event follows it, but it is no evidence that the run lasted long enough.
	Interrupted
)
