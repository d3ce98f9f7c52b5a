package nemesis

import (
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
)

// Many daemons give up their leadership by exiting, and count on systemd or Kubernetes to start them again.

// restartDelay keeps a daemon that exits for as long as its server is away from doing so in a tight loop.
const restartDelay = 500 * time.Millisecond

// MayExplainAnExit reports whether a fault is being staged, or has been within the patience.
func (in *Injector) MayExplainAnExit() bool {
	for _, s := range in.scripts {
		if s.struck {
			return true
		}
	}
	return in.lastFaultEnded > 0 && in.runtime.Now()-in.lastFaultEnded < in.schedule.Patience
}

// Supervise starts a node again shortly after it has died. The load does not stop before that node is ready, or has died once more.
func (in *Injector) Supervise(n history.Node) {
	s, was := in.withNoFault(), in.members[n].steering
	s.supervises = true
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
