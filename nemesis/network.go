package nemesis

import (
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/nemesis/proxy"
)

const (
	mostClogged = 12   // directions
	mostListed  = 4096 // directions in a fault's event
)

// effect is what one fault does to one direction.
type effect struct {
	blow  *blow
	state proxy.State
}

var stalled = proxy.State{Stalled: true}

func (c *Conductor) partition(b *blow, victim history.Node) bool {
	return c.disturb(b, victim, b.cut(c.cast, victim, b.rand), stalled, func() {})
}

func (c *Conductor) delay(b *blow, victim history.Node) bool {
	return c.disturb(b, victim, c.cast.around(victim), proxy.State{Delay: b.Delay, Jitter: b.Jitter}, func() {})
}

// reset stalls the links first: on loopback a cut would hardly ever find a byte in flight.
func (c *Conductor) reset(b *blow, victim history.Node) bool {
	return c.disturb(b, victim, c.cast.around(victim), stalled, func() {
		for _, peer := range c.cast.peers(victim) {
			c.stage.Reset(victim, peer)
		}
	})
}

func (c *Conductor) disturb(b *blow, victim history.Node, hit []direction, state proxy.State, last func()) bool {
	healed, ok := c.openLinks(b, victim, hit)
	if !ok {
		return false
	}
	for _, d := range hit {
		c.apply(d, effect{b, state})
	}
	c.after(b.For, func() {
		last()
		for _, d := range hit {
			c.lift(d, b)
		}
		healed()
	})
	return true
}

// clog stalls over the first quarter of its time, and frees over the last.
func (c *Conductor) clog(b *blow, victim history.Node) bool {
	near := append(c.cast.peers(victim), victim)
	hit := c.cast.directions(func(d direction) bool { return slices.Contains(near, d.from) })
	b.rand.Shuffle(len(hit), func(i, j int) { hit[i], hit[j] = hit[j], hit[i] })
	hit = hit[:min(len(hit), mostClogged)]
	healed, ok := c.openLinks(b, victim, hit)
	if !ok {
		return false
	}
	freed := b.rand.Perm(len(hit))
	if slices.IsSorted(freed) {
		slices.Reverse(freed)
	}
	start, step := c.stage.Now(), b.For/4/time.Duration(len(hit))
	for i, d := range hit {
		c.stage.At(start+time.Duration(i)*step, func() { c.apply(d, effect{b, stalled}) })
		c.stage.At(start+b.For-time.Duration(len(hit)-1-i)*step, func() { c.lift(hit[freed[i]], b) })
	}
	c.stage.At(start+b.For, healed)
	return true
}

// openLinks records a network fault, unless no live pair would feel it.
func (c *Conductor) openLinks(b *blow, victim history.Node, hit []direction) (healed func(), ok bool) {
	if !slices.ContainsFunc(hit, func(d direction) bool { return !c.Down(d.from) && !c.Down(d.to) }) {
		return nil, false
	}
	note := c.naming(victim)
	for _, d := range hit[:min(len(hit), mostListed)] {
		note.Links = append(note.Links, [2]string{c.cast.Names[d.from], c.cast.Names[d.to]})
	}
	return c.open(b, note), true
}

func (c *Conductor) apply(d direction, e effect) {
	c.links[d] = append(c.links[d], e)
	c.reshape(d)
}

func (c *Conductor) lift(d direction, b *blow) {
	c.links[d] = slices.DeleteFunc(c.links[d], func(e effect) bool { return e.blow == b })
	c.reshape(d)
}

// reshape adds up the faults on a direction, so that healing one leaves the others.
func (c *Conductor) reshape(d direction) {
	var sum proxy.State
	for _, e := range c.links[d] {
		sum.Stalled = sum.Stalled || e.state.Stalled
		sum.Delay += e.state.Delay
		sum.Jitter += e.state.Jitter
	}
	c.stage.Shape(d.from, d.to, sum)
}
