package nemesis

import (
	"errors"
	"fmt"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
)

// Expiry is the moment held, with a fault that goes on until the holder's lease has run out, however long that is.
const Expiry Moment = "expiry"

var errNoSilence = errors.New("waiting for a lease to run out takes a fault that keeps a holder silent")

var errKeepalives = errors.New("the lock outlasted the cut, but on this machine the proxy answers TCP's keepalives, which might have ended its session; try --network packets")

func (c Cluster) answersKeepalives() bool {
	return c.Expires && len(c.Names) > c.Nodes && !c.Packets && !c.DeafCuts
}

func init() {
	addScenario(scenario{
		Entry:  names.Entry{Name: string(Expiry), About: "a node holds the lock, and the fault goes on until its lease has run out"},
		script: untilExpiry, steers: true, ofAHolder: true, alone: true,
		check: func(f Fault, c Cluster) error {
			stopsServer := (f.Restarts() || f.Does(history.StallsDisk)) && c.IsServer(f.Target)
			if !f.Silences() && !stopsServer {
				return fmt.Errorf("%w, or a server's restart or slow disk", errNoSilence)
			}
			return nil
		},
	})
}

// Silences reports whether the fault can keep its target from being heard for as long as it is left in force.
func (f Fault) Silences() bool {
	return f.kind().lasts() && f.Does(history.Freezes, history.Blocks) && !f.Does(history.Staggered)
}

func untilExpiry(s *script) {
	s.fault.When = Held // which is what the history says that the fault met
	switch {
	case !s.in.cluster.Expires:
		whileHeld(s)
	case s.fault.Does(history.StallsDisk):
		outlastDisk(s)
	case s.hitsServer():
		outlastServer(s)
	default:
		silenceHolder(s, true)
	}
}

// silenceHolder hits a holder whose lock may expire. If other nodes take the lock meanwhile, it goes on to stage a late release.
func silenceHolder(s *script, untilExpired bool) {
	silence(s, s.takeLock(s.silentHold(), s.candidates()), untilExpired)
}

func (s *script) silentHold() Order {
	return Order{Do: Hold, DelaysRelease: !s.in.cluster.HolderNeverReleases}
}

func silence(s *script, holder history.Node, untilExpired bool) {
	cluster := s.in.cluster
	s.prolonged = true
	s.strike()
	rivals := s.rivals(holder)
	if len(rivals) == 0 && untilExpired {
		s.giveUp("no other node was left to take the lock")
	}
	taken := s.timeHold(s.askAll(rivals))
	expired := len(rivals) > 0 && s.until(s.plannedEnd()-s.lastCall(), taken)
	if !expired && untilExpired {
		expired, s.foundLease = s.awaitLease(taken), new(time.Duration(0))
	}
	s.stopTiming()
	if !expired {
		s.meetTraffic()
		if untilExpired && s.fault.OnLinks() && !cluster.HolderNeverReleases {
			s.until(s.now()+time.Second, taken) // a lock that is polled is slow to pass on
			s.sleep(2 * s.roundTrip())          // so that a hand-over falls clearly within the cut
		}
		s.awaitHeal()
		if untilExpired && s.fault.OnLinks() && cluster.answersKeepalives() {
			s.giveUp(errKeepalives.Error())
		}
		return
	}
	s.noteLease()
	s.cast("next holder", s.holders(rivals)...)
	s.free(rivals...)
	s.sleep(s.plannedEnd() - s.now())
	if s.steers(holder) && !cluster.HolderNeverReleases {
		releaseLate(s, holder)
	}
	s.keepOldLeaderCutOff(holder)
	s.awaitHeal()
}

// keepOldLeaderCutOff is for when the lock has passed on. A heal would tell the old leader of that at once,
// and leave an overlap too short for a daemon's samples to show.
func (s *script) keepOldLeaderCutOff(old history.Node) {
	if s.in.cluster.HolderNeverReleases && s.fault.OnLinks() && s.steers(old) && !s.lost(old) {
		s.stopClock()
		s.until(s.now()+max(s.lease(), ShortestLease)/2, func() bool { return s.lost(old) })
	}
}

// releaseLate has the release of a holder whose lease has run out arrive while other nodes hold the lock.
// One more node then asks, which shows whether that release freed a lock that was not its own.
func releaseLate(s *script, stale history.Node) {
	s.stopClock()
	rivals := s.rivals(stale)
	s.steer(rest, rivals...)
	s.require(s.allObeyed(rivals...), "the other nodes' calls did not end after the lease had run out")
	if s.fault.Does(history.Freezes) { // it wakes to a free lock, which a renewal must not quietly take again
		s.heal()
		s.until(s.now()+s.lease(), func() bool { return s.lost(stale) })
	}
	next := firstOf(rivals, max(s.in.cluster.Permits, 1))
	s.steer(holdAsWriter, next...)
	s.require(s.allObeyed(next...), "no node got the lock again after the lease had run out")
	s.steer(rest, stale)
	if s.undo != nil { // the release is sent into the fault, and arrives as that is healed
		s.sleep(s.roundTrip())
		s.heal()
	}
	s.until(s.now()+max(s.lease()/2, s.fault.Delay), s.allObeyed(stale))
	s.sleep(s.roundTrip()) // a client may give up on a release that is still on its way
	third := firstOf(without(rivals, next...), 1)
	s.steer(holdAsWriter, third...)
	s.cast("third", third...)
	if s.until(s.now()+2*s.roundTrip(), s.allObeyed(third...)) && len(third) > 0 {
		s.sleep(s.roundTrip()) // so that the overlap has a length, in the simulator too
	}
}

// outlastServer keeps a holder from its server, or has it hold across the server's restart, until its lease has run out.
func outlastServer(s *script) {
	holder := s.takeLock(hold, s.candidates())
	s.prolonged = s.fault.Silences()
	s.strike()
	over := s.contend(holder, s.rivals(holder))
	if !s.prolonged {
		s.awaitHeal()
	}
	// A lease that was given or measured needs no search.
	if s.lease() == 0 {
		s.until(s.plannedEnd(), over)
		s.awaitLease(over)
	} else if s.prolonged {
		s.stopClock()
		s.until(s.struckAt+s.lease()*3/2, over)
	}
	if !over() {
		s.holdOverServerFault()
	}
}
