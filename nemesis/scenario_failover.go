package nemesis

import (
	"cmp"
	"errors"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
)

// Failover is the moment held, with a fault on a server that goes on until another has taken over. A partition leaves
// the holder with that server, which may go on renewing a lease that the others no longer know of.
const Failover Moment = "failover"

func init() {
	addScenario(scenario{
		Entry:  names.Entry{Name: string(Failover), About: "a node holds the lock, and the fault goes on until another server has led for a lease"},
		script: untilFailover, steers: true, ofAHolder: true, alone: true,
		check: func(f Fault, c Cluster) error {
			switch {
			case !c.IsServer(f.Target) || !f.Silences() && !f.Restarts():
				return errors.New("a failover takes a fault that keeps a server silent, or restarts it")
			case len(c.Names)-c.Nodes == 1:
				return errors.New("the plan has one server")
			}
			return nil
		},
	})
}

func untilFailover(s *script) {
	in := s.in
	holder := s.takeLock(hold, s.candidates())
	s.awaitLeader()
	servers := s.targets()
	if len(servers) > 0 && s.fault.OnLinks() {
		s.fault.Target = in.cluster.Names[servers[0]]
		s.fault.Shape, s.fault.Group = halves, []string{s.fault.Target, in.cluster.Names[holder]}
	}
	s.fault.When, s.prolonged = Held, true
	s.strike()
	over := s.contend(holder, s.rivals(holder))
	s.stopClock()
	led := in.clients.Leader() == s.victim || in.clients.Leader() == history.Nobody
	if in.cluster.ServersElect && led && !s.awaitNewLeader() {
		s.giveUp("no other server said that it led, in over a minute")
	}
	if s.until(s.now()+cmp.Or(s.lease()*3/2, time.Second), over) {
		s.keepOldLeaderCutOff(holder)
	}
	s.awaitHeal()
	s.until(s.now()+time.Second, over) // the old leader may bring back what it knew
}

func (s *script) awaitNewLeader() bool {
	for deadline := s.now() + LongestLease; s.now() < deadline; s.sleep(lookForLeaderEvery) {
		if leader := s.in.clients.Leader(); leader != s.victim && leader != history.Nobody {
			return true
		}
	}
	return false
}
