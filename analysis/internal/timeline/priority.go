package timeline

import (
	"math"

	"github.com/dining-chaos/chaos/analysis/history"
)

// Priority orders diners by height, and then by their place among the nodes.
type Priority struct {
	Height int64
	ID     history.Node
}

// Above reports whether x has the higher priority.
func (x Priority) Above(y Priority) bool {
	return x.Height > y.Height || x.Height == y.Height && x.ID > y.ID
}

// Dist is the paper's priority distance: how often x can lower its height and
// still have been above y.
func (x Priority) Dist(y Priority) int64 {
	if !x.Above(y) {
		return 0
	}
	// No history has more meals than this, and the difference may not fit an int64.
	d := int64(min(uint64(x.Height)-uint64(y.Height), math.MaxInt32))
	if x.ID > y.ID {
		d++
	}
	return d
}

// Heights holds the height that each node last showed.
type Heights []int64

// Follow takes note of the height that an event shows, if it shows one.
func (h Heights) Follow(e *history.Event) {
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

// Priority is node n's priority at its last height.
func (h Heights) Priority(n history.Node) Priority { return Priority{h[n], n} }
