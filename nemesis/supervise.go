package nemesis

import (
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
)

// Many daemons give up their leadership by exiting, and count on systemd or Kubernetes to start them again.

// restartDelay keeps a daemon that exits for as long as its server is away from doing so in a tight loop.
const restartDelay = 500 * time.Millisecond

// MayExplainAnExit reports whether a fault that can upset node n is being staged, or has been within the patience.
func (in *Injector) MayExplainAnExit(n history.Node) bool {
	return in.runtime.Now() < in.members[n].upsetUntil || slices.ContainsFunc(in.scripts, func(s *script) bool { return s.mayUpset(n) })
}

// mayUpset reports whether the script's fault can cost node n its lead. A client of a server does not depend on the processes of the others.
func (s *script) mayUpset(n history.Node) bool {
	hasServers := len(s.in.cluster.Names) > s.in.cluster.Nodes
	return len(s.hit) > 0 && (!hasServers || s.hitsServer() || s.fault.NeedsLinks() || slices.Contains(s.hit, n))
}

// noteUpset begins the time after a scenario in which it may still explain an exit.
func (s *script) noteUpset() {
	for n := range history.Node(s.in.cluster.Nodes) {
		if s.mayUpset(n) {
			s.in.members[n].upsetUntil = s.now() + s.in.schedule.Patience
		}
	}
}

// awaitNoExit waits until every daemon has run for a whole period.
func (s *script) awaitNoExit(period time.Duration) {
	for seen := time.Duration(-1); seen != s.in.lastExit; s.sleep(period) {
		s.expectATurn(func() bool {
			return !slices.ContainsFunc(s.in.scripts, func(other *script) bool { return other.supervises })
		})
		seen = s.in.lastExit
	}
}

// outwaitExits gives the run a calm tail after all, if a daemon has exited. One that keeps exiting, however slowly,
// fails only once no fault explains that any more.
func (s *script) outwaitExits(calm time.Duration) {
	left := func() time.Duration { return max(calm, s.in.lastExit) + 2*s.in.schedule.Patience - s.now() }
	for s.in.lastExit > 0 && left() > 0 {
		s.sleep(left())
		seeWhole(s)
	}
}

// Supervise starts a node again shortly after it has died. The load does not stop before that node is ready, or has died once more.
func (in *Injector) Supervise(n history.Node) {
	s, was := in.withNoFault(), in.members[n].steering
	s.supervises = true
	in.lastExit = in.runtime.Now()
	in.play(s, func() {
		s.sleep(restartDelay)
		if in.loadStopped {
			return
		}
		s.fault.startAgain(n)
		s.until(s.now()+in.schedule.StartTimeout, func() bool { return in.members[n].starting != s.fault })
		if was.lent && slices.Contains(in.scripts, was.script) { // that scenario still waits to hear whether it leads
			was.script.steer(was.order, n)
			was.script.lend(n)
		}
	})
}
