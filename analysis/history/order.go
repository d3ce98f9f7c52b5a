package history

import (
	"errors"
	"fmt"
	"sort"
)

// finish sorts the events and checks that they could have happened in that order.
func (in *reader) finish() (*History, error) {
	if order := (byTime{in.h.Events, in.lines}); !sort.IsSorted(order) {
		sort.Sort(order)
	}
	run := rules{
		header: &in.h.Header, phases: make([]phase, len(in.h.Nodes)), open: make([]map[call]phase, len(in.h.Nodes)),
		threads: map[[2]int32]bool{}, faults: map[int64]bool{}, scenarios: map[int64]bool{},
	}
	for i, e := range in.h.Events {
		if err := run.step(e); err != nil {
			if in.skipped.unknown > 0 {
				err = fmt.Errorf("%w (events of unknown kinds, such as %.40q, were passed over)", err, in.skipped.example)
			}
			return nil, in.at(in.lines[i], err)
		}
	}
	return in.h, nil
}

type byTime struct {
	events []Event
	lines  []position
}

func (s byTime) Len() int { return len(s.events) }

func (s byTime) Less(i, j int) bool {
	a, b := s.events[i].T, s.events[j].T
	return a < b || a == b && s.lines[i] < s.lines[j]
}

func (s byTime) Swap(i, j int) {
	s.events[i], s.events[j] = s.events[j], s.events[i]
	s.lines[i], s.lines[j] = s.lines[j], s.lines[i]
}

type phase uint8

const (
	thinking phase = iota
	hungry
	eating
	down
)

var (
	phaseNames = [...]string{"idle", "waiting", "holding the lock", "down"}
	// nextKind is the event that moves a node on from each phase.
	nextKind  = [...]Kind{Hungry, Eat, Exit, Restart}
	nextPhase = [...]phase{hungry, eating, thinking, thinking}
)

// rules follows a run, to refuse an event that cannot come next.
type rules struct {
	header    *Header
	phases    []phase           // by node, of the events that name no thread and no key
	open      []map[call]phase  // by node, of the others
	threads   map[[2]int32]bool // by node and thread, those seen
	faults    map[int64]bool    // in force
	scenarios map[int64]bool    // under way
	final     Kind
	drain     bool // has begun
}

func (r *rules) step(e Event) error {
	switch {
	case r.final != 0:
		return fmt.Errorf("%q comes after %q, which must be the last event", e.Kind, r.final)
	case e.Kind == ScenarioBegan && r.scenarios[e.Value]:
		return fmt.Errorf("scenario %d begins again before it has ended", e.Value)
	case (e.Kind == Role || e.Kind == ScenarioEnded) && !r.scenarios[e.Value]:
		return fmt.Errorf("%q belongs to scenario %d, which is not under way", e.Kind, e.Value)
	case e.Kind == ScenarioBegan, e.Kind == Role, e.Kind == ScenarioEnded: // a node that is down may be given a role
		r.scenarios[e.Value] = e.Kind != ScenarioEnded
	case e.Kind.HasNode():
		return r.stepNode(e)
	case e.Kind.final():
		r.final = e.Kind
	case e.Kind == Drain && r.drain:
		return errors.New("the drain begins twice")
	case e.Kind == Drain:
		r.drain = true
	case e.Kind == Cut && !r.faults[e.Value]:
		return fmt.Errorf("fault %d cuts connections, but is not in force", e.Value)
	case e.Kind == Packets && !r.faults[e.Value]:
		return fmt.Errorf("fault %d counts packets, but is not in force", e.Value)
	case (e.Kind == ClockReads || e.Kind == SyncsHeld || e.Kind == Exited) && !r.faults[e.Value]:
		return fmt.Errorf("%q belongs to fault %d, which is not in force", e.Kind, e.Value)
	case e.Kind == Fault && r.faults[e.Value]:
		return fmt.Errorf("fault %d begins again before it is healed", e.Value)
	case e.Kind == Heal && !r.faults[e.Value]:
		return fmt.Errorf("fault %d is healed, but is not in force", e.Value)
	case e.Kind == Fault || e.Kind == Heal:
		r.faults[e.Value] = e.Kind == Fault
	}
	return nil
}

var errCycle = errors.New("a node cycles hungry, eat, exit, and is silent from its crash to its restart")

// call is one thread's use of one key.
type call struct {
	thread uint16
	key    Key
}

func (r *rules) stepNode(e Event) error {
	if e.Kind == Crash {
		r.open[e.Node] = nil
	}
	c := call{e.Thread, e.Key()}
	if c == (call{}) && len(r.header.Threads) == 0 || !e.Kind.OfClient() || r.phases[e.Node] == down {
		return r.move(&r.phases[e.Node], e)
	}
	if r.open[e.Node] == nil {
		r.open[e.Node] = map[call]phase{}
	}
	open := r.open[e.Node]
	now := open[c]
	err := r.move(&now, e)
	open[c] = now
	if now == thinking {
		delete(open, c)
	}
	if len(r.header.Threads) > 0 {
		r.threads[[2]int32{int32(e.Node), int32(e.Thread)}] = true
	}
	switch {
	case len(r.threads) > MaxThreads:
		return errTooManyThreads
	case len(open) > MaxOpenKeys:
		return fmt.Errorf("%.64q holds or waits for more than the limit of %d keys at once", r.header.Nodes[e.Node], MaxOpenKeys)
	}
	return err
}

func (r *rules) move(now *phase, e Event) error {
	switch {
	case e.Kind == nextKind[*now]:
		*now = nextPhase[*now]
	case e.Kind == GiveUp && *now == hungry:
		*now = thinking
	case e.Kind == Lost && *now != eating, e.Kind == GiveUp:
		return r.refuse(e, *now, errors.New("only a node that holds the lock can lose it, and only one that waits can give up"))
	case (e.Kind == Reenter || e.Kind == Reentered || e.Kind == InnerExit) && *now != eating:
		return r.refuse(e, *now, errors.New("only a node that holds the lock can take it again"))
	case *now == down, e.Kind == Hungry, e.Kind == Eat, e.Kind == Exit, e.Kind == Restart:
		return r.refuse(e, *now, errCycle)
	case e.Kind == Crash:
		*now = down
	}
	return nil
}

func (r *rules) refuse(e Event, now phase, rule error) error {
	what := phaseNames[now]
	if e.Key() != 0 {
		what += fmt.Sprintf(" as to the key %.64q", r.header.KeyName(e.Key()))
	}
	if e.Kind.OfClient() && r.header.HasClients() {
		rule = fmt.Errorf(`%w; each event of a cycle must have the same "thread" and "key"`, rule)
	}
	return fmt.Errorf("%q at %.64q, which is %s: %w", e.Kind, r.header.ThreadName(e.Node, e.Thread), what, rule)
}
