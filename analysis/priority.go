package analysis

import (
	"math"

	"github.com/dining-chaos/chaos/analysis/history"
)

// priority orders diners by height, and then by their place among the nodes.
type priority struct {
	height int64
	id     history.Node
}

func (x priority) above(y priority) bool {
	return x.height > y.height || x.height == y.height && x.id > y.id
}

// dist is the paper's priority distance: how often x can lower its height and
// still have been above y.
func (x priority) dist(y priority) int64 {
	if !x.above(y) {
		return 0
	}
	// No history has more meals than this, and the difference may not fit an int64.
	d := int64(min(uint64(x.height)-uint64(y.height), math.MaxInt32))
	if x.id > y.id {
		d++
	}
	return d
}

// heights holds the height that each node last showed.
type heights []int64

func (h heights) follow(e *history.Event) {
	switch e.Kind {
	case history.Hungry, history.Exit, history.SendRequest:
		if e.Has(history.HasValue) {
			h[e.Node] = e.Value
		}
	case history.Join:
		if e.Has(history.HasAux) {
			h[e.Node] = e.Aux
		}
	case history.Restart:
		h[e.Node] = 0
	}
}

func (h heights) priority(n history.Node) priority { return priority{h[n], n} }
