package analysis

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/dining-chaos/chaos/analysis/history"
)

// update is one meal's read of a counter and its write, which the lock should make one step.
type update struct{ read, write history.Event }

// checkRegister asks Porcupine whether each counter was a register, on which
// each update was a compare-and-set from what it read to what it wrote.
func checkRegister(t *trial) Check {
	counters, sum := t.updates()
	t.results.Counter = &sum
	timeout := cmp.Or(t.opts.Timeout, 2*time.Minute)
	deadline := time.Now().Add(timeout)
	for _, id := range slices.Sorted(maps.Keys(counters)) {
		// The store takes writes one by one, so the value is known after each, and a piece can begin there.
		var before history.Event
		for piece := range slices.Chunk(counters[id], pieceLength) {
			switch porcupine.CheckOperationsTimeout(registerModel(before.Value), updateOperations(piece), max(time.Until(deadline), 1)) {
			case porcupine.Illegal:
				return t.lostUpdate(before, piece, sum)
			case porcupine.Unknown:
				return unknown("Porcupine did not finish in %s", short(timeout))
			}
			before = piece[len(piece)-1].write
		}
	}
	switch {
	case sum.Lost != 0:
		return t.place(fail("%s left the counters at %d", count(sum.Updates, "update"), sum.Final), Span{0, t.End})
	case !slices.ContainsFunc(slices.Collect(maps.Values(counters)), shared):
		return unknown("no two nodes updated the same counter")
	}
	return pass("Porcupine finds an order for %s, and none was lost", count(sum.Updates, "update"))
}

func shared(updates []update) bool {
	return slices.ContainsFunc(updates, func(u update) bool { return u.write.Node != updates[0].write.Node })
}

// updates lists each counter's updates in order of writing.
func (t *Timeline) updates() (map[int64][]update, CounterSummary) {
	type reader struct {
		node    history.Node
		counter int64
	}
	counters, reads, sum := map[int64][]update{}, map[reader]history.Event{}, CounterSummary{}
	for _, e := range t.History.Events {
		switch who := (reader{e.Node, e.Aux}); e.Kind {
		case history.CounterRead:
			reads[who] = e
		case history.CounterWrite:
			read, ok := reads[who]
			if !ok { // a history of another's making may leave reads out
				read = e.WithValue(e.Value - 1)
			}
			counters[e.Aux] = append(counters[e.Aux], update{read, e})
			delete(reads, who)
		case history.CounterStale:
			sum.Refused++
		}
	}
	for _, list := range counters {
		sum.Updates += int64(len(list))
		sum.Final += list[len(list)-1].write.Value
	}
	sum.Lost = sum.Updates - sum.Final
	return counters, sum
}

func registerModel(initial int64) porcupine.Model {
	return porcupine.Model{
		Init: func() any { return initial },
		Step: func(value, read, written any) (bool, any) { return value == read, written },
	}
}

func updateOperations(piece []update) (ops []porcupine.Operation) {
	for _, u := range piece {
		ops = append(ops, porcupine.Operation{Input: u.read.Value, Output: u.write.Value, Call: int64(u.read.T), Return: int64(u.write.T)})
	}
	return ops
}

// lostUpdate tells of the first write that replaced a value other than the one
// that it had read. An illegal piece has one, or the order of writing would do.
func (t *Timeline) lostUpdate(before history.Event, piece []update, sum CounterSummary) Check {
	u := piece[0]
	for _, u = range piece {
		if u.read.Value != before.Value {
			break
		}
		before = u.write
	}
	c := fail("%d of %s were lost: %s read %d at %s, and at %s wrote %d over ", sum.Lost, count(sum.Updates, "update"),
		t.name(u.write.Node), u.read.Value, instant(u.read.T), instant(u.write.T), u.write.Value)
	if before.Kind != history.CounterWrite {
		c.Reason += "the first 0"
		return t.place(c, Span{u.read.T, u.write.T}, u.read, u.write)
	}
	c.Reason += t.name(before.Node) + "'s " + strconv.FormatInt(before.Value, 10)
	return t.place(c, Span{u.read.T, u.write.T}, u.read, before, u.write)
}
