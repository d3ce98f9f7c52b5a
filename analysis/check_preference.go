package analysis

import (
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
)

// Demand is the share of time that live nodes spend waiting or eating. A load
// is clearly heavy or light only well outside the chooser's own thresholds,
// since the chooser's windows are not the slices that are measured here.
const (
	clearlyHeavy = 0.9
	clearlyLight = 0.2
	demandSlices = 8
)

// checkPreference judges auto-swap's choices, once its swaps are found sound.
func checkPreference(t *trial) Check {
	s := t.traceSwaps()
	dwell := s.checkDwell()
	if s.failure == nil && dwell <= 0 {
		return unknown("auto-swap was never started")
	}
	if c, objects := s.objection(); objects {
		return c
	}
	// Time enough to sit out one dwell, notice the load, and swap.
	last := Span{t.End - 2*min(dwell, t.End), t.End}
	if t.Calm > last.From || slices.ContainsFunc(t.Mistakes, func(m Mistake) bool { return m.To > last.From }) {
		return unknown("the last %s held a fault or a mistake, so auto-swap had no time to settle", short(last.Length()))
	}
	lock, why := t.suitedLock(last)
	for n := range s.nodes {
		if e := s.nodes[n].activated; why != "" && e != nil && e.Aux != lock && s.nodes[n].stopped == nil {
			return t.place(fail("%s ended with the wrong lock: %s", t.name(e.Node), why), Span{e.T, t.End}, *e)
		}
	}
	if why == "" {
		why = "the last load suits either lock"
	}
	return pass("%s, each lock in force for %s or more; %s", count(s.figures.Count, "swap"), short(dwell), why)
}

// checkDwell returns the least time for which auto-swap promised to leave a lock in force.
func (s *swapTrace) checkDwell() (dwell time.Duration) {
	swapped := make([]*history.Event, len(s.nodes))
	for i := range s.History.Events {
		switch e := &s.History.Events[i]; {
		case e.Kind == history.AutoSwapStart:
			dwell = time.Duration(e.Value)
		case e.Kind == history.SwapActivate && e.Value > 0:
			swapped[e.Node] = e
		case e.Kind == history.Crash:
			swapped[e.Node] = nil
		case e.Kind == history.SwapPropose && e.Aux == lockSlot && swapped[e.Node] != nil && e.T-swapped[e.Node].T < dwell:
			s.breach(fail("%s began another swap at %s, only %s after the last; a lock is to stay for %s",
				s.name(e.Node), instant(e.T), short(e.T-swapped[e.Node].T), short(dwell)), swapped[e.Node], e)
		}
	}
	return dwell
}

// suitedLock gives no reason if either lock will do.
func (t *Timeline) suitedLock(span Span) (lock int64, why string) {
	for n := range history.Node(len(t.Lanes)) {
		if len(t.graph.neighbours(n)) < len(t.Lanes)-1 {
			return diningLock, "dining suits a graph on which some may eat together"
		}
	}
	var demands []float64
	step := span.Length() / demandSlices
	for i := range time.Duration(demandSlices) {
		demands = append(demands, t.demand(Span{span.From + i*step, span.From + (i+1)*step}))
	}
	switch {
	case slices.Min(demands) >= clearlyHeavy:
		return ringLock, "the ring suits the heavy load of the last " + short(span.Length())
	case slices.Max(demands) <= clearlyLight:
		return diningLock, "dining suits the light load of the last " + short(span.Length())
	}
	return 0, ""
}

func (t *Timeline) demand(span Span) float64 {
	var busy, live time.Duration
	add := func(s Span) { busy += max(s.shared(span).Length(), 0) }
	for _, lane := range t.Lanes {
		if lane.downAtEnd() {
			continue
		}
		live += span.Length()
		for _, m := range lane.Meals {
			add(Span{m.Hungry, m.To})
		}
		if lane.Waiting != nil {
			add(Span{lane.Waiting.Hungry, t.End})
		}
	}
	return ratio(float64(busy), float64(live))
}
