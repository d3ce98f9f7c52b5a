package analysis

import (
	"slices"

	"github.com/dining-chaos/chaos/analysis/history"
)

// checkFences holds each meal's fence above those of the meals that its node and
// its neighbours had begun when it asked, and apart from those begun since.
//
// Meals in order of start need not rise: a node that is paused between its grant
// and its meal comes late with an old fence, which is what fences are for.
func checkFences(t *trial) Check {
	meals := make([][]history.Event, len(t.Lanes))
	begun := make([][]int, len(t.Lanes)) // by a hungry node's rivals when it asked
	for _, e := range t.History.Events {
		switch e.Kind {
		case history.Hungry:
			begun[e.Node] = begun[e.Node][:0]
			for _, rival := range t.rivals(e.Node) {
				begun[e.Node] = append(begun[e.Node], len(meals[rival]))
			}
		case history.Eat:
			if c, found := t.badFence(e, meals, begun[e.Node]); found {
				return c
			}
			meals[e.Node] = append(meals[e.Node], e)
		}
	}
	if !t.someEdgeAte() {
		return unknown("no two neighbours both ate, so no fences were compared")
	}
	return pass("fences only rose over %s", count(t.results.Meals, "meal"))
}

// rivals are a node and its neighbours.
func (t *Timeline) rivals(n history.Node) []history.Node {
	return append([]history.Node{n}, t.graph.neighbours(n)...)
}

// badFence looks at only the last earlier meal of each rival, since one node's fences have risen so far.
func (t *Timeline) badFence(eat history.Event, meals [][]history.Event, begun []int) (Check, bool) {
	if !eat.Has(history.HasValue) {
		return t.place(fail("%s ate at %s with no fence", t.name(eat.Node), instant(eat.T)), Span{eat.T, eat.T}, eat), true
	}
	for k, rival := range t.rivals(eat.Node) {
		earlier, since := meals[rival][:begun[k]], meals[rival][begun[k]:]
		var other history.Event
		if i := slices.IndexFunc(since, func(e history.Event) bool { return e.Value == eat.Value }); i >= 0 {
			other = since[i]
		} else if last := len(earlier) - 1; last >= 0 && earlier[last].Value >= eat.Value {
			other = earlier[last]
		} else {
			continue
		}
		c := fail("%s ate at %s with the fence %d, though %s had eaten with %d at %s",
			t.name(eat.Node), instant(eat.T), eat.Value, t.name(rival), other.Value, instant(other.T))
		return t.place(c, Span{other.T, eat.T}, other, eat), true
	}
	return Check{}, false
}
