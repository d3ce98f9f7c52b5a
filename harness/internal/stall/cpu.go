package stall

import (
	"fmt"
	"os"
)

// cpuTime is the machine's processor time since boot, in ticks.
type cpuTime struct{ busy, total uint64 }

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
	return cpuTime{busy, busy + idle + iowait}
}
