package analysis

import (
	"slices"

	"github.com/dining-chaos/chaos/analysis/history"
)

// Spell is a time in which a node led, ran one server, or left work unseen.
type Spell struct {
	Span
	Node history.Node
	// Began is the kind of event that began it: Lead, ServerUp or Arise.
	Began history.Kind

	server  int64
	endedBy history.Kind // 0 if it lasts to the end
}

// Spells lists the spells of a run in order of start. A crash ends those of its node.
func (t *Timeline) Spells() (spells []Spell) {
	open := map[history.Node][]int{}
	begin := func(e *history.Event) {
		open[e.Node] = append(open[e.Node], len(spells))
		spells = append(spells, Spell{Span: Span{e.T, t.End}, Node: e.Node, Began: e.Kind, server: e.Value})
	}
	for i := range t.History.Events {
		switch e := &t.History.Events[i]; e.Kind {
		case history.Lead:
			if !slices.ContainsFunc(open[e.Node], func(at int) bool { return spells[at].Began == history.Lead }) {
				begin(e)
			}
		case history.ServerUp, history.Arise:
			begin(e)
		case history.Follow, history.ServerDown, history.Poll, history.Crash:
			open[e.Node] = slices.DeleteFunc(open[e.Node], func(at int) bool { return spells[at].end(e) })
		}
	}
	return spells
}

// end reports whether an event at the spell's node has ended it.
func (s *Spell) end(e *history.Event) bool {
	ends := e.Kind == history.Crash ||
		s.Began == history.Lead && e.Kind == history.Follow ||
		s.Began == history.ServerUp && e.Kind == history.ServerDown && e.Value == s.server ||
		s.Began == history.Arise && e.Kind == history.Poll
	if ends {
		s.To, s.endedBy = e.T, e.Kind
	}
	return ends
}
