package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
)

// spellNames say what a node does during a spell, by the event that began it.
var spellNames = map[history.Kind]string{
	history.Lead: "takes itself to lead", history.ServerUp: "runs a server", history.Arise: "has work that no poll has seen",
}

// drawSpells joins the spells of a node that overlap, as those of its servers do.
func (s *scene) drawSpells(d *drawing) {
	var bands []band
	last := map[history.Node]int{}
	for _, spell := range s.timeline.Spells() {
		d.Spell = spellNames[spell.Began]
		if i, ok := last[spell.Node]; ok && spell.From < bands[i].To {
			bands[i].To = max(bands[i].To, spell.To)
		} else if s.lanes[spell.Node] >= 0 {
			last[spell.Node], bands = len(bands), append(bands, band{spell.Span, spell.Node, history.Nobody})
		}
	}
	d.Spells = s.packSome(bands, len(bands), "spells in which a node "+d.Spell)
}

func (s *scene) maintenanceTiles() (tiles []tile) {
	if e := s.Results.Election; e != nil {
		tiles = append(tiles,
			tile{"Leader", display(cmp.Or(e.Leader, "none"), longestName), "the last that all agreed on"},
			tile{"Changes of leader", number(e.Changes), "terms: " + number(e.Terms)},
			tile{"Disputed", names.Short(e.Disputed), "in all"})
	}
	if a := s.Results.Availability; a != nil {
		tiles = append(tiles,
			tile{"Failed calls", number(int(a.Failed)), number(int(a.Served)) + " served"},
			tile{"Servers started", number(a.Started), names.Short(a.NoServer) + " with none running"},
			tile{"Raises by RP2", number(a.Raises), fmt.Sprintf("min %d, max %d at the end", a.Min, a.Max)})
	}
	if p := s.Results.Polling; p != nil {
		tiles = append(tiles,
			tile{"Polls", number(p.Polls), number(p.Hits) + " found work"},
			tile{"Delay, mean", names.Short(p.Delay.Mean), "max " + names.Short(p.Delay.Max)})
	}
	return tiles
}

func (s *scene) maintenanceCharts() (figures []figure) {
	if s.Results.Availability != nil {
		figures = append(figures, s.callChart(), s.serverChart())
	}
	if s.Results.Polling != nil {
		figures = append(figures, s.pollChart())
	}
	return figures
}

func (s *scene) callChart() figure {
	var served, failed []point
	most := 1.0
	for _, c := range s.Results.Availability.Calls {
		seconds := max(c.Length().Seconds(), 1e-9)
		served, failed = step(served, c.Span, float64(c.Served)/seconds), step(failed, c.Span, float64(c.Failed)/seconds)
		most = max(most, float64(c.Served+c.Failed)/seconds)
	}
	p := s.overTime("Calls over time", linearAxis(1.1*most, roughly))
	p.series("served", solid, served)
	p.series("failed", pen{vermilion, "5 2", 1.8}, failed)
	return p.figure("calls", "Calls a second. A call fails when no server that it tries answers.")
}

func step(line []point, span analysis.Span, y float64) []point {
	return append(line, point{float64(span.From), y}, point{float64(span.To), y})
}

// serverChart shows the worst of each period, so that no dip is lost.
func (s *scene) serverChart() figure {
	var worst [periods]*analysis.Capacity
	for _, c := range s.timeline.Capacities() {
		for i := s.period(c.From); i <= s.period(c.To); i++ {
			if worst[i] == nil || c.Servers < worst[i].Servers {
				worst[i] = &c
			}
		}
	}
	var running, least, most []point
	top, length := int64(5), s.timeline.End/periods
	span := analysis.Span{}
	for _, c := range worst {
		if span = (analysis.Span{From: span.To, To: span.To + length}); c != nil {
			running, least, most = step(running, span, float64(c.Servers)), step(least, span, float64(c.Min)), step(most, span, float64(c.Max))
			top = max(top, c.Servers, c.Max)
		}
	}
	p := s.overTime("Servers over time", linearAxis(1.1*float64(top), roughly))
	p.series("running", solid, running)
	p.series("min", dashed, least)
	p.series("max", pen{grey, "2 3", 1.8}, most)
	return p.figure("servers", fmt.Sprintf("The fewest that ran in each %s, and RP1's thresholds.", names.Short(length)))
}

func (s *scene) pollChart() figure {
	var polls [periods]float64
	perPoll := periods / s.timeline.End.Seconds() / float64(len(s.History.Nodes))
	for _, e := range s.History.Events {
		if e.Kind == history.Poll {
			polls[s.period(e.T)] += perPoll
		}
	}
	values := make([]point, periods)
	for i, rate := range polls {
		values[i] = point{s.middleOf(i), rate}
	}
	p := s.overTime("Polls over time", linearAxis(1.1*max(slices.Max(polls[:]), 1), roughly))
	p.series("polls a second", solid, values)
	return p.figure("polls", fmt.Sprintf("The mean over the nodes, in each %s.", names.Short(s.timeline.End/periods)))
}
