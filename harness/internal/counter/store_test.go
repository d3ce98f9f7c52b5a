package counter

import (
	"slices"
	"testing"

	"github.com/dining-chaos/chaos/analysis/history"
)

// An old holder writes between a new holder's read and its write.
func TestOnlyFencingSavesTheUpdate(t *testing.T) {
	for fencing, want := range map[bool]history.Kind{false: history.CounterWrite, true: history.CounterStale} {
		var kinds []history.Kind
		store := NewStore(fencing)
		for _, r := range []Request{{Fence: -2}, {Fence: -1}, {-2, []int64{1}}, {-1, []int64{1}}} {
			store.Serve([]int{7}, r, func(e history.Event) { kinds = append(kinds, e.Kind) })
		}
		if !slices.Equal(kinds, []history.Kind{history.CounterRead, history.CounterRead, want, history.CounterWrite}) {
			t.Errorf("fencing %v: %v", fencing, kinds)
		}
	}
}

func TestAWriteTakesAllItsCountersOrNone(t *testing.T) {
	store, ignore := NewStore(true), func(history.Event) {}
	store.Serve([]int{1}, Request{Fence: 9}, ignore)
	if reply := store.Serve([]int{0, 1}, Request{5, []int64{1, 1}}, ignore); !reply.Stale {
		t.Error("a stale write was taken")
	}
	if reply := store.Serve([]int{0}, Request{Fence: 1}, ignore); reply.Stale || reply.Values[0] != 0 {
		t.Errorf("the refused write left %+v", reply)
	}
}
