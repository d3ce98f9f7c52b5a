package nemesis

import (
	"slices"

	"github.com/dining-chaos/chaos/analysis/history"
)

// handOverLate has no fault. It stages what short holds never bring about: a wait that is longer than the lease, a hold of
// a whole lease by the node that waited so long, and holds that end just as a renewal, or the answer to one, is on its way.
func handOverLate(s *script) {
	const rounds, longRounds = 4, 2
	s.holdsLong = true
	holder := s.takeLock(holdAsWriter, s.candidates())
	for round := range rounds {
		rivals := s.rivals(holder)
		over := s.contend(holder, rivals)
		length := s.roundTrip() // for the last messages of the acquire to pass
		if round < longRounds {
			length = s.lease() * 5 / 4
		}
		if s.until(s.now()+length, over) || !s.awaitRenewal(1+round%2, over) {
			s.sleep(s.roundTrip()) // for a holder that is about to notice
			return
		}
		s.steer(rest, holder)
		s.renewDeadline()
		before := s.holders(rivals)
		next := func(n history.Node) bool { return s.obeyed(n) && !slices.Contains(before, n) }
		s.require(func() bool { return slices.ContainsFunc(rivals, next) }, "no other node got the lock after a long hold")
		s.stopWatching()
		holder = rivals[slices.IndexFunc(rivals, next)]
		s.actor = holder
		s.cast("next holder", holder)
	}
	s.until(s.now()+2*s.roundTrip(), s.contend(holder, s.rivals(holder)))
}

// awaitRenewal waits for that step of the actor's next call. It reports false if the hold ends first, or if no call comes within a lease.
func (s *script) awaitRenewal(step int, holdIsOver func() bool) bool {
	end := s.now() + s.lease()
	s.deadline = end + s.in.schedule.Patience
	s.startWatching(false)
	return s.awaitStep(step, func() bool { return holdIsOver() || s.now() >= end })
}
