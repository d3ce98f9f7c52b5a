package guarded

import (
	"math"
	"time"
)

// Never is the time of a timer that is not set.
const Never = time.Duration(math.MaxInt64)

// Timer turns time into state that a guard can read.
type Timer struct {
	at       time.Duration `verify:"-"`
	set, due bool
	timeout  bool
	owner    *Component
}

// Timer returns a timer that is not set, and lasts as long as the component.
func (c *Component) Timer() *Timer {
	t := &Timer{at: Never, owner: c}
	c.program.timers = append(c.program.timers, t)
	return t
}

// Timeout returns a timer for giving up on a peer that is slow, whose length the protocol does not rely on.
// It is the only kind that `chaos verify` accepts: there it may run out at any moment, which counts as a mistake.
func (c *Component) Timeout() *Timer {
	t := c.Timer()
	t.timeout = true
	return t
}

// Set makes the timer due at a time of [Env.Now]. Even a past time takes effect
// only with the next input, so a loop of timers cannot shut out the network.
func (t *Timer) Set(at time.Duration) {
	t.at, t.set, t.due = at, at != Never, false
	t.owner.program.deadlineKnown = false
}

// After makes the timer due in d from now.
func (t *Timer) After(d time.Duration) { t.Set(t.owner.Stopwatch() + d) }

// Stop unsets the timer.
func (t *Timer) Stop() { t.Set(Never) }

// At is the time for which the timer is set.
func (t *Timer) At() time.Duration { return t.at }

// Due holds from when the time has come until the next Set or Stop.
func (t *Timer) Due() bool { return t.due }

// Expire marks the timers whose time has come. Runtimes call it before each input.
func (p *Program) Expire(now time.Duration) {
	if now < p.Deadline() {
		return
	}
	for _, t := range p.timers {
		t.due = t.at <= now
	}
	p.deadlineKnown = false
}

// Deadline is when the program next needs Expire and Settle, or [Never].
func (p *Program) Deadline() time.Duration {
	if !p.deadlineKnown {
		p.deadline, p.deadlineKnown = Never, true
		for _, t := range p.timers {
			if !t.due {
				p.deadline = min(p.deadline, t.at)
			}
		}
	}
	return p.deadline
}
