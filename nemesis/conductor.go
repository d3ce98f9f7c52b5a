package nemesis

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/nemesis/proxy"
)

// Stage is what faults act on. Nodes and servers go by their place in the [Cast].
type Stage interface {
	Now() time.Duration
	// At calls f at time t, on the goroutine that makes all calls to the conductor.
	At(t time.Duration, f func())
	Record(e history.Event, note history.Note)

	// Kill returns once the victim can do nothing more.
	Kill(n history.Node)
	Start(n history.Node, wipe bool)
	Pause(n history.Node)
	Resume(n history.Node)

	// Shape sets how the bytes from one endpoint to another travel.
	Shape(from, to history.Node, s proxy.State)
	// Reset cuts the connections between two endpoints, and loses what is on them.
	Reset(a, b history.Node)
}

// Diners lets the conductor aim at nodes by what they are doing.
type Diners interface {
	// Hold asks a node to eat and stay at the table. [Conductor.Holding] is the answer.
	Hold(n history.Node)
	Unhold(n history.Node)
	// Leader is the node that last claimed to lead, or history.Nobody.
	Leader() history.Node
}

// Conductor plays a schedule. It is the same live and simulated, so a fault
// means the same in both.
type Conductor struct {
	stage    Stage
	diners   Diners
	cast     Cast
	duration time.Duration
	members  []member
	links    map[direction][]effect
	active   []*blow
	lastID   int64
}

type member struct {
	down   bool
	life   int // counts its deaths
	pauses int
	aimed  *blow // waits for, or holds, this node's meal
}

// blow is a fault being played.
type blow struct {
	Fault
	rand   *rand.Rand
	struck bool
	missed bool // it needs the holder of a lease, and has found none
}

// Conduct puts the schedule on the stage's clock. The schedule must pass [Check].
func Conduct(schedule []Fault, cast Cast, duration time.Duration, seed uint64, stage Stage, diners Diners) *Conductor {
	c := &Conductor{
		stage: stage, diners: diners, cast: cast, duration: duration,
		members: make([]member, len(cast.Names)), links: map[direction][]effect{},
	}
	for _, f := range schedule {
		// Keyed by the fault alone, so that taking another out leaves this one's victim alone.
		b := &blow{Fault: f, rand: stream(seed, fmt.Sprint("strike ", f.kind().Name, int64(f.At)))}
		stage.At(f.At, func() { c.begin(b) })
	}
	return c
}

// Down reports whether a node or server is dead.
func (c *Conductor) Down(n history.Node) bool { return c.members[n].down }

// Died tells the conductor of a death that it did not cause.
func (c *Conductor) Died(n history.Node) {
	c.members[n] = member{down: true, life: c.members[n].life + 1}
}

// Holding tells the conductor that a node which it asked to Hold is eating.
func (c *Conductor) Holding(n history.Node) {
	if b := c.members[n].aimed; b != nil && !b.struck {
		b.missed = false
		c.land(b, n)
	}
}

// Active names the faults in force.
func (c *Conductor) Active() (list []string) {
	for _, b := range c.active {
		list = append(list, b.Kind)
	}
	for n, m := range c.members {
		if m.down {
			list = append(list, c.cast.Names[n]+" down")
		}
	}
	return list
}

func (c *Conductor) begin(b *blow) {
	victims := c.victims(b)
	b.missed = c.cast.Leased && b.target() == Eater
	if b.target() != Eater || len(victims) == 0 || c.busy(victims[0]) {
		c.strikeAny(b, victims)
		return
	}
	victim := victims[0]
	c.members[victim].aimed = b
	c.stage.At(b.latest(c.duration), func() {
		switch {
		case b.struck:
		case c.members[victim].aimed == b:
			c.land(b, victim)
		default: // another fault killed it first
			c.strikeAny(b, c.victims(b))
		}
	})
	c.diners.Hold(victim)
}

// land strikes the node that b was aimed at, and lets its meal end afterwards.
func (c *Conductor) land(b *blow, victim history.Node) {
	unhold := func() {
		if m := &c.members[victim]; m.aimed == b {
			m.aimed = nil
			c.diners.Unhold(victim)
		}
	}
	if c.strikeAny(b, []history.Node{victim}) {
		c.after(b.For+b.kind().lingers, unhold)
	} else {
		unhold()
	}
}

func (c *Conductor) strikeAny(b *blow, victims []history.Node) bool {
	b.struck = true
	strike := b.kind().strike
	return slices.ContainsFunc(victims, func(n history.Node) bool { return strike(c, b, n) })
}

// victims lists whom the fault may hit, the best first.
func (c *Conductor) victims(b *blow) []history.Node {
	target := b.target()
	if !drawn(target) {
		n, _ := c.cast.find(target)
		return []history.Node{n}
	}
	if leader := c.diners.Leader(); target == Leader && leader != history.Nobody && !c.Down(leader) {
		return []history.Node{leader}
	}
	var free, busy []history.Node
	for _, i := range b.rand.Perm(len(c.members)) {
		switch n := history.Node(i); {
		case c.Down(n) || c.cast.isServer(n) != (target == AnyServer):
		case c.busy(n):
			busy = append(busy, n)
		default:
			free = append(free, n)
		}
	}
	return append(free, busy...)
}

func (c *Conductor) busy(n history.Node) bool {
	return c.members[n].pauses > 0 || c.members[n].aimed != nil
}

func (c *Conductor) after(d time.Duration, f func()) { c.stage.At(c.stage.Now()+d, f) }

func (c *Conductor) record(e history.Event, note history.Note) {
	e.T = c.stage.Now()
	c.stage.Record(e, note)
}

// open records a fault, and returns the function that records its healing.
func (c *Conductor) open(b *blow, note history.Note) (healed func()) {
	c.lastID++
	id := c.lastID
	note.Kind = b.Kind
	if b.Shape != "" {
		note.Kind += ":" + b.Shape
	}
	fault := history.Event{Kind: history.Fault}.WithValue(id)
	if b.missed {
		fault.Flags |= history.Failed
	}
	c.record(fault, note)
	c.active = append(c.active, b)
	return func() {
		c.record(history.Event{Kind: history.Heal}.WithValue(id), history.Note{})
		c.active = slices.DeleteFunc(c.active, func(other *blow) bool { return other == b })
	}
}
