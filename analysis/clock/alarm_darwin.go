package clock

import (
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// CLOCK_MONOTONIC on macOS ticks in microseconds, too coarse to order events.
const monotonic = unix.CLOCK_MONOTONIC_RAW

// Alarm wakes one goroutine at a time of [Now]. On macOS Go's timers are precise.
type Alarm struct {
	timer  *time.Timer
	closed chan struct{}
	once   sync.Once
}

// NewAlarm returns an alarm that is not set.
func NewAlarm() (*Alarm, error) {
	a := &Alarm{timer: time.NewTimer(time.Hour), closed: make(chan struct{})}
	a.timer.Stop()
	return a, nil
}

// Set replaces the time at which the alarm rings. A past time rings at once.
func (a *Alarm) Set(at time.Duration) { a.timer.Reset(at - Now()) }

// Wait blocks until the alarm rings. It returns false once the alarm is closed.
func (a *Alarm) Wait() bool {
	select {
	case <-a.timer.C:
		return true
	case <-a.closed:
		return false
	}
}

// Close ends any Wait. It is safe to call twice.
func (a *Alarm) Close() { a.once.Do(func() { close(a.closed) }) }
