package verify

import (
	"slices"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/impl/guarded"
)

// address names a component at every node. A frame with the zero address is a bare hello.
type address struct {
	name  string
	epoch uint64
}

// content is all of a frame that its addressee can see. As on a real link, it names the incarnations of both ends.
type content struct {
	from, to          history.Node
	sender, addressee guarded.Incarnation
	address
	body string
}

// frame is a message on its way.
type frame struct {
	content
	inMessage func([]byte, func(int64) int64) []byte `verify:"-"` // see guarded.Counters
	serial    int64                                  `verify:"-"` // its id in a history
}

// renumbered returns the frame with each counter n replaced by to(n).
func (f frame) renumbered(to func(int64) int64) frame {
	if f.inMessage != nil {
		f.body = string(f.inMessage([]byte(f.body), to))
	}
	return f
}

// countersOf lists the counters that visit shows to its argument: sorted, each once.
func countersOf(visit func(func(int64) int64)) (counters []int64) {
	visit(func(n int64) int64 {
		counters = append(counters, n)
		return n
	})
	slices.Sort(counters)
	return slices.Compact(counters)
}

// renumbering replaces each of the sorted counters in from with the one at its place in to.
type renumbering struct{ from, to []int64 }

func (r *renumbering) of(n int64) int64 { return r.to[slices.Index(r.from, n)] }

// changes reports whether r changes any of the counters.
func (r *renumbering) changes(counters []int64) bool {
	return slices.ContainsFunc(counters, func(n int64) bool { return r.of(n) != n })
}

// agrees reports whether r does to the counters of part what part does.
func (r *renumbering) agrees(part *renumbering) bool {
	for i, n := range part.from {
		if r.of(n) != part.to[i] {
			return false
		}
	}
	return true
}

// restrict returns a renumbering of those counters alone.
func (r *renumbering) restrict(counters []int64) *renumbering {
	part := &renumbering{from: counters}
	for _, n := range counters {
		part.to = append(part.to, r.of(n))
	}
	return part
}
