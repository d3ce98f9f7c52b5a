package jepsen

import (
	"math"

	"github.com/anishathalye/porcupine"
)

// call is an operation as Porcupine gets it.
type call struct {
	operation
	// Open operations with one effect form a class, and are ranked by their start.
	class, rank int
}

// closing follows every completion. Porcupine must place each operation, and
// an open one that it places after closing never happened.
type closing struct{}

type state struct {
	object
	unseen bool   // an open operation wrote the register, and nothing has depended on that yet
	closed bool   // closing has been placed
	taken  *taken // follows from which operations are placed, so equality passes over it
}

// taken lists the open operations that have taken effect, latest first.
type taken struct {
	class, rank int
	earlier     *taken
}

func (t *taken) next(class int) (rank int) {
	for ; t != nil; t = t.earlier {
		if t.class == class {
			return t.rank + 1
		}
	}
	return 0
}

// step is the model. Every open operation would double the orders to try, so
// it also refuses three kinds of order, each of which has a legal twin that it
// allows: an open operation that changes nothing, one that is overwritten
// unseen (both may as well never happen), and one that goes before an earlier
// one of its class (they may as well swap).
func (s state) step(m model, c *call) (_ state, ok bool) {
	if s.closed {
		return s, true
	}
	after, ok := m.apply(s.object, c.effect)
	switch {
	case !ok, s.unseen && c.f == fWrite && !m.versions:
		return s, false
	case c.end != never:
		return state{object: after, taken: s.taken}, true
	case after == s.object, c.rank != s.taken.next(c.class):
		return s, false
	}
	return state{object: after, unseen: true, taken: &taken{c.class, c.rank, s.taken}}, true
}

// spareVersions returns a test of whether an open update could usefully make a
// version: no completed update made it, and a completed operation may depend on it.
func (s segment) spareVersions() func(version int64) bool {
	made, highest := map[int64]bool{}, int64(0)
	for _, op := range s.operations {
		switch {
		case op.end == never:
		case !op.hasVersion:
			highest = math.MaxInt64
		default:
			made[op.version], highest = made[op.version] || op.f != fRead, max(highest, op.version)
		}
	}
	return func(version int64) bool { return !made[version] && version <= highest }
}

func (s segment) porcupineModel() porcupine.Model {
	isSpare := s.spareVersions()
	return porcupine.Model{
		Init: func() any { return state{object: s.initial} },
		Step: func(before, input, _ any) (bool, any) {
			c, ok := input.(*call)
			if !ok {
				return true, state{closed: true}
			}
			after, ok := before.(state).step(s.model, c)
			if !ok || s.model.versions && c.end == never && !after.closed && !isSpare(after.count) {
				return false, before
			}
			return true, after
		},
		Equal: func(a, b any) bool {
			x, y := a.(state), b.(state)
			x.taken, y.taken = nil, nil
			return x == y
		},
	}
}

// calls ends the open operations at openEnd.
func (s segment) calls(openEnd int64) []porcupine.Operation {
	calls := make([]porcupine.Operation, len(s.operations), len(s.operations)+1)
	latest := map[effect]*call{}
	for i, op := range s.operations {
		c := &call{operation: op, class: i}
		calls[i] = porcupine.Operation{Input: c, Call: int64(op.start), Return: int64(op.end)}
		if op.end == never {
			if twin := latest[op.effect]; twin != nil {
				c.class, c.rank = twin.class, twin.rank+1
			}
			latest[op.effect], calls[i].Return = c, openEnd
		}
	}
	return calls
}

// search reports whether some order of the operations is legal. Even if none
// is, all that completed before the entry at reached can be ordered: Porcupine
// tries an operation only when all that ended before its start are placed.
func (s segment) search(b *budget) (legal bool, reached int, err error) {
	model := s.porcupineModel()
	step := model.Step
	model.Step = func(before, input, output any) (bool, any) {
		if err = b.spend(); err != nil {
			return false, before // the search unwinds
		}
		if c, ok := input.(*call); ok {
			reached = max(reached, c.start)
		}
		return step(before, input, output)
	}
	calls := append(s.calls(never), porcupine.Operation{Input: closing{}, Call: never - 2, Return: never - 1})
	legal = porcupine.CheckOperations(model, calls)
	return legal, reached, err
}
