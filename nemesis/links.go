package nemesis

import (
	"slices"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/nemesis/proxy"
)

const maxListed = 4096 // directions in a fault's event

// effect is what one fault does to one direction.
type effect struct {
	fault  *injection
	state  proxy.State
	before proxy.Traffic // as the fault began
	live   bool          // both ends were live as the fault began
}

// touched counts the bytes or packets that the effect has acted on. Those that were on their way as it began are among them.
func (e effect) touched(now proxy.Traffic) int64 {
	if e.state.Loss > 0 {
		return now.Lost - e.before.Lost
	}
	return now.Arrived - e.before.Arrived + e.before.Pending
}

var stalled = proxy.State{Stalled: true}

// shapeLinks records the fault, and puts the directions in hit into state. It returns nil if that would have no effect.
func (f *injection) shapeLinks(victim history.Node, hit []direction, state proxy.State) (undo func()) {
	if !f.recordOnLinks(victim, hit) {
		return nil
	}
	f.apply(state, hit...)
	return func() {
		f.lift(hit...)
		f.recordHeal()
	}
}

// recordOnLinks records a network fault, unless each direction that it hits joins a node that is down.
// It leaves out the links to the services, which most programs never use.
func (f *injection) recordOnLinks(victim history.Node, hit []direction) bool {
	cluster := f.in.cluster
	end, _ := cluster.ServicesEnd()
	hit = slices.DeleteFunc(slices.Clone(hit), touches(end))
	if !slices.ContainsFunc(hit, f.in.live) {
		return false
	}
	note := f.noteFor(victim)
	if f.Group != nil && f.traits.Has(history.Isolates) { // the target has no part in such a cut
		note.Nodes = f.Group
	}
	for _, d := range hit[:min(len(hit), maxListed)] {
		note.Links = append(note.Links, [2]string{cluster.Names[d.from], cluster.Names[d.to]})
	}
	f.recordStart(note)
	return true
}

func (in *Injector) live(d direction) bool { return !in.Down(d.from) && !in.Down(d.to) }

// inUse reports whether a direction joins live ends, and has carried anything so far.
func (in *Injector) inUse(d direction) bool {
	return in.live(d) && in.runtime.Traffic(d.from, d.to).Arrived > 0
}

// nodesTalk is false if only servers have used the network. What they send each other then says nothing about the lock.
func (in *Injector) nodesTalk() bool {
	return in.someNodeTalked() || len(in.cluster.Names) == in.cluster.Nodes
}

func (in *Injector) someNodeTalked() bool {
	fromNode := func(d direction) bool { return !in.cluster.isServer(d.from) }
	used := func(d direction) bool { return in.runtime.Traffic(d.from, d.to).Arrived > 0 }
	in.talked = in.talked || slices.ContainsFunc(append(in.cluster.directions(fromNode), in.cluster.withServices(fromNode)...), used)
	return in.talked
}

func (f *injection) apply(state proxy.State, directions ...direction) {
	in := f.in
	for _, d := range directions {
		in.links[d] = append(in.links[d], effect{f, state, in.runtime.Traffic(d.from, d.to), in.live(d)})
		in.reshape(d)
	}
}

func (f *injection) lift(directions ...direction) {
	in := f.in
	for _, d := range directions {
		i := slices.IndexFunc(in.links[d], func(e effect) bool { return e.fault == f })
		if i < 0 {
			continue
		}
		e := in.links[d][i]
		if e.live || in.live(d) { // bytes for a dead node would have been lost anyway
			f.touched += e.touched(in.runtime.Traffic(d.from, d.to))
		}
		in.links[d] = slices.Delete(in.links[d], i, i+1)
		in.reshape(d)
	}
}

// hasTouchedTraffic reports whether the fault has acted on any traffic so far.
func (f *injection) hasTouchedTraffic() bool {
	touched := f.touched
	for d, effects := range f.in.links {
		for _, e := range effects {
			if e.fault == f {
				touched += e.touched(f.in.runtime.Traffic(d.from, d.to))
			}
		}
	}
	return touched > 0
}

// reshape adds up the faults on a direction, so that healing one leaves the others.
func (in *Injector) reshape(d direction) {
	var sum proxy.State
	for _, e := range in.links[d] {
		sum.Stalled = sum.Stalled || e.state.Stalled
		sum.Deaf = sum.Deaf || e.state.Deaf && in.cluster.deafens(d)
		sum.Delay += e.state.Delay
		sum.Jitter += e.state.Jitter
		sum.Loss += (1 - sum.Loss) * e.state.Loss
	}
	in.runtime.Shape(d.from, d.to, sum)
}
