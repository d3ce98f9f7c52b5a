package explain

import (
	"fmt"
	"slices"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
	"github.com/dining-chaos/chaos/analysis/names"
)

// Excuses returns a function that says why an explained overlap is allowed.
func Excuses(t *check.Run) func(timeline.Overlap) string {
	byPair := map[[2]history.Node][]timeline.Mistake{}
	for _, m := range t.Mistakes {
		pair := [2]history.Node{m.Node, m.Peer}
		byPair[pair] = append(byPair[pair], m)
	}
	return func(o timeline.Overlap) string {
		switch {
		case t.History.Exclusion == history.Lease:
			return pausedHolder(t, o)
		case t.AnyMistakeExplains():
			for _, m := range slices.Backward(t.Mistakes) {
				if m.From <= o.From && o.From < m.To+t.History.Patience {
					return describeMistake(t, m)
				}
			}
		case t.History.Suspicions:
			for i := range o.Nodes {
				for _, m := range byPair[[2]history.Node{o.Nodes[1-i], o.Nodes[i]}] {
					if began := o.Meals[1-i].From; m.From <= began && began <= m.To {
						return describeMistake(t, m)
					}
				}
			}
			return "one of them began while it suspected the other, which was down and then came back"
		}
		return recentFault(t, o)
	}
}

func describeMistake(t *check.Run, m timeline.Mistake) string {
	text := fmt.Sprintf("%s wrongly suspected %s from %s", t.Name(m.Node), t.Name(m.Peer), check.Instant(m.From))
	if m.Fault != nil {
		text += ", after " + DescribeFault(t, *m.Fault)
	}
	return text
}

func pausedHolder(t *check.Run, o timeline.Overlap) string {
	nodes := o.Nodes[:]
	if t.History.Promise.Holders() > 1 { // the paused holder of a semaphore may be a third node
		nodes = slices.Concat(nodes, t.Nodes())
	}
	for _, n := range nodes {
		lane := &t.Lanes[n]
		index := len(lane.Meals) - len(lane.MealsFrom(o.From+1)) - 1
		from, stale := t.StaleFrom(n, index)
		if !stale || from > o.From || lane.Meals[index].To < o.From {
			continue
		}
		stopped := "never worked on"
		if m := lane.Meals[index]; m.Lost {
			stopped = "said at " + check.Instant(m.To) + " that it had lost the lock"
		} else if m.To < t.End {
			stopped = "crashed at " + check.Instant(m.To)
		}
		return fmt.Sprintf("%s was paused at %s, and %s", t.Name(n), check.Instant(from), stopped)
	}
	return "a holder was paused"
}

func recentFault(t *check.Run, o timeline.Overlap) string {
	for _, f := range slices.Backward(t.Faults) {
		if f.From <= o.From && o.From < f.To+t.History.Patience {
			return fmt.Sprintf("at %s %s", check.Instant(f.From), DescribeFault(t, f))
		}
	}
	return "a node crashed or restarted in the " + names.Short(t.History.Patience) + " before"
}
