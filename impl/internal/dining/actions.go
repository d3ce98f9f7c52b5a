package dining

import (
	"fmt"
	"slices"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/impl/guarded"
)

// The labels of the paper's actions.
const (
	BecomeHungry         = "1 become hungry"
	RequestMissingForks  = "2 request missing forks"
	SendForkOrDefer      = "3 send fork or defer"
	ObtainSharedFork     = "4 obtain shared fork"
	EnterCriticalSection = "5 enter critical section"
	ExitCriticalSection  = "6 exit critical section"
)

// oracle names the condition that Consult adds to Action 5.
const oracle = "oracle"

func (d *Diner) addActions() {
	d.Async(BecomeHungry,
		func() bool { return d.state == thinking && d.port.Asked() },
		func() { d.state = hungry })

	d.Async(RequestMissingForks,
		func() bool { return d.state == hungry && slices.ContainsFunc(d.edges, edge.canRequest) },
		d.requestMissingForks)

	d.Sync(SendForkOrDefer,
		func(m guarded.Message) bool { return m.Is(requestMessage) && d.edge(m.From) != nil },
		d.sendForkOrDefer)

	d.Sync(ObtainSharedFork,
		func(m guarded.Message) bool { return m.Is(forkMessage) && d.edge(m.From) != nil },
		func(m guarded.Message) { d.receiveFork(m).fork = true })

	d.Async(EnterCriticalSection,
		func() bool { return d.state == hungry && d.port.Asked() && d.HoldsEveryFork() },
		d.enterCriticalSection)

	d.Async(ExitCriticalSection,
		func() bool { return d.state == eating && d.port.Releasing() },
		d.exitCriticalSection)
}

// Consult completes the guard of Action 5: suspicion stands in for a missing fork.
func (d *Diner) Consult(suspects func(guarded.Peer) bool) {
	d.suspects = suspects
	blocks := func(e edge) bool { return !e.fork && !suspects(e.peer) }
	d.Action(EnterCriticalSection).Or(oracle, func() bool {
		return d.state == hungry && d.port.Asked() && !slices.ContainsFunc(d.edges, blocks)
	})
}

func (d *Diner) requestMissingForks() {
	for e := range d.eachEdge {
		if e.canRequest() {
			d.sendRequest(e)
			e.token = false
		}
	}
}

func (d *Diner) sendForkOrDefer(m guarded.Message) {
	e, theirs := d.receiveRequest(m)
	e.token = true
	if d.state == thinking || (d.state == hungry && d.priority().below(theirs)) {
		d.sendFork(e)
		e.fork = false
	}
}

func (d *Diner) enterCriticalSection() {
	d.state, d.began = eating, d.Stopwatch()
	d.port.Grant(guarded.Grant{})
}

func (d *Diner) exitCriticalSection() {
	d.lower()
	d.think()
	d.sendDeferredForks()
}

func (d *Diner) sendDeferredForks() {
	for e := range d.eachEdge {
		if e.token && e.fork {
			d.sendFork(e)
			e.fork = false
		}
	}
}

// lower is the procedure Lower, with its postcondition.
func (d *Diner) lower() {
	height := d.strategy.Lower(d.view())
	if height >= d.height {
		d.Fail(fmt.Errorf("the Lower strategy took the height from %d to %d, but it must fall", d.height, height))
	}
	d.height = height
}

type priority struct {
	height int64
	id     history.Node
}

func (x priority) below(y priority) bool {
	return x.height < y.height || (x.height == y.height && x.id < y.id)
}
