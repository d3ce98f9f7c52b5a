package guarded

import "slices"

// Action is a guard and a statement. It is enabled when its base guard or any
// Or condition holds, and every And condition does: so a later Or cannot
// bypass an And that was added for safety.
type Action struct {
	label   string
	guard   func() bool
	do      func()
	ors     []condition
	ands    []condition
	owner   *Component
	sync    bool
	removed bool
	quiet   bool
}

type condition struct {
	name  string
	holds func() bool
}

// Label names the action within its component.
func (a *Action) Label() string { return a.label }

// Or weakens the guard. It replaces any condition of the same name.
func (a *Action) Or(name string, holds func() bool) {
	a.RemoveCondition(name)
	a.ors = append(a.ors, condition{name, holds})
	a.compile()
}

// And strengthens the guard. It replaces any condition of the same name.
func (a *Action) And(name string, holds func() bool) {
	a.RemoveCondition(name)
	a.ands = append(a.ands, condition{name, holds})
	a.compile()
}

// RemoveCondition undoes an Or or an And, if there is one of that name.
func (a *Action) RemoveCondition(name string) {
	named := func(c condition) bool { return c.name == name }
	a.ors = slices.DeleteFunc(a.ors, named)
	a.ands = slices.DeleteFunc(a.ands, named)
	a.compile()
}

// Quiet promises that a synchronous statement changes nothing that the guard of an asynchronous action reads.
// A heartbeat that enables only such actions then costs no scan of those guards, some of which look at every peer.
func (a *Action) Quiet() { a.quiet = true }

// Replace swaps the statement, and keeps the guard and its conditions. A
// synchronous statement finds its input in [Component.Message].
func (a *Action) Replace(do func()) { a.do, a.quiet = do, false }

// compile puts the conditions together, and gives the result to the list that tries the action.
func (a *Action) compile() {
	enabled := a.guard
	for _, c := range a.ors {
		rest, holds := enabled, c.holds
		enabled = func() bool { return rest() || holds() }
	}
	for _, c := range a.ands {
		rest, holds := enabled, c.holds
		enabled = func() bool { return rest() && holds() }
	}
	list := a.owner.program.async
	if a.sync {
		list = a.owner.sync
	}
	if i := placeOf(a, list); i >= 0 {
		list[i].enabled = enabled
	}
}

// listed is an action beside its guard with all its conditions. Most guards are false, and a
// scan of these touches little memory, which sets the speed of a simulation of many nodes.
type listed struct {
	*Action
	enabled func() bool
}

func placeOf(a *Action, list []listed) int {
	return slices.IndexFunc(list, func(l listed) bool { return l.Action == a })
}
