package timeline

import (
	"cmp"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
)

// diner says whether a node is thinking, hungry or eating.
type diner struct {
	wait               Wait
	hungry, eating     bool
	shared, reentering bool
}

func (t *Timeline) traceLanes() {
	events, diners := t.History.Events, make([]diner, len(t.Lanes))
	for i := range events {
		switch e := &events[i]; e.Kind {
		case history.Hungry:
			diners[e.Node] = diner{wait: WaitFrom(e), hungry: true, shared: e.Has(history.Shared) && t.Promise.ReadersShare}
		case history.Eat:
			d, lane := &diners[e.Node], &t.Lanes[e.Node]
			d.hungry, d.eating = false, true
			lane.Meals = append(lane.Meals, Meal{Span: Span{e.T, t.End}, Due: d.wait.From, Hungry: d.wait.Hungry, Key: d.wait.Key, Reader: d.shared})
		case history.GiveUp:
			if d, lane := &diners[e.Node], &t.Lanes[e.Node]; d.hungry {
				lane.GaveUp, d.hungry = append(lane.GaveUp, *d.waitUntil(e.T)), false
			}
		case history.Lost:
			if d, lane := &diners[e.Node], &t.Lanes[e.Node]; d.eating {
				d.leave(lane, e.T)
				lane.Meals[len(lane.Meals)-1].Lost = true
			}
		case history.Reenter:
			lane := &t.Lanes[e.Node]
			lane.Reentries, diners[e.Node].reentering = append(lane.Reentries, Reentry{Span: Span{e.T, t.End}}), true
		case history.Reentered:
			diners[e.Node].endReentry(&t.Lanes[e.Node], e)
		case history.Exit:
			diners[e.Node].endReentry(&t.Lanes[e.Node], e)
			diners[e.Node].leave(&t.Lanes[e.Node], e.T)
		case history.Crash:
			d, lane := &diners[e.Node], &t.Lanes[e.Node]
			lane.Down = append(lane.Down, Outage{
				Span: Span{e.T, t.End}, Node: e.Node, Open: true, Unplanned: e.Has(history.Unplanned), MidMeal: d.eating,
				Starting: t.History.NoteOf(*e).Kind == history.FailedStart, Terminated: t.History.TraitsOf(*e).Has(history.Terminates),
				Supervised: t.History.NoteOf(*e).Kind == history.Supervised,
				Cause:      t.History.NoteOf(*e).Cause, Cut: d.waitUntil(e.T), order: order{i, len(events)},
			})
			d.endReentry(lane, e)
			d.leave(lane, e.T)
		case history.Drain:
			t.LoadEnd, t.HasDrain = e.T, true
		case history.Drained:
			t.Lanes[e.Node].Drained = cmp.Or(t.Lanes[e.Node].Drained, &e.T)
		case history.Restart:
			t.Lanes[e.Node].Drained = nil
			if lane := &t.Lanes[e.Node]; lane.DownAtEnd() {
				o := &lane.Down[len(lane.Down)-1]
				o.To, o.Open, o.order.last = e.T, false, i
			}
		}
	}
	for n := range diners {
		t.Lanes[n].Waiting = diners[n].waitUntil(t.End)
		for _, o := range t.Lanes[n].Down {
			if o.MidMeal || t.FirstOfProcess(o.Node) {
				t.Outages = append(t.Outages, o)
			}
		}
	}
	slices.SortFunc(t.Outages, func(a, b Outage) int { return cmp.Compare(a.order.first, b.order.first) })
}

// WaitFrom returns the wait that a hungry event starts. It runs from the event, or from its due time if that is earlier.
func WaitFrom(hungry *history.Event) Wait {
	w := Wait{Span{From: hungry.T}, hungry.T, hungry.Key()}
	if hungry.Has(history.HasAux) {
		w.From = min(w.From, time.Duration(hungry.Aux))
	}
	return w
}

func (d *diner) waitUntil(to time.Duration) *Wait {
	if !d.hungry {
		return nil
	}
	return &Wait{Span{d.wait.From, to}, d.wait.Hungry, d.wait.Key}
}

func (d *diner) endReentry(lane *Lane, e *history.Event) {
	if d.reentering {
		last := &lane.Reentries[len(lane.Reentries)-1]
		last.To, last.Granted, d.reentering = e.T, e.Kind == history.Reentered, false
	}
}

func (d *diner) leave(lane *Lane, at time.Duration) {
	if d.eating {
		lane.Meals[len(lane.Meals)-1].To = at
	}
	d.hungry, d.eating = false, false
}

// traceDisturbances finds the faults, the host's stalls and calm.
func (t *Timeline) traceDisturbances() {
	for e := range t.EventsOf(history.Stall) {
		t.Stalls = append(t.Stalls, Stall{Span{max(0, e.T-time.Duration(e.Value)), e.T}, t.History.NoteOf(*e).Cause})
	}
	slices.SortStableFunc(t.Stalls, func(a, b Stall) int { return cmp.Compare(a.From, b.From) })
	if !t.Has(history.Fault, history.Crash, history.Restart, history.Install) {
		return
	}
	events, open := t.History.Events, map[int64]int{}
	for i := range events {
		switch e := &events[i]; e.Kind {
		case history.Fault:
			open[e.Value] = len(t.Faults)
			t.Faults = append(t.Faults, t.FaultOf(e))
		case history.Heal:
			if f, ok := open[e.Value]; ok {
				t.Faults[f].To, t.Faults[f].Open, t.Calm = e.T, false, e.T
				delete(open, e.Value)
			}
		case history.Crash, history.Restart, history.Install:
			t.Calm = e.T
		}
	}
	if len(open) > 0 {
		t.Calm = t.End
	}
}
