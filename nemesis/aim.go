package nemesis

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
)

// A fault that raced a meal of 5 ms, or a message, would mostly miss it. So the injector steers a node's client to the
// moment that the fault is aimed at. That node is the fault's actor. It is the victim too, unless the target is a server.

// steerable are [Diners] that can play more parts than a holder's.
type steerable interface {
	// Write has a node take the lock as a writer at the next Hold. A reader that took
	// over from a reader would only keep out the writers that could show an overlap.
	Write(n history.Node)
	// Rest keeps a node from asking until that time, unless it is told to Hold. The
	// runtime calls [Injector.Resting] once the node has no call open.
	Rest(n history.Node, until time.Duration)
}

// begin injects f now or, if it is aimed, once its moment has come or it can wait no longer.
func (in *Injector) begin(f *activeFault) {
	const again = 20 * time.Millisecond
	when, hasTime := f.moment(in.cluster), in.runtime.Now()+again < f.waitsUntil(in.duration)
	named := f.When != "" || in.cluster.means(f.Target, Waiter) || in.cluster.means(f.Target, Idle) // the plan asks for a moment
	if hasTime && f.Target == Leader && in.cluster.ServersElect && len(in.victims(f)) == 0 {        // an election may be going on
		in.after(again, func() { in.begin(f) })
		return
	}
	if when == "" && !named {
		in.injectFirst(f, in.victims(f))
		return
	}
	actors := in.actors(f)
	if earlier := in.heldForAServer(); earlier != nil && when == Held && in.cluster.IsServer(f.Target) {
		actors, f.until, in.members[earlier.actor].steering = append([]history.Node{earlier.actor}, actors...), earlier.until, steering{}
	}
	f.missed = named || (in.cluster.Leased || in.cluster.Kept) && f.target() == Eater
	switch {
	case len(actors) > 0 && !in.busy(actors[0]):
		in.bringAbout(f, when, slices.DeleteFunc(actors, in.busy))
	case named && hasTime:
		in.after(again, func() { in.begin(f) })
	default:
		in.injectFirst(f, in.orServers(f, actors))
	}
}

// bringAbout steers the first of the actors to f's moment.
func (in *Injector) bringAbout(f *activeFault, when Moment, actors []history.Node) {
	latest := f.latest(in.duration)
	if in.cluster.IsServer(f.Target) {
		latest = f.waitsUntil(in.duration)
	}
	f.actor = actors[0]
	in.runtime.At(max(latest, in.runtime.Now()), func() { in.strike(f, false) })
	switch {
	case in.cluster.means(f.Target, Idle):
		in.rest(f, f.actor, func() { in.strike(f, true) })
	case in.cluster.means(f.Target, Waiter):
		in.makeWait(f)
	case when == Acquire:
		in.duringAcquire(f, max(f.Step, 1), nil)
		in.later(f, (latest-in.runtime.Now())/2, func() {
			if f.watch == nil { // its last acquire is still open, so the messages of that one must do
				in.watch(f, max(f.Step, 1))
			}
		})
	case when == Grant: // with the lock free, each acquire takes the same steps, and the last is the grant
		others := in.freeNeighbours(f.actor)
		each(append(others, f.actor), func(n history.Node, done func()) { in.rest(f, n, done) }, func() {
			in.duringAcquire(f, cmp.Or(f.Step, math.MaxInt), others[:min(len(others), 1)])
		})
	default:
		in.onceHeld(f, actors, func() { in.whileHeld(f, when) })
	}
}

// actors lists the nodes that f may steer, the best first.
func (in *Injector) actors(f *activeFault) []history.Node {
	if in.cluster.IsServer(f.Target) || in.cluster.drawn(f.target()) {
		return in.drawVictims(f, false)
	}
	return slices.DeleteFunc(in.victims(f), in.Down)
}

