package trial

import (
	"cmp"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/nemesis"
)

// Runtime is a runtime, as the coordinator sees it.
type Runtime interface {
	nemesis.Runtime
	// End records the end of the run, and stops it.
	End()
	// Send sends a command to a node's present incarnation. It must not call
	// the coordinator back before it returns.
	Send(n history.Node, c Command)
}

// Coordinator injects a trial's faults and makes its installs and swaps. All calls to it come
// from the goroutine on which the runtime runs its timers.
type Coordinator struct {
	trial     *Trial
	runtime   Runtime
	injector  *nemesis.Injector
	appliers  []history.Node // the nodes that are given each change
	issued    []*rollout
	leader    history.Node
	claims    []history.Node // the servers that say that they lead, the latest to begin last
	meals     int
	began     time.Duration // the schedule, on the runtime's clock
	overtaken *overtaken    // nil until the load is due to stop
	// longestWait is the longest that is known to have ended with no fault, as the wait for a lock that is polled does.
	longestWait time.Duration
	drain       *drain                // nil until the load stops
	died        map[history.Node]bool // the bystanders that have died, since the injector knows none
}

// rollout is a change on its way to the nodes.
type rollout struct {
	change  int
	awaited map[history.Node]bool // the nodes that have yet to apply it
	done    bool
}

// defaultGrace is Docker's.
const defaultGrace = 10 * time.Second

// Coordinate puts the trial's schedule on the runtime's clock.
func (t *Trial) Coordinate(runtime Runtime) *Coordinator {
	d := &Coordinator{trial: t, runtime: runtime, leader: history.Nobody, died: map[history.Node]bool{}}
	if operator := t.System.Bystanders.Operator; operator != "" {
		d.appliers = []history.Node{history.Node(t.Plan.Nodes + slices.Index(t.Names[t.Plan.Nodes:], operator))}
	} else {
		for n := range history.Node(t.Plan.Nodes) {
			d.appliers = append(d.appliers, n)
		}
	}
	if features := t.Cluster.Supports; len(features) > 0 {
		runtime.Record(history.Event{Kind: history.Supports}, history.Note{Features: features})
	}
	watched := watchedRuntime{runtime, d}
	p := t.Plan
	schedule := nemesis.Schedule{
		Faults: p.Faults, Seed: p.Seed, Duration: p.Duration, Patience: p.Patience, StartTimeout: p.StartTimeout, LongHold: p.LongHold, StopsEarly: t.stopsEarly(),
		Grace: *cmp.Or(p.Grace, new(defaultGrace)),
	}
	if p.IsDaemon() { // the history began with the daemons' start
		d.began = runtime.Now()
		schedule.Begins = d.began
	}
	d.injector = nemesis.Inject(schedule, t.Cluster, watched, watched)
	for i, c := range t.Changes() {
		runtime.At(c.At, func() { d.issue(i) })
	}
	if t.watchesWaits() { // from then on no fault makes a wait long
		d.injector.At(p.Duration+1, func() { d.sendAll(Command{Kind: Tell}) })
	}
	d.injector.Finish(p.Length(), d.finishLoad)
	return d
}

// Close frees what the coordinator holds, once the run is over.
func (d *Coordinator) Close() { d.injector.Close() }

// Receive takes a report from a node's present incarnation.
func (d *Coordinator) Receive(n history.Node, r Report) {
	switch r.Kind {
	case Obeyed:
		d.injector.Obeyed(n, r.Value)
	case Restarted:
		d.injector.Ready(n)
	case Lost:
		d.injector.Lost(n, time.Duration(r.Value))
	case OtherLost:
		d.injector.OtherLost(n, time.Duration(r.Value))
	case Told:
		d.overtaken.told(n, r.Status)
	case Applied:
		for _, ro := range d.issued {
			if ro.change == r.Value {
				delete(ro.awaited, n)
			}
		}
		d.recordInstalls()
	case Meals:
		d.meals += r.Value
	case Leading:
		d.leader = n
	case Progressed:
		d.drain.progressed()
	case Drained:
		d.drain.finished(n)
	}
}

// Died records a crash that no fault caused.
func (d *Coordinator) Died(n history.Node, why history.Note) {
	d.runtime.Record(history.Event{T: d.runtime.Now(), Kind: history.Crash, Node: n, Flags: history.Unplanned}, why)
	if int(n) < d.trial.Plan.Nodes {
		d.injector.Died(n)
		d.recordInstalls()
	} else {
		d.died[n] = true
	}
	if d.drain != nil {
		d.drain.finished(n)
	}
}

// DaemonExited is Died for a daemon that has exited by itself. If a fault may explain that, it is started again.
func (d *Coordinator) DaemonExited(n history.Node, why history.Note) (supervised bool) {
	supervised = d.injector.MayExplainAnExit(n)
	if supervised {
		why.Kind = history.Supervised
		d.injector.Supervise(n) // first, so that no scenario takes the run to be over
	}
	d.Died(n, why)
	return supervised
}

