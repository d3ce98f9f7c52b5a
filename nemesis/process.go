package nemesis

import (
	"github.com/dining-chaos/chaos/analysis/history"
)

func (c *Conductor) crash(b *blow, victim history.Node) bool {
	if c.Down(victim) || c.lastNode(victim) {
		return false
	}
	if c.cast.isServer(victim) {
		// A history has no crash for a server. It is a fault that is over at
		// once, since the run is to be judged with the server gone.
		defer c.open(b, c.naming(victim))()
	}
	c.kill(victim)
	return true
}

// restart also brings back a named node that an earlier crash took down.
func (c *Conductor) restart(b *blow, victim history.Node) bool {
	if c.lastNode(victim) {
		return false
	}
	healed := func() {}
	if c.cast.isServer(victim) {
		healed = c.open(b, c.naming(victim))
	}
	if !c.Down(victim) {
		c.kill(victim)
	}
	c.after(b.For, func() {
		defer healed()
		if !c.Down(victim) {
			return
		}
		c.members[victim].down = false
		if !c.cast.isServer(victim) {
			c.record(history.Event{Kind: history.Restart, Node: victim}, history.Note{})
		}
		c.stage.Start(victim, b.Wipe)
	})
	return true
}

func (c *Conductor) kill(victim history.Node) {
	if !c.cast.isServer(victim) {
		c.record(history.Event{Kind: history.Crash, Node: victim}, history.Note{})
	}
	c.Died(victim)
	c.stage.Kill(victim)
}

// lastNode reports whether n is the one live node, without which nothing could be judged.
func (c *Conductor) lastNode(n history.Node) bool {
	for other := range history.Node(c.cast.Nodes) {
		if other != n && !c.Down(other) {
			return false
		}
	}
	return !c.Down(n)
}

func (c *Conductor) pause(b *blow, victim history.Node) bool {
	m := &c.members[victim]
	if m.down {
		return false
	}
	healed, life := c.open(b, c.naming(victim)), m.life
	if m.pauses++; m.pauses == 1 {
		c.stage.Pause(victim)
	}
	c.after(b.For, func() {
		if m.life == life {
			if m.pauses--; m.pauses == 0 {
				c.stage.Resume(victim)
			}
		}
		healed()
	})
	return true
}

func (c *Conductor) naming(n history.Node) history.Note {
	return history.Note{Nodes: []string{c.cast.Names[n]}}
}
