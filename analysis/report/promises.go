package report

import (
	"fmt"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
)

// drawPromise names the states of a lane as the lock's promise does, and tells readers from writers.
func (s *builder) drawPromise(d *drawing) {
	switch d.Eating, d.Hungry = "eating", "hungry"; s.History.Promise.Kind {
	case history.Semaphore:
		d.Eating, d.Hungry = "holding a permit", "waiting"
	case history.Leader:
		d.Eating, d.Hungry = "leading", "campaigning"
	case history.RW:
		d.Eating, d.Hungry = "writing", "waiting"
	}
	var readers []band
	for _, n := range s.shown {
		for _, m := range s.timeline.Lanes[n].Meals {
			if m.Reader {
				readers = append(readers, band{m.Span, n, history.Nobody})
			}
		}
	}
	d.Readers = s.pack(s.some(readers, len(readers), "holds by readers"))
}

// holderChart shows the most in each period, so that no peak is lost.
func (s *builder) holderChart() figure {
	var most [periods]int
	holding, holders, last := make([]bool, len(s.History.Nodes)), 0, 0
	for _, e := range s.History.Events {
		for ; last < s.period(e.T); last++ {
			most[last+1] = holders
		}
		switch e.Kind {
		case history.Eat:
			holding[e.Node], holders = true, holders+1
		case history.Lost, history.Exit, history.Crash:
			if holding[e.Node] {
				holding[e.Node], holders = false, holders-1
			}
		}
		most[last] = max(most[last], holders)
	}
	permits, values := s.History.Promise.Permits, make([]point, periods)
	top := permits
	for i, count := range most {
		values[i], top = point{s.middleOf(i), float64(count)}, max(top, count)
	}
	p := s.overTime("Holders over time", linearAxis(float64(top+1), roughly))
	p.series("holders", solid, values)
	if permits > 0 {
		p.series("permits", dashed, []point{{0, float64(permits)}, {float64(s.timeline.End), float64(permits)}})
	}
	return p.figure("holders", fmt.Sprintf("The most nodes that held the lock together in each %s.", names.Short(s.timeline.End/periods)))
}