// heldForAServer returns the fault on a server for which a node is keeping the lock, if any. The next such fault
// takes that hold over, since a lock that survives the loss of each server may not survive two in one hold.
func (in *Injector) heldForAServer() *activeFault {
	for n, m := range in.members {
		if f := m.steered; f != nil && f.injected && f.actor == history.Node(n) && m.pauses == 0 && in.cluster.IsServer(f.Target) {
			return f
		}
	}
	return nil
}

// orServers returns the actors, unless f is aimed at a server, or names a node that is down.
func (in *Injector) orServers(f *activeFault, actors []history.Node) []history.Node {
	if in.cluster.IsServer(f.Target) || !in.cluster.drawn(f.target()) {
		return in.victims(f)
	}
	return actors
}

func (in *Injector) freeNeighbours(n history.Node) (list []history.Node) {
	for _, e := range in.cluster.Conflicts {
		if i := slices.Index(e[:], n); i >= 0 && !in.Down(e[1-i]) && !in.busy(e[1-i]) {
			list = append(list, e[1-i])
		}
	}
	return list
}

// each starts something at every node, and calls then once all are done.
func each(nodes []history.Node, start func(n history.Node, done func()), then func()) {
	left := len(nodes) + 1
	done := func() {
		if left--; left == 0 {
			then()
		}
	}
	for _, n := range nodes {
		start(n, done)
	}
	done()
}

// onceHeld has the first of the candidates take the lock. It may never get it, if the lock is unfair or its holder
// keeps it, so soon all are asked, and the actor is whichever holds.
func (in *Injector) onceHeld(f *activeFault, candidates []history.Node, then func()) {
	held := false
	ask := func(nodes []history.Node) {
		for _, n := range nodes {
			if !held && !in.Down(n) && !in.busy(n) {
				in.hold(f, n, func() {
					held, f.actor = true, n
					in.letGo(f, n)
					then()
				})
			}
		}
	}
	if in.cluster.Kept {
		ask(candidates)
		return
	}
	ask(candidates[:1])
	if in.cluster.Leased {
		in.later(f, 2*in.settle(), func() { ask(candidates[1:]) })
	}
}

// settle is the time that a node's messages take to be answered.
func (in *Injector) settle() time.Duration { return 50*time.Millisecond + 4*in.cluster.Latency }

func (in *Injector) whileHeld(f *activeFault, when Moment) {
	if when == Held {
		in.strike(f, true)
		return
	}
	in.later(f, in.settle(), func() {
		if in.watch(f, max(f.Step, 1)); when == Release {
			in.diners.Unhold(f.actor)
		}
	})
}

// makeWait fills the lock with other nodes, and has the actor ask for it.
func (in *Injector) makeWait(f *activeFault) {
	waiter, holders := f.actor, in.freeNeighbours(f.actor)
	if in.cluster.Kept {
		in.onceHeld(f, append(holders, waiter), func() {
			if followers := in.freeNeighbours(f.actor); len(followers) > 0 {
				f.actor = followers[f.rand.IntN(len(followers))]
				in.hold(f, f.actor, nil)
				in.strike(f, true)
			}
		})
		return
	}
	f.rand.Shuffle(len(holders), func(i, j int) { holders[i], holders[j] = holders[j], holders[i] })
	permits := min(len(holders), max(in.cluster.Permits, 1))
	for _, n := range holders[permits:] { // or on an unfair lock the holders might never get their turn
		in.rest(f, n, nil)
	}
	holders = holders[:permits]
	in.rest(f, waiter, func() {
		each(holders, func(n history.Node, done func()) {
			in.write(n)
			in.hold(f, n, done)
		}, func() {
			if f.When == Held {
				f.holders = holders
			}
			in.hold(f, waiter, func() { in.strike(f, false) })
			in.later(f, in.settle(), func() { in.strike(f, true) })
		})
	})
}

