package nemesis

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/nemesis/proxy"
)

// Runtime is what faults act on: real processes, or the simulator. A node or server is identified by its index in
// [Cluster.Names].
type Runtime interface {
	Now() time.Duration
	// At calls f at time t, on the goroutine that makes all calls to the injector.
	At(t time.Duration, f func())
	Record(e history.Event, note history.Note)

	// Kill returns once the victim can do nothing more.
	Kill(n history.Node)
	Start(n history.Node, wipe bool)
	Pause(n history.Node)
	Resume(n history.Node)

	// Shape sets how the bytes from one endpoint to another travel.
	Shape(from, to history.Node, s proxy.State)
	// Reset cuts the connections between two endpoints, and loses what is on them.
	Reset(a, b history.Node)
}

// Meter is a [Runtime] that counts its traffic. The injector then records what each network fault did.
type Meter interface {
	Traffic(from, to history.Node) proxy.Traffic
}

// Diners lets the injector choose a victim by what it is doing: eating, or leading.
type Diners interface {
	// Hold asks a node to eat until Unhold. The runtime calls [Injector.Holding] once the node eats.
	Hold(n history.Node)
	Unhold(n history.Node)
	// Leader is the node or server that last claimed to lead, or history.Nobody.
	Leader() history.Node
}

// Injector injects the faults of a schedule, and heals them. Live and simulated runs share it, so a fault means
// the same in both.
type Injector struct {
	runtime  Runtime
	meter    Meter // nil if the runtime is none
	diners   Diners
	steer    steerable // nil if the diners are not
	cluster  Cluster
	duration time.Duration
	members  []member
	links    map[direction][]effect
	active   []*activeFault
	lastID   int64
	talked   bool // see nodesTalk
	longHold bool // one is planned; see Lost
}

// member is the state of one node or server.
type member struct {
	down        bool
	incarnation int // how often it has died
	pauses      int
	steering
}

// activeFault is a fault of the schedule, with the state of its injection.
type activeFault struct {
	Fault
	name     string // its kind and shape, as a history gives them
	metered  bool   // it acts on traffic, and the runtime counts that
	rand     *rand.Rand
	id       int64 // in the history
	touched  int64 // the bytes or packets that it has held, delayed or dropped, on the directions that it has freed so far
	injected bool
	sides    [][]string // of a partition that splits the cluster in two

	actor   history.Node   // the node that it steers to its moment
	holders []history.Node // those that keep the actor waiting until it is over
	steered []history.Node // all that it has steered
	watch   *callWatch     // while it waits for a message
	until   time.Duration  // when it lets the actor go
	missed  bool           // it tests what it is meant to only at its moment, which has not come
}

// Inject sets a timer on the runtime for each fault. The schedule must pass [Check].
func Inject(schedule []Fault, cluster Cluster, duration time.Duration, seed uint64, runtime Runtime, diners Diners) *Injector {
	in := &Injector{
		runtime: runtime, diners: diners, cluster: cluster, duration: duration,
		members: make([]member, len(cluster.Names)), links: map[direction][]effect{},
	}
	in.meter, _ = runtime.(Meter)
	in.steer, _ = diners.(steerable)
	for _, fault := range schedule {
		// Each fault has its own random stream, so removing one from a schedule does not change the others' victims.
		f := &activeFault{Fault: fault, rand: stream(seed, fmt.Sprint("strike ", fault.kind().Name, int64(fault.At)))}
		f.name, f.metered = strings.TrimSuffix(f.kind().Name+":"+f.Shape, ":"), f.Network() && in.meter != nil
		if f.Is(LoseReply) {
			f.When = f.moment(cluster)
		}
		runtime.At(f.At, func() { in.begin(f) })
	}
	return in
}

// Down reports whether a node or server is dead.
func (in *Injector) Down(n history.Node) bool { return int(n) < len(in.members) && in.members[n].down }

