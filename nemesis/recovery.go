package nemesis

import (
	"cmp"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
)

// A lock has recovered when it has been granted in full again, and every live node has had a turn.
// That is what a calm tail would show, and asking for it takes a fraction of the time.

// awaitRecovered holds a fault back until the lock has recovered from the earlier ones, and reports whether it did.
func (s *script) awaitRecovered() bool {
	in := s.in
	s.stopClock()
	defer s.startClock()
	untilUnwound(gaveUp, func() {
		if in.lastScenario == 0 {
			s.expectAGrant(s.askAll(s.drawLive(false)))
		} else {
			seeWhole(s, holdAsWriter)
		}
		s.free(s.steered...)
		s.steered = nil
		s.replaceDead()
	})
	if s.failure != "" {
		skipped := history.Event{Kind: history.Skipped, Flags: history.Failed}
		in.record(skipped, history.Note{Kind: s.fault.name(), Cause: s.failure + ", so this fault and all later ones were left out"})
		in.abandon(s)
	}
	return s.failure == ""
}

// abandon goes straight to the end of the load, since the script has waited for as long as a calm tail lasts. A later
// fault, or another node's request, might free a node that starves. So the nodes keep their orders until then.
func (in *Injector) abandon(s *script) {
	in.abandonedBy = s
	in.clock.skipTo(in.end)
}

func (s *script) replaceDead() {
	in, replacing := s.in, s.in.withNoFault().fault
	for n := range history.Node(in.cluster.Nodes) {
		if in.members[n].down && in.members[n].replaced {
			replacing.startAgain(n)
		}
	}
	starting := func(m member) bool { return m.starting == replacing }
	if !s.until(s.now()+in.schedule.StartTimeout, func() bool { return !slices.ContainsFunc(in.members, starting) }) {
		s.giveUp("a node that replaced a dead one was not ready within --start-timeout")
	}
}

// seeWhole gives every live node a turn under each of the orders.
func seeWhole(s *script, rounds ...Order) {
	nodes := s.drawLive(false)
	taken := s.askAll(nodes)
	s.expectAGrant(taken)
	if s.in.cluster.HolderNeverReleases { // a follower can have no turn, but one with a stale session may yet claim to lead
		s.awaitNoExit(cmp.Or(s.lease(), time.Second))
		s.expectAGrant(s.askAll(s.drawLive(false)))
		return
	}
	for _, o := range rounds {
		giveTurns(s, o, nodes)
	}
}

// giveTurns has all the nodes ask. Each keeps the lock long enough for another to break in, and then rests.
func giveTurns(s *script, o Order, nodes []history.Node) {
	s.steer(o, nodes...)
	for left := nodes; len(left) > 0; {
		s.expectATurn(func() bool { return slices.ContainsFunc(left, s.obeyed) })
		holders := s.holders(left)
		s.sleep(2 * s.roundTrip())
		s.steer(rest, holders...)
		left = without(left, holders...)
	}
	s.expectATurn(s.allObeyed(nodes...))
}

// expectAGrant gives up if the lock is not granted for as long as a calm tail lasts.
func (s *script) expectAGrant(granted func() bool) {
	if !s.until(s.now()+2*s.in.schedule.Patience, granted) {
		s.giveUp("the lock was not granted again")
	}
}

// expectATurn waits longer, since the lock is known to work, and a node that polls it may be asleep. With
// the other nodes at rest it needs no luck, so the wait need not grow with the patience as it does under load.
func (s *script) expectATurn(happened func() bool) {
	const longestPoll = 20 * time.Second
	patience := s.in.schedule.Patience
	if !s.until(s.now()+max(2*patience, min(history.TimeToStarve(patience, 0), longestPoll)), happened) {
		s.giveUp("some node did not get its turn")
	}
}