// duringAcquire strikes at that step of an acquire. If the acquire is shorter, it strikes at the last step of another.
// Each node in before first takes a turn, since a node that held the lock last may get it again with no message.
func (in *Injector) duringAcquire(f *activeFault, step int, before []history.Node) {
	takeTurn := func(n history.Node, done func()) {
		in.hold(f, n, func() {
			in.rest(f, n, done)
			in.diners.Unhold(n)
		})
	}
	acquire := func() {
		w := in.watch(f, step)
		in.hold(f, f.actor, func() {
			if in.stopWatching(f); w.lastFit == 0 { // the lock sends nothing through the harness
				in.strike(f, false)
				return
			}
			in.duringAcquire(f, w.lastFit, before)
			in.diners.Unhold(f.actor)
		})
	}
	in.rest(f, f.actor, func() { each(before, takeTurn, acquire) })
}

// strike injects f, unless that has happened, and lets the nodes that it has steered go when it is over.
func (in *Injector) strike(f *activeFault, reached bool) {
	if f.injected {
		return
	}
	defer in.stopWatching(f) // only then, so that the message is still on its way
	f.missed = f.missed && !reached
	if in.members[f.actor].steered != f { // another fault killed it first
		in.letGo(f)
		in.injectFirst(f, in.victims(f))
		return
	}
	in.letGo(f, append(f.holders, f.actor)...)
	if !in.injectFirst(f, in.orServers(f, []history.Node{f.actor})) {
		in.letGo(f)
		return
	}
	if f.moment(in.cluster) == Release { // its release may come late, or twice, and must not free its next lock
		in.after(in.settle(), func() {
			if in.members[f.actor].steered == f {
				in.diners.Hold(f.actor)
			}
		})
	}
	keep, successor := in.keepFor(f), history.Nobody
	if in.cluster.Lease > 0 && !in.cluster.Kept && f.kind().lasts == always && !in.cluster.IsServer(f.Target) && !in.cluster.means(f.Target, Idle) {
		successor = in.handOver(f)
	}
	f.until = max(f.until, in.runtime.Now()+keep)
	in.runtime.At(f.until, func() { in.letGo(f, successor) })
}

// keepFor is how long the actor stays at its moment once f has struck.
func (in *Injector) keepFor(f *activeFault) time.Duration {
	keep := f.For + f.kind().holdAfter
	switch {
	case in.cluster.IsServer(f.Target), f.Is(LoseReply): // until the server is back, or the client has tried again
		keep += cmp.Or(in.cluster.Lease, time.Second)
	case in.cluster.Leased && f.Is(Partition) && f.moment(in.cluster) == Held && len(f.holders) == 0:
		keep -= min(f.For/20, 100*time.Millisecond) // a holder that never renews is silent, so let its release run into the cut
	case f.moment(in.cluster) != Held: // what was held up arrives only now
		keep += usualTimeout
	}
	return keep
}

// handOver has a second node hold the lock when the actor's late release or grant arrives, and returns that node.
// Only then does it show whether the actor frees, or takes, a lock that is another's.
//
// A paused holder first wakes to a free lock, which a renewal must not quietly take again. Its client puts
// off the release until three quarters of a lease after waking, so there is time for both.
func (in *Injector) handOver(f *activeFault) history.Node {
	others := slices.DeleteFunc(in.drawVictims(f, false), in.busy)
	if len(others) == 0 || in.steer == nil {
		return history.Nobody
	}
	successor, lease, heal := others[0], in.cluster.Lease, in.runtime.Now()+f.For
	take := func() {
		if !in.Down(successor) && !in.busy(successor) {
			in.write(successor)
			in.hold(f, successor, nil)
		}
	}
	if !f.Is(Pause) {
		take()
		in.runtime.At(heal+max(lease/2, f.Delay), func() { in.letGo(f) })
		return successor
	}
	in.after(f.For-min(lease/8, f.For/2), func() {
		for _, n := range slices.DeleteFunc(others, func(n history.Node) bool { return in.Down(n) || in.members[n].rests }) {
			in.steer.Rest(n, heal+lease*5/8)
		}
	})
	in.runtime.At(heal+lease/2, take)
	in.runtime.At(heal+lease*9/8, func() { in.letGo(f) })
	return successor
}
