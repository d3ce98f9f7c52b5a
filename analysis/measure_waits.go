package analysis

import (
	"cmp"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
)

// NodeWaits is one node's share of a run. In a run of over a hundred nodes,
// results list those with the longest waits.
type NodeWaits struct {
	Node  string `json:"node"`
	Meals int    `json:"meals"`
	Wait  Waits  `json:"wait_ns"`
}

func measureWaits(t *timeline.Timeline, r *Results) {
	longest := make([]time.Duration, len(t.Lanes))
	var limit time.Duration
	for n := range t.Lanes {
		longest[n] = t.LongestWait(history.Node(n))
		limit = max(limit, longest[n])
	}
	r.Histogram = newHistogram(limit)
	scratch, faulty := newHistogram(limit), faultyTimes(t)
	recordWaits(t, &r.Histogram, func(Wait) bool { return true })
	r.Wait = r.Histogram.Summary()
	if r.WaitCalm = r.Wait; len(faulty) > 0 {
		recordWaits(t, &scratch, func(w Wait) bool { return faulty.Touches(w.Span) })
		r.WaitDuringFaults = scratch.Summary()
		recordWaits(t, &scratch, func(w Wait) bool { return !faulty.Touches(w.Span) })
		r.WaitCalm = scratch.Summary()
	}
	r.PerNode = listOf(slowestFirst(longest), func(n history.Node) NodeWaits {
		scratch.reset()
		for w := range t.Lanes[n].Waits {
			scratch.record(w.Length())
		}
		return NodeWaits{t.History.Nodes[n], len(t.Lanes[n].Meals), scratch.Summary()}
	})
}

func recordWaits(t *timeline.Timeline, h *Histogram, keep func(Wait) bool) {
	h.reset()
	for n := range t.Lanes {
		for w := range t.Lanes[n].Waits {
			if keep(w) {
				h.record(w.Length())
			}
		}
	}
}

// faultyTimes covers the faults and the outages. An outage counts for patience
// at most, or one crash would leave no calm to compare with.
func faultyTimes(t *timeline.Timeline) timeline.Union {
	var spans []Span
	for _, f := range t.Faults {
		spans = append(spans, f.Span)
	}
	for _, lane := range t.Lanes {
		for _, o := range lane.Down {
			spans = append(spans, timeline.Between(o.From, min(o.To, o.From+t.History.Patience)))
		}
	}
	return timeline.Cover(spans, 0)
}

// slowestFirst puts the nodes that fit a list at the front, in their own order.
func slowestFirst(longest []time.Duration) []history.Node {
	nodes := make([]history.Node, len(longest))
	for n := range nodes {
		nodes[n] = history.Node(n)
	}
	slices.SortStableFunc(nodes, func(a, b history.Node) int { return cmp.Compare(longest[b], longest[a]) })
	slices.Sort(nodes[:min(len(nodes), check.LongestList)])
	return nodes
}
