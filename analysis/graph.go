package analysis

import (
	"slices"

	"github.com/dining-chaos/chaos/analysis/history"
)

// graph numbers the two ends of each edge, so that checks keep their state in
// flat slices. An edge that the header repeats counts once.
type graph struct {
	first []int          // node n owns the ends first[n] to first[n+1]-1
	peer  []history.Node // whom each end faces; sorted within a node
	other []int32        // the opposite end of the same edge
}

func newGraph(h history.Header) graph {
	peers := make([][]history.Node, len(h.Nodes))
	for _, e := range h.Edges {
		peers[e[0]], peers[e[1]] = append(peers[e[0]], e[1]), append(peers[e[1]], e[0])
	}
	g := graph{first: make([]int, 1, len(peers)+1), peer: make([]history.Node, 0, 2*len(h.Edges))}
	for _, list := range peers {
		slices.Sort(list)
		g.peer = append(g.peer, slices.Compact(list)...)
		g.first = append(g.first, len(g.peer))
	}
	g.other = make([]int32, 0, len(g.peer))
	for n := range history.Node(len(peers)) {
		for _, p := range g.neighbours(n) {
			end, _ := g.end(p, n)
			g.other = append(g.other, int32(end))
		}
	}
	return g
}

func (g *graph) ends(n history.Node) (from, to int) { return g.first[n], g.first[n+1] }

func (g *graph) neighbours(n history.Node) []history.Node { return g.peer[g.first[n]:g.first[n+1]] }

// end finds n's end of its edge to peer, if they are neighbours.
func (g *graph) end(n, peer history.Node) (int, bool) {
	// A binary search with no branch to mispredict: most events come through here.
	at, to := g.ends(n)
	for size := to - at; size > 1; size -= size / 2 {
		pastPeer := int(peer-g.peer[at+size/2]) >> 31 // all ones or none
		at += size / 2 &^ pastPeer
	}
	return at, at < to && g.peer[at] == peer
}

func (g *graph) edges() int { return len(g.peer) / 2 }

func (g *graph) complete() bool {
	n := len(g.first) - 1
	return len(g.peer) == n*(n-1)
}

// reach is the way from a node to the nearest of some sources.
type reach struct {
	source history.Node // Nobody if there is no path
	hops   int
}

func (g *graph) nearest(sources []history.Node) []reach {
	found := slices.Repeat([]reach{{source: history.Nobody}}, len(g.first)-1)
	for _, n := range sources {
		found[n].source = n
	}
	for queue := slices.Clone(sources); len(queue) > 0; queue = queue[1:] {
		from := found[queue[0]]
		for _, p := range g.neighbours(queue[0]) {
			if found[p].source == history.Nobody {
				found[p] = reach{from.source, from.hops + 1}
				queue = append(queue, p)
			}
		}
	}
	return found
}
