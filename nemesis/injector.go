package nemesis

import (
	"fmt"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/nemesis/proxy"
)

// Runtime is what faults act on: real processes, or the simulator. A node or server is identified by its index in
// [Cluster.Names]. No method may call the injector back before it returns.
type Runtime interface {
	Now() time.Duration
	// At calls f at time t, on the goroutine that makes all calls to the injector.
	At(t time.Duration, f func())
	Record(e history.Event, note history.Note)

	// Kill returns once the victim can do nothing more.
	Kill(n history.Node)
	// Start is followed by a call to [Injector.Ready].
	Start(n history.Node, wipe bool)
	// Terminate asks a process to stop. If it does, a call to [Injector.Exited] follows, and maybe one to [Injector.StoppedWorking] before that.
	Terminate(n history.Node)
	Pause(n history.Node)
	Resume(n history.Node)
	// Machine is asked for only of a node or server that a fault on a clock or a disk [Fault.MayHit].
	Machine(n history.Node) Machine

	// Shape sets how the bytes from one endpoint to another travel.
	Shape(from, to history.Node, s proxy.State)
	// Reset cuts the connections between two endpoints, and loses what is on them.
	Reset(a, b history.Node)
	Traffic(from, to history.Node) proxy.Traffic
}

// Clients are the users of the lock, one at each node.
type Clients interface {
	// Steer gives a client an order in place of its last. It is followed by a call to [Injector.Obeyed], unless the order is [Free].
	Steer(n history.Node, o Order)
	// Leader is the node or server that last claimed to lead, or history.Nobody.
	Leader() history.Node
}

// Schedule is the faults of a run, and the times that bound them.
type Schedule struct {
	// Begins is the runtime's time from which the schedule's times count.
	Begins   time.Duration
	Faults   []Fault // they must pass [Check]
	Seed     uint64
	Duration time.Duration
	// Patience bounds a wait for what a sound lock does eventually, and StartTimeout one for a new process.
	Patience, StartTimeout time.Duration
	// LongHold, if above zero, is how long a node keeps the lock after the duration.
	LongHold time.Duration
	// StopsEarly lets [Injector.Finish] end the run before its calm tail is over.
	StopsEarly bool
	Grace      time.Duration // from SIGTERM to SIGKILL
}

// Injector plays the scenarios of a schedule. Live and simulated runs share it, so a fault means the same in both.
type Injector struct {
	schedule Schedule
	cluster  Cluster
	runtime  Runtime
	clients  Clients
	clock    scheduleClock

	members  []member
	machines []machineState
	links    map[direction][]effect
	active   []*injection
	scripts  []*script // those that have begun and not ended
	lease    leaseFinding
	timed    timedHold
	turns    *script  // the one that gives every node a turn, while it is being played
	whenIdle []func() // see afterScenarios
	talked   bool     // see someNodeTalked
	// waitedInVain says that the lock has kept a scenario waiting for a patience, so there is no point in doing that again.
	waitedInVain bool
	// abandonedBy is the script that waited in vain for the lock to recover. No fault is injected after that.
	abandonedBy *script
	end         time.Duration // of the calm tail

	lastExit    time.Duration // of a daemon that was started again
	loadStopped bool

	lastFault, lastScenario int64
	lastOrder               int
}

// member is the state of one node or server.
type member struct {
	down          bool
	incarnation   int // how often it has died
	pauses        int
	starting      *injection // the restart that waits for it to be ready
	terminating   *injection // the fault that waits for it to exit
	crashRecorded bool
	replaced      bool          // it is down only until the lock has recovered
	upsetUntil    time.Duration // until then a scenario that has ended may explain its exit
	steering
}

