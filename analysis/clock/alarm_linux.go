package clock

import (
	"fmt"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const monotonic = unix.CLOCK_MONOTONIC

// Alarm wakes one goroutine at a time of [Now]. Go's timers on Linux round up
// to a millisecond, which would stretch a short meal or delay; a timerfd does not.
type Alarm struct {
	file *os.File
	raw  syscall.RawConn
}

// NewAlarm returns an alarm that is not set.
func NewAlarm() (*Alarm, error) {
	fd, err := unix.TimerfdCreate(monotonic, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("create a timer: %w", err)
	}
	file := os.NewFile(uintptr(fd), "alarm")
	raw, err := file.SyscallConn()
	return &Alarm{file, raw}, err
}

// Set replaces the time at which the alarm rings. A past time rings at once.
func (a *Alarm) Set(at time.Duration) {
	spec := unix.ItimerSpec{Value: unix.NsecToTimespec(max(int64(at), 1))}
	// These fail only after Close, when nobody waits.
	_ = a.raw.Control(func(fd uintptr) {
		_ = unix.TimerfdSettime(int(fd), unix.TFD_TIMER_ABSTIME, &spec, nil)
	})
}

// Wait blocks until the alarm rings. It returns false once the alarm is closed.
func (a *Alarm) Wait() bool {
	var expirations [8]byte
	_, err := a.file.Read(expirations[:])
	return err == nil
}

// Close ends any Wait. It is safe to call twice.
func (a *Alarm) Close() { _ = a.file.Close() }
