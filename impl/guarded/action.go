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
}

// And strengthens the guard. It replaces any condition of the same name.
func (a *Action) And(name string, holds func() bool) {
	a.RemoveCondition(name)
	a.ands = append(a.ands, condition{name, holds})
}

// RemoveCondition undoes an Or or an And, if there is one of that name.
func (a *Action) RemoveCondition(name string) {
	named := func(c condition) bool { return c.name == name }
	a.ors = slices.DeleteFunc(a.ors, named)
	a.ands = slices.DeleteFunc(a.ands, named)
}

// Replace swaps the statement, and keeps the guard and its conditions. A
// synchronous statement finds its input in [Component.Message].
func (a *Action) Replace(do func()) { a.do = do }

func (a *Action) enabled() bool {
	if !a.guard() && !slices.ContainsFunc(a.ors, func(c condition) bool { return c.holds() }) {
		return false
	}
	return !slices.ContainsFunc(a.ands, func(c condition) bool { return !c.holds() })
}
