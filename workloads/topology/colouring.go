package topology

import (
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize/convex/lp"

	"github.com/dining-chaos/chaos/analysis/history"
)

// The linear program is solved only within these sizes, where it takes a fraction of a second.
const (
	mostSolvedNodes = 40
	mostSolvedSets  = 6000
)

// FractionalChromatic is the weighted fractional chromatic number: the least time in which every node can
// be served for its weight, if neighbours are never served together. A node of weight 0 is left out.
// Where that costs too much to compute, the result is a lower bound, and exact is false.
func (g Graph) FractionalChromatic(weights []float64) (least float64, exact bool) {
	c := &colouring{g.Neighbours(), slices.Clone(weights)}
	least, exact = c.heavyClique(), true
	c.peel(least)
	for _, part := range c.components() {
		time, solved := c.solve(part)
		least, exact = max(least, time), exact && solved
	}
	return least, exact
}

type colouring struct {
	neighbours [][]history.Node
	weights    []float64 // 0 for a node that is left out
}

func (c *colouring) adjacent(a, b history.Node) bool {
	_, found := slices.BinarySearch(c.neighbours[a], b)
	return found
}

func (c *colouring) weigh(nodes []history.Node) (sum float64) {
	for _, n := range nodes {
		sum += c.weights[n]
	}
	return sum
}

// heavyClique grows a clique greedily from each node. It weighs at least as much as any edge.
func (c *colouring) heavyClique() (heaviest float64) {
	for n, neighbours := range c.neighbours {
		weight, candidates := c.weights[n], slices.Clone(neighbours)
		for len(candidates) > 0 && weight+c.weigh(candidates) > heaviest {
			next := candidates[0]
			for _, other := range candidates {
				if c.weights[other] > c.weights[next] {
					next = other
				}
			}
			weight += c.weights[next]
			candidates = slices.DeleteFunc(candidates, func(other history.Node) bool { return !c.adjacent(next, other) })
		}
		heaviest = max(heaviest, weight)
	}
	return heaviest
}

// peel leaves out each node that fits into a schedule of that length, wherever its neighbours are placed.
func (c *colouring) peel(length float64) {
	const rounding = 1 + 1e-9
	around := make([]float64, len(c.weights))
	var queue []history.Node
	for n := range history.Node(len(around)) {
		around[n], queue = c.weights[n]+c.weigh(c.neighbours[n]), append(queue, n)
	}
	for ; len(queue) > 0; queue = queue[1:] {
		if n := queue[0]; c.weights[n] > 0 && around[n] <= length*rounding {
			for _, other := range c.neighbours[n] {
				around[other] -= c.weights[n]
			}
			c.weights[n], queue = 0, append(queue, c.neighbours[n]...)
		}
	}
}

// components lists the connected parts of what is left, each in breadth-first order.
func (c *colouring) components() (parts [][]history.Node) {
	seen := make([]bool, len(c.weights))
	for first := range history.Node(len(seen)) {
		if seen[first] || c.weights[first] == 0 {
			continue
		}
		part := []history.Node{first}
		seen[first] = true
		for i := 0; i < len(part); i++ {
			for _, n := range c.neighbours[part[i]] {
				if !seen[n] && c.weights[n] > 0 {
					seen[n], part = true, append(part, n)
				}
			}
		}
		parts = append(parts, part)
	}
	return parts
}

// solve returns the time that a component needs, if that is more than its heaviest edge.
func (c *colouring) solve(part []history.Node) (time float64, solved bool) {
	side, bipartite, cycle := map[history.Node]bool{part[0]: true}, true, true
	for _, n := range part {
		degree := 0
		for _, other := range c.neighbours[n] {
			if c.weights[other] == 0 {
				continue
			}
			if _, placed := side[other]; !placed {
				side[other] = !side[n]
			}
			degree, bipartite = degree+1, bipartite && side[other] != side[n]
		}
		cycle = cycle && degree == 2
	}
	switch {
	case bipartite:
		return 0, true
	case cycle: // of 2k+1 nodes, k can be served at once
		return c.weigh(part) / float64(len(part)/2), true
	case len(part) > mostSolvedNodes:
		return 0, false
	}
	sets := c.independentSets(part)
	if len(sets) > mostSolvedSets {
		return 0, false
	}
	return c.cover(part, sets)
}

// independentSets lists the maximal ones by Bron and Kerbosch's method, with a bit for each node of the part. It stops past mostSolvedSets.
func (c *colouring) independentSets(part []history.Node) (sets []uint64) {
	blocks := make([]uint64, len(part)) // a node and its neighbours
	for i, a := range part {
		for j, b := range part {
			if i == j || c.adjacent(a, b) {
				blocks[i] |= 1 << j
			}
		}
	}
	var extend func(set, open, tried uint64)
	extend = func(set, open, tried uint64) {
		if open|tried == 0 {
			sets = append(sets, set)
			return
		}
		for next := open & blocks[bits.TrailingZeros64(open|tried)]; next != 0 && len(sets) <= mostSolvedSets; next &= next - 1 {
			i := bits.TrailingZeros64(next)
			extend(set|1<<i, open&^blocks[i], tried&^blocks[i])
			open, tried = open&^(1<<i), tried|1<<i
		}
	}
	extend(0, 1<<len(part)-1, 0)
	return sets
}

// cover finds the least total time for the sets that gives each node its weight.
func (c *colouring) cover(part []history.Node, sets []uint64) (time float64, solved bool) {
	// The columns are each node alone, which is where the search starts, then each node's surplus, and then the sets.
	n, unit := len(part), c.weights[part[0]]
	a, cost := mat.NewDense(n, 2*n+len(sets), nil), slices.Repeat([]float64{1}, 2*n+len(sets))
	needs, start := make([]float64, n), make([]int, n)
	for i, node := range part {
		// Equal weights would leave the simplex method stepping among ties.
		needs[i], start[i], cost[n+i] = c.weights[node]/unit+1e-7/float64(i+2), i, 0
		a.Set(i, i, 1)
		a.Set(i, n+i, -1)
		for j, set := range sets {
			a.Set(i, 2*n+j, float64(set>>i&1))
		}
	}
	time, _, err := lp.Simplex(cost, a, needs, 1e-9, start)
	if err != nil {
		return 0, false
	}
	return time * unit, true
}
