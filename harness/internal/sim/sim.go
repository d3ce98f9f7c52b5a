// Package sim runs a trial in virtual time, on one goroutine. Nodes, links and
// faults are the code of a live run; only the clock and the sockets are not.
// One seed gives one history, so nothing here may iterate over a map.
package sim

import (
	"context"
	"fmt"
	"time"

	"github.com/dining-chaos/chaos/analysis/clock"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/impl/host"
	"github.com/dining-chaos/chaos/nemesis"
	"github.com/dining-chaos/chaos/nemesis/proxy"
)

// stepsBetweenLooks is how often the simulation looks at the real world.
const stepsBetweenLooks = 1 << 13

// world is a trial.Runtime.
type world struct {
	trial       *trial.Trial
	coordinator *trial.Coordinator
	history     *history.History
	spool       spool
	maxEvents   int
	replay      *replay // if set, it takes the events in place of the spool
	agenda      agenda
	sweep       *sweep // if set, it has the tasks of the nodes, and the agenda only those of the coordinator
	now         time.Duration
	nodes       []*node
	slowest     drift
	acting      *node // whose code is running
	over        bool
}

// Run is a trial.RunFunc.
func Run(ctx context.Context, t *trial.Trial, space trial.Workspace) (*history.History, error) {
	return newWorld(t).run(ctx, space), nil
}

func (w *world) run(ctx context.Context, space trial.Workspace) *history.History {
	w.begin()
	defer w.coordinator.Close()
	// Progress is asked of every node.
	shown, every := clock.Now(), trial.ProgressEvery+time.Duration(len(w.nodes))*10*time.Microsecond
	for !w.over {
		w.advance()
		switch {
		case w.over:
		case ctx.Err() != nil:
			w.stop(history.Interrupted)
		case space.Progress != nil && clock.Now()-shown > every:
			space.Progress(w.coordinator.Progress())
			shown = clock.Now()
		}
	}
	if space.Progress != nil { // a short run has reported none
		space.Progress(w.coordinator.Progress())
	}
	w.history.Events = w.spool.events()
	return w.history
}

func newWorld(t *trial.Trial) *world {
	w := &world{trial: t, history: &history.History{Header: t.Header}, maxEvents: history.MaxEvents}
	w.agenda.places = make([]int, t.Plan.Nodes)
	if worthSweeping(t) {
		w.sweep = newSweep(w)
	}
	return w
}

func (w *world) begin() {
	for id := range history.Node(w.trial.Plan.Nodes) {
		n := &node{world: w, id: id}
		if drifts := w.trial.Header.Drifts; drifts != nil {
			n.drift = driftOf(drifts[id])
		}
		w.nodes, w.slowest = append(w.nodes, n), min(w.slowest, n.drift)
		w.Start(id, false)
	}
	w.coordinator = w.trial.Coordinate(w)
}

// crashOnPanic must be deferred. A node's panic is its crash, as it would be live.
func (w *world) crashOnPanic() {
	if n := w.acting; n != nil {
		n.die(fmt.Sprintf("panic: %v (at %s)", recover(), host.PanicSite()))
	}
}

// lookahead is the most by which a node may be ahead of its neighbour.
func (w *world) lookahead() time.Duration {
	if w.sweep == nil {
		return 0
	}
	return w.sweep.lookahead
}

func (w *world) advance() {
	if w.sweep != nil {
		w.sweep.advance()
		return
	}
	defer w.crashOnPanic()
	for i := 0; i < stepsBetweenLooks && !w.over; i++ {
		e := w.agenda.next()
		w.now = e.at
		e.task.run()
	}
}

func (w *world) stop(kind history.Kind) {
	w.record(history.Event{T: w.now, Kind: kind})
	w.over = true
}

func (w *world) End() { w.stop(history.End) }

func (w *world) record(e history.Event) {
	if w.sweep != nil && w.sweep.running {
		w.sweep.record(&e)
	} else {
		w.store(&e)
	}
}

// store ends the run when the history is full. What came until then can show a breach, and can never pass.
func (w *world) store(e *history.Event) {
	switch left := w.maxEvents - w.spool.count; {
	case w.replay != nil:
		w.over = !w.replay.follows(*e, w.history) || w.over
	case left > 1 || left == 1 && e.Kind == history.End:
		w.spool.add(e)
	case left == 1:
		why := history.Note{Cause: fmt.Sprintf("its history had reached the limit of %g million events", float64(w.maxEvents)/1e6)}
		w.spool.add(new(w.history.Annotate(history.Event{T: max(e.T, w.spool.last), Kind: history.Interrupted}, why)))
		w.over = true
	}
}

func (w *world) Now() time.Duration           { return w.now }
func (w *world) At(t time.Duration, f func()) { w.agenda.add(max(t, w.now), call(f)) }

func (w *world) Record(e history.Event, note history.Note) {
	w.record(w.history.Annotate(e, note))
}

func (w *world) Kill(n history.Node)                  { w.nodes[n].kill() }
func (w *world) Start(n history.Node, _ bool)         { w.nodes[n].start() }
func (w *world) Pause(n history.Node)                 { w.nodes[n].paused = true }
func (w *world) Resume(n history.Node)                { w.nodes[n].resume() }
func (w *world) Send(n history.Node, c trial.Command) { w.nodes[n].tell(c) }

// Terminate kills, since a protocol has no handler for a signal.
func (w *world) Terminate(n history.Node) {
	terminated := w.nodes[n].member
	w.At(w.now, func() {
		if w.nodes[n].member == terminated {
			w.coordinator.Exited(n)
		}
	})
}

// Machine is never asked for, since a simulated plan has no fault on a clock or a disk.
func (w *world) Machine(history.Node) nemesis.Machine { return nil }

func (w *world) Shape(from, to history.Node, s proxy.State) { w.nodes[from].pipe(to).shape(s) }

func (w *world) Traffic(from, to history.Node) proxy.Traffic {
	p := w.nodes[from].pipe(to)
	t := proxy.Traffic{Arrived: p.written, Pending: int64(len(p.bytes) - p.read)}
	// A live link is a connection for each direction that is in use, and each has two directions of its own.
	for _, p := range []*pipe{p, w.nodes[to].pipe(from)} {
		if p.written > 0 {
			t.Connections++
		}
	}
	return t
}

func (w *world) Reset(a, b history.Node) {
	w.nodes[a].pipe(b).cut()
	w.nodes[b].pipe(a).cut()
}
