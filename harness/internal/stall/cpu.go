package stall

import (
	"fmt"
	"os"
	"time"
)

// cpuTime is the machine's processor time since boot, in ticks.
type cpuTime struct {
	busy, total uint64
	niced       uint64 // the part of busy that would yield to a run
}

// readCPU returns zero where there is no /proc, as on macOS.
func readCPU() cpuTime {
	file, err := os.Open("/proc/stat")
	if err != nil {
		return cpuTime{}
	}
	defer file.Close()
	var user, nice, system, idle, iowait, irq, softirq, steal uint64
	if _, err := fmt.Fscanf(file, "cpu %d %d %d %d %d %d %d %d", &user, &nice, &system, &idle, &iowait, &irq, &softirq, &steal); err != nil {
		return cpuTime{}
	}
	busy := user + nice + system + irq + softirq + steal
	return cpuTime{busy, busy + idle + iowait, nice}
}

// Meter says how busy the machine has been lately.
type Meter struct {
	window  time.Duration
	samples []sample
}

type sample struct {
	cpuTime
	at time.Time
}

// NewMeter returns a meter that looks back over window. It takes its samples when it is read.
func NewMeter(window time.Duration) *Meter { return &Meter{window: window} }

// Busy is the share of the processors' time that was used, leaving out work of low priority.
func (m *Meter) Busy() (share float64, known bool) {
	now := sample{readCPU(), time.Now()}
	for m.samples = append(m.samples, now); now.at.Sub(m.samples[0].at) > m.window; {
		m.samples = m.samples[1:]
	}
	before := m.samples[0]
	return float64(now.busy-now.niced-(before.busy-before.niced)) / float64(max(now.total-before.total, 1)), now.total > 0
}
