package swap

import (
	"slices"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/internal/lock"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
	"github.com/dining-chaos/chaos/analysis/names"
)

// MaskingFigures counts overlaps by whether both meals began under the safety condition.
type MaskingFigures struct {
	OverlapsBefore int `json:"overlaps_before"`
	OverlapsAfter  int `json:"overlaps_after"`
}

// MaskingRows writes the overlaps before and under the safety condition.
func MaskingRows(f *MaskingFigures) []check.Row {
	return []check.Row{check.Detail("masking", "%s before the safety condition, %d under it", names.Count(f.OverlapsBefore, "overlap"), f.OverlapsAfter)}
}

// Masking checks that two meals never overlap once both nodes have had the safety
// condition. Nothing explains such an overlap, not even a restart that lost the condition.
func Masking(t *check.Run) (check.Check, *MaskingFigures) {
	masked, last := make([]*history.Event, len(t.Lanes)), (*history.Event)(nil)
	for e := range t.EventsOf(history.Mask) {
		if masked[e.Node] == nil {
			masked[e.Node], last = e, e
		}
	}
	safe := func(n history.Node, meal timeline.Span) bool { return masked[n] != nil && meal.From > masked[n].T }
	after := lists.Filter(t.Overlaps, func(o timeline.Overlap) bool { return safe(o.Nodes[0], o.Meals[0]) && safe(o.Nodes[1], o.Meals[1]) })
	figures := &MaskingFigures{OverlapsBefore: len(t.Overlaps) - len(after), OverlapsAfter: len(after)}
	switch {
	case len(after) > 0:
		return lock.PlaceOverlap(t, check.Fail("%s, though both had the safety condition%s", lock.DescribeOverlap(t, after[0]), check.Others(figures.OverlapsAfter)), after[0]), figures
	case last == nil:
		return check.Unknown("the safety condition was never added"), figures
	case len(t.Overlaps) < t.OverlapCounts.Total:
		return check.Unknown("there were too many overlaps to tell which came after the safety condition"), figures
	case !slices.ContainsFunc(t.Suspicions, func(s timeline.Suspicion) bool { return s.To > last.T }):
		return check.Unknown("nobody was suspected after %s, so the safety condition was never put to the test", check.Instant(last.T)), figures
	}
	return check.Pass("%s before the safety condition, and none under it", names.Count(figures.OverlapsBefore, "overlap")), figures
}
