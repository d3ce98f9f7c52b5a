package sim

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/impl/guarded"
	"github.com/dining-chaos/chaos/impl/host"
)

// node stands for a process and its sockets. It is a host.Wire, and the task
// that fires its timers.
type node struct {
	world   *world
	id      history.Node
	drift   drift
	member  *trial.Member // nil while down
	started bool
	paused  bool
	wake    time.Duration // the earliest time for which it is on the agenda
	inbox   []trial.Command
	out     []outlet // by receiver
	used    int      // the place in out of the last that was looked up
	in      []*pipe
	rand    *rand.Rand
}

func (n *node) start() {
	w := n.world
	incarnation := host.First
	if w.coordinator != nil {
		// A life that begins at time 0 must still be newer than the first.
		// It goes by the slowest clock, since a node refuses a peer whose life seems to begin in the future.
		incarnation = host.IncarnationAt(max(w.slowest.reading(w.now), 1))
	}
	record, recordNoted := w.record, w.Record
	if n.drift != 0 {
		record = func(e history.Event) { w.record(n.inTrueTime(e)) }
		recordNoted = func(e history.Event, note history.Note) { w.Record(n.inTrueTime(e), note) }
	}
	var m *trial.Member
	m = w.trial.NewMember(n.id, incarnation, record, func(r trial.Report) {
		w.At(w.now, func() {
			if n.member == m {
				w.coordinator.Receive(n.id, n.reportInTrueTime(r))
			}
		})
	})
	m.RecordMessages(recordNoted)
	w.expectReport()
	n.member, n.started, n.wake = m, false, guarded.Never
	n.poke()
	for _, p := range n.in {
		p.from.broken(n.id)
	}
}

func (n *node) kill() { n.member, n.paused, n.inbox = nil, false, nil }

func (n *node) die(cause string) {
	w := n.world
	w.acting = nil
	n.kill()
	died := func() { w.coordinator.Died(n.id, history.Note{Cause: cause}) }
	if w.sweep != nil {
		w.At(w.now, died)
	} else {
		died()
	}
}

// resume wakes timers and sockets in a drawn order, as SIGCONT would.
func (n *node) resume() {
	n.paused, n.wake = false, guarded.Never
	if n.rand == nil {
		n.rand = guarded.Stream(n.world.trial.Plan.Seed, "resume", n.id)
	}
	for _, i := range n.rand.Perm(len(n.in) + 1) {
		if i == len(n.in) {
			n.poke()
		} else {
			n.in[i].schedule()
		}
	}
}

func (n *node) tell(c trial.Command) {
	if c.Kind == trial.Count { // at once, so that watching a run cannot change it
		if n.member != nil {
			_ = n.member.Execute(c)
		}
		return
	}
	n.world.expectReport()
	n.inbox = append(n.inbox, c)
	n.poke()
}

// broken says that the node's connection to a peer was cut.
func (n *node) broken(to history.Node) {
	if n.member != nil {
		n.member.Host.Broken(to)
		n.poke()
	}
}

func (n *node) poke() { n.wakeBy(n.world.now) }

func (n *node) wakeBy(t time.Duration) {
	t = max(t, n.world.now)
	if t >= n.wake {
		return
	}
	n.wake = t
	if s := n.world.sweep; s != nil {
		s.add(n.id, t, n)
	} else {
		n.world.agenda.add(t, n)
	}
}

func (n *node) run() {
	if n.member == nil || n.paused || n.wake != n.world.now {
		return
	}
	n.wake = guarded.Never
	if !n.started {
		n.started = true
		n.step(n.member.Start)
	}
	for len(n.inbox) > 0 {
		c := n.inbox[0]
		n.inbox = n.inbox[1:]
		n.step(func() error { return n.member.Execute(c) })
	}
	if n.member != nil {
		n.world.acting = n
		n.member.Host.Step(n.now(), nil)
		n.finish()
	}
}

func (n *node) step(command func() error) {
	n.world.acting = n
	n.member.Host.Step(n.now(), func() { n.member.Host.Fail(command()) })
	n.finish()
}

func (n *node) receive(from history.Node, bytes []byte) {
	if n.member != nil && !n.started {
		n.wake = n.world.now
		n.run()
	}
	if n.member == nil {
		return
	}
	h := n.member.Host
	n.world.acting = n
	_, err := h.Receive(n.now(), from, bytes)
	h.Fail(err)
	n.finish()
}

// finish does what host.Loop does after an input.
func (n *node) finish() {
	n.world.acting = nil
	if err := n.member.Host.Err(); err != nil {
		n.die(err.Error())
		return
	}
	n.member.Host.Flush(n)
	n.wakeBy(n.drift.trueTime(n.member.Host.Program().Deadline()))
}

func (n *node) Ready(to history.Node) bool          { return n.pipe(to).ready() }
func (n *node) Write(to history.Node, bytes []byte) { n.pipe(to).write(bytes) }

type outlet struct {
	to   history.Node
	pipe *pipe
}

// pipe first tries the last one again, and then the next, since a node mostly writes to its peers in order.
func (n *node) pipe(to history.Node) *pipe {
	for i := n.used; i < min(n.used+2, len(n.out)); i++ {
		if n.out[i].to == to {
			n.used = i
			return n.out[i].pipe
		}
	}
	i, known := slices.BinarySearchFunc(n.out, to, func(o outlet, to history.Node) int { return int(o.to - to) })
	if !known {
		p := newPipe(n, n.world.nodes[to])
		n.out, p.to.in = slices.Insert(n.out, i, outlet{to, p}), append(p.to.in, p)
	}
	n.used = i
	return n.out[i].pipe
}
