package logs

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// hold is a span that two lines of one node prove. They are given by their places among the marks.
type hold struct{ from, to int32 }

// clash is two lines whose order leaves more than one holder, or may.
type clash struct {
	kind clashKind
	// In an overlap, first began before second. Otherwise first is the line that has no partner, and second begins another node's hold.
	first, second hold
}

type clashKind uint8

const (
	overlap      clashKind = iota
	closeOverlap           // no longer than clocks may differ
	noRelease
	noAcquire
)

// pairing finds the holds of one key at a time, and compares them.
type pairing struct {
	marks []mark
	// election says that a node may repeat that it leads, or that it does not. Otherwise a repeated acquire is a re-entry.
	election bool
	// tolerance is how much later than another node's line one may seem to be, and not be.
	tolerance func(a, b uint16) time.Duration

	open  [][]int32 // by node, the acquires that are not yet released
	holds []hold
	loose []hold // the lines with no partner, each with the last line to which its hold may reach
}

// sortMarks puts each key's marks together, in order of time.
func sortMarks(marks []mark) {
	slices.SortFunc(marks, func(a, b mark) int {
		switch {
		case a.key != b.key:
			return cmp.Compare(a.key, b.key)
		case a.t != b.t:
			return cmp.Compare(a.t, b.t)
		}
		return cmp.Or(cmp.Compare(a.node, b.node), cmp.Compare(a.text, b.text))
	})
}

// pair matches each release of one key with its node's latest open acquire. It leaves the outermost holds, in order of start.
func (p *pairing) pair(from, to int32) {
	p.holds, p.loose = slices.Grow(p.holds[:0], int(to-from)/2), p.loose[:0]
	for i := from; i < to; i++ {
		p.breakTie(i, to)
		m := p.marks[i]
		open := p.open[m.node]
		switch {
		case m.edge == Begins && p.election && len(open) > 0: // it may have crashed in between
			p.loose, open[0] = append(p.loose, hold{open[0], i}), i
		case m.edge == Begins:
			p.open[m.node] = append(open, i)
		case len(open) > 0:
			p.holds, p.open[m.node] = append(p.holds, hold{open[len(open)-1], i}), open[:len(open)-1]
		case !p.election:
			p.loose = append(p.loose, hold{i, from})
		}
	}
	for _, m := range p.marks[from:to] {
		for _, acquire := range p.open[m.node] {
			p.loose = append(p.loose, hold{acquire, to - 1})
		}
		p.open[m.node] = p.open[m.node][:0]
	}
	slices.SortFunc(p.holds, func(a, b hold) int { return cmp.Compare(a.from, b.from) })
	reach := map[uint16]int32{}
	p.holds = slices.DeleteFunc(p.holds, func(h hold) (inner bool) {
		node := p.marks[h.from].node
		inner, reach[node] = h.to < reach[node], max(reach[node], h.to)
		return inner
	})
}

// breakTie orders a node's lines of one instant so that they take turns, whatever the order of the files and within them.
func (p *pairing) breakTie(i, to int32) {
	const mostTied = 1000 // keeps the search linear
	m, wanted := p.marks[i], Begins
	if len(p.open[m.node]) > 0 {
		wanted = Ends
	}
	for j := i; j < min(to, i+mostTied) && p.marks[j].t == m.t && p.marks[j].node == m.node; j++ {
		if p.marks[j].edge == wanted {
			p.marks[i], p.marks[j] = p.marks[j], m
			return
		}
	}
}

// compare calls apart with each hold that overlaps no earlier one, and clashed with what is wrong with the others.
func (p *pairing) compare(apart func(hold), clashed func(clash)) {
	var current []hold // those that have not ended; a node has at most one
	for _, h := range p.holds {
		begin, end := p.marks[h.from], p.marks[h.to]
		current = slices.DeleteFunc(current, func(other hold) bool { return p.marks[other.to].t <= begin.t })
		worst := clash{kind: math.MaxUint8}
		for _, other := range current {
			otherBegin, otherEnd := p.marks[other.from], p.marks[other.to]
			// The shift of one clock that would put either hold wholly before the other.
			shift := time.Duration(min(otherEnd.t-begin.t, end.t-otherBegin.t))
			if shift > p.tolerance(begin.node, otherBegin.node) {
				worst = clash{overlap, other, h}
				break
			} else if shift > 0 {
				worst = clash{closeOverlap, other, h}
			}
		}
		if worst.kind <= closeOverlap {
			clashed(worst)
		} else if len(current) == 0 {
			apart(h)
		}
		current = append(current, h)
	}
}

// compareLoose finds, for each line with no partner, a line of another node that its hold may have met.
func (p *pairing) compareLoose(clashed func(clash)) {
	searched := int32(-1) // the last search forward found no other node's line before this one
	for _, l := range p.loose {
		line, kind, step := p.marks[l.from], noRelease, int32(1)
		if line.edge == Ends {
			kind, step = noAcquire, -1
		} else if l.from < searched && p.marks[searched-1].node == line.node { // which keeps the work linear
			continue
		}
		for i := l.from + step; i != l.to+step; i += step {
			other := p.marks[i]
			if other.node != line.node && other.t != line.t && (other.edge == Begins || !p.election) {
				clashed(clash{kind, hold{l.from, l.from}, hold{i, i}})
				break
			}
			if kind == noAcquire && other.node == line.node { // a hold cannot reach back past its node's earlier line
				break
			}
			if kind == noRelease && other.node == line.node {
				searched = i + 1
			}
		}
	}
}
