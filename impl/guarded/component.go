package guarded

import (
	"fmt"
	"slices"
)

// Component is one protocol instance: its actions, its timers and its [Env].
type Component struct {
	Env
	// Describe, if set, names the type of a message in a word or two, for the history and the message diagram.
	Describe func(body []byte) string

	name    string
	epoch   uint64
	program *Program
	actions []*Action
	sync    []listed
	message Message
}

// Name identifies the component within its program, and to its peers.
func (c *Component) Name() string { return c.name }

// Epoch tells this installation from earlier ones of the same name.
func (c *Component) Epoch() uint64 { return c.epoch }

// Program returns the program that runs the component.
func (c *Component) Program() *Program { return c.program }

// Async adds an action that the scheduler runs whenever it is enabled.
func (c *Component) Async(label string, guard func() bool, do func()) *Action {
	a := c.add(&Action{label: label, guard: guard, do: do})
	c.program.async = append(c.program.async, listed{a, a.guard})
	return a
}

// Sync adds an action that is tried once on each message.
func (c *Component) Sync(label string, guard func(Message) bool, do func(Message)) *Action {
	a := c.add(&Action{
		label: label,
		guard: func() bool { return guard(c.message) },
		do:    func() { do(c.message) },
		sync:  true,
	})
	c.sync = append(c.sync, listed{a, a.guard})
	return a
}

// Message is the input to the synchronous actions that are now being tried.
func (c *Component) Message() Message { return c.message }

func (c *Component) add(a *Action) *Action {
	if c.Action(a.label) != nil {
		panic(fmt.Sprintf("guarded: %s has two actions labelled %q", c.name, a.label))
	}
	a.owner = c
	c.actions = append(c.actions, a)
	return a
}

// Action returns the action with that label, or nil.
func (c *Component) Action(label string) *Action {
	for _, a := range c.actions {
		if a.label == label {
			return a
		}
	}
	return nil
}

// RemoveAction takes out the action with that label, if there is one.
func (c *Component) RemoveAction(label string) {
	if a := c.Action(label); a != nil {
		a.removed = true
		c.actions = slices.DeleteFunc(c.actions, func(a *Action) bool { return a.removed })
		c.sync = slices.DeleteFunc(c.sync, func(l listed) bool { return l.removed })
		c.program.unschedule(a)
	}
}

// Deliver runs the synchronous actions that m enables. Runtimes call it.
// It reports whether the program must settle, which it need not if all of them were [Action.Quiet].
func (c *Component) Deliver(m Message) (changed bool) {
	c.message = m
	enabled := make([]*Action, 0, 4)
	for _, a := range c.sync {
		if a.enabled() {
			enabled = append(enabled, a.Action)
		}
	}
	for _, a := range enabled {
		if !a.removed {
			a.do()
			changed = changed || !a.quiet
		}
	}
	c.message = Message{}
	return changed
}
