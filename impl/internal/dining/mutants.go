package dining

import "slices"

// DropLateFork plants an Action 4 that keeps a fork only while hungry.
func DropLateFork(d *Diner) {
	d.Action(ObtainSharedFork).Replace(func() {
		d.receiveFork(d.Message()).fork = d.state == hungry
	})
}

// EatOnAnySuspicion plants an oracle by which one suspected neighbour excuses
// every missing fork.
func EatOnAnySuspicion(d *Diner) {
	d.Action(EnterCriticalSection).Or(oracle, func() bool {
		return d.state == hungry && slices.ContainsFunc(d.edges, func(e edge) bool { return d.suspects(e.peer) })
	})
}

// ForgeFork plants an Action 5 that claims the forks of suspected neighbours.
func ForgeFork(d *Diner) {
	d.Action(EnterCriticalSection).Replace(func() {
		for e := range d.eachEdge {
			e.fork = true
		}
		d.enterCriticalSection()
	})
}

// ForgetDeferred plants an Action 6 that sends no forks.
func ForgetDeferred(d *Diner) {
	d.Action(ExitCriticalSection).Replace(func() {
		d.lower()
		d.think()
	})
}

// GrantWhileEating plants an Action 3 that treats eating as thinking.
func GrantWhileEating(d *Diner) {
	d.Action(SendForkOrDefer).Replace(func() {
		e, theirs := d.receiveRequest(d.Message())
		e.token = true
		if d.state != hungry || d.priority().below(theirs) {
			d.sendFork(e)
			e.fork = false
		}
	})
}

// KeepFork plants an Action 6 that sends deferred forks and keeps them too.
func KeepFork(d *Diner) {
	d.Action(ExitCriticalSection).Replace(func() {
		d.lower()
		d.think()
		for e := range d.eachEdge {
			if e.token && e.fork {
				d.sendFork(e)
			}
		}
	})
}

// NoLower plants an Action 6 that leaves the height as it is.
func NoLower(d *Diner) {
	d.Action(ExitCriticalSection).Replace(func() {
		d.think()
		d.sendDeferredForks()
	})
}

// NoRerequest plants an Action 2 that runs once for each hunger, so a fork
// that was yielded is never asked for again.
func NoRerequest(d *Diner) {
	asked := false
	d.DeclareState(&asked)
	d.Action(BecomeHungry).Replace(func() {
		d.state, asked = hungry, false
	})
	d.Action(RequestMissingForks).And("once", func() bool { return !asked })
	d.Action(RequestMissingForks).Replace(func() {
		d.requestMissingForks()
		asked = true
	})
}

// TiesDefer plants an Action 3 that compares heights and forgets the ids.
func TiesDefer(d *Diner) {
	d.Action(SendForkOrDefer).Replace(func() {
		e, theirs := d.receiveRequest(d.Message())
		e.token = true
		if d.state == thinking || (d.state == hungry && d.height < theirs.height) {
			d.sendFork(e)
			e.fork = false
		}
	})
}

// WaitAlone plants an oracle that a diner with several neighbours does not
// believe when it suspects them all.
func WaitAlone(d *Diner) {
	d.Action(EnterCriticalSection).And("not alone", func() bool {
		return d.HoldsEveryFork() || len(d.edges) < 2 || slices.ContainsFunc(d.edges, func(e edge) bool { return !d.suspects(e.peer) })
	})
}

// ForkByID plants a rejoin that gives the fork to the higher id, though the other may be eating with it.
func ForkByID(d *Diner) {
	d.Action(rejoin).Replace(func() {
		e := d.edge(d.Message().From)
		d.begin(e, d.Message().Hello, d.Self() > e.peer)
	})
}

// KeepStrategy plants an Action 6 that goes on with the first strategy after a swap.
func KeepStrategy(d *Diner) {
	first := d.strategy
	d.DeclareState(&first)
	d.Action(ExitCriticalSection).Replace(func() {
		d.strategy = first
		d.exitCriticalSection()
	})
}
