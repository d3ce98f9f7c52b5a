package topology

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
)

type shape struct {
	names.Entry
	edges func(request) ([]history.Edge, error)
}

type request struct {
	nodes history.Node
	param string
	seed  uint64
}

var shapes = []shape{
	{names.Entry{Name: "ring", About: "a cycle: the philosophers' round table"}, ring},
	{names.Entry{Name: "path", About: "a line with two ends"}, byParent(func(i history.Node) history.Node { return i - 1 })},
	{names.Entry{Name: "star", About: "n0 conflicts with all the others"}, byParent(func(history.Node) history.Node { return 0 })},
	{names.Entry{Name: "clique", About: "every pair conflicts: one lock for all"}, clique},
	{names.Entry{Name: "grid", About: "rows and columns, as square as the size allows"}, grid},
	{names.Entry{Name: "tree", About: "a binary tree with n0 at the root"}, byParent(func(i history.Node) history.Node { return (i - 1) / 2 })},
	{names.Entry{Name: "random", Param: "degree", About: "connected, drawn from the seed, with that mean degree (3)"}, random},
	{names.Entry{Name: "geometric", Param: "RADIUS", About: "nodes drawn from the seed in the unit square, which conflict within RADIUS; some may be isolated"}, geometric},
}

// List returns the topologies that [Generate] knows.
func List() []names.Entry { return names.Entries(shapes) }

// Connected lists those of [List] whose graphs are connected. None of them needs a parameter.
func Connected() []names.Entry {
	return slices.DeleteFunc(List(), func(e names.Entry) bool { return e.Name == "geometric" })
}

// Named reports whether spec names a topology of [List], and so no file. Its
// parameter may still be wrong.
func Named(spec string) bool {
	name, _, _ := strings.Cut(spec, ":")
	_, _, err := names.Pick("topology", name, shapes)
	return err == nil
}

// Unknown is the error for a name that is not in [List].
func Unknown(spec string) error {
	name, _, _ := strings.Cut(strings.ToLower(spec), ":")
	return names.Unknown("topology", name, names.Of(shapes))
}

// Generate makes a graph on the nodes n0, n1, and so on. The same
// arguments always give the same graph.
func Generate(spec string, nodes int, seed uint64) (Graph, error) {
	shape, param, err := names.Pick("topology", spec, shapes)
	if err != nil {
		return Graph{}, err
	}
	if nodes < 2 || nodes > history.MaxNodes {
		return Graph{}, fmt.Errorf("a conflict graph has from 2 to %d nodes, not %d", history.MaxNodes, nodes)
	}
	edges, err := shape.edges(request{history.Node(nodes), param, seed})
	if err != nil {
		return Graph{}, fmt.Errorf("topology %s of %d nodes: %w", shape.Name, nodes, err)
	}
	g := Graph{Names: make([]string, nodes), Edges: edges}
	for i := range g.Names {
		g.Names[i] = "n" + strconv.Itoa(i)
	}
	return g, nil
}

func byParent(parent func(history.Node) history.Node) func(request) ([]history.Edge, error) {
	return func(r request) (edges []history.Edge, _ error) {
		for i := history.Node(1); i < r.nodes; i++ {
			edges = append(edges, history.Edge{parent(i), i})
		}
		return edges, nil
	}
}

func ring(r request) ([]history.Edge, error) {
	edges := newEdgeSet()
	for i := range r.nodes {
		next := (i + 1) % r.nodes
		edges.add(min(i, next), max(i, next))
	}
	return edges.list, nil
}

func grid(r request) (edges []history.Edge, _ error) {
	width := history.Node(math.Ceil(math.Sqrt(float64(r.nodes))))
	for i := range r.nodes {
		if i%width > 0 {
			edges = append(edges, history.Edge{i - 1, i})
		}
		if i >= width {
			edges = append(edges, history.Edge{i - width, i})
		}
	}
	return edges, nil
}

func clique(r request) ([]history.Edge, error) {
	if err := checkSize(pairCount(r.nodes)); err != nil {
		return nil, err
	}
	return allPairs(r.nodes), nil
}

// random draws a spanning tree, then further edges up to the mean degree.
func random(r request) (_ []history.Edge, err error) {
	const stream = 0x746f706f // keeps these draws independent of the seed's other uses
	degree := 3
	if r.param != "" {
		if degree, err = names.Int(r.param, 1, history.MaxNodes); err != nil {
			return nil, fmt.Errorf("the degree %w", err)
		}
	}
	want := min((int64(r.nodes)*int64(degree)+1)/2, pairCount(r.nodes))
	if err := checkSize(want); err != nil {
		return nil, err
	}
	rng := rand.New(rand.NewPCG(r.seed, stream))
	edges := newEdgeSet()
	order := rng.Perm(int(r.nodes))
	for i := 1; i < len(order); i++ {
		a, b := history.Node(order[i]), history.Node(order[rng.IntN(i)])
		edges.add(min(a, b), max(a, b))
	}
	draw := pairDrawer(r.nodes, want, rng)
	for int64(len(edges.list)) < want {
		if a, b := draw(); a != b {
			edges.add(min(a, b), max(a, b))
		}
	}
	return edges.list, nil
}

// pairDrawer draws without replacement for a dense graph, where independent draws would mostly repeat an edge.
func pairDrawer(nodes history.Node, want int64, rng *rand.Rand) func() (a, b history.Node) {
	if want <= pairCount(nodes)/2 {
		return func() (a, b history.Node) {
			return history.Node(rng.IntN(int(nodes))), history.Node(rng.IntN(int(nodes)))
		}
	}
	left := allPairs(nodes)
	return func() (a, b history.Node) {
		i := rng.IntN(len(left))
		e := left[i]
		left[i] = left[0]
		left = left[1:]
		return e[0], e[1]
	}
}

func pairCount(nodes history.Node) int64 { return int64(nodes) * int64(nodes-1) / 2 }

func allPairs(nodes history.Node) []history.Edge {
	edges := make([]history.Edge, 0, pairCount(nodes))
	for a := range nodes {
		for b := a + 1; b < nodes; b++ {
			edges = append(edges, history.Edge{a, b})
		}
	}
	return edges
}

func checkSize(edges int64) error {
	if edges > history.MaxEdges {
		return fmt.Errorf("its %d edges are more than the limit of %d", edges, history.MaxEdges)
	}
	return nil
}
