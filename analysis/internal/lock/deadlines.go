package lock

import (
	"fmt"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
	"github.com/dining-chaos/chaos/analysis/names"
)

func giveUps(t *check.Run) (count int) {
	for _, lane := range t.Lanes {
		count += len(lane.GaveUp)
	}
	return count
}

// untriedDeadlines is unknown if acquires carried deadlines, and none of them ran out.
func untriedDeadlines(t *check.Run) check.Check {
	if !t.History.Deadlines || giveUps(t) > 0 {
		return check.Check{}
	}
	return check.Unknown("no acquire gave up at its deadline, so that was not tested; a program must answer `error` once the acquire's `timeout_ms` have passed")
}

func deadlineRows(t *check.Run) []check.Row {
	if !t.History.Deadlines {
		return nil
	}
	count := giveUps(t)
	return []check.Row{check.With(check.NewRow("gave up", "%s, at the deadline", names.Count(count, "acquire")), check.Figure{Value: float64(count)})}
}

// leakedAtDeadline ends the reason of a starvation, if the lock has stayed with nobody since about when some node gave up.
func leakedAtDeadline(t *check.Run) string {
	var free time.Duration
	for _, lane := range t.Lanes {
		if len(lane.Meals) > 0 {
			free = max(free, lane.Meals[len(lane.Meals)-1].To)
		}
	}
	first, at := history.Nobody, t.End
	for n, lane := range t.Lanes {
		if i := slices.IndexFunc(lane.GaveUp, func(w timeline.Wait) bool { return w.To >= free }); i >= 0 && lane.GaveUp[i].To < at {
			first, at = history.Node(n), lane.GaveUp[i].To
		}
	}
	if first == history.Nobody || t.End-free < t.History.Patience {
		return ""
	}
	return fmt.Sprintf("; nobody has held the lock since %s, and %s gave up an acquire at %s, so a grant may have crossed its deadline", check.Instant(free), t.Name(first), check.Instant(at))
}
