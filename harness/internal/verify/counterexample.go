package verify

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/impl/guarded"
)

const (
	// moveTime is how long each move takes in the history of a counterexample.
	moveTime = time.Millisecond
	// confirmTurns is how often the real code must go round a cycle, with no counter renumbered.
	confirmTurns = 50
)

var errNarrowed = limit("it found a failure that the real code does not repeat, since it comes of a narrowed gap between counters; raise --gap")

// log is the history that machines write.
type log struct {
	history.History
	now    time.Duration
	serial int64
}

func (l *log) add(e history.Event) {
	e.T = l.now
	l.Events = append(l.Events, e)
}

func (l *log) addSend(c *guarded.Component, to history.Node, body []byte) (serial int64) {
	l.serial++
	l.add(l.Annotate(history.Event{Kind: history.Send, Node: c.Self(), Peer: to}.WithValue(l.serial), trial.MessageNote(c, body)))
	return l.serial
}

// player plays a run on fresh machines, one for each incarnation, so that its history owes nothing to the
// fingerprints. A model goes along, to route the messages and to see that each move is possible.
type player struct {
	*model
	log      *log
	state    state
	machines []*machine
	underWay map[content][]frame // oldest first
	told     []string            // each move in words
	caveat   string
}

func (c *cache) newPlayer() *player {
	p := &player{model: c.newModel(true), log: &log{}, machines: make([]*machine, c.nodes), underWay: map[content][]frame{}}
	p.renumbers = false
	return p
}

// counterexample returns the history of a run that takes those moves to a finding.
func (p *player) counterexample(f *finding, moves []move) (*history.History, error) {
	c, h := p.cache, &p.log.History
	h.Header = c.trial.Header
	// The run is too short for the other checks to say anything.
	h.Checks, h.Skip, h.Asking = []string{string(f.check)}, nil, false
	h.Tuning = history.Tuning{} // the model keeps to neither the plan's detector nor all of its strategy
	// No wait on the way to the failure is long enough to count.
	h.Patience = time.Duration(len(moves)+len(f.cycle)+1) * moveTime
	err := p.play(f, moves)
	if (errors.Is(err, errDiverged) || errors.Is(err, errFull)) && c.bounds.Meals == 0 {
		err = errNarrowed
	}
	p.log.add(history.Event{Kind: history.End})
	return h, err
}

var errDiverged = errors.New("the counterexample cannot be played again")

func (p *player) play(f *finding, moves []move) error {
	v, err := p.start()
	for i := 0; i < len(moves) && err == nil; i++ {
		if v != nil {
			return errDiverged
		}
		v, err = p.move(moves[i])
	}
	if f.check == analysis.CheckOvertaking && v == nil {
		v = &violation{check: f.check} // the check itself says whether a bound was exceeded
	}
	breaksRule := f.atStart || f.last != nil
	switch {
	case err != nil:
		return err
	case breaksRule != (v != nil) || breaksRule && v.check != f.check:
		return errDiverged
	case breaksRule:
		p.log.now += moveTime
		return nil
	case f.cycle != nil:
		return p.goRound(f)
	}
	p.list(p.state)
	if !p.atRest || p.unserved(p.state, p.waiting(p.state)) != f.check {
		return errDiverged
	}
	p.drain()
	return nil
}

func (p *player) start() (*violation, error) {
	v, err := p.begin()
	p.state = slices.Clone(p.next)
	for _, unborn := range p.unborn {
		if len(unborn.steps) == 0 || err != nil {
			break
		}
		err = p.follow(unborn.steps[0])
		if unborn.steps[0].violation != nil {
			break
		}
	}
	return v, err
}

func (p *player) move(m move) (*violation, error) {
	choices := p.list(p.state)
	i := slices.IndexFunc(choices, func(c choice) bool { return c.move == m && !c.outOfBounds })
	if i < 0 {
		return nil, errDiverged
	}
	// The search lets a mistake or a fault excuse overlaps until the system is at rest, and the check for a patience.
	p.log.now += moveTime
	if p.atRest && p.state.faults()&lately != 0 {
		p.log.now += p.log.Patience
	}
	before := p.at(p.state, m.node)
	v, err := p.apply(p.state, choices[i])
	if err != nil {
		return nil, err
	}
	copy(p.state, p.next)
	p.tell(m, before)
	switch m.kind {
	case crash:
		p.log.add(history.Event{Kind: history.Crash, Node: m.node})
	case start:
		p.log.add(history.Event{Kind: history.Restart, Node: m.node})
	}
	if p.last != nil {
		err = p.follow(p.last.step)
	}
	return v, err
}

