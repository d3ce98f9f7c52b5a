package nemesis

import (
	"cmp"
	"math"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
)

// The moments of a request for the lock.
const (
	Acquire Moment = "acquire"
	Grant   Moment = "grant"
)

func init() {
	addScenario(scenario{
		Entry:  names.Entry{Name: string(Acquire), About: "a request for the lock is on its way"},
		script: duringAcquire, steers: true, ofAMessage: true, check: needsRest,
		aims: []aim{{Random, Acquire, 0}, {Random, Acquire, laterStep}},
	})
	addScenario(scenario{
		Entry:  names.Entry{Name: string(Grant), About: "the grant is on its way back"},
		script: duringGrant, steers: true, ofAMessage: true, check: needsRest,
		aims: []aim{{Random, Grant, 0}, {AnyServer, Grant, 0}},
	})
}

func duringAcquire(s *script) {
	s.actor = s.contender()
	s.steer(rest, s.actor)
	if s.until((s.now()+s.deadline)/2, s.allObeyed(s.actor)) {
		awaitStepOfAcquire(s, s.fault.Step, false, nil)
	} else { // its last acquire is still open, so the messages of that one must do
		s.startWatching(false)
		s.awaitStep(s.fault.Step, never)
	}
	strikeAcquirer(s)
}

// duringGrant rests the other nodes. With the lock free, each acquire takes the same steps, and the last is the grant.
func duringGrant(s *script) {
	s.actor = s.contender()
	rivals := s.rivals(s.actor)
	s.steer(rest, append(rivals, s.actor)...)
	s.require(s.allObeyed(s.steered...), "the nodes' last calls did not end in time")
	awaitStepOfAcquire(s, cmp.Or(s.fault.Step, math.MaxInt), true, firstOf(rivals, 1))
	strikeAcquirer(s)
}

func strikeAcquirer(s *script) {
	s.cast("acquirer", s.actor)
	s.free(without(s.steered, s.actor)...)
	s.strike()
	s.awaitLateCall(nil)
}

// awaitStepOfAcquire has the resting actor ask, and waits for that step. If the acquire is shorter, it waits for the last step of another.
// The nodes in before first take a turn, since a node that held the lock last may get it again with no message.
func awaitStepOfAcquire(s *script, step int, repliesOnly bool, before []history.Node) {
	unasked := false // the grant may come with no request, as a token does
	for {
		s.steer(hold, before...)
		s.require(s.allObeyed(before...), "no other node got the lock in time")
		if unasked { // it then leaves as that node releases
			s.startWatching(repliesOnly)
			s.watch.needsNoRequest = true
		}
		s.steer(rest, before...)
		s.require(s.allObeyed(before...), "no other node got the lock in time")
		if !unasked {
			s.startWatching(repliesOnly)
		}
		s.steer(hold, s.actor)
		if s.awaitStep(step, s.allObeyed(s.actor)) {
			return
		}
		lastStep := s.watch.lastFit
		s.stopWatching()
		if lastStep > 0 {
			step = lastStep
		} else {
			// It may already have been on its way from that rival.
			before, unasked = firstOf(s.shuffled(s.rivals(s.actor)), 1), true
			s.sleep(watchDelay)
			if s.now()+s.roundTrip() > s.deadline {
				s.giveUp("its target got the lock with no message over the harness's links")
			}
		}
		s.steer(rest, s.actor)
		s.require(s.allObeyed(s.actor), "its target's release did not end in time")
	}
}
