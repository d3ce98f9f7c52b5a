package timeline

import (
	"slices"
	"sort"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
)

// lastRestart is the time of the node's last restart before the event at index, or 0.
func (l *Lane) lastRestart(index int) time.Duration {
	if over := len(l.Down) - len(l.outagesFrom(index)); over > 0 {
		return l.Down[over-1].To
	}
	return 0
}

func (l *Lane) liveDuring(s Span) time.Duration {
	live := s.Length()
	for _, o := range l.Down[sort.Search(len(l.Down), func(i int) bool { return l.Down[i].To > s.From }):] {
		if o.From >= s.To {
			break
		}
		live -= o.Shared(s).Length()
	}
	return live
}

// watchers lists the nodes whose failure detectors watch n. They are its
// neighbours, or every other node if the header has no edges.
func (t *Timeline) watchers(n history.Node) []history.Node {
	if t.graph.Edges() > 0 {
		return t.graph.Neighbours(n)
	}
	return slices.Delete(t.Nodes(), int(n), int(n)+1)
}

// watched reports whether a suspicion is about a peer that its node watches.
func (t *Timeline) watched(s Suspicion) bool {
	_, neighbours := t.graph.End(s.Node, s.Peer)
	return neighbours || t.graph.Edges() == 0
}

// Detections looks at each outage as it ends. due counts the watchers that were
// live then, and took says how long after the crash each began to suspect, if it still did.
func (t *Timeline) Detections() (took []time.Duration, due int) {
	for _, s := range t.Suspicions {
		for _, o := range t.Lanes[s.Peer].outagesFrom(s.order.first) {
			if !t.watched(s) || !s.order.holds(o.order.last) {
				break
			}
			took = append(took, max(0, s.From-max(o.From, t.Lanes[s.Node].lastRestart(s.order.first))))
		}
	}
	for _, o := range t.Outages {
		for _, peer := range t.watchers(o.Node) {
			if next := t.Lanes[peer].outagesFrom(o.order.last); len(next) == 0 || !next[0].order.holds(o.order.last) {
				due++
			}
		}
	}
	return took, due
}

// DetectorErrors adds up, over all nodes, the nanoseconds for which a live node watched
// a peer, and those for which it was wrong: it suspected a live peer, or trusted one that was down.
func (t *Timeline) DetectorErrors() (wrong, watched float64) {
	for n, lane := range t.Lanes {
		peers := len(t.Lanes) - 1
		if t.graph.Edges() > 0 {
			peers = len(t.graph.Neighbours(history.Node(n)))
		}
		watched += float64(peers) * float64(lane.liveDuring(Span{0, t.End}))
		for _, o := range lane.Down {
			for _, peer := range t.watchers(history.Node(n)) {
				wrong += float64(t.Lanes[peer].liveDuring(o.Span))
			}
		}
	}
	for _, s := range t.Suspicions {
		if t.watched(s) {
			mistaken := t.Lanes[s.Peer].liveDuring(s.Span)
			wrong += float64(mistaken - (s.Length() - mistaken)) // a suspicion is right while the peer is down
		}
	}
	return wrong, watched
}
