package health

import (
	"slices"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
	"github.com/dining-chaos/chaos/analysis/names"
)

func tooLittleEvidence(t *check.Run) check.Check {
	if !t.History.Suspicions {
		return check.Unknown("the nodes do not report their suspicions")
	}
	return t.TooShort()
}

// Accuracy checks that no live node stayed suspected.
func Accuracy(t *check.Run) check.Check {
	if c := tooLittleEvidence(t); c.Status != "" {
		return c
	}
	open := lists.Filter(t.Mistakes, func(m timeline.Mistake) bool { return m.Open })
	lasting := len(lists.Filter(open, func(m timeline.Mistake) bool { return m.Length() >= t.History.Patience }))
	switch {
	case len(t.Mistakes) == 0:
		return check.Pass("no live node was suspected")
	case len(open) == 0:
		return check.First(t.Unsettled(),
			check.Pass("%s, none lasting; the longest took %s", names.Count(len(t.Mistakes), "mistake"), names.Short(timeline.Longest(t.Mistakes).Length())))
	}
	m := open[0]
	c := check.Unknown("%s still suspected the live %s at the end, but only for %s%s", t.Name(m.Node), t.Name(m.Peer), names.Short(m.Length()), check.Others(len(open)))
	if lasting > 0 {
		c = check.Fail("%s suspected the live %s from %s to the end, %s later%s", t.Name(m.Node), t.Name(m.Peer), check.Instant(m.From), names.Short(m.Length()), check.Others(lasting))
	}
	// The suspicion is older than the mistake if the peer restarted meanwhile.
	i := slices.IndexFunc(t.Suspicions, func(s timeline.Suspicion) bool { return s.Open && s.Node == m.Node && s.Peer == m.Peer })
	return t.Place(c, m.Span, history.Event{T: t.Suspicions[i].From, Kind: history.Suspect, Node: m.Node, Peer: m.Peer})
}

// Completeness checks that every node that is down at the end is suspected by its live neighbours.
func Completeness(t *check.Run) check.Check {
	if c := tooLittleEvidence(t); c.Status != "" {
		return c
	}
	down, trusting := undetectedCrashes(t)
	if len(trusting) > 0 {
		node, peer := trusting[0][0], trusting[0][1]
		outage := t.Lanes[peer].Down[len(t.Lanes[peer].Down)-1]
		c := check.Fail("%s still trusted %s at the end, %s after it crashed at %s%s",
			t.Name(node), t.Name(peer), names.Short(outage.Length()), check.Instant(outage.From), check.Others(len(trusting)))
		c = t.Place(c, outage.Span, check.Happened(outage.From, peer, history.Crash))
		c.Nodes = append(c.Nodes, t.History.Nodes[node])
		return c
	}
	if down == 0 {
		return check.Pass("no node was down at the end")
	}
	return check.Pass("%s down at the end, suspected by every live neighbour", names.Count(down, "node"))
}

// undetectedCrashes counts the nodes that are down at the end, and lists each live
// neighbour that does not suspect one, with that node.
func undetectedCrashes(t *check.Run) (down int, trusting []history.Edge) {
	suspects := map[history.Edge]bool{}
	for _, s := range t.Suspicions {
		if s.Open {
			suspects[history.Edge{s.Node, s.Peer}] = true
		}
	}
	crashed := lists.Filter(t.Nodes(), func(n history.Node) bool { return t.Lanes[n].DownAtEnd() })
	for _, peer := range crashed {
		for _, n := range t.Graph.Neighbours(peer) {
			if pair := (history.Edge{n, peer}); !t.Lanes[n].DownAtEnd() && !suspects[pair] {
				trusting = append(trusting, pair)
			}
		}
	}
	return len(crashed), trusting
}
