package dining

import (
	"slices"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
	"github.com/dining-chaos/chaos/analysis/internal/tuning"
	"github.com/dining-chaos/chaos/analysis/names"
)

// Overtaking checks two bounds on each wait. With d = dist(i, j) as j
// becomes hungry, j yields the fork to i at most d + 1 times, and i begins at
// most d meals while it holds both the fork and j's request.
// The heights must also fall as the diners' strategy says.
//
// "i eats at most d times" would be false: i eats freely while j's request travels.
func Overtaking(t *check.Run) check.Check {
	o := overtaking{
		Trace: check.Trace{Run: t}, ends: make([]bound, len(t.Graph.Peer)),
		heights: make(timeline.Heights, len(t.Lanes)), hungry: make([]*history.Event, len(t.Lanes)),
	}
	for i := range t.History.Events {
		o.step(&t.History.Events[i])
		if o.Failed() {
			return o.Failure
		}
	}
	strategy := tuning.Heights(t)
	switch e := o.notLowered; {
	case e != nil:
		c := check.Fail("%s left its meal at %s at height %d without lowering it, so nothing bounds how often it overtakes", t.Name(e.Node), check.Instant(e.T), e.Value)
		return t.Cite(c, *e)
	case strategy.Status != "":
		return strategy
	case o.contested == 0:
		return check.Unknown("no request for a fork was recorded during a wait")
	}
	return check.Pass("both bounds held in every wait, through %s", names.Count(o.contested, "request"))
}

type overtaking struct {
	check.Trace
	ends    []bound
	heights timeline.Heights
	hungry  []*history.Event // by node; nil unless it is waiting

	contested  int            // requests received while their sender's bounds were armed
	notLowered *history.Event // the first exit that did not lower its height, as both bounds assume
}

// bound is j's end of its edge to i.
type bound struct {
	session  int64
	joined   bool
	deferred bool // j holds the fork and i's request

	armed            bool // j is waiting, and both ends are in one session
	d, yields, meals int64
}

func (o *overtaking) step(e *history.Event) {
	if e.Kind == history.Exit && o.notLowered == nil && e.Has(history.HasValue) && e.Value >= o.heights[e.Node] && o.joined(e.Node) {
		o.notLowered = e
	}
	o.heights.Follow(e)
	switch e.Kind {
	case history.Hungry:
		o.hungry[e.Node] = e
		for end, to := o.Graph.Ends(e.Node); end < to; end++ {
			o.arm(end)
		}
	case history.Eat:
		o.hungry[e.Node] = nil
		for end, to := o.Graph.Ends(e.Node); end < to; end++ {
			o.beginMeal(end, e)
		}
	case history.Crash:
		o.hungry[e.Node] = nil
		for end, to := o.Graph.Ends(e.Node); end < to; end++ {
			o.ends[end], o.opposite(end).armed = bound{}, false
		}
	case history.Join, history.RecvRequest, history.SendFork:
		if end, ok := o.Graph.End(e.Node, e.Peer); ok {
			o.stepEnd(end, e)
		}
	}
}

func (o *overtaking) opposite(end int) *bound { return &o.ends[o.Graph.Other[end]] }

func (o *overtaking) joined(n history.Node) bool {
	from, to := o.Graph.Ends(n)
	return slices.ContainsFunc(o.ends[from:to], func(b bound) bool { return b.joined })
}

// arm resets an end's counts. Its bounds apply only if its node is waiting and both ends are in one session.
func (o *overtaking) arm(end int) {
	b, theirs := &o.ends[end], o.opposite(end)
	i, j := o.Graph.Peer[end], o.Graph.Peer[o.Graph.Other[end]]
	b.armed = o.hungry[j] != nil && b.joined && theirs.joined && b.session == theirs.session
	b.d, b.yields, b.meals = o.heights.Priority(i).Dist(o.heights.Priority(j)), 0, 0
}

func (o *overtaking) stepEnd(end int, e *history.Event) {
	b := &o.ends[end]
	switch e.Kind {
	case history.Join:
		*b = bound{session: e.Value, joined: true}
		o.arm(end)
		o.arm(int(o.Graph.Other[end]))
	case history.RecvRequest:
		b.deferred = e.Has(history.Fork)
		if o.opposite(end).armed {
			o.contested++
		}
	case history.SendFork:
		b.deferred = false
		b.yields++
		if b.armed && b.yields > b.d+1 {
			o.Violate(check.Fail("%s yielded its fork to %s %s in one wait, by %s, but their heights allow %d",
				o.Name(e.Node), o.Name(e.Peer), names.Count(b.yields, "time"), check.Instant(e.T), b.d+1), *o.hungry[e.Node], *e)
		}
	}
}

func (o *overtaking) beginMeal(end int, eat *history.Event) {
	o.ends[end].armed = false
	waiter, j := o.opposite(end), o.Graph.Peer[end]
	if !waiter.armed || !o.ends[end].deferred {
		return
	}
	waiter.meals++
	if waiter.meals > waiter.d {
		o.Violate(check.Fail("%s began %s in one wait of %s while it held that request, by %s, but their heights allow %d",
			o.Name(eat.Node), names.Count(waiter.meals, "meal"), o.Name(j), check.Instant(eat.T), waiter.d), *o.hungry[j], *eat)
	}
}