// ServerDied records the end of a server that no fault caused.
func (d *Coordinator) ServerDied(n history.Node, cause string) {
	d.runtime.Record(history.Event{T: d.runtime.Now(), Kind: history.ServerDied}, history.Note{Nodes: []string{d.trial.Cluster.Names[n]}, Cause: cause})
	d.injector.Died(n)
}

// StoppedWorking says that a node which is being terminated has held no lock since that time.
func (d *Coordinator) StoppedWorking(n history.Node, at time.Duration) {
	d.injector.StoppedWorking(n, at)
}

// Exited says that a node or server which was being terminated has ended.
func (d *Coordinator) Exited(n history.Node) { d.injector.Exited(n) }

// ServerReady says that a server which was restarted is ready.
func (d *Coordinator) ServerReady(n history.Node) { d.injector.Ready(n) }

// ServerClaims takes a server's word on whether it leads. One that was cut off may
// go on saying so, which is why the leader is the one that began to most lately.
func (d *Coordinator) ServerClaims(n history.Node, leads bool) {
	if !leads {
		d.claims = slices.DeleteFunc(d.claims, func(other history.Node) bool { return other == n })
	} else if !slices.Contains(d.claims, n) {
		d.claims = append(d.claims, n)
	}
	before := d.leader
	d.leader = history.Nobody
	if len(d.claims) > 0 {
		d.leader = d.claims[len(d.claims)-1]
	}
	if d.leader != before && d.leader != history.Nobody {
		d.runtime.Record(history.Event{T: d.runtime.Now(), Kind: history.ServerLeads}, history.Note{Nodes: []string{d.trial.Cluster.Names[d.leader]}})
	}
}

// Progress says how far the run has come, and asks the nodes for the next count of meals.
func (d *Coordinator) Progress() Progress {
	d.sendAll(Command{Kind: Count})
	p := Progress{Elapsed: d.injector.Now(), Length: d.trial.Plan.Length(), Phase: "faults", Meals: d.meals, Faults: d.injector.Active(), Waiting: d.injector.Waiting()}
	p.Now, p.Findings = d.runtime.Now()-d.began, d.injector.Findings()
	switch {
	case d.drain != nil:
		p.Phase, p.Elapsed = "drain", p.Length
	case d.overtaken != nil && len(d.overtaken.watched) > 0:
		p.Waiting = "the load goes on for a node that others have long overtaken, to see whether it starves"
		p.Phase = "calm"
	case len(d.trial.Plan.Faults) == 0:
		p.Phase = "running"
	case p.Elapsed > d.trial.Plan.Duration:
		p.Phase = "calm"
	}
	return p
}

// ProgressEvery is how often a runtime reports progress.
const ProgressEvery = 200 * time.Millisecond

// sendAll returns how many nodes were live.
func (d *Coordinator) sendAll(c Command) (sent int) {
	for n := range history.Node(d.trial.Plan.Nodes) {
		if d.live(n) {
			d.runtime.Send(n, c)
			sent++
		}
	}
	return sent
}

func (d *Coordinator) live(n history.Node) bool {
	if int(n) >= d.trial.Plan.Nodes {
		return !d.died[n]
	}
	return !d.injector.Down(n)
}

func (d *Coordinator) issue(change int) {
	ro := &rollout{change: change, awaited: map[history.Node]bool{}}
	d.issued = append(d.issued, ro)
	for _, n := range d.appliers {
		ro.awaited[n] = true
		if d.live(n) {
			d.runtime.Send(n, Command{Kind: Apply, Change: change})
		}
	}
}

// recordInstalls records each change that is now in force on every live node.
func (d *Coordinator) recordInstalls() {
	for _, ro := range d.issued {
		if !ro.done && d.everywhere(ro) {
			ro.done = true
			d.runtime.Record(history.Event{T: d.runtime.Now(), Kind: history.Install}, history.Note{Component: d.trial.Changes()[ro.change].Name})
		}
	}
}

func (d *Coordinator) everywhere(ro *rollout) bool {
	for n := range ro.awaited {
		if d.live(n) {
			return false
		}
	}
	return true
}

// watchedRuntime is what the injector acts on, so that changes keep up with
// crashes and restarts.
type watchedRuntime struct {
	Runtime
	d *Coordinator
}

func (s watchedRuntime) Leader() history.Node { return s.d.leader }

func (s watchedRuntime) Steer(n history.Node, o nemesis.Order) {
	s.Send(n, Command{Kind: Steer, Order: o})
}

func (s watchedRuntime) Kill(n history.Node) {
	s.Runtime.Kill(n)
	s.d.recordInstalls()
}

func (s watchedRuntime) Start(n history.Node, wipe bool) {
	s.Runtime.Start(n, wipe)
	if !slices.Contains(s.d.appliers, n) {
		return
	}
	for _, ro := range s.d.issued {
		ro.awaited[n] = true
		s.Send(n, Command{Kind: Apply, Change: ro.change})
	}
}
