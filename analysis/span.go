package analysis

import (
	"cmp"
	"slices"
	"sort"
	"time"
)

// Span is a stretch of a run. What is still open at the end lasts until then.
type Span struct {
	From time.Duration `json:"from_ns"`
	To   time.Duration `json:"to_ns"`
}

// Length is To less From.
func (s Span) Length() time.Duration { return s.To - s.From }

// overlaps reports whether each begins before the other ends.
func (s Span) overlaps(o Span) bool { return s.From < o.To && o.From < s.To }

// shared is the part that two overlapping spans have in common.
func (s Span) shared(o Span) Span { return Span{max(s.From, o.From), min(s.To, o.To)} }

// union is a set of instants: sorted, disjoint spans that include From but not To.
type union []Span

func unionOf(spans []Span) union {
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a.From, b.From) })
	var u union
	for _, s := range spans {
		if last := len(u) - 1; last >= 0 && s.From <= u[last].To {
			u[last].To = max(u[last].To, s.To)
		} else {
			u = append(u, s)
		}
	}
	return u
}

// touches reports whether any instant of s, its ends included, is in the set.
func (u union) touches(s Span) bool {
	i := sort.Search(len(u), func(i int) bool { return u[i].To > s.From })
	return i < len(u) && u[i].From <= s.To
}

// within is how much of s is in the set.
func (u union) within(s Span) (total time.Duration) {
	for _, part := range u {
		total += max(0, part.shared(s).Length())
	}
	return total
}

// order places a span among the events by their indexes, which settles ties in time.
type order struct{ first, last int }

func (o order) holds(index int) bool { return o.first < index && index <= o.last }
