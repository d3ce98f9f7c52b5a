package nemesis

import (
	"slices"
	"time"
)

// scheduleClock tells the times of a schedule. It stands still while a scenario waits for something whose length no plan can
// know, such as a lease or a server's start. All later faults then come that much later, and so does the end of the run.
type scheduleClock struct {
	runtime   Runtime
	behind    time.Duration // the runtime's clock, not counting the present stop
	stops     int           // how many scenarios keep it standing
	stoppedAt time.Duration
	pending   []*alarm // all that have not gone off
	overdue   []*alarm // to set again once it runs
}

// alarm is a call that is due at a time in the schedule.
type alarm struct {
	at   time.Duration
	call func() // nil once it has gone off
}

func (c *scheduleClock) now() time.Duration {
	if c.stops > 0 {
		return c.stoppedAt - c.behind
	}
	return c.runtime.Now() - c.behind
}

func (c *scheduleClock) at(t time.Duration, f func()) {
	a := &alarm{t, f}
	c.pending = append(c.pending, a)
	c.set(a)
}

func (c *scheduleClock) set(a *alarm) {
	behind := c.behind
	c.runtime.At(max(a.at+behind, c.runtime.Now()), func() {
		switch call := a.call; {
		case call == nil:
		case c.stops > 0:
			c.overdue = append(c.overdue, a)
		case c.behind > behind:
			c.set(a)
		default:
			a.call, c.pending = nil, slices.DeleteFunc(c.pending, func(other *alarm) bool { return other == a })
			call()
		}
	})
}

// skipTo moves the clock forward.
func (c *scheduleClock) skipTo(t time.Duration) {
	c.behind -= max(t-c.now(), 0)
	for _, a := range c.pending {
		c.set(a)
	}
}

func (c *scheduleClock) stop() {
	if c.stops == 0 {
		c.stoppedAt = c.runtime.Now()
	}
	c.stops++
}

func (c *scheduleClock) start() {
	c.stops--
	if c.stops > 0 {
		return
	}
	c.behind += c.runtime.Now() - c.stoppedAt
	for _, a := range c.overdue {
		c.set(a)
	}
	c.overdue = nil
}
