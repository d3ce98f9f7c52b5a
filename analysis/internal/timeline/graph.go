package timeline

import (
	"slices"

	"github.com/dining-chaos/chaos/analysis/history"
)

// Graph numbers the two ends of each edge, so that checks keep their state in
// flat slices. An edge that the header repeats counts once.
type Graph struct {
	first []int          // node n owns the ends first[n] to first[n+1]-1
	Peer  []history.Node // whom each end faces; sorted within a node
	Other []int32        // the opposite end of the same edge
}

func newGraph(h history.Header) Graph {
	peers := make([][]history.Node, len(h.Nodes))
	for _, e := range h.Edges {
		peers[e[0]], peers[e[1]] = append(peers[e[0]], e[1]), append(peers[e[1]], e[0])
	}
	g := Graph{first: make([]int, 1, len(peers)+1), Peer: make([]history.Node, 0, 2*len(h.Edges))}
	for _, list := range peers {
		slices.Sort(list)
		g.Peer = append(g.Peer, slices.Compact(list)...)
		g.first = append(g.first, len(g.Peer))
	}
	g.Other = make([]int32, 0, len(g.Peer))
	for n := range history.Node(len(peers)) {
		for _, p := range g.Neighbours(n) {
			end, _ := g.End(p, n)
			g.Other = append(g.Other, int32(end))
		}
	}
	return g
}

// Ends returns the range of the edge ends that n owns.
func (g *Graph) Ends(n history.Node) (from, to int) { return g.first[n], g.first[n+1] }

// Neighbours lists n's neighbours in order. The caller must not change the list.
func (g *Graph) Neighbours(n history.Node) []history.Node { return g.Peer[g.first[n]:g.first[n+1]] }

// End finds n's end of its edge to peer, if they are neighbours.
func (g *Graph) End(n, peer history.Node) (int, bool) {
	// A binary search with no branch to mispredict: most events come through here.
	at, to := g.Ends(n)
	for size := to - at; size > 1; size -= size / 2 {
		pastPeer := int(peer-g.Peer[at+size/2]) >> 31 // all ones or none
		at += size / 2 &^ pastPeer
	}
	return at, at < to && g.Peer[at] == peer
}

// Edges counts the edges.
func (g *Graph) Edges() int { return len(g.Peer) / 2 }

// Complete reports whether every two nodes are neighbours.
func (g *Graph) Complete() bool {
	n := len(g.first) - 1
	return len(g.Peer) == n*(n-1)
}

// Reach is the way from a node to the nearest of some sources.
type Reach struct {
	Source history.Node // Nobody if there is no path
	Hops   int
}

// Nearest finds, for each node, the nearest of the sources.
func (g *Graph) Nearest(sources []history.Node) []Reach {
	found := slices.Repeat([]Reach{{Source: history.Nobody}}, len(g.first)-1)
	for _, n := range sources {
		found[n].Source = n
	}
	for queue := slices.Clone(sources); len(queue) > 0; queue = queue[1:] {
		from := found[queue[0]]
		for _, p := range g.Neighbours(queue[0]) {
			if found[p].Source == history.Nobody {
				found[p] = Reach{from.Source, from.Hops + 1}
				queue = append(queue, p)
			}
		}
	}
	return found
}
