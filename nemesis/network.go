package nemesis

import (
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/nemesis/proxy"
)

const (
	maxClogged = 12   // directions
	maxListed  = 4096 // directions in a fault's event
)

// effect is what one fault does to one direction.
type effect struct {
	fault  *activeFault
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

func (in *Injector) partition(f *activeFault, victim history.Node) bool {
	// The peer and the sides are drawn, and the first draws may cut off only nodes that are down.
	for range 8 {
		var hit []direction
		if hit, f.sides = f.cut(in.cluster, victim, f.rand); in.shapeLinks(f, victim, hit, stalled, func() {}) {
			return true
		}
	}
	return false
}

func (in *Injector) delay(f *activeFault, victim history.Node) bool {
	return in.shapeLinks(f, victim, in.cluster.around(victim), proxy.State{Delay: f.Delay, Jitter: f.Jitter}, func() {})
}

func (in *Injector) loss(f *activeFault, victim history.Node) bool {
	return in.shapeLinks(f, victim, in.cluster.around(victim), proxy.State{Loss: f.Loss}, func() {})
}

// reset stalls the links before it cuts them. Otherwise, on loopback, hardly any byte would be in flight to lose.
func (in *Injector) reset(f *activeFault, victim history.Node) bool {
	return in.shapeLinks(f, victim, in.cluster.around(victim), stalled, func() {
		cut := 0
		for _, d := range in.cluster.around(victim) {
			if d.from != victim {
				continue
			}
			if in.live(d) {
				cut += in.traffic(d).Connections
			}
			in.runtime.Reset(victim, d.to)
		}
		if f.metered {
			in.record(history.Event{Kind: history.Cut}.WithValue(f.id).WithAux(int64(cut)), history.Note{})
		}
	})
}

// loseReply is a reset that comes while a reply is on its way.
func (in *Injector) loseReply(f *activeFault, victim history.Node) bool {
	return !f.missed && in.reset(f, victim)
}

// shapeLinks puts the directions in hit into state while f lasts, and calls beforeHeal just before it frees them.
func (in *Injector) shapeLinks(f *activeFault, victim history.Node, hit []direction, state proxy.State, beforeHeal func()) bool {
	healed, ok := in.recordLinkFault(f, victim, hit)
	if !ok {
		return false
	}
	for _, d := range hit {
		in.apply(d, f, state)
	}
	in.after(f.For, func() {
		beforeHeal()
		for _, d := range hit {
			in.lift(d, f)
		}
		healed()
	})
	return true
}

// clog stalls links one by one in the first quarter of the fault, and frees them in another order in the last.
func (in *Injector) clog(f *activeFault, victim history.Node) bool {
	near := append(in.cluster.peers(victim), victim)
	hit := in.cluster.directions(func(d direction) bool { return slices.Contains(near, d.from) })
	f.rand.Shuffle(len(hit), func(i, j int) { hit[i], hit[j] = hit[j], hit[i] })
	hit = hit[:min(len(hit), maxClogged)]
	healed, ok := in.recordLinkFault(f, victim, hit)
	if !ok {
		return false
	}
	freed := f.rand.Perm(len(hit))
	if slices.IsSorted(freed) {
		slices.Reverse(freed)
	}
	start, step := in.runtime.Now(), f.For/4/time.Duration(len(hit))
	for i, d := range hit {
		in.runtime.At(start+time.Duration(i)*step, func() { in.apply(d, f, stalled) })
		in.runtime.At(start+f.For-time.Duration(len(hit)-1-i)*step, func() { in.lift(hit[freed[i]], f) })
	}
	for _, d := range in.cluster.withServices(touches(victim)) {
		in.apply(d, f, stalled)
		in.runtime.At(start+f.For, func() { in.lift(d, f) })
	}
	in.runtime.At(start+f.For, healed)
	return true
}

// recordLinkFault records a network fault, unless each direction that it hits joins a node that is down.
// It leaves out the links to the services, which most programs never use.
func (in *Injector) recordLinkFault(f *activeFault, victim history.Node, hit []direction) (healed func(), ok bool) {
	end, _ := in.cluster.ServicesEnd()
	hit = slices.DeleteFunc(slices.Clone(hit), touches(end))
	if !slices.ContainsFunc(hit, in.live) {
		return nil, false
	}
	note := in.noteFor(victim)
	note.Sides, note.Delay, note.Jitter, note.Loss = f.sides, f.Delay, f.Jitter, f.Loss
	if f.Shape == "halves" && f.Group != nil { // the target has no part in such a cut
		note.Nodes = f.Group
	}
	for _, d := range hit[:min(len(hit), maxListed)] {
		note.Links = append(note.Links, [2]string{in.cluster.Names[d.from], in.cluster.Names[d.to]})
	}
	return in.recordFault(f, note), true
}

func (in *Injector) live(d direction) bool { return !in.Down(d.from) && !in.Down(d.to) }

// nodesTalk reports whether any node has used the network. If none has, what servers send each other says nothing about the lock.
func (in *Injector) nodesTalk() bool {
	fromNode := func(d direction) bool { return !in.cluster.isServer(d.from) }
	in.talked = in.talked || len(in.cluster.Names) == in.cluster.Nodes ||
		slices.ContainsFunc(append(in.cluster.directions(fromNode), in.cluster.withServices(fromNode)...), func(d direction) bool { return in.traffic(d).Arrived > 0 })
	return in.talked
}

func (in *Injector) traffic(d direction) proxy.Traffic {
	if in.meter == nil {
		return proxy.Traffic{}
	}
	return in.meter.Traffic(d.from, d.to)
}

func (in *Injector) apply(d direction, f *activeFault, state proxy.State) {
	in.links[d] = append(in.links[d], effect{f, state, in.traffic(d), in.live(d)})
	in.reshape(d)
}

func (in *Injector) lift(d direction, f *activeFault) {
	i := slices.IndexFunc(in.links[d], func(e effect) bool { return e.fault == f })
	if e := in.links[d][i]; e.live || in.live(d) { // bytes for a dead node would have been lost anyway
		f.touched += e.touched(in.traffic(d))
	}
	in.links[d] = slices.Delete(in.links[d], i, i+1)
	in.reshape(d)
}

// reshape adds up the faults on a direction, so that healing one leaves the others.
func (in *Injector) reshape(d direction) {
	var sum proxy.State
	for _, e := range in.links[d] {
		sum.Stalled = sum.Stalled || e.state.Stalled
		sum.Delay += e.state.Delay
		sum.Jitter += e.state.Jitter
		sum.Loss += (1 - sum.Loss) * e.state.Loss
	}
	in.runtime.Shape(d.from, d.to, sum)
}