// Inject sets a timer on the runtime for each fault. Call [Injector.Close] when the run is over.
func Inject(schedule Schedule, cluster Cluster, runtime Runtime, clients Clients) *Injector {
	in := &Injector{
		schedule: schedule, cluster: cluster, runtime: runtime, clients: clients, clock: scheduleClock{runtime: runtime, behind: schedule.Begins},
		members: make([]member, len(cluster.Names)), machines: make([]machineState, len(cluster.Names)), links: map[direction][]effect{},
	}
	if len(cluster.Conflicts) > 0 {
		in.stageFeatures()
	}
	for _, f := range schedule.Faults {
		// Each fault has its own random stream, so removing one from a schedule does not change the others' victims.
		r := stream(schedule.Seed, fmt.Sprint("strike ", f.kind().Name, int64(f.At)))
		in.clock.at(f.At, func() { in.stage(&injection{Fault: f, in: in, rand: r, traits: f.kind().traits}) })
	}
	in.clock.at(schedule.Duration, func() {
		in.awaitScenarios()
		if schedule.LongHold > 0 && in.abandonedBy == nil {
			in.stageLongHold(holdAsPlanned)
		}
	})
	return in
}

// awaitScenarios keeps the calm tail of the run from beginning before every scenario has ended.
func (in *Injector) awaitScenarios() {
	for _, s := range in.scripts {
		if s != in.turns && !s.supervises {
			s.lastOfTheRun = true
			s.stopClock()
		}
	}
}

// Now is the time in the schedule. It falls behind the runtime's while a scenario waits for a lease or for a process to start.
func (in *Injector) Now() time.Duration { return in.clock.now() }

// At calls f at that time in the schedule.
func (in *Injector) At(t time.Duration, f func()) { in.clock.at(t, f) }

// Close ends the scenarios that are still waiting.
func (in *Injector) Close() {
	for _, s := range in.scripts {
		s.stop()
	}
}

// Down reports whether a node or server is dead.
func (in *Injector) Down(n history.Node) bool { return int(n) < len(in.members) && in.members[n].down }

// Died tells the injector of a death that it did not cause.
func (in *Injector) Died(n history.Node) {
	in.markDown(n)
	in.wake()
}

// Ready tells the injector that a process which it started is ready.
func (in *Injector) Ready(n history.Node) {
	in.endRestart(n)
	in.wake()
}

func (in *Injector) endRestart(n history.Node) {
	if restart := in.members[n].starting; restart != nil {
		in.members[n].starting = nil
		restart.recordHeal()
	}
}

func (in *Injector) markDown(n history.Node) {
	in.endRestart(n)
	if f := in.members[n].terminating; f != nil {
		f.recordHeal()
	}
	in.members[n] = member{down: true, incarnation: in.members[n].incarnation + 1}
}

// lastNode reports whether n is the only live node. It is never killed, since that would leave nothing to judge.
func (in *Injector) lastNode(n history.Node) bool {
	for other := range history.Node(in.cluster.Nodes) {
		if other != n && !in.Down(other) && in.members[other].terminating == nil {
			return false
		}
	}
	return !in.Down(n)
}

// Active names the faults in force.
func (in *Injector) Active() (list []string) {
	for _, f := range in.active {
		list = append(list, f.Kind)
	}
	for n, m := range in.members {
		if m.down {
			list = append(list, in.cluster.Names[n]+" down")
		}
	}
	return list
}

// wake runs each script whose wait is over, until all are waiting again.
func (in *Injector) wake() {
	for {
		i := slices.IndexFunc(in.scripts, func(s *script) bool { return s.waitIsOver() })
		if i < 0 {
			break
		}
		s := in.scripts[i]
		if _, waiting := s.resume(); !waiting {
			in.scripts = slices.Delete(in.scripts, i, i+1)
		}
	}
	for len(in.scripts) == 0 && len(in.whenIdle) > 0 {
		next := in.whenIdle[0]
		in.whenIdle = in.whenIdle[1:]
		next()
	}
}

func (in *Injector) record(e history.Event, note history.Note) {
	e.T = in.runtime.Now()
	in.runtime.Record(e, note)
}
