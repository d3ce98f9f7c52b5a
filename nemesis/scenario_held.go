package nemesis

import (
	"cmp"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
)

// Eater is the target that holds the lock. Held is the same for a target that is named, or is a server.
const (
	Eater        = "eater"
	Held  Moment = "held"
)

func init() {
	addScenario(scenario{
		Entry:  names.Entry{Name: Eater, About: "a node that is made to hold the lock until the fault is over"},
		script: whileHeld, isTarget: true, steers: true, ofAHolder: true,
		aims: []aim{{target: Eater}},
	})
	addScenario(scenario{
		Entry:  names.Entry{Name: string(Held), About: "a node holds the lock, and keeps it through the fault"},
		script: whileHeld, steers: true, ofAHolder: true,
		aims: []aim{{target: AnyServer, when: Held}, {target: Leader, when: Held}},
	})
}

func whileHeld(s *script) {
	switch cluster := s.in.cluster; {
	case s.hitsServer():
		s.takeLock(hold, holderFirst(s))
		s.strike()
		s.holdOverServerFault()
	case s.fault.Does(history.Terminates):
		terminateHolder(s)
	case cluster.Expires && s.fault.kind().lasts():
		silenceHolder(s, false)
	case cluster.External && !cluster.HolderNeverReleases && s.fault.Does(history.Cuts):
		cutHolder(s)
	default:
		s.takeLock(hold, s.candidates())
		s.strike()
		s.meetTraffic()
		s.awaitHeal()
		s.sleep(s.aftermath())
	}
}

// meetTraffic has the holder release into a fault on its links, shortly before the heal, if it has sent nothing until
// then. A holder that never renews is silent, and the fault would have had no effect. It releases
// into a complete cut in any case: if another node then gets the lock, the lock does not use the harness's links.
func (s *script) meetTraffic() {
	f, cluster := s.fault, s.in.cluster
	if !f.OnLinks() || !f.kind().lasts() || len(cluster.Conflicts) == 0 || cluster.HolderNeverReleases {
		return
	}
	s.sleep(s.plannedEnd() - s.lastCall() - s.now())
	if !f.hasTouchedTraffic() || cluster.External && f.traits.Has(history.Isolates) {
		s.free(s.actor)
		s.sleep(s.lastCall())
	}
}

// lastCall is how long before the fault's end a call must be made to run into it.
func (s *script) lastCall() time.Duration {
	// A staggered fault begins to free its links long before its end. With no lease to outlast, there is time for a hand-over.
	if s.fault.Does(history.Staggered) || !s.in.cluster.Expires {
		return s.fault.For / 2
	}
	return min(s.roundTrip(), s.fault.For/2)
}

// takeLockBesideAnIdleNode keeps one rival back, to ask just after the fault. A node that was already waiting might
// not try again until the holder has finished. In an election nobody can be kept back.
func (s *script) takeLockBesideAnIdleNode() (idle []history.Node) {
	candidates := s.candidates()
	var rivals []history.Node
	if !s.in.cluster.HolderNeverReleases {
		rivals = s.rivals(candidates[0])
		s.steer(rest, append(rivals, candidates[0])...) // all, or on an unfair lock its last call might never end
	}
	idle = firstOf(rivals, 1)
	s.require(s.allObeyed(idle...), "the last call of the node that was to ask did not end in time")
	s.takeLock(hold, without(candidates, idle...))
	s.free(without(without(s.steered, idle...), s.actor)...)
	return idle
}

// cutHolder has a node ask just after the holder's connections were cut, which may have freed the lock.
func cutHolder(s *script) {
	waiter := s.takeLockBesideAnIdleNode()
	s.strike()
	s.awaitHeal()
	s.sleep(s.roundTrip())
	s.steer(holdAsWriter, waiter...)
	s.cast("waiter", waiter...)
	s.sleep(s.aftermath())
}

// holderFirst lists the candidates. The first is the node that holds the lock for an earlier fault on a server, if one
// does, since a lock that survives the loss of each server may not survive two in one hold.
func holderFirst(s *script) []history.Node {
	candidates := s.candidates()
	for _, earlier := range s.in.scripts {
		if earlier != s && slices.Contains(candidates, earlier.actor) && earlier.obeyed(earlier.actor) {
			return append([]history.Node{earlier.actor}, without(candidates, earlier.actor)...)
		}
	}
	return candidates
}

// holdOverServerFault has the actor keep the lock until the server is back, and the others have had two leases in which to take it.
func (s *script) holdOverServerFault() {
	holder, rivals := s.actor, s.rivals(s.actor)
	over := s.contend(holder, rivals)
	s.cast("waiter", rivals...)
	next := s.nextFaultOnAHeldServer()
	if next > 0 {
		s.lend(holder)
	}
	s.awaitHeal()
	twoLeases := cmp.Or(2*s.lease(), time.Second)
	if next == 0 || next > s.in.clock.now()+twoLeases {
		s.stopClock()
	}
	if s.until(s.now()+twoLeases, over) && !s.lost(holder) && s.steers(holder) {
		s.sleep(s.roundTrip()) // or an overlap would seem to end at once by itself
	}
}

// contend has the rivals ask for the holder's lock, and returns a test of whether the hold is over.
func (s *script) contend(holder history.Node, rivals []history.Node) func() bool {
	taken := s.askAll(rivals)
	return func() bool { return len(rivals) > 0 && taken() || s.lost(holder) || !s.steers(holder) }
}

// nextFaultOnAHeldServer is the time of the next fault in the schedule if it too hits a server under a holder, and otherwise 0.
func (s *script) nextFaultOnAHeldServer() time.Duration {
	cluster := s.in.cluster
	later := slices.DeleteFunc(slices.Clone(s.in.schedule.Faults), func(f Fault) bool { return f.At <= s.fault.At })
	if len(later) == 0 {
		return 0
	}
	next := slices.MinFunc(later, byTime)
	if next.AfterRecovery || !cluster.IsServer(next.Target) || next.moment(cluster) != Held {
		return 0
	}
	return next.At
}
