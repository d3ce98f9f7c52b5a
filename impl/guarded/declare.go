package guarded

import (
	"slices"
	"time"
)

// declaration is what a component has told `chaos verify` about its state.
type declaration struct {
	owner    *Component
	roots    []any
	counters Counters
}

// DeclareState tells `chaos verify` where the component keeps its variables, so
// that it can see when two orders of events have led to the same state. Each root
// is a pointer. All that it leads to counts, unexported fields too, except a field
// with the tag `verify:"-"`, which is for scratch space.
//
// Variables that only a closure holds cannot be seen: pass a pointer to each of those
// as well. Further calls add to the roots. A component that never calls it can be
// verified too, but only at far smaller bounds. Other runtimes ignore the roots.
func (c *Component) DeclareState(roots ...any) {
	d := c.declaration()
	d.roots = append(d.roots, roots...)
}

// Counters are numbers that rise or fall for ever, such as heights and timestamps, and
// of which a protocol looks only at the differences. Without a bound on meals,
// `chaos verify` adds the same amount to those of all nodes, so that states can recur.
type Counters struct {
	// InState replaces each counter n of the component with renumber(n).
	InState func(renumber func(int64) int64)
	// InMessage returns a message of the component with its counters replaced. It must not change body.
	InMessage func(body []byte, renumber func(int64) int64) []byte
}

// DeclareCounters tells `chaos verify` how to renumber the component's counters.
func (c *Component) DeclareCounters(counters Counters) { c.declaration().counters = counters }

func (c *Component) declaration() *declaration {
	p := c.program
	i := slices.IndexFunc(p.declared, func(d *declaration) bool { return d.owner == c })
	if i < 0 {
		i, p.declared = len(p.declared), append(p.declared, &declaration{owner: c})
	}
	return p.declared[i]
}

// Stopwatch is [Env.Now] for a measurement on which no action depends. Under `chaos verify`, which
// refuses a protocol that calls Now, it gives other times in each replay, and the replays must agree.
func (c *Component) Stopwatch() time.Duration {
	if oracle, ok := c.Env.(Oracle); ok {
		return oracle.AnyTime()
	}
	return c.Now()
}

// Oracle is implemented by the [Env] of `chaos verify`, which tries every output
// of a failure detector. A detector that finds it repeats its answers, and sends no beats.
type Oracle interface {
	// Watch says that the node may come to suspect peer.
	Watch(peer Peer)
	Suspects(peer Peer) bool
	// AnyTime is the clock behind [Component.Stopwatch].
	AnyTime() time.Duration
	// Refuse ends the search, since what was asked for needs the real detector.
	Refuse(reason string)
}
