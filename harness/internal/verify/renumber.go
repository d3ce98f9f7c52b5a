package verify

import (
	"slices"

	"github.com/dining-chaos/chaos/analysis/history"
)

// renumber keeps the states finite when meals are not bounded. It moves the counters of m.next
// together until the one nearest to zero is zero, which changes nothing that a protocol can see.
//
// The heights of a starved node and of those that eat drift apart for ever, so it also narrows each
// gap between two neighbouring counters to the bound. That keeps their order, but is not exact.
func (m *model) renumber() error {
	if !m.renumbers || !m.chooseNumbers() {
		return nil
	}
	for n := range history.Node(m.nodes) {
		if l := m.at(m.next, n); l != nil && m.numbers.changes(l.counters) {
			e, err := m.renumberLocal(l)
			if err != nil {
				return err
			}
			m.next[1+n] = e.to
		}
	}
	for i := range m.channels {
		q := &m.channels[i].queues[m.queue(m.next, i)]
		if !m.numbers.changes(q.counters) {
			continue
		}
		m.setQueue(m.next, i, 0)
		for _, msg := range q.messages {
			if err := m.sendRenumbered(msg); err != nil {
				return err
			}
		}
	}
	return nil
}

// chooseNumbers sets m.numbers, and reports whether it changes any counter.
func (m *model) chooseNumbers() bool {
	// A component that has yet to start, or has no counter yet, will count from zero. Until then the distance from zero matters.
	from, fromZero := m.numbers.from[:0], len(m.changes) > 0 || m.next.faults().count(oneRestart) < m.bounds.Restarts
	for n := range history.Node(m.nodes) {
		if l := m.at(m.next, n); l != nil {
			from, fromZero = insertAll(from, l.counters...), fromZero || len(l.counters) == 0
		}
	}
	for i := range m.channels {
		from = insertAll(from, m.channels[i].queues[m.queue(m.next, i)].counters...)
	}
	if len(from) == 0 {
		return false
	}
	if fromZero || from[0] < 0 && from[len(from)-1] > 0 {
		from = insertAll(from, 0)
	}
	zero, _ := slices.BinarySearch(from, 0)
	zero = min(zero, len(from)-1)
	to := m.numbers.to[:0]
	to = append(to, from...)
	to[zero] = 0
	for i := zero + 1; i < len(to); i++ {
		to[i] = to[i-1] + m.narrow(from[i]-from[i-1])
	}
	for i := zero - 1; i >= 0; i-- {
		to[i] = to[i+1] - m.narrow(from[i+1]-from[i])
	}
	m.numbers = renumbering{from, to}
	return !slices.Equal(from, to)
}

// insertAll adds to a sorted list the numbers that it lacks.
func insertAll(sorted []int64, numbers ...int64) []int64 {
	for _, n := range numbers {
		if i, known := slices.BinarySearch(sorted, n); !known {
			sorted = slices.Insert(sorted, i, n)
		}
	}
	return sorted
}

func (m *model) narrow(gap int64) int64 {
	if gap > m.bounds.Gap {
		m.narrowed = true
		return m.bounds.Gap
	}
	return gap
}

func (m *model) renumberLocal(l *local) (e *exit, err error) {
	for i := range l.exits {
		if e := &l.exits[i]; e.kind == renumber && m.numbers.agrees(e.step.input.renumbering) {
			return e, nil
		}
	}
	if !m.learns {
		return nil, errUnlearnt
	}
	e, err = m.learn(l, key{kind: renumber}, input{kind: renumber, renumbering: m.numbers.restrict(l.counters)})
	if err == nil && e.step.violation != nil {
		err = refusal("it failed as its counters were renumbered: " + e.step.violation.text)
	}
	return e, err
}

func (m *model) sendRenumbered(msg *message) error {
	i := slices.IndexFunc(msg.renumberings, m.numbers.agrees)
	if i < 0 && !m.learns {
		return errUnlearnt
	} else if i < 0 {
		i, msg.renumberings = len(msg.results), append(msg.renumberings, m.numbers.restrict(msg.counters))
		msg.results = append(msg.results, m.intern(msg.renumbered(m.numbers.of)))
	}
	return m.send(msg.results[i])
}
