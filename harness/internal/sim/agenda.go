package sim

import (
	"math/bits"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
)

// task is something to do at a time.
type task interface{ run() }

type call func()

func (f call) run() { f() }

// turn is a place in the order of tasks.
type turn struct {
	at  time.Duration
	seq uint64 // ties run in the order in which they were added
}

func (a turn) before(b turn) bool { return a.precedes(b) == 1 }

// precedes is 1 or 0. It has no branch, since in a heap the processor would guess half of them wrong.
func (a turn) precedes(b turn) int {
	_, borrow := bits.Sub64(a.seq, b.seq, 0)
	_, borrow = bits.Sub64(uint64(a.at), uint64(b.at), borrow)
	return int(borrow)
}

type entry struct {
	turn
	task task
}

type delivery struct {
	turn
	pipe *pipe
	ends [2]history.Node // the sender, and the receiver
}

// agenda gives out tasks in order of time. Most tasks are deliveries, and on links of
// equal latency those are added in the order in which they are due. They wait
// in a queue, which costs far less than the heap that holds the rest.
type agenda struct {
	heap  heap
	queue []delivery // from head on, in order
	head  int
	seq   uint64

	grouped time.Duration // the last instant that group was called for
	places  []int         // one for each node, for group
	spare   []delivery
	fetched int // keeps the compiler from dropping the reads of fetch
}

// addDelivery is add, for a pipe that is likely to be due after the last that was added this way.
func (a *agenda) addDelivery(at time.Duration, p *pipe) {
	if a.head < len(a.queue) && at < a.queue[len(a.queue)-1].at {
		a.add(at, p)
		return
	}
	if a.head > len(a.queue)/2 {
		a.queue, a.head = a.queue[:copy(a.queue, a.queue[a.head:])], 0
	}
	a.queue = append(a.queue, delivery{a.turnAt(at), p, [2]history.Node{p.from.id, p.receiver}})
}

func (a *agenda) add(at time.Duration, t task) { a.heap.push(entry{a.turnAt(at), t}) }

func (a *agenda) turnAt(at time.Duration) turn {
	a.seq++
	return turn{at, a.seq}
}

func (a *agenda) next() entry {
	if a.head < len(a.queue) && (len(a.heap) == 0 || a.queue[a.head].before(a.heap[0].turn)) {
		if at := a.queue[a.head].at; at != a.grouped {
			a.group(at)
		}
		if a.head%fetchAhead == 0 && len(a.queue) >= crowd {
			a.fetch()
		}
		d := &a.queue[a.head]
		a.head++
		return entry{d.turn, d.pipe}
	}
	return a.heap.pop()
}

// heap does without container/heap, which would box each entry in the simulator's inner loop.
type heap []entry

func (h *heap) push(e entry) {
	*h = append(*h, entry{})
	h.rise(len(*h)-1, e)
}

// rise puts e in the hole at i, or as far above it as it belongs.
func (h *heap) rise(i int, e entry) {
	all := *h
	for i > 0 && e.before(all[(i-1)/2].turn) {
		all[i], i = all[(i-1)/2], (i-1)/2
	}
	all[i] = e
}

func (h *heap) pop() entry {
	// The last entry belongs near the bottom, so the hole sinks all the way before it is filled.
	all := *h
	first, n, i := all[0], len(all)-1, 0
	for child := 1; child < n; child = 2*i + 1 {
		if child+1 < n {
			child += all[child+1].precedes(all[child].turn)
		}
		all[i], i = all[child], child
	}
	h.rise(i, all[n])
	*h = all[:n]
	return first
}

// crowd is how many deliveries touch more memory than the processor's cache holds.
const crowd = 512

const fetchAhead = 32

// fetch brings the pipes of the next deliveries into the cache. Go has no prefetch, but in a loop
// this short the processor waits for all of them at once, and not for each in turn.
func (a *agenda) fetch() {
	for _, d := range a.queue[a.head:min(a.head+fetchAhead, len(a.queue))] {
		if p := d.pipe; p.head < len(p.chunks) {
			a.fetched += int(p.wake) + int(p.state.Delay) + p.chunks[p.head].size + int(p.bytes[p.read]+p.bytes[len(p.bytes)-1])
		}
	}
}

// group sorts a crowd of deliveries that are due at one instant by receiver and then by sender, so that each node's state is
// fetched once, and in order. The heartbeats of a large clique would otherwise visit every node for each sender.
func (a *agenda) group(at time.Duration) {
	a.grouped = at
	due, least := a.queue[a.head:], max(crowd, len(a.places)/4)
	if len(due) < least || due[least-1].at != at {
		return
	}
	if later := slices.IndexFunc(due, func(d delivery) bool { return d.at != at }); later >= 0 {
		due = due[:later]
	}
	a.spare = slices.Grow(a.spare[:0], len(due))[:len(due)]
	a.sortByEnd(a.spare, due, 0)
	a.sortByEnd(due, a.spare, 1)
}

// sortByEnd is a counting sort. The turns stay where they are, so the queue is still in order.
func (a *agenda) sortByEnd(to, from []delivery, end int) {
	clear(a.places)
	for i := range from {
		a.places[from[i].ends[end]]++
	}
	next := 0
	for n, count := range a.places {
		a.places[n], next = next, next+count
	}
	for i := range from {
		d := &from[i]
		place := &to[a.places[d.ends[end]]]
		place.pipe, place.ends = d.pipe, d.ends
		a.places[d.ends[end]]++
	}
}
