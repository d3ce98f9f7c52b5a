package nemesis

import "github.com/dining-chaos/chaos/analysis/history"

// Lost tells the injector that a node has said that it lost the lock.
//
// If that node had taken over from a fault's victim, the victim's late release may have freed its lock, or it may never renew and have
// run out of time. To tell which, the injector has one node keep the lock for more than a lease, well after the last fault.
func (in *Injector) Lost(n history.Node) {
	if f := in.members[n].steered; f == nil || f.actor == n || in.longHold || in.cluster.Kept {
		return
	}
	f, lease := &activeFault{}, in.cluster.Lease // it steers as a fault does, and never strikes
	in.longHold = true
	in.runtime.At(max(in.runtime.Now(), in.duration+lease*3/2), func() {
		var free []history.Node
		for n := range history.Node(in.cluster.Nodes) {
			if !in.Down(n) && !in.busy(n) {
				free = append(free, n)
			}
		}
		if len(free) > 0 {
			f.actor = free[0]
			in.onceHeld(f, free, func() { in.after(lease*9/8, func() { in.letGo(f) }) })
		}
	})
}
