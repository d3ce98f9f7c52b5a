package analysis

import (
	"slices"

	"github.com/dining-chaos/chaos/analysis/history"
)

// checkOvertaking holds each wait to two bounds. With d = dist(i, j) as j
// becomes hungry, j yields the fork to i at most d + 1 times, and i begins at
// most d meals while it holds both the fork and j's request.
//
// "i eats at most d times" would be false: i eats freely while j's request travels.
func checkOvertaking(t *trial) Check {
	o := overtaking{
		Timeline: t.Timeline, ends: make([]bound, len(t.graph.peer)),
		heights: make(heights, len(t.Lanes)), hungry: make([]*history.Event, len(t.Lanes)),
	}
	for i := range t.History.Events {
		if o.step(&t.History.Events[i]); o.failure != nil {
			return *o.failure
		}
	}
	switch e := o.notLowered; {
	case e != nil:
		c := fail("%s left its meal at %s at height %d without lowering it, so nothing bounds how often it overtakes", t.name(e.Node), instant(e.T), e.Value)
		return t.place(c, Span{e.T, e.T}, *e)
	case o.contested == 0:
		return unknown("no request for a fork was recorded during a wait")
	}
	return pass("both bounds held in every wait, through %s", count(o.contested, "request"))
}

type overtaking struct {
	*Timeline
	ends    []bound
	heights heights
	hungry  []*history.Event // by node; nil unless it is waiting

	contested  int            // requests received while their sender's bounds were armed
	notLowered *history.Event // the first exit that broke the premise of both bounds
	failure    *Check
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
	o.heights.follow(e)
	switch e.Kind {
	case history.Hungry:
		o.hungry[e.Node] = e
		for end, to := o.graph.ends(e.Node); end < to; end++ {
			o.arm(end)
		}
	case history.Eat:
		o.hungry[e.Node] = nil
		for end, to := o.graph.ends(e.Node); end < to; end++ {
			o.beginMeal(end, e)
		}
	case history.Crash:
		o.hungry[e.Node] = nil
		for end, to := o.graph.ends(e.Node); end < to; end++ {
			o.ends[end], o.opposite(end).armed = bound{}, false
		}
	case history.Join, history.RecvRequest, history.SendFork:
		if end, ok := o.graph.end(e.Node, e.Peer); ok {
			o.stepEnd(end, e)
		}
	}
}

func (o *overtaking) opposite(end int) *bound { return &o.ends[o.graph.other[end]] }

func (o *overtaking) joined(n history.Node) bool {
	from, to := o.graph.ends(n)
	return slices.ContainsFunc(o.ends[from:to], func(b bound) bool { return b.joined })
}

// arm starts an end's bounds afresh, or voids them.
func (o *overtaking) arm(end int) {
	b, theirs := &o.ends[end], o.opposite(end)
	i, j := o.graph.peer[end], o.graph.peer[o.graph.other[end]]
	b.armed = o.hungry[j] != nil && b.joined && theirs.joined && b.session == theirs.session
	b.d, b.yields, b.meals = o.heights.priority(i).dist(o.heights.priority(j)), 0, 0
}

func (o *overtaking) stepEnd(end int, e *history.Event) {
	switch b := &o.ends[end]; e.Kind {
	case history.Join:
		*b = bound{session: e.Value, joined: true}
		o.arm(end)
		o.arm(int(o.graph.other[end]))
	case history.RecvRequest:
		if b.deferred = e.Has(history.Fork); o.opposite(end).armed {
			o.contested++
		}
	case history.SendFork:
		b.deferred = false
		if b.yields++; b.armed && b.yields > b.d+1 {
			o.fail(e.Node, e, fail("%s yielded its fork to %s %s in one wait, by %s, but their heights allow %d",
				o.name(e.Node), o.name(e.Peer), count(b.yields, "time"), instant(e.T), b.d+1))
		}
	}
}

func (o *overtaking) beginMeal(end int, eat *history.Event) {
	o.ends[end].armed = false
	waiter, j := o.opposite(end), o.graph.peer[end]
	if !waiter.armed || !o.ends[end].deferred {
		return
	}
	if waiter.meals++; waiter.meals > waiter.d {
		o.fail(j, eat, fail("%s began %s in one wait of %s while it held that request, by %s, but their heights allow %d",
			o.name(eat.Node), count(waiter.meals, "meal"), o.name(j), instant(eat.T), waiter.d))
	}
}

func (o *overtaking) fail(waiter history.Node, e *history.Event, c Check) {
	hungry := o.hungry[waiter]
	o.failure = new(o.place(c, Span{hungry.T, e.T}, *hungry, *e))
}
