package guarded

import (
	"fmt"
	"slices"
	"time"
)

// maxSteps bounds the reaction to one input, so that an action which never
// disables itself is an error and not a hang.
const maxSteps = 1_000_000

// Program is the components of one node, and their scheduler.
type Program struct {
	async []listed
	next  int // the place in async whose turn it is
	// Most inputs change no timer, so the first to come is remembered.
	deadline      time.Duration `verify:"-"`
	deadlineKnown bool          `verify:"-"`
	timers        []*Timer

	platform   Platform `verify:"-"`
	components []*Component
	declared   []*declaration
}

// NewProgram returns a program with no components.
func NewProgram(platform Platform) *Program { return &Program{platform: platform} }

// Add installs a component that has no actions yet. A name that is used again
// after Remove needs a higher epoch, which keeps the old messages out.
func (p *Program) Add(name string, epoch uint64) (*Component, error) {
	if p.Component(name) != nil {
		return nil, fmt.Errorf("component %q is already installed", name)
	}
	c := &Component{name: name, epoch: epoch, program: p}
	env, err := p.platform.Open(c)
	if err != nil {
		return nil, err
	}
	c.Env = env
	p.components = append(p.components, c)
	return c, nil
}

// Remove takes out a component, if it is there, with its actions and timers.
// Conditions that it put on the actions of others are the caller's to remove.
func (p *Program) Remove(name string) {
	c := p.Component(name)
	if c == nil {
		return
	}
	for len(c.actions) > 0 {
		c.RemoveAction(c.actions[0].label)
	}
	p.timers = slices.DeleteFunc(p.timers, func(t *Timer) bool { return t.owner == c })
	p.deadlineKnown = false
	p.declared = slices.DeleteFunc(p.declared, func(d *declaration) bool { return d.owner == c })
	p.components = slices.DeleteFunc(p.components, func(other *Component) bool { return other == c })
	p.platform.Close(c)
}

// Component returns the component of that name, or nil.
func (p *Program) Component(name string) *Component {
	for _, c := range p.components {
		if c.name == name {
			return c
		}
	}
	return nil
}

// Components returns the components in order of installation.
func (p *Program) Components() []*Component { return slices.Clone(p.components) }

// Settle runs asynchronous actions in turn until none is enabled.
func (p *Program) Settle() error {
	for steps, idle := 0, 0; idle < len(p.async); {
		if p.next >= len(p.async) {
			p.next = 0
		}
		a := p.async[p.next]
		p.next++
		if !a.enabled() {
			idle++
			continue
		}
		if steps++; steps > maxSteps {
			return fmt.Errorf("action %q of %s is still enabled after %d steps", a.label, a.owner.name, maxSteps)
		}
		a.do()
		idle = 0
	}
	return nil
}

func (p *Program) unschedule(a *Action) {
	i := placeOf(a, p.async)
	if i < 0 {
		return
	}
	p.async = slices.Delete(p.async, i, i+1)
	if i < p.next {
		p.next-- // or the action after it would lose its turn
	}
}
