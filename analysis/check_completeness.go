package analysis

import "github.com/dining-chaos/chaos/analysis/history"

func checkCompleteness(t *trial) Check {
	if !t.History.Suspicions {
		return unknown(noSuspicions)
	}
	if !t.longEnough() {
		return t.tooShort()
	}
	down, trusting := t.trustInTheDead()
	if len(trusting) > 0 {
		node, peer := trusting[0][0], trusting[0][1]
		outage := t.Lanes[peer].Down[len(t.Lanes[peer].Down)-1]
		c := fail("%s still trusted %s at the end, %s after it crashed at %s%s",
			t.name(node), t.name(peer), short(outage.Length()), instant(outage.From), others(len(trusting)))
		c = t.place(c, outage.Span, happened(outage.From, peer, history.Crash))
		c.Nodes = append(c.Nodes, t.History.Nodes[node])
		return c
	}
	if down == 0 {
		return pass("no node was down at the end")
	}
	return pass("%s down at the end, suspected by every live neighbour", count(down, "node"))
}

// trustInTheDead counts the nodes that are down at the end, and lists each live
// neighbour that does not suspect one, with that node.
func (t *Timeline) trustInTheDead() (down int, trusting []history.Edge) {
	suspects := map[history.Edge]bool{}
	for _, s := range t.Suspicions {
		if s.Open {
			suspects[history.Edge{s.Node, s.Peer}] = true
		}
	}
	for peer := range history.Node(len(t.Lanes)) {
		if !t.Lanes[peer].downAtEnd() {
			continue
		}
		down++
		for _, n := range t.graph.neighbours(peer) {
			if pair := (history.Edge{n, peer}); !t.Lanes[n].downAtEnd() && !suspects[pair] {
				trusting = append(trusting, pair)
			}
		}
	}
	return down, trusting
}
