package guarded

import (
	"slices"
	"strings"
)

// Stepper takes the place of a program's scheduler and clock, for a model checker
// that chooses each step itself. Protocols have no use for it.
type Stepper struct{ program *Program }

// NewStepper returns the stepper of p.
func NewStepper(p *Program) Stepper { return Stepper{p} }

// Enabled lists the asynchronous actions that could run now, each as its component's name, a colon and its label.
func (s Stepper) Enabled() (names []string) {
	for _, a := range s.program.async {
		if a.enabled() {
			names = append(names, a.owner.name+":"+a.label)
		}
	}
	return names
}

// Run runs the action that Enabled gave that name. It reports false if there is none, or it is not enabled.
func (s Stepper) Run(name string) bool {
	for _, a := range s.program.async {
		if rest, ok := strings.CutPrefix(name, a.owner.name); ok && rest != "" && rest[1:] == a.label && a.enabled() {
			a.do()
			return true
		}
	}
	return false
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

// Expire makes the timeout at that place due.
func (s Stepper) Expire(place int) {
	s.program.timers[place].due, s.program.deadlineKnown = true, false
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

// Counters returns what c has declared about its counters, if anything.
func (s Stepper) Counters(c *Component) Counters {
	for _, d := range s.program.declared {
		if d.owner == c {
			return d.counters
		}
	}
	return Counters{}
}
