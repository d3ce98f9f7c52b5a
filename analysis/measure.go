package analysis

import (
	"cmp"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/health"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/internal/lock"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
)

// coverage says which of the rarer situations a run met.
type coverage struct {
	Mistake      bool `json:"mistake"`
	Overlap      bool `json:"overlap"`
	CrashMidMeal bool `json:"crash_mid_meal"`
	// StaleRequest is true if a request was received with a height that its sender no longer has.
	StaleRequest bool `json:"stale_request"`
}

// stallSummary sums up the times at which the host was busy or stood still.
type stallSummary struct {
	Count            int           `json:"count"`
	Total            time.Duration `json:"total_ns"`             // stalls that several processes saw count once
	Stopped          time.Duration `json:"stopped_ns,omitempty"` // the part of that in which it stood still
	shortList[Stall]               // the longest first
}

// measure works out every figure that does not come from a check.
func measure(t *timeline.Timeline) *Results {
	h := t.History
	r := &Results{
		Version: ResultsVersion, Checks: map[string]Check{}, ExpectFail: h.ExpectFail, Programs: h.Programs, System: t.System,
		Nodes: len(t.Recorded.Nodes), Events: len(t.Recorded.Events), Patience: h.Patience,
		End: t.End, Calm: t.Calm, Converged: t.Converged, TimeToConverge: max(0, t.Converged-t.Calm),
		Meals: t.MealsBegunFrom(0), MessagesPerMeal: messagesPerMeal(t), Fairness: fairness(t),
		Starved: []string{}, Mistakes: measureMistakes(t), Detector: measureDetector(t),
		Stalls: measureStalls(t),
	}
	for e := range t.EventsOf(history.Supports) {
		r.Supports = lists.Filter(history.Features(), func(f history.Feature) bool { return slices.Contains(h.NoteOf(*e).Features, f) })
	}
	if !h.Promise.IsDefault() {
		r.Promise = h.Promise.String()
	}
	r.MealsPerSecond = check.Divide(float64(r.Meals-t.MealsBegunFrom(t.LoadEnd+1)), t.LoadEnd.Seconds())
	r.Efficiency, r.Traffic, r.HeightSpread = measureEfficiency(t, r.MealsPerSecond), trafficPerMeal(t), heightSpread(t)
	r.Coverage = coverage{Mistake: len(t.Mistakes) > 0, StaleRequest: sawStaleRequest(t)}
	measureWaits(t, r)
	if !t.HasKeys() {
		var rivalry rivalry
		rivalry.add(t)
		rivalry.store(t, r)
	}
	return r
}

// fairness is Jain's index over the meals of the nodes that never crashed, or of all if there are none, as after a rolling restart.
func fairness(t *timeline.Timeline) float64 {
	var nodes, sum, squares float64
	allCrashed := !slices.ContainsFunc(t.Lanes, func(lane timeline.Lane) bool { return len(lane.Down) == 0 })
	for _, lane := range t.Lanes {
		meals := float64(len(lane.Meals))
		if len(lane.Down) == 0 || allCrashed {
			nodes, sum, squares = nodes+1, sum+meals, squares+meals*meals
		}
	}
	return check.Divide(sum*sum, nodes*squares)
}

// messagesPerMeal adds up what each exit reports beyond the one before it.
// A count starts again with a new process or a new protocol.
func messagesPerMeal(t *timeline.Timeline) *float64 {
	var messages, meals float64
	events, sent := t.Recorded.Events, make([]int64, len(t.Recorded.Nodes))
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

// rivalry gathers the figures that compare the holds of one lock, over all keys.
type rivalry struct {
	overtakes, onceSettled int
	recoveries             []time.Duration
	crashes                int // in mid-meal
}

// add counts overtakes over the whole run, and from convergence on if the load lasted beyond that.
func (x *rivalry) add(t *timeline.Timeline) {
	most := lock.MostOvertakes(t, 0).Meals
	x.overtakes = max(x.overtakes, most)
	if from := lock.Settled(t); from > 0 && from < t.LoadEnd && most > x.onceSettled {
		most = lock.MostOvertakes(t, from).Meals
	}
	x.onceSettled = max(x.onceSettled, most)
	for _, o := range lists.Filter(t.Outages, func(o timeline.Outage) bool { return o.MidMeal }) {
		x.crashes++
		if next := t.NextMeal(t.Graph().Neighbours(o.Node), o.From); next != nil {
			x.recoveries = append(x.recoveries, next.From-o.From)
		}
	}
}

func (x *rivalry) store(t *timeline.Timeline, r *Results) {
	r.MaxOvertakes, r.Overlaps, r.Recovery = x.overtakes, t.OverlapCounts, check.DelaysOf(x.recoveries, x.crashes)
	if from := lock.Settled(t); from == 0 || from < t.LoadEnd {
		r.ConvergedOvertakes = new(x.onceSettled)
	}
	r.Coverage.Overlap, r.Coverage.CrashMidMeal = r.Overlaps.Total > 0, x.crashes > 0
}

func sawStaleRequest(t *timeline.Timeline) bool {
	events, now := t.History.Events, make(timeline.Heights, len(t.Lanes))
	for i := range events {
		e := &events[i]
		now.Follow(e)
		if e.Kind == history.RecvRequest && e.Has(history.HasValue) && e.Value != now[e.Peer] {
			return true
		}
	}
	return false
}

func measureStalls(t *timeline.Timeline) stallSummary {
	longestFirst := slices.SortedStableFunc(slices.Values(t.Stalls), func(a, b Stall) int { return cmp.Compare(b.Length(), a.Length()) })
	stopped := lists.Filter(t.Stalls, func(s Stall) bool { return health.StoodStill(t, s) })
	return stallSummary{
		Count: len(t.Stalls), Total: timeline.Cover(t.Stalls, 0).Within(Span{To: t.End}), Stopped: timeline.Cover(stopped, 0).Within(Span{To: t.End}),
		shortList: listOf(longestFirst, func(s Stall) Stall { return Stall{Span: s.Span, Cause: check.Clip(s.Cause, check.LongestCause)} }),
	}
}
