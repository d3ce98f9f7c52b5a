package analysis

import (
	"cmp"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
)

// Coverage says which of the rarer situations a run met.
type Coverage struct {
	Mistake      bool `json:"mistake"`
	Overlap      bool `json:"overlap"`
	CrashMidMeal bool `json:"crash_mid_meal"`
	// StaleRequest is one received with a height that its sender no longer has.
	StaleRequest bool `json:"stale_request"`
}

// StallSummary tells of the times at which the host stood still.
type StallSummary struct {
	Count       int           `json:"count"`
	Total       time.Duration `json:"total_ns"` // stalls that several processes saw count once
	List[Stall]               // the longest first
}

// measure works out every figure that does not come from a check.
func measure(t *Timeline) *Results {
	h := t.History
	r := &Results{
		Version: ResultsVersion, Checks: map[string]Check{}, ExpectFail: h.ExpectFail, Programs: h.Programs,
		Nodes: len(h.Nodes), Events: len(h.Events), Patience: h.Patience,
		End: t.End, Calm: t.Calm, Converged: t.Converged, TimeToConverge: max(0, t.Converged-t.Calm),
		Meals: t.mealsBegunFrom(0), MessagesPerMeal: t.messagesPerMeal(), MaxOvertakes: t.maxOvertakes(), Fairness: t.fairness(),
		Overlaps: t.OverlapCounts, Starved: []string{}, Mistakes: t.mistakeSummary(), Detector: t.detectorQuality(),
		Recovery: t.recovery(), Stalls: t.stallSummary(),
	}
	r.MealsPerSecond = ratio(float64(r.Meals), t.End.Seconds())
	r.Coverage = Coverage{
		Mistake: len(t.Mistakes) > 0, Overlap: r.Overlaps.Total > 0,
		CrashMidMeal: r.Recovery.Count+r.Recovery.Never > 0, StaleRequest: t.sawStaleRequest(),
	}
	t.measureWaits(r)
	return r
}

func (t *Timeline) mealsBegunFrom(from time.Duration) (meals int) {
	for _, lane := range t.Lanes {
		meals += len(lane.mealsFrom(from))
	}
	return meals
}

// fairness is Jain's index over the meals of the nodes that never crashed.
func (t *Timeline) fairness() float64 {
	var nodes, sum, squares float64
	for _, lane := range t.Lanes {
		if meals := float64(len(lane.Meals)); len(lane.Down) == 0 {
			nodes, sum, squares = nodes+1, sum+meals, squares+meals*meals
		}
	}
	return ratio(sum*sum, nodes*squares)
}

// messagesPerMeal adds up what each exit reports beyond the one before it.
// A count starts again with a new process or a new protocol.
func (t *Timeline) messagesPerMeal() *float64 {
	var messages, meals float64
	events, sent := t.History.Events, make([]int64, len(t.Lanes))
	for i := range events {
		if e := &events[i]; e.Kind == history.Restart {
			sent[e.Node] = 0
		} else if e.Kind == history.Exit && e.Has(history.HasAux) {
			if e.Aux < sent[e.Node] {
				sent[e.Node] = 0
			}
			messages, meals = messages+float64(e.Aux-sent[e.Node]), meals+1
			sent[e.Node] = e.Aux
		}
	}
	if meals == 0 {
		return nil
	}
	return new(messages / meals)
}

// maxOvertakes is the most meals that one neighbour began during one wait.
func (t *Timeline) maxOvertakes() int {
	events, g := t.History.Events, &t.graph
	meals := make([]int32, len(t.Lanes))
	before := make([]int32, len(g.peer)) // by end: the peer's meals as this node became hungry
	var most int32
	endWait := func(n history.Node) {
		for end, to := g.ends(n); end < to; end++ {
			most = max(most, meals[g.peer[end]]-before[end])
		}
	}
	for i := range events {
		switch e := &events[i]; e.Kind {
		case history.Hungry:
			for end, to := g.ends(e.Node); end < to; end++ {
				before[end] = meals[g.peer[end]]
			}
		case history.Eat:
			endWait(e.Node)
			meals[e.Node]++
		}
	}
	for n, lane := range t.Lanes {
		if lane.Waiting != nil {
			endWait(history.Node(n))
		}
	}
	return int(most)
}

func (t *Timeline) recovery() Delays {
	var took []time.Duration
	crashes := 0
	for n, lane := range t.Lanes {
		for _, o := range lane.Down {
			if !o.MidMeal {
				continue
			}
			crashes++
			var delays []time.Duration
			for _, peer := range t.graph.neighbours(history.Node(n)) {
				if next := t.Lanes[peer].mealsFrom(o.From); len(next) > 0 {
					delays = append(delays, next[0].From-o.From)
				}
			}
			if len(delays) > 0 {
				took = append(took, slices.Min(delays))
			}
		}
	}
	return delaysOf(took, crashes)
}

func (t *Timeline) sawStaleRequest() bool {
	events, now := t.History.Events, make(heights, len(t.Lanes))
	for i := range events {
		e := &events[i]
		if now.follow(e); e.Kind == history.RecvRequest && e.Has(history.HasValue) && e.Value != now[e.Peer] {
			return true
		}
	}
	return false
}

func (t *Timeline) stallSummary() StallSummary {
	longestFirst := slices.Clone(t.Stalls)
	slices.SortStableFunc(longestFirst, func(a, b Stall) int { return cmp.Compare(b.Length(), a.Length()) })
	summary := StallSummary{Count: len(t.Stalls), List: listOf(longestFirst, func(s Stall) Stall { return Stall{s.Span, clip(s.Cause, longestCause)} })}
	var counted time.Duration // up to here
	for _, s := range t.Stalls {
		summary.Total += max(0, s.To-max(s.From, counted))
		counted = max(counted, s.To)
	}
	return summary
}
