package trial

import (
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
)

// drain is the end of a run. While clients keep asking, each request can rescue one that the lock has lost,
// and a hang near the end is too young to judge. So the load stops, and every open call has to finish.
type drain struct {
	runtime  Runtime
	awaited  map[history.Node]bool // the live nodes whose clients have not finished
	timeout  time.Duration
	deadline time.Duration // when the run ends if no client makes progress before
}

// stopsEarly is false where only time can show that the run has settled: for a failure detector, for overlaps that need only end, and for a change.
func (t *Trial) stopsEarly() bool {
	p := t.Plan
	return p.StopEarly && len(t.Cluster.Conflicts) > 0 && !t.System.Suspicions && p.Exclusion != history.Eventual && len(t.Changes()) == 0
}

// stopLoad begins the drain, or ends the run of a system that has no clients.
func (d *Coordinator) stopLoad() {
	t := d.trial
	if !t.System.ServesLock() {
		d.runtime.End()
		return
	}
	d.runtime.Record(history.Event{T: d.runtime.Now(), Kind: history.Drain}, history.Note{})
	// The time that a client holds the lock is not the lock's delay.
	d.drain = &drain{runtime: d.runtime, awaited: map[history.Node]bool{}, timeout: t.Plan.Patience + t.Load.LongestHold + judgedLease(t.Plan) + d.longestWait}
	for n := range history.Node(len(t.Header.Nodes)) {
		if d.live(n) {
			d.drain.awaited[n] = true
			d.runtime.Send(n, Command{Kind: Drain})
		}
	}
	d.injector.FreeNodes()
	d.drain.progressed()
	d.drain.watch()
}

func (d *drain) progressed() { d.deadline = d.runtime.Now() + d.timeout }

func (d *drain) watch() {
	if d.runtime.Now() >= d.deadline {
		d.runtime.End()
	} else {
		d.runtime.At(d.deadline, d.watch)
	}
}

// finished stops waiting for a node that has drained or died.
func (d *drain) finished(n history.Node) {
	d.progressed()
	delete(d.awaited, n)
	if len(d.awaited) == 0 {
		d.runtime.End()
	}
}
