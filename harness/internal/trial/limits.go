package trial

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness/plan"
	"github.com/dining-chaos/chaos/impl/lower"
)

// Limits on the nodes of a run.
const (
	MaxLive = 1000 // processes
	MaxMesh = 200  // nodes that all talk to each other
)

func (t *Trial) checkSize() error {
	p := t.Plan
	if !p.Sim && p.Nodes > MaxLive {
		return p.Blame("nodes", fmt.Errorf("%d processes are past the limit of %d; --sim takes more", p.Nodes, MaxLive))
	}
	return nil
}

// checkEvents refuses at once a run that would reach the limit on events after minutes, and says what would fit.
func (t *Trial) checkEvents(asked plan.Plan) error {
	events := t.likelyEvents()
	if !t.System.ServesLock() || events <= history.MaxEvents {
		return nil
	}
	advice, fitting := t.adviceToFit(asked)
	return &TooManyEventsError{fitting, fmt.Sprintf("this run would record about %.0f million events, past the limit of %d million; %s",
		events/1e6, history.MaxEvents/1_000_000, advice)}
}

// TooManyEventsError refuses a run that cannot fit.
type TooManyEventsError struct {
	// Fitting is all the flags of a like run that fits. It is nil if there is none, or if flags cannot give its plan.
	Fitting []string
	text    string
}

func (e *TooManyEventsError) Error() string { return e.text }

// likelyEvents errs low, so that no run is refused that would fit. It supposes that a diner waits for all its neighbours in turn.
func (t *Trial) likelyEvents() (events float64) {
	handover := t.Plan.LongestLatency()
	if !t.Plan.Sim {
		handover += 100 * time.Microsecond
	}
	for _, neighbours := range t.Neighbours {
		round := float64(len(neighbours)+1)*float64(t.Load.LongestMeal+handover) + float64(t.Load.MeanThink)
		each := 3
		if t.tracesForks() {
			each += 2 * len(neighbours)
		}
		events += float64(each) * float64(t.Plan.Length()) / round
	}
	// Busy diners with the default strategy come close to what the graph allows, which is too slow to work out for every small run.
	busy := t.Plan.Sim && t.System.Dining && t.Plan.Lower == lower.Default && t.Load.MeanThink <= t.Load.LongestMeal
	if !busy || events < history.MaxEvents/100 {
		return events
	}
	if limit := t.Limit(); !limit.AtMost {
		return max(events, 0.9*t.eventsAt(limit.PerSecond))
	}
	return events
}

// mostEvents errs high. It leaves a margin for forks that a hungry diner gives up and asks for again.
func (t *Trial) mostEvents() float64 { return 2*t.eventsAt(t.mostMeals()) + 2*mostMessages }

// mostMeals is how many there can be in a second.
func (t *Trial) mostMeals() float64 {
	if limit := t.Limit(); limit.PerSecond > 0 {
		return limit.PerSecond
	}
	return float64(t.Plan.Nodes*t.Load.Turns()) / max(t.Plan.Eat+t.Load.MeanThink, time.Microsecond).Seconds()
}

// eventsAt supposes that for each meal a request and a fork cross every edge of the diner, each sent and received.
func (t *Trial) eventsAt(mealsPerSecond float64) float64 {
	each := 3.0
	if t.tracesForks() {
		each += 4 * 2 * float64(len(t.Graph.Edges)) / float64(t.Plan.Nodes)
	}
	return each * mealsPerSecond * t.Plan.Length().Seconds()
}

func (t *Trial) tracesForks() bool {
	return t.judges(analysis.CheckForks) || t.judges(analysis.CheckOvertaking)
}

type wayToShrink struct {
	setting string
	// helpsAnyway says to advise it even if it is not enough.
	helpsAnyway bool
	// guess is a value that would about divide the events by excess.
	guess func(t *Trial, excess float64) string
}

// waysToShrink are in order of preference, and none drops a check.
var waysToShrink = []wayToShrink{
	{"duration", true, func(t *Trial, excess float64) string {
		const usual = 6 * time.Second
		return max(time.Duration(oneDigit(float64(t.Plan.Duration)/excess, math.Floor)), usual).String()
	}},
	{"think", false, func(t *Trial, excess float64) string {
		const longest = 5 * time.Second // past which a run would be nearly all heartbeats
		round := float64(t.Plan.Nodes*t.Load.Turns()) / t.mostMeals() * float64(time.Second)
		return time.Duration(oneDigit(min(round*excess, float64(longest)), math.Ceil)).String()
	}},
	{"nodes", false, func(t *Trial, excess float64) string {
		// The patience and the edges may both grow with the nodes, so the events may grow as their cube.
		return strconv.Itoa(max(int(oneDigit(float64(t.Plan.Nodes)/max(math.Cbrt(excess), 1.2), math.Floor)), 2))
	}},
}

// oneDigit rounds to one significant digit.
func oneDigit(x float64, round func(float64) float64) float64 {
	unit := math.Pow10(int(math.Floor(math.Log10(x))))
	return round(x/unit) * unit
}

// shrink changes one setting step by step, until the plan fits or that no longer helps. It returns the most events that are left.
// Each step is checked as a plan of its own, so what is advised is accepted.
func (t *Trial) shrink(asked plan.Plan, events float64, way wayToShrink) (*Trial, plan.Plan, float64) {
	for events > history.MaxEvents {
		next := asked
		if next.Set(way.setting, way.guess(t, 1.1*events/history.MaxEvents)) != nil {
			break
		}
		smaller, err := resolve(next)
		if err != nil {
			break
		}
		left := smaller.mostEvents()
		if left > 0.95*events {
			break
		}
		t, asked, events = smaller, next, left
	}
	return t, asked, events
}

func (t *Trial) adviceToFit(asked plan.Plan) (advice string, fitting []string) {
	for _, name := range asked.Derived {
		asked = asked.Without(name)
	}
	var flags []string
	events := t.mostEvents()
	for _, way := range waysToShrink {
		smaller, changed, left := t.shrink(asked, events, way)
		if left < events && (left <= history.MaxEvents || way.helpsAnyway) {
			t, asked, events = smaller, changed, left
			flags = append(flags, "--"+way.setting, asked.Get(way.setting))
		}
	}
	if events > history.MaxEvents {
		return "give it a smaller graph, a lighter load, or a shorter --duration or --patience", nil
	}
	if all, complete := asked.Flags(); complete {
		fitting = all
	}
	return "it fits if you make it smaller, with " + strings.Join(flags, " "), fitting
}
