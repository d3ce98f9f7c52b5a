// Package tuning checks that each node acted by the Lower strategy and the failure detector that it had in force.
// It works their rules out afresh, and passes over any that it does not know.
package tuning

import (
	"strings"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
)

// The numbers by which the events of a swap name these two parts.
const lowerSlot, detectorSlot = 1, 2

// Choice is a strategy or a detector, such as decrement:3. Its Kind is empty if the history does not name it.
type Choice struct {
	Kind, Param string
	// Swap is the event that brought it in, unless the node began with it.
	Swap *history.Event
}

func (c Choice) String() string { return check.Quote(strings.TrimSuffix(c.Kind+":"+c.Param, ":")) }

// evidence lists the swap, if there was one, and then the event that breaks the rule.
func (c Choice) evidence(e *history.Event) []history.Event {
	if c.Swap == nil {
		return []history.Event{*e}
	}
	return []history.Event{*c.Swap, *e}
}

// Part follows which choice each node has in force for one part.
type Part struct {
	slot    int64
	byEpoch []Choice
	InForce []Choice // by node
}

// Detector begins to follow the nodes' failure detectors.
func Detector(t *check.Run) *Part {
	return newPart(t, detectorSlot, "detector", t.History.Tuning.Detector)
}

// newPart relies on swaps coming into force in the order of their epochs.
func newPart(t *check.Run, slot int64, key, first string) *Part {
	p := &Part{slot: slot, byEpoch: []Choice{parse(first)}, InForce: make([]Choice, len(t.Lanes))}
	for e := range t.EventsOf(history.Install) {
		swapped, name, _ := strings.Cut(t.History.NoteOf(*e).Component, "=")
		if strings.EqualFold(strings.TrimSpace(swapped), key) {
			p.byEpoch = append(p.byEpoch, parse(name))
		}
	}
	for n := range p.InForce {
		p.InForce[n] = p.byEpoch[0]
	}
	return p
}

func parse(name string) Choice {
	kind, param, _ := strings.Cut(strings.ToLower(name), ":")
	return Choice{Kind: strings.TrimSpace(kind), Param: strings.TrimSpace(param)}
}

// Follow takes the next event, and reports whether that makes its node begin the part afresh.
func (p *Part) Follow(e *history.Event) bool {
	switch {
	case e.Kind == history.Crash:
		p.InForce[e.Node] = p.byEpoch[0]
	case e.Kind == history.SwapTune && e.Aux == p.slot:
		var c Choice
		if e.Value >= 1 && e.Value < int64(len(p.byEpoch)) {
			c = p.byEpoch[e.Value]
		}
		c.Swap = e
		p.InForce[e.Node] = c
	default:
		return false
	}
	return true
}
