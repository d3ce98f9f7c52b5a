package sim

import (
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/impl/guarded"
)

const (
	// Fewer nodes than this fit the processor's cache.
	fewestSwept = 256
	// In a denser graph most nodes are a few hops from each other, so none can get far ahead.
	densestSwept = 8 // edges for each node
	// Over quicker links, most steps of a sweep would find nothing to do.
	leastLookahead = 250 * time.Microsecond
	// longestSweep bounds how late a node's report can reach the coordinator.
	longestSweep = 200 * time.Millisecond
	// A bucket holds the events of 2^bucketBits nanoseconds.
	bucketBits = 2 * digitBits
	digitBits  = 10
)

// sweep runs the nodes of a large, sparse graph out of step with each other, as a conservative parallel
// simulation does (Chandy and Misra). In order of time, each task would be at another node, and wait for memory.
//
// No message arrives sooner than the lookahead after it was sent, so a node may run that far ahead of its slowest
// neighbour. A sweep takes each node in turn to one time, and pulls the nodes near it along as far as that needs.
// So a node does many tasks while its state is in the cache. The coordinator acts only between sweeps.
type sweep struct {
	world     *world
	lookahead time.Duration
	length    time.Duration // of the next sweep
	from      time.Duration // when the present sweep began
	running   bool
	lanes     []lane // by node
	buckets   [longestSweep>>bucketBits + 1]bucket
	spare     []place         // for empty
	sorted    []history.Event // for empty
}

// lane is a node's own agenda.
type lane struct {
	done       time.Duration // it has run all its tasks before this time
	first      time.Duration // when its next task is due
	tasks      heap
	neighbours []history.Node
}

// worthSweeping is false for a user's code, whose nodes might share memory, and would then see each other's future.
func worthSweeping(t *trial.Trial) bool {
	nodes := t.Plan.Nodes
	return nodes >= fewestSwept && len(t.Graph.Edges) <= densestSwept*nodes && t.System.Local && t.UsersCode() == nil
}

// newSweep returns nil if a link is too quick.
func newSweep(w *world) *sweep {
	t := w.trial
	s := &sweep{world: w, lookahead: longestSweep, lanes: make([]lane, t.Plan.Nodes)}
	for n, neighbours := range t.Neighbours {
		s.lanes[n] = lane{first: guarded.Never, neighbours: neighbours}
		for _, neighbour := range neighbours {
			s.lookahead = min(s.lookahead, t.Latency(history.Node(n), neighbour))
		}
	}
	if s.lookahead < leastLookahead {
		return nil
	}
	s.length = s.lookahead
	return s
}

func (s *sweep) add(n history.Node, at time.Duration, t task) {
	l := &s.lanes[n]
	l.tasks.push(entry{s.world.agenda.turnAt(at), t})
	l.first = min(l.first, at)
}

// expectReport makes the sweeps start short again, so that the answer to a command or a start is late by no more than it took.
func (w *world) expectReport() {
	if s := w.sweep; s != nil {
		s.length = s.lookahead
	}
}

// advance runs the coordinator's calls that are due, and then the nodes, at most until its next call.
func (s *sweep) advance() {
	w := s.world
	for !w.over && w.agenda.heap[0].at <= w.now {
		w.agenda.next().task.run()
	}
	if w.over {
		return
	}
	until := min(w.now+s.length, w.agenda.heap[0].at)
	s.from, s.length, s.running = w.now, min(2*s.length, longestSweep), true
	for n := 0; n < len(s.lanes); {
		n = s.runFrom(n, until)
	}
	w.now, s.running = until, false
	for i := range s.buckets {
		s.empty(&s.buckets[i])
	}
}

// runFrom takes the nodes from that one on to a time. If one panics, it returns the node to go on with.
func (s *sweep) runFrom(first int, until time.Duration) (next int) {
	defer s.world.crashOnPanic()
	for next = first; next < len(s.lanes); next++ {
		s.run(&s.lanes[next], until)
	}
	return next
}

func (s *sweep) run(l *lane, until time.Duration) {
	for l.done < until {
		step := min(l.done+s.lookahead, until)
		for _, n := range l.neighbours {
			if neighbour := &s.lanes[n]; neighbour.done < step-s.lookahead {
				s.run(neighbour, step-s.lookahead)
			}
		}
		for l.first < step {
			e := l.tasks.pop()
			l.first = guarded.Never
			if len(l.tasks) > 0 {
				l.first = l.tasks[0].at
			}
			s.world.now = e.at
			e.task.run()
		}
		l.done = step
	}
}

// record keeps an event until the sweep is over, when it can be put in order.
func (s *sweep) record(e *history.Event) {
	since := uint32(s.world.now - s.from)
	b := &s.buckets[since>>bucketBits]
	b.events, b.places = append(b.events, *e), append(b.places, place{uint32(len(b.events)), since})
}

// bucket holds few enough events to be sorted within the cache.
type bucket struct {
	events []history.Event
	places []place
}

// place is where an event lies in its bucket, and when it came.
type place struct{ index, at uint32 }

// empty stores a bucket's events in order of time, and those of one instant in the order in which they came.
func (s *sweep) empty(b *bucket) {
	if len(b.events) == 0 {
		return
	}
	s.spare = slices.Grow(s.spare[:0], len(b.places))[:len(b.places)]
	sortByDigit(s.spare, b.places, 0)
	sortByDigit(b.places, s.spare, digitBits)
	s.sorted = slices.Grow(s.sorted[:0], len(b.places))[:len(b.places)]
	for i, p := range b.places { // a loop this short has many loads under way at once
		s.sorted[i] = b.events[p.index]
	}
	for i := range s.sorted {
		s.world.store(&s.sorted[i])
	}
	b.events, b.places = b.events[:0], b.places[:0]
}

// sortByDigit is one pass of a radix sort.
func sortByDigit(to, from []place, shift int) {
	var starts [1 << digitBits]int32
	digit := func(p place) uint32 { return p.at >> shift % (1 << digitBits) }
	for _, p := range from {
		starts[digit(p)]++
	}
	var next int32
	for d, count := range starts {
		starts[d], next = next, next+count
	}
	for _, p := range from {
		to[starts[digit(p)]] = p
		starts[digit(p)]++
	}
}
