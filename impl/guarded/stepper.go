package guarded

import (
	"slices"
	"time"
)

// Stepper takes the place of a program's scheduler and clock, for a model checker
// that chooses each step itself. Protocols have no use for it.
type Stepper struct{ program *Program }

// NewStepper returns the stepper of p.
func NewStepper(p *Program) Stepper { return Stepper{p} }

// Enabled lists the places of the asynchronous actions that could run now.
func (s Stepper) Enabled() (places []int) {
	for i, a := range s.program.async {
		if a.enabled() {
			places = append(places, i)
		}
	}
	return places
}

// Run runs the statement of the asynchronous action at that place, and returns its label.
func (s Stepper) Run(place int) string {
	a := s.program.async[place]
	a.do()
	return a.label
}

// Timeouts lists the places of the timeouts that are set and not yet due. If an
// ordinary timer is set, timed is its component.
func (s Stepper) Timeouts() (places []int, timed *Component) {
	for i, t := range s.program.timers {
		switch {
		case !t.set || t.due:
		case t.timeout:
			places = append(places, i)
		default:
			timed = t.owner
		}
	}
	return places, timed
}

// Expire makes the timeout at that place due, and returns the time for which it was set.
func (s Stepper) Expire(place int) time.Duration {
	t := s.program.timers[place]
	t.due = true
	return t.at
}

// Undeclared returns a component that has actions and has not declared its state, or nil.
func (s Stepper) Undeclared() *Component {
	for _, c := range s.program.components {
		declares := func(d *declaration) bool { return d.owner == c && len(d.roots) > 0 }
		if len(c.actions) > 0 && !slices.ContainsFunc(s.program.declared, declares) {
			return c
		}
	}
	return nil
}

// Counters returns what the component of that name has declared about its counters, if anything.
func (s Stepper) Counters(name string) Counters {
	for _, d := range s.program.declared {
		if d.owner.name == name {
			return d.counters
		}
	}
	return Counters{}
}
