package check

import (
	"time"

	"github.com/dining-chaos/chaos/analysis/internal/timeline"
	"github.com/dining-chaos/chaos/analysis/names"
)

// quietFactor is how many times the longest gap between recurring mistakes the quiet after them must last.
const quietFactor = 3

// Unsettled is unknown if mistakes recur with no fault, and the run may just have ended between two of them.
// Otherwise it is the zero Check.
func (t *Run) Unsettled() Check {
	times := t.SpontaneousMistakes()
	if len(times) < 2 {
		return Check{}
	}
	var gap time.Duration
	for i := 1; i < len(times); i++ {
		gap = max(gap, times[i].From-times[i-1].To)
	}
	quiet := max(0, t.LoadEnd-times[len(times)-1].To)
	if quiet/quietFactor >= gap {
		return Check{}
	}
	return t.Place(Unknown("the failure detector may never settle: it suspected a live node on %d occasions that no fault accounts for, up to %s apart, "+
		"and only %s without one followed; it takes %d times that gap to count as settled",
		len(times), names.Short(gap), names.Short(quiet), quietFactor), timeline.Between(times[0].From, t.End))
}

// BlameDetector turns a failure to make progress into unknown, if the system cannot be expected to make any
// while its failure detector keeps erring. Otherwise it returns the failure.
func (t *Run) BlameDetector(failure Check) Check {
	if changed := t.DetectorChanged(); changed > 0 && t.End-changed < t.History.Patience {
		failure.Status = Undecided
		failure.Reason = "the failure detector never settled (it was still erring at " + names.Short(changed) +
			"), and this system promises progress only once it has; try a longer timeout or an adaptive detector. Meanwhile " + failure.Reason
	}
	return failure
}
