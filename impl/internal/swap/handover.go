package swap

import "github.com/dining-chaos/chaos/impl/guarded"

// The labels of the actions that hand over from one lock to the next.
const (
	destroy  = "SWP5 destroy the old lock"
	activate = "SWP6 activate the new lock"
)

// Stage is how far one member has come in replacing a lock.
type Stage uint8

// The stages. In Draining and Waiting the member holds new calls.
const (
	Settled  Stage = iota // it has no step to take
	Draining              // another lock is wanted, and the member has yet to say that it is done with the old one
	Waiting               // it has said so, and has yet to start the new one
)

// Place is where one member runs a lock that can be replaced: a [Switch], or a scope of a sidecar.
type Place interface {
	Stage() Stage
	// Drained holds when no call that an earlier lock granted is still under way here.
	Drained() bool
	// Retire gives up the earlier lock for good, and tells the other members.
	Retire()
	// Agreed holds when every member that counts has told of the same.
	Agreed() bool
	// Activate starts the new lock, and hands it the calls that were held.
	Activate()
}

// Handover takes each place from one lock to the next. No member starts the new
// lock before all have drained the old one, so no two serve calls under different locks.
type Handover struct {
	places          func() []Place
	drained, agreed func(Place) bool
}

// NewHandover adds the two actions to c.
func NewHandover(c *guarded.Component, places func() []Place) *Handover {
	h := &Handover{places: places, drained: Place.Drained, agreed: Place.Agreed}
	c.Async(destroy, func() bool { return h.toRetire() != nil }, func() { h.toRetire().Retire() })
	c.Async(activate, func() bool { return h.toActivate() != nil }, func() { h.toActivate().Activate() })
	return h
}

// Enabled reports whether either action is about to run.
func (h *Handover) Enabled() bool { return h.toRetire() != nil || h.toActivate() != nil }

func (h *Handover) toRetire() Place   { return h.first(Draining, h.drained) }
func (h *Handover) toActivate() Place { return h.first(Waiting, h.agreed) }

func (h *Handover) first(stage Stage, ready func(Place) bool) Place {
	for _, p := range h.places() {
		if p.Stage() == stage && ready(p) {
			return p
		}
	}
	return nil
}
