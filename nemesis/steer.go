package nemesis

import (
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
)

// One fault at a time steers a node's client. What it is to do next runs when the node reports, unless the fault has struck by then.

// hold has n take the lock and keep it.
func (in *Injector) hold(f *activeFault, n history.Node, then func()) {
	if m := in.claim(f, n); m != nil {
		m.onHolding = then
		in.diners.Hold(n)
	}
}

// rest has n finish its round, and ask no more.
func (in *Injector) rest(f *activeFault, n history.Node, then func()) {
	m := in.claim(f, n)
	if m != nil && in.steer != nil {
		m.onResting, m.rests = then, true
		in.steer.Rest(n, in.duration)
	}
}

func (in *Injector) write(n history.Node) {
	if in.steer != nil {
		in.steer.Write(n)
	}
}

// claim returns nil for a node that has died since f chose it.
func (in *Injector) claim(f *activeFault, n history.Node) *member {
	if in.Down(n) {
		return nil
	}
	if m := &in.members[n]; m.steered != f {
		m.steered, f.steered = f, append(f.steered, n)
	}
	return &in.members[n]
}

func (in *Injector) later(f *activeFault, d time.Duration, then func()) {
	in.after(d, func() {
		if !f.injected && in.members[f.actor].steered == f {
			then()
		}
	})
}

// letGo gives the nodes that f steers back to their load, but for some.
func (in *Injector) letGo(f *activeFault, except ...history.Node) {
	for _, n := range f.steered {
		m := &in.members[n]
		if m.steered != f || slices.Contains(except, n) {
			continue
		}
		if m.rests {
			in.steer.Rest(n, 0)
		}
		m.steering = steering{}
		in.diners.Unhold(n)
	}
}

// Holding tells the injector that a node which it asked to Hold is eating.
func (in *Injector) Holding(n history.Node) { in.members[n].proceed(&in.members[n].onHolding) }

// Resting tells the injector that a node which it asked to rest has no call open.
func (in *Injector) Resting(n history.Node) { in.members[n].proceed(&in.members[n].onResting) }

// steering is what a fault has a node do.
type steering struct {
	steered              *activeFault
	rests                bool
	onHolding, onResting func()
}

func (s *steering) proceed(next *func()) {
	if then := *next; then != nil && !s.steered.injected {
		*next = nil
		then()
	}
}
