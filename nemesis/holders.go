package nemesis

import (
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
)

// leaseClients are [Diners] that can also play the parts which a test of a lease needs.
type leaseClients interface {
	// Write has a node take the lock as a writer at the next Hold. A reader that took
	// over from a reader would only keep out the writers that could show an overlap.
	Write(n history.Node)
	// Rest keeps a node from asking until that time, unless it is told to Hold.
	Rest(n history.Node, until time.Duration)
}

// begin injects f now or, if it needs a holder, once one eats or f can wait no longer.
func (in *Injector) begin(f *activeFault) {
	if in.awaitsLeader(f) {
		in.after(20*time.Millisecond, func() { in.begin(f) })
		return
	}
	forgets := f.Is(Restart) && in.cluster.leasedServer(f.Target) // a holder must be there to show whether the server forgets it
	if f.target() != Eater && !forgets {
		in.injectFirst(f, in.victims(f))
		return
	}
	eaters := in.drawVictims(f, false)
	f.noHolder = in.cluster.Leased && !forgets
	if len(eaters) == 0 || in.busy(eaters[0]) {
		in.injectFirst(f, in.orServers(f, eaters))
		return
	}
	first, asked, latest := eaters[0], eaters[:1], f.latest(in.duration)
	if in.cluster.Kept {
		asked = slices.DeleteFunc(eaters, in.busy)
	}
	if forgets {
		latest = max(f.waitsUntil(in.duration), in.runtime.Now())
	}
	in.runtime.At(latest, func() {
		switch {
		case f.injected:
		case in.members[first].waiting == f:
			in.injectAtEater(f, first)
		default: // another fault killed it first
			in.unhold(f, history.Nobody)
			in.injectFirst(f, in.victims(f))
		}
	})
	for _, n := range asked {
		in.hold(f, n)
	}
}

// awaitsLeader reports whether f is aimed at the leading server, and has time to wait for an election to end.
func (in *Injector) awaitsLeader(f *activeFault) bool {
	return f.Target == Leader && in.cluster.ServersElect && len(in.victims(f)) == 0 && in.runtime.Now() < f.waitsUntil(in.duration)
}

// leasedServer reports whether the target is a server, in a run that a lease judges.
func (c Cluster) leasedServer(target string) bool {
	return c.Lease > 0 && c.IsServer(target)
}

// orServers returns the eaters, unless f only needs a holder and is aimed at a server.
func (in *Injector) orServers(f *activeFault, eaters []history.Node) []history.Node {
	if f.target() != Eater {
		return in.victims(f)
	}
	return eaters
}

func (in *Injector) hold(f *activeFault, n history.Node) {
	in.members[n].waiting, f.held = f, append(f.held, n)
	in.diners.Hold(n)
}

// unhold lets the meals end that f is waiting for or keeping open, except that of one node.
func (in *Injector) unhold(f *activeFault, except history.Node) {
	for _, n := range f.held {
		if m := &in.members[n]; m.waiting == f && n != except {
			m.waiting = nil
			in.diners.Unhold(n)
		}
	}
}

// injectAtEater injects f now that the node which it was waiting for eats, and lets that meal end when f is over.
func (in *Injector) injectAtEater(f *activeFault, eater history.Node) {
	in.unhold(f, eater)
	if !in.injectFirst(f, in.orServers(f, []history.Node{eater})) {
		in.unhold(f, history.Nobody)
		return
	}
	keep, successor := f.For+f.kind().holdAfter, history.Nobody
	switch {
	case f.target() != Eater:
		keep += in.cluster.Lease
	case in.cluster.Leased && f.Is(Partition): // a holder that never renews is silent, so let its release run into the cut
		keep -= min(f.For/20, 100*time.Millisecond)
	}
	if clients, ok := in.diners.(leaseClients); ok && in.cluster.Lease > 0 && !in.cluster.Kept && f.kind().lasts == always {
		successor = in.handOver(f, eater, clients)
	}
	in.after(keep, func() { in.unhold(f, successor) })
}

// handOver has a second node hold the lock when the first one's late release arrives, and returns that node. Only then
// does it show whether the release frees a lock that is no longer its own.
//
// A paused holder first wakes to a free lock, which a renewal must not quietly take again. Its client puts
// off the release until three quarters of a lease after waking, so there is time for both.
func (in *Injector) handOver(f *activeFault, first history.Node, clients leaseClients) history.Node {
	others := slices.DeleteFunc(in.drawVictims(f, false), in.busy)
	if len(others) == 0 {
		return history.Nobody
	}
	successor, lease, heal := others[0], in.cluster.Lease, in.runtime.Now()+f.For
	take := func() {
		if !in.Down(successor) && !in.busy(successor) {
			clients.Write(successor)
			in.hold(f, successor)
		}
	}
	if !f.Is(Pause) {
		take()
		in.runtime.At(heal+lease/2, func() { in.unhold(f, first) })
		return successor
	}
	in.after(f.For-min(lease/8, f.For/2), func() {
		for _, n := range slices.DeleteFunc(others, in.Down) {
			clients.Rest(n, heal+lease*5/8)
		}
	})
	in.runtime.At(heal+lease/2, take)
	in.runtime.At(heal+lease*9/8, func() { in.unhold(f, first) })
	return successor
}
