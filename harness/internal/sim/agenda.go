package sim

import "time"

// task is something to do at a time.
type task interface{ run() }

type call func()

func (f call) run() { f() }

type entry struct {
	at   time.Duration
	seq  uint64 // ties run in the order in which they were added
	task task
}

func (a *entry) before(b *entry) bool { return a.at < b.at || (a.at == b.at && a.seq < b.seq) }

// agenda gives out tasks in order of time. Most tasks are deliveries, and on links of
// equal latency those are added in the order in which they are due. They wait
// in a queue, which costs far less than the heap that holds the rest.
type agenda struct {
	heap  []entry
	queue []entry // from head on, in order
	head  int
	seq   uint64
}

// addDelivery is add, for a task that is likely to be due after the last that was added this way.
func (a *agenda) addDelivery(at time.Duration, t task) {
	if a.head < len(a.queue) && at < a.queue[len(a.queue)-1].at {
		a.add(at, t)
		return
	}
	if a.head > len(a.queue)/2 && len(a.queue) == cap(a.queue) {
		a.queue, a.head = a.queue[:copy(a.queue, a.queue[a.head:])], 0
	}
	a.seq++
	a.queue = append(a.queue, entry{at, a.seq, t})
}

// add does without container/heap, which would box each entry in the simulator's inner loop.
func (a *agenda) add(at time.Duration, t task) {
	a.seq++
	a.heap = append(a.heap, entry{})
	a.rise(len(a.heap)-1, entry{at, a.seq, t})
}

// rise puts e in the hole at i, or as far above it as it belongs.
func (a *agenda) rise(i int, e entry) {
	for i > 0 && e.before(&a.heap[(i-1)/2]) {
		a.heap[i], i = a.heap[(i-1)/2], (i-1)/2
	}
	a.heap[i] = e
}

func (a *agenda) next() entry {
	if a.head < len(a.queue) && (len(a.heap) == 0 || a.queue[a.head].before(&a.heap[0])) {
		a.head++
		return a.queue[a.head-1]
	}
	// The last entry belongs near the bottom, so the hole sinks all the way before it is filled.
	first, n, i := a.heap[0], len(a.heap)-1, 0
	for child := 1; child < n; child = 2*i + 1 {
		if child+1 < n && a.heap[child+1].before(&a.heap[child]) {
			child++
		}
		a.heap[i], i = a.heap[child], child
	}
	a.rise(i, a.heap[n])
	a.heap = a.heap[:n]
	return first
}
