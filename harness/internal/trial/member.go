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
	"github.com/dining-chaos/chaos/nemesis"
	"github.com/dining-chaos/chaos/workloads"
)

// Command is what the coordinator tells a node. Faults never delay it, but a
// paused node hears it late.
type Command struct {
	Kind   CommandKind
	Change int           // for Apply: its place in [Trial.Changes]
	Order  nemesis.Order // for Steer
}

// CommandKind says what a node is to do.
type CommandKind uint8

// The commands.
const (
	Steer CommandKind = iota + 1 // carry out a scenario's order, and report Obeyed
	Apply                        // make a change, and report Applied
	Count                        // report Meals
	Tell                         // report Told
	Drain                        // ask for nothing new; report Progressed at each step, and then Drained
)

// Report is what a node tells the coordinator.
type Report struct {
	Kind   ReportKind
	Value  int
	Status workloads.Status `json:",omitzero"` // of Told
}

// ReportKind says what a node has to tell.
type ReportKind uint8

// The reports.
const (
	Obeyed  ReportKind = iota + 1 // Value is the order's number
	Applied                       // Value is the change
	Meals                         // Value is the meals since the last such report
	Leading
	Progressed
	Drained
	Lost      // the client has said that it lost the lock; Value is the age of that hold, in nanoseconds
	OtherLost // the same, of a thread that no scenario has made hold
	Told
	Restarted // the node is ready again
)

// Member is one incarnation of one node: the system's protocol, and its client.
type Member struct {
	system.Node
	Host *host.Node

	trial    *Trial
	record   func(history.Event)
	report   func(Report)
	reported int // meals
	holder   int // the thread that has obeyed the present order to hold, or -1
}

// NewMember returns a member that has yet to Start.
func (t *Trial) NewMember(self history.Node, incarnation guarded.Incarnation, record func(history.Event), report func(Report)) *Member {
	m := &Member{trial: t, record: record, report: report, holder: -1}
	if t.MayLose() {
		record = m.reportingLosses(record)
	}
	h := host.NewNode(host.Config{
		Self: self, Incarnation: incarnation, Seed: t.Plan.Seed, Record: record,
		CheckPeer: func(peer guarded.Peer) error { return t.CheckLink(self, peer) },
	})
	m.Host, m.Node = h, system.Node{
		Run: &t.Run, Self: self, Restarted: incarnation != host.First, Program: h.Program(), Port: &guarded.Port{}, Sent: h.Sent,
		Lead: func() { report(Report{Kind: Leading}) },
	}
	for i, all := 1, t.Load.Ports(); i < all; i++ {
		m.MorePorts = append(m.MorePorts, &guarded.Port{Request: guarded.Request{Thread: i * max(t.Plan.Threads, 1) / all}})
	}
	if int(self) < t.Plan.Nodes { // a bystander has none
		m.Neighbours = slices.Clone(t.Neighbours[self]) // simulated nodes share the trial
	}
	return m
}

// MayLose reports whether a holder may say that it has lost the lock.
func (t *Trial) MayLose() bool { return t.Cluster.External || t.Cluster.Expires }

func (m *Member) reportingLosses(record func(history.Event)) func(history.Event) {
	granted := map[[2]int32]time.Duration{} // by thread and key
	return func(e history.Event) {
		record(e)
		switch hold := [2]int32{int32(e.Thread), int32(e.Key())}; e.Kind {
		case history.Eat:
			granted[hold] = e.T
		case history.Released: // a loss may still be recorded after the exit
			delete(granted, hold)
		case history.Lost:
			r := Report{Kind: Lost, Value: int(e.T - granted[hold])}
			if e.Thread > 0 && int(e.Thread)-1 != m.holder {
				r.Kind = OtherLost
			}
			m.report(r)
		}
	}
}

// CheckLink refuses a message between nodes that have no link. No fault could reach it in the simulator, and live it would never arrive.
func (t *Trial) CheckLink(from, to history.Node) error {
	end, hasServices := t.Cluster.ServicesEnd()
	switch {
	case to == from, hasServices && to == end:
	case to < 0 || int(to) >= len(t.Names):
		return fmt.Errorf("it sent a message to node number %d, and there is no such node", to)
	case !t.System.Mesh && !slices.Contains(t.Neighbours[from], to):
		return fmt.Errorf("it sent a message to %s, which is not its neighbour; set Mesh in a system whose nodes may all talk to each other", t.Names[to])
	}
	return nil
}

// Start builds the system and the client. It is the node's first step.
func (m *Member) Start() error {
	if m.Restarted {
		defer m.report(Report{Kind: Restarted})
	}
	s := m.trial.System
	if err := s.Build(&m.Node); err != nil || s.Promise.Client == nil || int(m.Self) >= len(m.trial.Header.Nodes) {
		return err
	}
	return s.Promise.Client(&m.Node)
}

// Execute carries out a command. Call it between actions.
func (m *Member) Execute(c Command) error {
	if c.Kind == Drain {
		m.recordTraffic()
	}
	switch {
	case c.Kind == Apply && m.Apply == nil:
		return errors.New("the system lists installs or swaps, but its Build did not set Node.Apply")
	case c.Kind == Apply:
		return m.Apply(m.trial.Changes()[c.Change], func() { m.report(Report{Kind: Applied, Value: c.Change}) })
	case c.Kind == Steer:
		m.obey(c.Order)
	case c.Kind == Tell:
		m.report(Report{Kind: Told, Status: m.status()})
	case c.Kind == Count && m.Client.Meals != nil:
		m.countMeals()
	case c.Kind == Drain:
		m.drain()
	}
	return nil
}
