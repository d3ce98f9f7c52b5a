package live

import (
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness/internal/counter"
	"github.com/dining-chaos/chaos/harness/system"
)

// The counter's store is in the harness, at the end of the pipes that no fault touches.

// serveCounter is never called for a node that has been killed, so its events come before the crash.
func (r *run) serveCounter(id history.Node, c *child, request counter.Request) {
	if c.counters == nil {
		c.counters = r.trial.Resources(id)
	}
	reply := r.store.Serve(c.counters, request, func(e history.Event) {
		e.T, e.Node = r.Now(), id
		r.Record(e, history.Note{})
	})
	c.send(toNode{Counter: &reply})
}

// withCounter puts the counter between the system and the client.
func (p *process) withCounter(build func(*system.Node) error) func(*system.Node) error {
	return func(n *system.Node) error {
		inner := *n // keeps the lock's port, which the system may look up again at a swap
		if err := build(&inner); err != nil {
			return err
		}
		c, err := n.Program.Add("counter", 0)
		if err == nil {
			p.meal = counter.NewMeal(c, inner.Port, func(r counter.Request) { p.send(fromNode{Counter: &r}) })
			n.Port, n.Apply = p.meal.Port, inner.Apply
		}
		return err
	}
}
