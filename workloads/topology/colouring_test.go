package topology

import (
	"math"
	"slices"
	"testing"

	"github.com/dining-chaos/chaos/analysis/history"
)

func graphOf(nodes int, edges ...history.Edge) Graph {
	return Graph{Names: make([]string, nodes), Edges: edges}
}

func TestFractionalChromaticOfKnownGraphs(t *testing.T) {
	named := func(spec string, nodes int) Graph {
		g, err := Generate(spec, nodes, 1)
		if err != nil {
			t.Fatal(err)
		}
		return g
	}
	petersen, wheel, grötzsch := graphOf(10), graphOf(6), graphOf(11)
	for i := range history.Node(5) {
		next := (i + 1) % 5
		petersen.Edges = append(petersen.Edges, history.Edge{i, next}, history.Edge{i, 5 + i}, history.Edge{5 + i, 5 + (i+2)%5})
		wheel.Edges = append(wheel.Edges, history.Edge{i, next}, history.Edge{i, 5})
		grötzsch.Edges = append(grötzsch.Edges, history.Edge{i, next}, history.Edge{i, 5 + next}, history.Edge{next, 5 + i}, history.Edge{5 + i, 10})
	}
	for name, c := range map[string]struct {
		graph   Graph
		weights []float64
		want    float64
	}{
		"even ring": {named("ring", 20), nil, 2}, "odd ring": {named("ring", 1001), nil, 1001.0 / 500}, "grid": {named("grid", 10_000), nil, 2},
		"clique": {named("clique", 200), nil, 200}, "star": {named("star", 50), nil, 2},
		"Petersen": {petersen, nil, 2.5}, "wheel": {wheel, nil, 3.5}, "Grötzsch": {grötzsch, nil, 2.9},
		"a heavy edge":        {named("ring", 5), []float64{16, 4, 1, 8, 2}, 20},
		"a ring with a gap":   {named("ring", 5), []float64{0, 1, 1, 1, 1}, 2},
		"a wheel's heavy hub": {wheel, []float64{1, 1, 1, 1, 1, 7}, 9.5},
	} {
		if c.weights == nil {
			c.weights = slices.Repeat([]float64{1}, len(c.graph.Names))
		}
		if got, exact := c.graph.FractionalChromatic(c.weights); math.Abs(got-c.want) > 1e-5 || !exact {
			t.Errorf("%s: %v, exact %v; want %v", name, got, exact, c.want)
		}
	}
	if got, exact := named("random:8", 300).FractionalChromatic(slices.Repeat([]float64{1}, 300)); got < 2 || exact {
		t.Errorf("a large random graph: %v, exact %v", got, exact)
	}
}

func TestShortcutsAgreeWithTheWholeLinearProgram(t *testing.T) {
	for seed := range uint64(150) {
		g, _ := Generate([]string{"random:2", "random:3", "random:5", "ring"}[seed%4], 5+int(seed%9), seed)
		whole := &colouring{neighbours: g.Neighbours()}
		for n := range uint64(len(g.Names)) {
			whole.weights = append(whole.weights, float64(1+n*seed%3))
		}
		all := whole.components()[0]
		want, solved := whole.cover(all, whole.independentSets(all))
		if got, exact := g.FractionalChromatic(whole.weights); !solved || !exact || math.Abs(got-want) > 1e-5 {
			t.Errorf("%v with %v: %v (exact %v), not %v (solved %v)", g.Edges, whole.weights, got, exact, want, solved)
		}
	}
}