// tell puts into words the move that a node has just made from that state.
func (p *player) tell(m move, before *local) {
	name := func(n history.Node) string { return p.trial.Names[n] }
	var text string
	switch m.kind {
	case crash:
		text = "it crashes"
	case lose:
		text = "the last messages to it from " + name(history.Node(m.arg)) + " are lost"
	case suspect:
		text = "it begins to suspect " + name(history.Node(m.arg))
	case trust:
		text = "it stops suspecting " + name(history.Node(m.arg))
	case receive:
		text = "it gets a message from " + name(history.Node(m.arg))
		if i := slices.IndexFunc(before.own, func(in input) bool { return in.kind == act }); i >= 0 && p.caveat == "" {
			p.caveat = fmt.Sprintf("In move %d, %s takes a message while its action %q is enabled. A guarded program may do that, "+
				"but `chaos run` runs enabled actions first, and so may never show this failure.", len(p.told)+1, name(m.node), before.own[i].action)
		}
	default:
		text = p.last.step.input.String()
	}
	p.told = append(p.told, name(m.node)+": "+text)
}

// follow has a machine take the step that the model took.
func (p *player) follow(s *step) error {
	node, in := s.from.node, s.input
	if in.kind == start {
		p.machines[node] = p.newMachine(node)
		p.machines[node].log = p.log
	}
	if in.kind == receive && len(p.underWay[in.frame.content]) > 0 {
		sent := p.underWay[in.frame.content]
		in.frame, p.underWay[in.frame.content] = &sent[0], sent[1:]
	}
	m := p.machines[node]
	m.step(in)
	v, out := m.look()
	if err := s.compare(v, out); err != nil {
		return err
	}
	for _, f := range out.sent {
		p.underWay[f.content] = append(p.underWay[f.content], f)
	}
	if s.violation != nil && s.violation.check == analysis.CheckHealth {
		p.log.add(p.log.Annotate(history.Event{Kind: history.Crash, Node: node, Flags: history.Unplanned}, history.Note{Cause: s.violation.text}))
	}
	return nil
}

// goRound keeps enough turns of the cycle for the check to call the wait starvation.
func (p *player) goRound(f *finding) error {
	cycle := history.Cycle{From: p.log.now + moveTime, Length: time.Duration(len(f.cycle)) * moveTime}
	turns := int(2*p.log.Patience/cycle.Length) + 1
	var kept log
	for turn := range max(turns, confirmTurns) {
		if err := p.turn(f); err != nil {
			return err
		}
		if turn < turns {
			kept = *p.log
		}
	}
	*p.log = kept
	p.log.Cycle = cycle
	return nil
}

// turn goes round once, and sees that the turn was weakly fair, and that somebody waited throughout.
func (p *player) turn(f *finding) error {
	waiting, owed := p.waiting(p.state), p.owed(p.state)
	for _, m := range f.cycle {
		if v, err := p.move(m); err != nil {
			return err
		} else if v != nil {
			return errDiverged
		}
		waiting &= p.waiting(p.state)
		owed = slices.DeleteFunc(owed, func(o move) bool { return o == m || !p.offers(o) })
	}
	if len(owed) > 0 || p.unserved(p.state, waiting) == "" {
		return errDiverged
	}
	return nil
}

// drain ends a run in which nothing more can happen, as a real run would end.
func (p *player) drain() {
	p.log.now += p.log.Patience
	p.log.add(history.Event{Kind: history.Drain})
	for n := range history.Node(p.nodes) {
		if l := p.at(p.state, n); l != nil && l.phase == thinking {
			p.log.add(history.Event{Kind: history.Drained, Node: n})
		}
	}
	p.log.now += p.log.Patience
}
