package timeline

import (
	"time"

	"github.com/dining-chaos/chaos/analysis/internal/lists"
)

// SpontaneousMistakes returns the times in which some detector was wrong, and no fault accounts for
// that. A fault, crash or restart anywhere accounts for a mistake that begins during it or within half of the patience.
func (t *Timeline) SpontaneousMistakes() Union {
	disturbed := Cover(t.Disturbances(), t.History.Patience/2)
	return Cover(lists.Filter(t.Mistakes, func(m Mistake) bool { return !disturbed.Touches(Span{m.From, m.From}) }), 0)
}

// DetectorChanged is the last time at which a mistake began or ended, if any node's mistake can hold up the
// whole system. Such a system owes progress only from then on. For any other system it is 0.
func (t *Timeline) DetectorChanged() (last time.Duration) {
	if !t.AnyMistakeExplains() {
		return 0
	}
	for _, m := range t.Mistakes {
		if last = max(last, m.From); !m.Open {
			last = max(last, m.To)
		}
	}
	return last
}
