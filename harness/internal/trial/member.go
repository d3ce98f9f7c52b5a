package trial

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness/system"
	"github.com/dining-chaos/chaos/impl/guarded"
	"github.com/dining-chaos/chaos/impl/host"
)

// Command is what the coordinator tells a node. Faults never delay it, but a
// paused node hears it late.
type Command struct {
	Kind   CommandKind
	Change int           // for Apply: its place in [Trial.Changes]
	Until  time.Duration // of Rest
}

// CommandKind says what a node is to do.
type CommandKind uint8

// The commands.
const (
	Hold   CommandKind = iota + 1 // take the lock, report Holding, and keep the lock
	Unhold                        // release the lock as usual
	Apply                         // make a change, and report Applied
	Count                         // report Meals
	Drain                         // ask for nothing new; report Progressed at each step, and then Drained
	Write                         // until Unhold, ask for the lock and keep it only as a writer
	Rest                          // begin no round before Until; report Resting once none is open
)

// Report is what a node tells the coordinator.
type Report struct {
	Kind  ReportKind
	Value int
}

// ReportKind says what a node has to tell.
type ReportKind uint8

// The reports.
const (
	Holding ReportKind = iota + 1
	Applied            // Value is the change
	Meals              // Value is the meals since the last such report
	Leading
	Progressed
	Drained
	Resting
	Lost // the client has said that it lost the lock
)

// Member is one incarnation of one node: the system's protocol, and its client.
type Member struct {
	system.Node
	Host *host.Node

	trial    *Trial
	record   func(history.Event)
	report   func(Report)
	reported int // meals
}

// NewMember returns a member that has yet to Start.
func (t *Trial) NewMember(self history.Node, incarnation guarded.Incarnation, record func(history.Event), report func(Report)) *Member {
	// The injector may answer a loss with a hold of more than a lease, which would starve the others under a shorter patience.
	if lease := t.Cluster.Lease; lease > 0 && t.Plan.Patience >= lease*3/2 {
		record = reportingLosses(record, report)
	}
	h := host.NewNode(host.Config{
		Self: self, Incarnation: incarnation, Seed: *t.Plan.Seed, Record: record,
		CheckPeer: func(peer guarded.Peer) error { return t.CheckLink(self, peer) },
	})
	m := &Member{Host: h, trial: t, record: record, report: report, Node: system.Node{
		Run: &t.Run, Self: self, Program: h.Program(), Port: &guarded.Port{}, Sent: h.Sent,
		Lead: func() { report(Report{Kind: Leading}) },
	}}
	if int(self) < t.Plan.Nodes { // a bystander has none
		m.Neighbours = slices.Clone(t.Neighbours[self]) // simulated nodes share the trial
	}
	return m
}

func reportingLosses(record func(history.Event), report func(Report)) func(history.Event) {
	return func(e history.Event) {
		if record(e); e.Kind == history.Lost {
			report(Report{Kind: Lost})
		}
	}
}

// CheckLink refuses a message between nodes that have no link. No fault could reach it in the simulator, and live it would never arrive.
func (t *Trial) CheckLink(from, to history.Node) error {
	switch end, ok := t.Cluster.ServicesEnd(); {
	case ok && to == end:
	case to < 0 || int(to) >= len(t.Names):
		return fmt.Errorf("it sent a message to node number %d, and there is no such node", to)
	case !t.System.Mesh && !slices.Contains(t.Neighbours[from], to):
		return fmt.Errorf("it sent a message to %s, which is not its neighbour; set Mesh in a system whose nodes may all talk to each other", t.Names[to])
	}
	return nil
}

// Start builds the system and the client. It is the node's first step.
func (m *Member) Start() error {
	s := m.trial.System
	if err := s.Build(&m.Node); err != nil || s.Promise.Client == nil || int(m.Self) >= len(m.trial.Header.Nodes) {
		return err
	}
	return s.Promise.Client(&m.Node)
}

// Execute carries out a command. Call it between actions.
func (m *Member) Execute(c Command) error {
	holding := func() { m.report(Report{Kind: Holding}) }
	if c.Kind == Drain {
		m.recordTraffic()
	}
	switch client := m.Client; {
	case c.Kind == Apply && m.Apply == nil:
		return errors.New("the system lists installs or swaps, but its Build did not set Node.Apply")
	case c.Kind == Apply:
		return m.Apply(m.trial.Changes()[c.Change], func() { m.report(Report{Applied, c.Change}) })
	case c.Kind == Hold && client.Hold == nil: // there is no meal to wait for
		holding()
	case c.Kind == Hold:
		client.Hold(holding)
	case c.Kind == Write && client.Write != nil:
		client.Write()
	case c.Kind == Rest && client.Rest != nil:
		client.Rest(c.Until, func() { m.report(Report{Kind: Resting}) })
	case c.Kind == Unhold && client.Unhold != nil:
		client.Unhold()
	case c.Kind == Count && client.Meals != nil:
		m.report(Report{Meals, client.Meals() - m.reported})
		m.reported = client.Meals()
	case c.Kind == Drain && client.Drain == nil:
		m.draining(true)
	case c.Kind == Drain:
		client.Drain(m.draining)
	}
	return nil
}

func (m *Member) draining(done bool) {
	if !done {
		m.report(Report{Kind: Progressed})
		return
	}
	m.record(history.Event{T: m.Host.Now(), Kind: history.Drained, Node: m.Self})
	m.report(Report{Kind: Drained})
}
