package nemesis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/nemesis/proxy"
)

const ms = time.Millisecond

// square is a ring of a, b, c and d, and a server s that a talks to. Its clients cannot be steered.
var square = Cluster{Names: []string{"a", "b", "c", "d", "s"}, Nodes: 4, Links: []history.Edge{{0, 1}, {1, 2}, {2, 3}, {3, 0}, {0, 4}}}

// star is three nodes that share a lock on the server s.
var star = Cluster{
	Names: []string{"a", "b", "c", "s"}, Nodes: 3, External: true,
	Links: []history.Edge{{0, 3}, {1, 3}, {2, 3}}, Conflicts: []history.Edge{{0, 1}, {0, 2}, {1, 2}},
}

func expiring(c Cluster, lease time.Duration) Cluster {
	c.Expires, c.Lease, c.JudgedByLease = true, lease, lease > 0
	return c
}

// world is a runtime in virtual time that writes down what is done to it. Its nodes ask for
// the lock only when told to. That takes two round trips of 20 ms, and a renewal or a release takes one.
type world struct {
	cluster  Cluster
	injector *Injector
	now      time.Duration
	timers   []timer
	lines    []string
	links    map[string]proxy.State

	lease             time.Duration // after which a silent holder loses the lock; 0 for never
	startup, shutdown time.Duration
	syncs             int64  // that any disk has held
	starved           string // never gets the lock
	clings            bool   // a holder that is cut off never says lost
	orders            map[history.Node]Order
	holder            history.Node
	queue             []history.Node
	sent              map[direction]int64
	flying            map[history.Node]string // the message that is on its way to or from each node
	paused            map[history.Node]bool
	expired           map[history.Node]bool // it has lost the lock, and has yet to release
}

type timer struct {
	at   time.Duration
	fire func()
}

func newWorld(c Cluster) *world {
	return &world{
		cluster: c, links: map[string]proxy.State{}, orders: map[history.Node]Order{}, holder: history.Nobody,
		sent: map[direction]int64{}, flying: map[history.Node]string{}, paused: map[history.Node]bool{}, expired: map[history.Node]bool{},
	}
}

func (w *world) inject(t *testing.T, duration time.Duration, seed uint64, faults ...Fault) *world {
	t.Helper()
	if err := Check(faults, w.cluster, duration); err != nil {
		t.Fatal(err)
	}
	w.injector = Inject(Schedule{Faults: faults, Seed: seed, Duration: duration, Patience: 2 * time.Second, StartTimeout: 5 * time.Second, Grace: 10 * time.Second}, w.cluster, w, w)
	t.Cleanup(w.injector.Close)
	return w
}

func (w *world) start(t *testing.T, faults ...Fault) *world {
	t.Helper()
	return w.inject(t, 6*time.Second, 1, faults...)
}

// play runs the faults to their end, and checks that nothing is left behind.
func (w *world) play(t *testing.T, faults ...Fault) *world {
	t.Helper()
	w.start(t, faults...).until(time.Hour)
	in := w.injector
	if w.disturbed() != "" || len(in.scripts) > 0 || in.clock.stops > 0 || slices.ContainsFunc(in.members, func(m member) bool { return m.script != nil }) {
		t.Errorf("%+v left links slow, nodes steered or the clock stopped:\n%s", faults, w.transcript())
	}
	return w
}

func (w *world) until(end time.Duration) *world {
	for len(w.timers) > 0 && w.timers[0].at <= end {
		first := w.timers[0]
		w.timers, w.now = w.timers[1:], first.at
		first.fire()
	}
	return w
}

func (w *world) transcript() string { return strings.Join(w.lines, "\n") }

func (w *world) say(format string, args ...any) {
	w.lines = append(w.lines, strings.TrimSpace(fmt.Sprint(w.now.Milliseconds(), " ", fmt.Sprintf(format, args...))))
}

func (w *world) name(n history.Node) string { return w.cluster.Names[n] }

func (w *world) disturbed() string {
	var list []string
	for link, state := range w.links {
		if state != (proxy.State{}) {
			list = append(list, link)
		}
	}
	slices.Sort(list)
	return strings.Join(list, " ")
}

func (w *world) Now() time.Duration { return w.now }

func (w *world) At(t time.Duration, f func()) {
	w.timers = append(w.timers, timer{t, f})
	slices.SortStableFunc(w.timers, func(a, b timer) int { return cmp.Compare(a.at, b.at) })
}

func (w *world) Record(e history.Event, note history.Note) {
	switch e.Kind {
	case history.ScenarioBegan:
		w.say("scenario %s", note.Kind)
	case history.Role:
		w.say("%s is the %s", w.name(e.Node), note.Kind)
	case history.ScenarioEnded:
		w.say("%s", cmp.Or(note.Cause, "staged"))
	case history.Fault:
		n, _ := w.cluster.find(note.Nodes[0])
		w.say("%s of %s %s", note.Kind, note.Nodes[0], w.flying[n])
	case history.Heal, history.Skipped, history.Cut:
		w.say("%s", e.Kind)
	}
}

