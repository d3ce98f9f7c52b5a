package trial

import (
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/impl/guarded"
	"github.com/dining-chaos/chaos/impl/host"
	"github.com/dining-chaos/chaos/workloads"
)

// Command is what the director tells a node. Faults never delay it, but a
// paused node hears it late.
type Command struct {
	Kind   CommandKind
	Change int // for Apply: its place in [Trial.Changes]
}

// CommandKind says what a node is to do.
type CommandKind uint8

// The commands.
const (
	Hold   CommandKind = iota + 1 // eat, report Holding, and stay at the table
	Unhold                        // let the meal end
	Apply                         // make a change, and report Applied
	Count                         // report Meals
)

// Report is what a node tells the director.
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
)

// Member is one incarnation of one node: the system's protocol, and its client.
type Member struct {
	*Trial
	Self   history.Node
	Node   *host.Node
	Port   *guarded.Port
	Report func(Report)
	// Loop is how an adapter's goroutines reach the program. It is nil in the simulator.
	Loop *host.Loop
	// Apply is set by the Build of a system that takes changes. It calls done
	// once the change is in force at this node. A restarted node is given every
	// change so far again, in order.
	Apply func(c Change, done func()) error

	client   *workloads.Client
	reported int // meals
}

// NewMember returns a member that has yet to Start.
func (t *Trial) NewMember(self history.Node, incarnation guarded.Incarnation, record func(history.Event), report func(Report)) *Member {
	node := host.NewNode(host.Config{Self: self, Incarnation: incarnation, Seed: *t.Plan.Seed, Record: record})
	return &Member{Trial: t, Self: self, Node: node, Port: &guarded.Port{}, Report: report}
}

// Start builds the system and the client. It is the node's first step.
func (m *Member) Start() error {
	if err := m.System.Build(m); err != nil || m.System.Lockless {
		return err
	}
	c, err := m.Node.Program().Add("client", 0)
	if err == nil {
		m.client = workloads.NewClient(c, m.Port, m.Load, m.Node.Sent)
	}
	return err
}

// Obey carries out a command. Call it between actions.
func (m *Member) Obey(c Command) error {
	switch {
	case c.Kind == Apply:
		return m.Apply(m.Changes()[c.Change], func() { m.Report(Report{Applied, c.Change}) })
	case c.Kind == Hold && m.client == nil: // there is no meal to wait for
		m.Report(Report{Kind: Holding})
	case m.client == nil:
	case c.Kind == Hold:
		m.client.Hold(func() { m.Report(Report{Kind: Holding}) })
	case c.Kind == Unhold:
		m.client.Unhold()
	case c.Kind == Count:
		m.Report(Report{Meals, m.client.Meals() - m.reported})
		m.reported = m.client.Meals()
	}
	return nil
}
