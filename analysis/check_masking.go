package analysis

import (
	"slices"

	"github.com/dining-chaos/chaos/analysis/history"
)

// checkMasking excuses nothing once a node has had the safety condition, not
// even a restart that lost it.
func checkMasking(t *trial) Check {
	masked, last := make([]*history.Event, len(t.Lanes)), (*history.Event)(nil)
	for i := range t.History.Events {
		if e := &t.History.Events[i]; e.Kind == history.Mask && masked[e.Node] == nil {
			masked[e.Node], last = e, e
		}
	}
	figures := &MaskingFigures{}
	t.results.Masking = figures
	var first *Overlap
	for i, o := range t.Overlaps {
		under := func(side int) bool { e := masked[o.Nodes[side]]; return e != nil && o.Meals[side].From > e.T }
		if !under(0) || !under(1) {
			figures.OverlapsBefore++
		} else if figures.OverlapsAfter++; first == nil {
			first = &t.Overlaps[i]
		}
	}
	switch {
	case first != nil:
		return t.placeOverlap(fail("%s, though both had the safety condition%s", t.tellOverlap(*first), others(figures.OverlapsAfter)), *first)
	case last == nil:
		return unknown("the safety condition was never added")
	case len(t.Overlaps) < t.OverlapCounts.Total:
		return unknown("there were too many overlaps to tell which came after the safety condition")
	case !slices.ContainsFunc(t.Suspicions, func(s Suspicion) bool { return s.To > last.T }):
		return unknown("nobody was suspected after %s, so the safety condition was never put to the test", instant(last.T))
	}
	return pass("%s before the safety condition, and none under it", count(figures.OverlapsBefore, "overlap"))
}
