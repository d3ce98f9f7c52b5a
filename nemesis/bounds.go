package nemesis

import (
	"cmp"
	"slices"
	"time"
)

// latest is the time at which the fault starts even if what it waits for has not come.
func (f Fault) latest(duration time.Duration) time.Duration {
	switch {
	case f.Within == 0 && !f.scenario(Cluster{}).steers:
		return f.At
	case f.Within == 0 && f.For == 0:
		return max(duration, f.At+duration/6)
	}
	return f.waitsUntil(duration)
}

// waitsUntil allows a short wait even to a fault that is to last until the duration ends. It is then that much shorter.
func (f Fault) waitsUntil(duration time.Duration) time.Duration {
	wait := cmp.Or(f.Within, duration/6)
	switch {
	case f.When == Renewal: // which may be most of a lease away, and the duration is three leases unless given
		wait = cmp.Or(f.Within, duration/3)
	case f.Within == 0 && f.Target != Leader && !f.scenario(Cluster{}).ofAMessage: // it waits on with the schedule's clock stopped
		wait = min(wait, time.Second)
	}
	return min(f.At+wait, max(duration-f.For, f.At+min(f.For/4, usualTimeout)))
}

// LongestStretch is an upper bound on the longest unbroken time under faults. A fault that waits for its victim to
// eat may start late, and so run into the next.
func LongestStretch(schedule []Fault, duration time.Duration) time.Duration {
	var longest, start, end, sum time.Duration
	for _, f := range slices.SortedFunc(slices.Values(schedule), byTime) {
		if f.AfterRecovery {
			sum = 0
		}
		if f.For == 0 {
			continue
		}
		if f.At > end || sum == 0 {
			start, sum = f.At, 0
		}
		end, sum = max(end, min(f.latest(duration)+f.For, duration)), sum+f.For
		longest = max(longest, min(sum, end-start))
	}
	return longest
}

// LongestBackoff is an upper bound on the time for which TCP may stay silent after a heal, if the faults drop packets.
// It doubles its wait at each try, so it may be silent for as long again as it has tried in vain. If that try meets the next
// fault, it goes on doubling.
func (c Cluster) LongestBackoff(schedule []Fault, duration time.Duration) time.Duration {
	const firstWait = time.Second // for a new connection; an open one waits less
	var longest, start, end time.Duration
	recovered := true
	for _, f := range slices.SortedFunc(slices.Values(schedule), byTime) {
		recovered = recovered || f.AfterRecovery
		if !c.drops(f) {
			continue
		}
		if recovered || f.At > end+max(end-start, firstWait) {
			start, recovered = f.At, false
		}
		end = max(end, min(f.latest(duration)+f.For, duration))
		longest = max(longest, end-start, firstWait)
	}
	return longest
}

func byTime(a, b Fault) int { return cmp.Compare(a.At, b.At) }
