package swap

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/impl/guarded"
)

// prepareWithin bounds the wait for a member that is not suspected but never answers. A slow network adds to it.
const prepareWithin = 5 * time.Second

// ErrBusy refuses a swap while another is under way at this node.
var ErrBusy = errors.New("another swap is under way, or a member has yet to be heard from")

// proposal is a swap that this node is preparing.
type proposal struct {
	Choice
	replaces Version
	prepared map[guarded.Peer]bool
	done     func(error)
}

// Ready holds when this node can initiate a swap.
func (s *Switch) Ready() bool { return s.proposal == nil && s.Active() }

// Swap initiates a swap, and calls done exactly once, perhaps at once. With an
// error the swap is rolled back and has changed nothing. With nil it is decided,
// and [Switch.Active] tells when a new lock serves calls.
func (s *Switch) Swap(c Choice, done func(error)) {
	err := s.config.Parts.Check(c)
	if err == nil && !s.Ready() {
		err = ErrBusy
	}
	if err != nil {
		done(err)
		return
	}
	s.serial++
	s.proposal = &proposal{c, s.setting[c.Slot], map[guarded.Peer]bool{}, done}
	s.deadline.After(prepareWithin + 2*s.config.RoundTrip)
	s.record(history.SwapPropose, s.proposal.epoch(), int(c.Slot))
	for _, p := range s.peers {
		if p.participant {
			s.askToPrepare(p)
		}
	}
}

func (p *proposal) epoch() uint64 { return p.replaces.Epoch + 1 }

func (s *Switch) askToPrepare(p *peer) {
	s.proposal.prepared[p.id] = false
	s.Send(p.id, Version{s.serial, s.proposal.Name}.appendTo([]byte{prepareMessage, byte(s.proposal.Slot)}))
}

func (s *Switch) addPrepare() {
	s.Sync("prepare", func(m guarded.Message) bool { return m.Is(prepareMessage) }, s.prepare)
	s.Sync("hear prepared", func(m guarded.Message) bool { return m.Is(preparedMessage) && s.proposal != nil }, s.hearPrepared)
	s.Async("decide", func() bool { return s.proposal != nil && s.obstacle() == nil && s.unprepared(s.awaits) == nil }, s.decide)
	s.Async("roll back", func() bool { return s.proposal != nil && s.obstacle() != nil }, func() { s.rollBack(s.obstacle()) })
}

func (s *Switch) prepare(m guarded.Message) {
	body := bytes.NewBuffer(m.Body[1:])
	slot, _ := body.ReadByte()
	asked := readVersion(body)
	answer := Version{Epoch: asked.Epoch}
	if err := s.config.Parts.Check(Choice{Slot(slot), asked.Name}); err != nil {
		answer.Name = err.Error()
	}
	s.Send(m.From, answer.appendTo([]byte{preparedMessage}))
}

func (s *Switch) hearPrepared(m guarded.Message) {
	switch answer := readVersion(bytes.NewBuffer(m.Body[1:])); {
	case answer.Epoch != s.serial:
	case answer.Name != "":
		s.rollBack(fmt.Errorf("member %d refused: %s", m.From, answer.Name))
	default:
		s.proposal.prepared[m.From] = true
	}
}

// unprepared finds a participant that was asked, has not agreed, and meets a condition.
func (s *Switch) unprepared(condition func(*peer) bool) *peer {
	i := slices.IndexFunc(s.peers, func(p *peer) bool {
		agreed, asked := s.proposal.prepared[p.id]
		return asked && !agreed && p.participant && condition(p)
	})
	if i < 0 {
		return nil
	}
	return s.peers[i]
}

// obstacle is why the proposal must be given up, if it must.
func (s *Switch) obstacle() error {
	if s.setting[s.proposal.Slot] != s.proposal.replaces {
		return errors.New("another member's swap came first")
	}
	if p := s.unprepared(func(p *peer) bool { return s.awaits(p) && s.config.Suspects(p.id) }); p != nil {
		return fmt.Errorf("member %d is suspected", p.id)
	}
	if p := s.unprepared(s.awaits); p != nil && s.deadline.Due() {
		return fmt.Errorf("member %d did not answer within %v", p.id, prepareWithin)
	}
	return nil
}

func (s *Switch) decide() {
	s.adopt(s.proposal.Slot, Version{s.proposal.epoch(), s.proposal.Name})
	s.conclude(nil)
}

func (s *Switch) rollBack(why error) {
	s.record(history.SwapRollback, s.proposal.epoch(), int(s.proposal.Slot))
	s.conclude(why)
}

func (s *Switch) conclude(err error) {
	done := s.proposal.done
	s.proposal = nil
	s.deadline.Stop()
	done(err)
}