func (w *world) Kill(n history.Node) {
	w.say("kill %s", w.name(n))
	w.orders[n], w.paused[n] = Order{}, false
	w.fallSilent(n)
}

func (w *world) Start(n history.Node, _ bool) {
	w.say("start %s", w.name(n))
	w.At(w.now+w.startup, func() { w.injector.Ready(n) })
}

func (w *world) Terminate(n history.Node) {
	incarnation := w.injector.members[n].incarnation
	w.At(w.now+w.shutdown, func() {
		if w.injector.members[n].incarnation == incarnation {
			w.injector.Exited(n)
		}
	})
}

func (w *world) Machine(n history.Node) Machine { return fakeMachine{w, w.name(n)} }

type fakeMachine struct {
	*world
	name string
}

func (m fakeMachine) MoveClock(offset time.Duration) {
	m.say("the clock of %s is off by %v", m.name, offset)
}
func (m fakeMachine) StallDisk(stalled bool) { m.say("the disk of %s is stalled: %v", m.name, stalled) }
func (fakeMachine) ClockReads() int64        { return 0 }
func (m fakeMachine) SyncsHeld() int64       { return m.syncs }

func (w *world) Pause(n history.Node) {
	w.paused[n] = true
	w.fallSilent(n)
}

func (w *world) Resume(n history.Node) {
	if w.paused[n] = false; w.expired[n] {
		w.At(w.now+30*ms, func() { w.sayLost(n) })
	}
}

func (w *world) Shape(from, to history.Node, state proxy.State) {
	if end, ok := w.cluster.ServicesEnd(); ok && (from == end || to == end) {
		return
	}
	if w.links[w.name(from)+w.name(to)] = state; state.Stalled {
		w.fallSilent(from)
	}
}

func (w *world) Reset(_, b history.Node) { w.say("cut the link to %s", w.name(b)) }

func (w *world) Traffic(from, to history.Node) proxy.Traffic {
	return proxy.Traffic{Arrived: w.sent[direction{from, to}]}
}

func (w *world) Leader() history.Node { return history.Nobody }

func (w *world) Steer(n history.Node, o Order) {
	w.orders[n] = o
	w.At(w.now, func() { w.obey(n) })
}

func (w *world) silent(n history.Node) bool {
	return w.paused[n] || w.injector.Down(n) || w.links[w.name(n)+"s"].Stalled
}

func (w *world) fallSilent(n history.Node) {
	if w.holder != n || w.lease == 0 {
		return
	}
	w.At(w.now+w.lease, func() {
		if w.holder != n || !w.silent(n) {
			return
		}
		w.holder, w.expired[n] = history.Nobody, !w.injector.Down(n)
		if w.expired[n] && !w.paused[n] && !w.clings {
			w.sayLost(n)
		}
		w.serve()
	})
}

func (w *world) sayLost(n history.Node) {
	w.say("%s says lost", w.name(n))
	w.injector.Lost(n, w.lease)
}

// obey takes the next step towards the node's order.
func (w *world) obey(n history.Node) {
	o := w.orders[n]
	if o.Do != Hold {
		w.queue = slices.DeleteFunc(w.queue, func(m history.Node) bool { return m == n })
	}
	switch {
	case w.flying[n] != "" || w.injector.Down(n):
	case o.Do == Hold && w.holder == n, o.Do == Rest && w.holder != n && !w.expired[n]:
		w.injector.Obeyed(n, o.Number)
	case o.Do == Hold && !w.expired[n] && w.name(n) != w.starved && !slices.Contains(w.queue, n):
		w.queue = append(w.queue, n)
		w.serve()
	case o.Do != Hold && (w.holder == n || w.expired[n]):
		w.say("%s releases", w.name(n))
		w.exchange(n, []string{"release", "released"}, func() {
			if w.expired[n] = false; w.holder == n {
				w.holder = history.Nobody
			}
			w.serve()
			w.obey(n)
		})
	}
}

func (w *world) serve() {
	if w.holder != history.Nobody || len(w.queue) == 0 {
		return
	}
	n := w.queue[0]
	w.holder, w.queue = n, w.queue[1:]
	w.exchange(n, []string{"enqueue", "enqueued", "check", "granted"}, func() {
		w.say("%s gets the lock", w.name(n))
		w.obey(n)
		w.At(w.now+300*ms, func() {
			if w.holder == n && w.flying[n] == "" && !w.silent(n) {
				w.exchange(n, []string{"renew", "renewed"}, func() { w.obey(n) })
			}
		})
	})
}

func (w *world) exchange(n history.Node, messages []string, then func()) {
	if delete(w.flying, n); len(messages) == 0 {
		then()
		return
	}
	server := history.Node(w.cluster.Nodes)
	way := direction{n, server}
	if len(messages)%2 == 1 {
		way = direction{server, n}
	}
	w.sent[way]++
	w.flying[n] = "during " + messages[0]
	var arrive func()
	arrive = func() {
		if w.links[w.name(way.from)+w.name(way.to)].Stalled {
			w.At(w.now+watchDelay, arrive)
		} else {
			w.exchange(n, messages[1:], then)
		}
	}
	w.At(w.now+watchDelay, arrive)
}
