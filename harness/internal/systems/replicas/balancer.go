package replicas

import (
	"slices"

	"github.com/dining-chaos/chaos/impl/guarded"
	"github.com/dining-chaos/chaos/impl/protocols"
)

// balancer finds a machine for each server, and tells the replicator what became of it.
type balancer struct {
	*guarded.Component
	replicator *protocols.Replicator
	machines   []guarded.Peer
	suspects   func(guarded.Peer) bool
	unplaced   []protocols.Server
	placed     []placement
}

type placement struct {
	server  protocols.Server
	machine guarded.Peer
}

func newBalancer(c *guarded.Component, machines []guarded.Peer, suspects func(guarded.Peer) bool) *balancer {
	b := &balancer{Component: c, machines: slices.Sorted(slices.Values(machines)), suspects: suspects}
	c.Async("place", func() bool { return len(b.unplaced) > 0 && slices.ContainsFunc(b.machines, b.trusts) }, b.place)
	c.Async("give up", func() bool { return slices.ContainsFunc(b.placed, b.suspected) }, b.giveUp)
	c.Sync("machine restarted", func(m guarded.Message) bool { return m.Hello != 0 }, func(m guarded.Message) {
		b.lose(func(p placement) bool { return p.machine == m.From })
	})
	on(c, "server up", serverUp, func(m message) { b.replicator.Up(m.server) })
	on(c, "server lost", serverLost, func(m message) {
		b.lose(func(p placement) bool { return p.server == m.server })
	})
	return b
}

func (b *balancer) start(s protocols.Server)   { b.unplaced = append(b.unplaced, s) }
func (b *balancer) trusts(j guarded.Peer) bool { return !b.suspects(j) }
func (b *balancer) suspected(p placement) bool { return b.suspects(p.machine) }

// place picks the first of the trusted machines that have the fewest servers.
func (b *balancer) place() {
	load := map[guarded.Peer]int{}
	for _, p := range b.placed {
		load[p.machine]++
	}
	trusted := slices.DeleteFunc(slices.Clone(b.machines), b.suspects)
	p := placement{b.unplaced[0], slices.MinFunc(trusted, func(i, j guarded.Peer) int { return load[i] - load[j] })}
	b.unplaced, b.placed = b.unplaced[1:], append(b.placed, p)
	send(b.Component, p.machine, message{kind: startServer, server: p.server})
}

// giveUp also stops the servers, since the suspicion may be a mistake.
func (b *balancer) giveUp() {
	for _, p := range b.placed {
		if b.suspected(p) {
			send(b.Component, p.machine, message{kind: stopServer, server: p.server})
		}
	}
	b.lose(b.suspected)
}

func (b *balancer) lose(lost func(placement) bool) {
	for _, p := range b.placed {
		if lost(p) {
			b.replicator.Lost(p.server)
		}
	}
	b.placed = slices.DeleteFunc(b.placed, lost)
}

// machineOf takes a server that the replicator holds to be live.
func (b *balancer) machineOf(s protocols.Server) guarded.Peer {
	return b.placed[slices.IndexFunc(b.placed, func(p placement) bool { return p.server == s })].machine
}
