// Package rules states the safety rules of a lock once, for the checks that judge a
// history and for `chaos verify`, which judges states. It is for chaos's own use.
package rules

import "github.com/dining-chaos/chaos/analysis/history"

// Excuse is what can explain that two neighbours held the lock together.
type Excuse uint8

// The excuses. A lease has its own, which depend on time.
const (
	None         Excuse = iota
	OwnSuspicion        // one of the two suspected the other as its own meal began
	AnyMistake          // some node suspected a live one, then or lately
	AnyFault            // there was a fault, a crash or a restart, then or lately
)

// ExcuseOf returns the excuse that a system with this header has.
func ExcuseOf(h history.Header) Excuse {
	switch {
	case h.Exclusion != history.Eventual:
		return None
	case !h.Suspicions:
		return AnyFault
	case h.Global:
		return AnyMistake
	}
	return OwnSuspicion
}

// Covers reports whether an overlap is explained. Suspected says that one of the two suspected the
// other as its own meal began. Lately says that the mistake or the fault that the excuse names was recent.
func (x Excuse) Covers(suspected, lately bool) bool {
	if x == OwnSuspicion {
		return suspected
	}
	return x != None && lately
}
