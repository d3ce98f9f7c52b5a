package swap

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/impl/guarded"
)

const (
	drainingMessage byte = iota + 1 // then a setting; an older lock still runs at the sender
	drainedMessage                  // then a setting; no older lock does
	prepareMessage                  // then a slot, and a version whose epoch is the proposal's serial
	preparedMessage                 // then a version: the serial, and a refusal if any
)

// peer is another node with a switch. All of them get this node's reports.
type peer struct {
	id          guarded.Peer
	listed      bool // it is in the latest list given to SetMembers
	participant bool // swaps wait for it, since it has been listed at some time after it last started
	told        bool // it has been sent the latest report
	report      report
}

type report struct {
	setting Setting
	drained bool
}

func (s *Switch) place(j guarded.Peer) (int, bool) {
	return slices.BinarySearchFunc(s.peers, j, func(p *peer, j guarded.Peer) int { return cmp.Compare(p.id, j) })
}

func (s *Switch) peer(j guarded.Peer) *peer {
	i, known := s.place(j)
	if !known {
		s.peers = slices.Insert(s.peers, i, &peer{id: j})
	}
	return s.peers[i]
}

// awaits holds for a peer that a swap must wait for.
func (s *Switch) awaits(p *peer) bool {
	return p.participant && (!s.config.Proceed || !s.config.Suspects(p.id))
}

func (s *Switch) addReports() {
	s.Async("report", s.hasNews, s.sendReports)
	s.Sync("hear a report", func(m guarded.Message) bool { return m.Is(drainingMessage) || m.Is(drainedMessage) }, s.hearReport)
	s.Sync("meet a restart", func(m guarded.Message) bool { return m.Hello != 0 }, s.meetRestart)
}

func (s *Switch) state() report { return report{s.setting, !s.outdated()} }

// hasNews holds when a peer lacks the latest report. A drain that will be over within this step is not reported.
func (s *Switch) hasNews() bool {
	if s.outdated() && !s.inner.Held() {
		return false
	}
	return s.reported != s.state() || slices.ContainsFunc(s.peers, func(p *peer) bool { return !p.told })
}

func (s *Switch) sendReports() {
	now := s.state()
	body := []byte{drainingMessage}
	if now.drained {
		body[0] = drainedMessage
	}
	for _, v := range now.setting {
		body = v.appendTo(body)
	}
	for _, p := range s.peers {
		if !p.told || now != s.reported {
			s.Send(p.id, body)
			p.told = true
		}
	}
	s.reported = now
}

func (s *Switch) hearReport(m guarded.Message) {
	p, body := s.peer(m.From), bytes.NewBuffer(m.Body[1:])
	p.report.drained = m.Is(drainedMessage)
	for slot := range slots {
		v := readVersion(body)
		p.report.setting[slot] = v
		// A joiner was not asked to prepare. If it cannot build the lock, it serves no call.
		if v.after(s.setting[slot]) && s.config.Parts.Check(Choice{slot, v.Name}) == nil {
			s.adopt(slot, v)
		}
	}
}

func (s *Switch) adopt(slot Slot, v Version) {
	s.setting[slot] = v
	if slot == Lock {
		s.recordLock(history.SwapStop, v)
		return
	}
	s.record(history.SwapTune, v.Epoch, int(slot))
	if err := s.config.Parts.Tune(Choice{slot, v.Name}); err != nil {
		s.Fail(err)
	}
}

func (s *Switch) meetRestart(m guarded.Message) {
	i, known := s.place(m.From)
	if !known {
		return
	}
	p := s.peers[i]
	*p = peer{id: p.id, listed: p.listed, participant: p.listed}
	if s.proposal != nil && p.participant {
		s.askToPrepare(p)
	}
}
