package swap

import (
	"slices"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/impl/guarded"
)

// The labels of the actions that pass calls on.
const (
	forward = "SWP4 forward a call"
	recall  = "take a call back"
)

// addRelay adds the actions that pass calls to the running lock, and replace
// that lock. A call that is withdrawn from the old lock stays open at the outer
// port, so it is forwarded to the new lock like any other.
func (s *Switch) addRelay() {
	s.Async(forward,
		func() bool { return s.outer.Asked() && s.Active() && s.inner.Idle() },
		func() { s.inner.Acquire() })
	s.Async(recall,
		func() bool { return s.inner != nil && s.inner.Asked() && (s.outdated() || s.outer.Withdrawing()) },
		func() { s.inner.Withdraw() })
	s.Async("forward a release",
		func() bool { return s.inner != nil && s.inner.Held() && !s.outer.Held() },
		func() { s.inner.Release() })
	s.Async("answer for no lock",
		func() bool { return s.lettingGo() && (s.inner == nil || s.inner.Idle()) },
		s.outer.Done)
	only := []Place{place{s}}
	s.handover = NewHandover(s.Component, func() []Place { return only })
}

func (s *Switch) outdated() bool  { return s.inner != nil && s.running != s.setting[Lock] }
func (s *Switch) lettingGo() bool { return s.outer.Releasing() || s.outer.Withdrawing() }

// blocks holds for a peer that may be serving calls from another lock.
func (s *Switch) blocks(p *peer) bool {
	return (!p.report.drained || p.report.setting[Lock] != s.setting[Lock]) && s.awaits(p)
}

// place is a switch as its [Handover] sees it.
type place struct{ *Switch }

func (s place) Stage() Stage {
	switch {
	case s.inner == nil:
		return Waiting
	case s.outdated():
		return Draining
	}
	return Settled
}

func (s place) Drained() bool { return s.inner.Idle() }
func (s place) Agreed() bool  { return !slices.ContainsFunc(s.peers, s.blocks) }

func (s place) Retire() {
	s.recordLock(history.SwapDrained, s.running)
	s.config.Parts.Stop()
	s.inner = nil
}

func (s place) Activate() {
	s.running, s.inner = s.setting[Lock], &guarded.Port{Client: relay(s)}
	s.recordLock(history.SwapActivate, s.running)
	if err := s.config.Parts.Start(s.running, s.inner); err != nil {
		s.Fail(err)
	}
	s.outer.Height = s.inner.Height
}

// relay passes the lock's answers on at once, so that the client records its
// exit before the lock lets anything go.
type relay struct{ *Switch }

func (r relay) Granted(g guarded.Grant) {
	if r.outer.Asked() {
		r.outer.Grant(g)
	}
}

func (r relay) Failed() {
	if r.outer.Asked() {
		r.outer.Fail()
	}
}

func (r relay) Released() {
	if r.lettingGo() {
		r.outer.Done()
	}
}
