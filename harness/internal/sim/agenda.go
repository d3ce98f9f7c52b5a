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

// agenda is a binary heap. container/heap would box each entry, and this is
// the simulator's inner loop.
type agenda struct {
	heap []entry
	seq  uint64
}

func (a *agenda) add(at time.Duration, t task) {
	a.seq++
	e := entry{at, a.seq, t}
	i := len(a.heap)
	a.heap = append(a.heap, e)
	for i > 0 && e.before(&a.heap[(i-1)/2]) {
		a.heap[i], i = a.heap[(i-1)/2], (i-1)/2
	}
	a.heap[i] = e
}

func (a *agenda) next() entry {
	first, n := a.heap[0], len(a.heap)-1
	last := a.heap[n]
	i := 0
	for child := 1; child < n; child = 2*i + 1 {
		if child+1 < n && a.heap[child+1].before(&a.heap[child]) {
			child++
		}
		if !a.heap[child].before(&last) {
			break
		}
		a.heap[i], i = a.heap[child], child
	}
	a.heap[i] = last
	a.heap = a.heap[:n]
	return first
}
