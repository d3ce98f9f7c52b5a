package jepsen

import (
	"iter"
	"slices"
)

// A segment is at least so long, to give a view some context.
const shortestSegment = 50

// segment is a stretch of a history that can be judged alone.
type segment struct {
	initial    value
	operations []operation
}

// split cuts after an operation that overlaps no other, since the cell's value
// is then known. Porcupine's memory is quadratic in what it is given at once.
func split(operations []operation, shortest int) iter.Seq[segment] {
	return func(yield func(segment) bool) {
		initial, first, busyUntil := empty, 0, -1
		for i, op := range operations {
			alone := busyUntil < op.start && i+1 < len(operations) && op.end < operations[i+1].start
			busyUntil = max(busyUntil, op.end)
			if alone && i+1-first >= shortest {
				if !yield(segment{initial, operations[first : i+1]}) {
					return
				}
				initial, _ = op.apply(op.needs)
				first = i + 1
			}
		}
		if first < len(operations) {
			yield(segment{initial, operations[first:]})
		}
	}
}

// upTo is what was known when the entry at end was written.
func (s segment) upTo(end int) segment {
	prefix := segment{initial: s.initial}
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
