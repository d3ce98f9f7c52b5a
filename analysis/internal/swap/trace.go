package swap

import (
	"cmp"
	"maps"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
)

// The numbers by which events name slots and locks.
const (
	lockSlot   = 0
	diningLock = 0
	ringLock   = 1
)

var slotNames = [...]string{"lock", "Lower strategy", "detector"}

// version is a lock as one swap installed it.
type version struct{ epoch, lock int64 }

func versionOf(e *history.Event) version { return version{e.Value, e.Aux} }

func (v version) after(o version) bool {
	return cmp.Or(cmp.Compare(v.epoch, o.epoch), cmp.Compare(v.lock, o.lock)) > 0
}

// switchState is what a node has recorded about its lock since it last started.
type switchState struct {
	activated *history.Event // the latest
	running   bool
	stopped   *history.Event // while it holds calls between two locks
	epochs    [len(slotNames)]int64
	asked     [len(slotNames)]*history.Event

	suspects map[history.Node]bool
	skipped  map[history.Node]bool // suspected at activation, and not restarted since
	hungry   *history.Event
	carried  bool // a swap stopped the lock while the node was waiting
	meal     *history.Event
	mealLock version
	ignored  map[history.Node]bool // suspected as the meal began
}

// swapTrace follows every node's switch through a history.
type swapTrace struct {
	check.Trace
	nodes   []switchState
	figures Figures
	latest  [len(slotNames)]int64 // epochs in force anywhere
}

func traceSwaps(t *check.Run) *swapTrace {
	s := &swapTrace{Trace: check.Trace{Run: t}, nodes: make([]switchState, len(t.Lanes))}
	for i := range t.History.Events {
		if e := &t.History.Events[i]; e.Kind.HasNode() {
			s.followClient(e, &s.nodes[e.Node])
			s.followSwitch(e, &s.nodes[e.Node])
		}
	}
	for i := range s.nodes {
		s.endStall(&s.nodes[i], t.End)
	}
	for _, epoch := range s.latest {
		s.figures.Count += int(epoch)
	}
	return s
}

func (s *swapTrace) followClient(e *history.Event, n *switchState) {
	switch e.Kind {
	case history.Hungry:
		n.hungry, n.carried = e, n.stopped != nil
	case history.Eat:
		s.beginMeal(e, n)
	case history.Exit:
		n.meal = nil
	case history.Suspect:
		if n.suspects == nil {
			n.suspects = map[history.Node]bool{}
		}
		n.suspects[e.Peer] = true
	case history.Trust:
		delete(n.suspects, e.Peer)
	case history.Crash:
		*n = switchState{}
	case history.Restart:
		for i := range s.nodes {
			delete(s.nodes[i].skipped, e.Node)
		}
	}
}

func (s *swapTrace) followSwitch(e *history.Event, n *switchState) {
	known := e.Aux >= 0 && e.Aux < int64(len(slotNames))
	switch {
	case e.Kind == history.SwapAsk && known:
		n.asked[e.Aux] = e
	case e.Kind == history.SwapTune && known:
		s.reach(n, e.Aux, e.Value)
	case e.Kind == history.SwapRollback:
		s.figures.Rollbacks++
	case e.Kind == history.SwapStop && n.activated != nil:
		n.stopped, n.carried = cmp.Or(n.stopped, e), n.hungry != nil
	case e.Kind == history.SwapDrained:
		n.running = false
		if n.meal != nil {
			s.Violate(check.Fail("%s removed its lock at %s, while it held it", s.Name(e.Node), check.Instant(e.T)), *n.meal, *e)
		}
	case e.Kind == history.SwapActivate:
		s.activate(e, n)
	}
}

func (s *swapTrace) reach(n *switchState, slot, epoch int64) {
	n.epochs[slot], s.latest[slot] = epoch, max(s.latest[slot], epoch)
}

func (s *swapTrace) activate(e *history.Event, n *switchState) {
	switch {
	case n.running:
		s.Violate(check.Fail("%s activated a lock at %s with the last one still running", s.Name(e.Node), check.Instant(e.T)), *n.activated, *e)
	case n.activated != nil && !versionOf(e).after(versionOf(n.activated)):
		s.Violate(check.Fail("%s activated epoch %d at %s, having been in epoch %d", s.Name(e.Node), e.Value, check.Instant(e.T), n.activated.Value), *n.activated, *e)
	}
	for _, j := range s.Graph.Neighbours(e.Node) {
		// A node that restarted while it was cut off could not have heard of the swap.
		if old := &s.nodes[j]; old.running && versionOf(e).after(versionOf(old.activated)) && !n.suspects[j] && !old.skipped[e.Node] {
			s.Violate(check.Fail("%s activated epoch %d at %s while %s, whom it trusted, still ran the old lock", s.Name(e.Node), e.Value, check.Instant(e.T), s.Name(j)), *old.activated, *e)
		}
	}
	s.reach(n, lockSlot, e.Value)
	s.endStall(n, e.T)
	n.activated, n.running, n.stopped, n.skipped = e, true, nil, maps.Clone(n.suspects)
}

func (s *swapTrace) endStall(n *switchState, at time.Duration) {
	if n.stopped != nil {
		s.figures.LongestStall = max(s.figures.LongestStall, at-n.stopped.T)
	}
}

// beginMeal is stricter than the check exclusion, which lets any recent mistake
// anywhere explain an overlap in a run with swaps.
func (s *swapTrace) beginMeal(e *history.Event, n *switchState) {
	if n.carried {
		s.figures.Carried++
	}
	n.hungry, n.carried = nil, false
	if !n.running {
		s.Violate(check.Fail("%s was served at %s with no lock active", s.Name(e.Node), check.Instant(e.T)), *e)
		return
	}
	n.meal, n.mealLock, n.ignored = e, versionOf(n.activated), maps.Clone(n.suspects)
	for _, j := range s.Graph.Neighbours(e.Node) {
		if other := &s.nodes[j]; other.meal != nil {
			// A meal that ends at this instant is no overlap, whichever line comes first.
			if _, ends := s.MealEnd(j, e.T); !ends && whyForbidden(n, other) != "" {
				s.Violate(check.Fail("%s and %s %s from %s %s", s.Name(j), s.Name(e.Node), s.Say("ate together", "held the lock together"), check.Instant(e.T), whyForbidden(n, other)), *other.meal, *e)
			}
		}
	}
}

// whyForbidden says why the meals of two neighbours must not overlap. Two meals
// under one ring are left to exclusion.
func whyForbidden(a, b *switchState) string {
	i, j := a.meal.Node, b.meal.Node
	switch {
	case a.mealLock != b.mealLock && !a.skipped[j] && !b.skipped[i]:
		return "under different locks, and neither suspected the other as it activated its own"
	case a.mealLock == b.mealLock && a.mealLock.lock == diningLock && !a.ignored[j] && !b.ignored[i]:
		return "under dining, and neither suspected the other as its own meal began"
	}
	return ""
}
