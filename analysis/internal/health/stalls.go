package health

import (
	"sort"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
)

// StoodStill tells a machine that stopped from one that was busy: the harness did not run, and the history is silent for most of the stall.
// It need not be silent for all of it, since nodes may wake before the harness does.
//
// This is for what a user is told. A check must excuse a node whenever the harness did not run, even if other
// nodes went on: that node may have waited for a processor too, or for the proxy, which is part of the harness.
func StoodStill(t *timeline.Timeline, s timeline.Stall) bool {
	if s.Cause == history.HostBusy {
		return false
	}
	events := t.Recorded.Events
	first := sort.Search(len(events), func(i int) bool { return events[i].T > s.From })
	last, silence := s.From, time.Duration(0)
	for _, e := range events[first:] {
		if e.T >= s.To {
			break
		}
		if e.Kind != history.Stall {
			last, silence = e.T, max(silence, e.T-last)
		}
	}
	return 2*max(silence, s.To-last) > s.Length()
}
