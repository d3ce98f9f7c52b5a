// Package stall notices when the machine holds a run up.
package stall

import (
	"time"

	"github.com/dining-chaos/chaos/analysis/clock"
	"github.com/dining-chaos/chaos/analysis/history"
)

const (
	probeEvery = 20 * time.Millisecond
	// The host is out of CPU if it is this busy over a whole window.
	busyWindow = time.Second
	busyShare  = 0.97
)

// Watch reports the spans, each ending now, in which the machine and not
// the system was slow.
func Watch(done <-chan struct{}, report func(span time.Duration, cause string)) {
	ticker := time.NewTicker(probeEvery)
	defer ticker.Stop()
	last := clock.Now()
	windowStart, before := last, readCPU()
	for {
		select {
		case <-done:
			return
		case <-ticker.C:
		}
		now := clock.Now()
		if late := now - last - probeEvery; late > history.ShortestStall {
			report(late, "the harness was not scheduled")
		}
		last = now
		if now-windowStart >= busyWindow {
			after := readCPU()
			if total := after.total - before.total; total > 0 && float64(after.busy-before.busy) >= busyShare*float64(total) {
				report(now-windowStart, history.HostBusy)
			}
			windowStart, before = now, after
		}
	}
}
