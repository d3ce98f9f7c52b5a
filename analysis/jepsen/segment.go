package jepsen

import (
	"iter"
	"slices"
)

// A segment is at least so long, to give a view some context.
const shortestSegment = 50

// segment is a stretch of a history that can be judged alone.
type segment struct {
	model      model
	initial    object
	operations []operation
}

// split cuts after an operation that overlaps no other and leaves the same
// state in every legal order: it shows or sets a register's value, or frees a
// lock. Porcupine's memory is quadratic in what it is given at once.
func (h *history) split(shortest int) iter.Seq[segment] {
	return func(yield func(segment) bool) {
		operations, first, busyUntil := h.operations, 0, -1
		initial := object{value: h.initial}
		latest := initial
		for i, op := range operations {
			latest, _ = h.model.apply(latest, op.effect)
			known := op.needs != anything || op.leaves != anything || h.model.isLock() && latest.count == 0
			alone := busyUntil < op.start && i+1 < len(operations) && op.end < operations[i+1].start
			busyUntil = max(busyUntil, op.end)
			if known && alone && i+1-first >= shortest {
				if !yield(segment{h.model, initial, operations[first : i+1]}) {
					return
				}
				initial, first = latest, i+1
			}
		}
		if first < len(operations) {
			yield(segment{h.model, initial, operations[first:]})
		}
	}
}

// upTo is what was known when the entry at end was written.
func (s segment) upTo(end int) segment {
	prefix := segment{model: s.model, initial: s.initial}
	for _, op := range s.operations {
		if op.end > end {
			op.end = never
		}
		if op.start < end && (op.end != never || op.f != fRead) {
			prefix.operations = append(prefix.operations, op)
		}
	}
	return prefix
}

// culprit finds the earliest completion that makes an illegal segment illegal,
// given that none before reached does. It returns the segment up to there.
func (s segment) culprit(reached int, b *budget) (operation, segment, error) {
	suspects := slices.DeleteFunc(slices.Clone(s.operations), func(op operation) bool { return op.end < reached || op.end == never })
	slices.SortFunc(suspects, func(a, b operation) int { return a.end - b.end })
	last := suspects[len(suspects)-1]
	for _, op := range suspects[:len(suspects)-1] {
		prefix := s.upTo(op.end)
		if legal, _, err := prefix.search(b); !legal {
			return op, prefix, err
		}
	}
	return last, s.upTo(last.end), nil
}
