package proxy

import (
	"container/heap"
	"sync"
	"time"

	"github.com/dining-chaos/chaos/analysis/clock"
)

// timers lets all pipes share one precise alarm, which costs a descriptor.
type timers struct {
	alarm *clock.Alarm

	mu      sync.Mutex
	pending timerHeap
}

type timer struct {
	ring  func()
	at    time.Duration
	place int // in the heap, from 1; 0 if not set
}

func newTimers() (*timers, error) {
	alarm, err := clock.NewAlarm()
	if err != nil {
		return nil, err
	}
	return &timers{alarm: alarm}, nil
}

func (ts *timers) set(t *timer, at time.Duration) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if t.at = at; t.place == 0 {
		heap.Push(&ts.pending, t)
	} else {
		heap.Fix(&ts.pending, t.place-1)
	}
	if ts.pending[0] == t {
		ts.arm(at)
	}
}

// arm splits a long sleep in two. A processor that has idled for milliseconds
// is slow to wake, and the early ring absorbs that without spinning.
func (ts *timers) arm(at time.Duration) {
	const longSleep, early = 2 * time.Millisecond, 250 * time.Microsecond
	if at-clock.Now() > longSleep {
		at -= early
	}
	ts.alarm.Set(at)
}

func (ts *timers) stop(t *timer) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if t.place > 0 {
		heap.Remove(&ts.pending, t.place-1)
	}
}

func (ts *timers) run() {
	for ts.alarm.Wait() {
		for t := ts.takeDue(); t != nil; t = ts.takeDue() {
			t.ring()
		}
	}
}

// takeDue sets the alarm for the next timer if none is due.
func (ts *timers) takeDue() *timer {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if len(ts.pending) == 0 {
		return nil
	}
	if next := ts.pending[0].at; next > clock.Now() {
		ts.arm(next)
		return nil
	}
	return heap.Pop(&ts.pending).(*timer)
}

type timerHeap []*timer

func (h timerHeap) Len() int           { return len(h) }
func (h timerHeap) Less(i, j int) bool { return h[i].at < h[j].at }

func (h timerHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].place, h[j].place = i+1, j+1
}

func (h *timerHeap) Push(x any) {
	t := x.(*timer)
	*h = append(*h, t)
	t.place = len(*h)
}

func (h *timerHeap) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	(*h)[last], t.place = nil, 0
	*h = (*h)[:last]
	return t
}
