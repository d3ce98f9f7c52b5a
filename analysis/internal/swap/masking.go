package swap

import (
	"slices"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/lock"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
)

// MaskingFigures counts overlaps by whether both meals began under the safety condition.
type MaskingFigures struct {
	OverlapsBefore int `json:"overlaps_before"`
	OverlapsAfter  int `json:"overlaps_after"`
}

// MaskingRows writes the overlaps before and under the safety condition.
func MaskingRows(f *MaskingFigures) []check.Row {
	return []check.Row{check.Detail("masking", "%s before the safety condition, %d under it", check.Count(f.OverlapsBefore, "overlap"), f.OverlapsAfter)}
}

// Masking checks that two meals never overlap once both nodes have had the safety
// condition. Nothing explains such an overlap, not even a restart that lost the condition.
func Masking(t *check.Run) (check.Check, *MaskingFigures) {
	masked, last := make([]*history.Event, len(t.Lanes)), (*history.Event)(nil)
	for i := range t.History.Events {
		if e := &t.History.Events[i]; e.Kind == history.Mask && masked[e.Node] == nil {
			masked[e.Node], last = e, e
		}
	}
	figures := &MaskingFigures{}
	var first *timeline.Overlap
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
		return lock.PlaceOverlap(t, check.Fail("%s, though both had the safety condition%s", lock.DescribeOverlap(t, *first), check.Others(figures.OverlapsAfter)), *first), figures
	case last == nil:
		return check.Unknown("the safety condition was never added"), figures
	case len(t.Overlaps) < t.OverlapCounts.Total:
		return check.Unknown("there were too many overlaps to tell which came after the safety condition"), figures
	case !slices.ContainsFunc(t.Suspicions, func(s timeline.Suspicion) bool { return s.To > last.T }):
		return check.Unknown("nobody was suspected after %s, so the safety condition was never put to the test", check.Instant(last.T)), figures
	}
	return check.Pass("%s before the safety condition, and none under it", check.Count(figures.OverlapsBefore, "overlap")), figures
}