// Died tells the injector of a death that it did not cause.
func (in *Injector) Died(n history.Node) {
	in.members[n] = member{down: true, incarnation: in.members[n].incarnation + 1}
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

// injectFirst injects f at the first of victims on which it has an effect, and reports whether there was one.
func (in *Injector) injectFirst(f *activeFault, victims []history.Node) bool {
	if f.injected = true; in.runtime.Now() > f.At { // it has waited, and must still be over by the duration
		f.For = min(f.For, max(in.duration-in.runtime.Now(), f.For/2))
	}
	k := f.kind()
	if slices.ContainsFunc(victims, func(n history.Node) bool { return k.inject(in, f, n) }) {
		return true
	}
	skipped, note := history.Event{Kind: history.Skipped}, history.Note{Kind: f.name, Cause: k.skipped()}
	if f.Is(LoseReply) && f.missed {
		note.Cause = "no reply came over the harness's links while it waited for one"
	}
	if f.Target == Leader && len(victims) == 0 {
		skipped.Flags |= history.Failed
		note.Cause = "no server's `leader` command said yes, or none ever said no; what each printed last is in logs/server-NAME.leader.log"
	}
	if !in.cluster.drawn(f.target()) {
		note.Nodes = []string{f.target()}
	}
	in.record(skipped, note)
	return false
}

// victims lists whom the fault may hit, the best first.
func (in *Injector) victims(f *activeFault) []history.Node {
	target := f.target()
	if !in.cluster.drawn(target) {
		n, _ := in.cluster.find(target)
		return []history.Node{n}
	}
	if leader := in.diners.Leader(); target == Leader && leader != history.Nobody && !in.Down(leader) {
		return []history.Node{leader}
	} else if target == Leader && in.cluster.ServersElect {
		return nil
	}
	return in.drawVictims(f, target == AnyServer)
}

// drawVictims lists the live servers, or else the live nodes, in a drawn order. Those that another fault has come last.
func (in *Injector) drawVictims(f *activeFault, servers bool) []history.Node {
	var free, busy []history.Node
	for _, i := range f.rand.Perm(len(in.members)) {
		switch n := history.Node(i); {
		case in.Down(n) || in.cluster.isServer(n) != servers:
		case in.busy(n):
			busy = append(busy, n)
		default:
			free = append(free, n)
		}
	}
	return append(free, busy...)
}

// busy reports whether another fault has a node. A leader keeps the lock unasked, so a fault that has struck needs it no longer.
func (in *Injector) busy(n history.Node) bool {
	m := &in.members[n]
	return m.pauses > 0 || m.steered != nil && (!in.cluster.Kept || !m.steered.injected)
}

func (in *Injector) after(d time.Duration, f func()) { in.runtime.At(in.runtime.Now()+d, f) }

func (in *Injector) record(e history.Event, note history.Note) {
	e.T = in.runtime.Now()
	in.runtime.Record(e, note)
}

// reached is the moment that the plan aimed f at, if it came.
func (f *activeFault) reached() string {
	if f.missed {
		return ""
	}
	return string(f.When)
}

// recordFault records the start of a fault, and returns the function that records its healing.
func (in *Injector) recordFault(f *activeFault, note history.Note) (healed func()) {
	in.lastID++
	f.id, note.Kind, note.When = in.lastID, f.name, f.reached()
	fault := history.Event{Kind: history.Fault}.WithValue(f.id)
	if f.missed {
		fault.Flags |= history.Failed
	}
	in.record(fault, note)
	in.active = append(in.active, f)
	return func() {
		heal := history.Event{Kind: history.Heal}.WithValue(f.id)
		if f.metered && !in.nodesTalk() {
			f.touched = 0
		}
		if f.metered && in.cluster.Packets {
			in.record(history.Event{Kind: history.Packets}.WithValue(f.id).WithAux(f.touched), history.Note{})
		} else if f.metered {
			heal = heal.WithAux(f.touched)
		}
		in.record(heal, history.Note{})
		in.active = slices.DeleteFunc(in.active, func(other *activeFault) bool { return other == f })
	}
}
