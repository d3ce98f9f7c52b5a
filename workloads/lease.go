package workloads

import (
	"time"

	"github.com/dining-chaos/chaos/impl/guarded"
)

// pauseWatch notices that its process has been paused, by a timer that comes late. A holder has a lease from waking
// in which to say that it lost the lock, and a meal that ended sooner would not show whether it does.
type pauseWatch struct {
	c           *guarded.Component
	lease       time.Duration
	tick        *guarded.Timer
	seen, until time.Duration
}

// watchPauses returns nil if the lease is 0.
func watchPauses(c *guarded.Component, lease time.Duration) *pauseWatch {
	if lease <= 0 {
		return nil
	}
	w := &pauseWatch{c: c, lease: lease, tick: c.Timer(), seen: c.Now()}
	w.look()
	c.Async("look for a pause", w.tick.Due, w.look)
	return w
}

func (w *pauseWatch) look() {
	w.until, w.seen = w.keepUntil(), w.c.Now()
	w.tick.After(max(w.lease/16, time.Millisecond))
}

// keepUntil is the time before which no meal may end. A gap of under a quarter of the lease is taken for a busy machine.
func (w *pauseWatch) keepUntil() time.Duration {
	if w == nil {
		return 0
	}
	if now := w.c.Now(); now-w.seen > max(w.lease/4, 4*time.Millisecond) {
		return now + w.lease
	}
	return w.until
}
