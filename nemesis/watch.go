package nemesis

import (
	"time"

	"github.com/dining-chaos/chaos/nemesis/proxy"
)

// To catch a message on its way, whatever the protocol, the injector slows the actor's links
// a little and watches their traffic. All that goes one way at about one time is a step.
const (
	watchDelay = 10 * time.Millisecond
	watchEvery = time.Millisecond
)

// callWatch counts the steps of one call: its first request is step 1, and the reply to that is step 2.
type callWatch struct {
	slowing     *activeFault // stands for the delay among the effects on a link
	links       []direction
	repliesOnly bool
	arrived     [2]int64 // from the actor, and to it
	steps       int
	lastFit     int // the last step at which the fault could have struck
	lastWay     int
	lastAt      time.Duration
}

const outward, inward = 0, 1

// watch strikes at the first step from that one on which suits the fault.
func (in *Injector) watch(f *activeFault, step int) *callWatch {
	in.stopWatching(f)
	w := &callWatch{slowing: &activeFault{}, links: in.cluster.around(f.actor), repliesOnly: f.Is(LoseReply) || f.When == Grant}
	f.watch, w.arrived = w, in.arrived(f, w)
	for _, d := range w.links {
		in.apply(d, w.slowing, proxy.State{Delay: watchDelay})
	}
	var look func()
	look = func() {
		if f.watch != w {
			return
		}
		if w.count(in.arrived(f, w), in.runtime.Now()); w.lastFit >= step {
			in.strike(f, true)
		} else {
			in.after(watchEvery, look)
		}
	}
	in.after(watchEvery, look)
	return w
}

func (in *Injector) arrived(f *activeFault, w *callWatch) (sum [2]int64) {
	for _, d := range w.links {
		way := inward
		if d.from == f.actor {
			way = outward
		}
		sum[way] += in.traffic(d).Arrived
	}
	return sum
}

func (w *callWatch) count(arrived [2]int64, now time.Duration) {
	for way := range arrived {
		// What comes in before the first request answers something earlier.
		if arrived[way] == w.arrived[way] || way == inward && w.steps == 0 {
			continue
		}
		if w.steps == 0 || way != w.lastWay || now-w.lastAt > watchDelay/2 {
			w.steps, w.lastWay, w.lastAt = w.steps+1, way, now
		}
		if way == inward || !w.repliesOnly {
			w.lastFit = w.steps
		}
	}
	w.arrived = arrived
}

func (in *Injector) stopWatching(f *activeFault) {
	if w := f.watch; w != nil {
		f.watch = nil
		for _, d := range w.links {
			in.lift(d, w.slowing)
		}
	}
}
