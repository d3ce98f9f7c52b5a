// Package timeline turns the events of a history into spans of time: meals, waits,
// outages, faults, suspicions and overlaps. It judges nothing.
package timeline

import (
	"math"
	"slices"
	"sort"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
)

// Timeline is a history as spans. The checks judge it, and a report draws it.
// Every list is in order of start.
type Timeline struct {
	// History has a node for each lane. If the history that was recorded has threads or keys, it is not that one.
	History  *history.History
	Recorded *history.History
	// Key is set in the timeline of one key among several.
	Key     history.Key
	Promise *history.PromiseSpec
	System  history.System
	Lanes   []Lane // by node

	Outages    []Outage // of all nodes; of a node's further threads, only those in a meal
	Faults     []Fault
	Scenarios  []Scenario
	Stalls     []Stall
	Suspicions []Suspicion
	Mistakes   []Mistake

	// Overlaps holds the first 100,000 that are explained and the first 100,000
	// that are not. OverlapCounts counts them all.
	Overlaps      []Overlap
	OverlapCounts OverlapCounts
	// MostHolders is the most neighbours that held a semaphore together, or that held a lock as readers, with no excuse for it.
	MostHolders int
	// LastFull is when a grant last took a semaphore's last permit.
	LastFull time.Duration

	Calm      time.Duration // the last heal, crash, restart, install or end of a scenario; End while a fault lasts
	Converged time.Duration // may lie past End
	LoadEnd   time.Duration // when the drain began; End if there was none
	End       time.Duration
	Ended     bool // the run stopped as planned
	HasDrain  bool

	graph  Graph
	stale  map[mealID]time.Duration // see StaleFrom
	counts [math.MaxUint8 + 1]int32 // of events, by kind

	clients        []Client // by lane; nil if each lane is a node
	keys           *keyIndex
	whole, busiest *Timeline      // of a part; of the whole
	inWhole        []history.Node // of a part: by lane, the thread's first lane in the whole
}

// Lane is what one node did.
type Lane struct {
	Meals []Meal
	Down  []Outage
	// Waiting is the wait still open at the end, if there is one.
	Waiting *Wait
	// GaveUp lists the waits that ended at their deadline. No figure of waits counts them.
	GaveUp []Wait
	// Reentries lists the waits for a lock that it held already. One that was never granted lasts until it left.
	Reentries []Reentry
	// Drained is when the node's client had finished for good, if it did.
	Drained *time.Duration
}

// Wait runs from when a meal was due, which is when it was asked for unless the load is open-loop.
type Wait struct {
	Span
	Hungry time.Duration
	Key    history.Key
}

// Reentry is a holder's wait for its own lock.
type Reentry struct {
	Span
	Granted bool
}

// Meal runs from eat to exit, or to a crash or the end.
type Meal struct {
	Span
	Due, Hungry time.Duration
	Key         history.Key
	Reader      bool // it holds the lock in shared mode
	Lost        bool // it ended because the holder could no longer be sure of the lock
}

// Wait is the wait that the meal ended.
func (m Meal) Wait() Wait { return Wait{Span{m.Due, m.From}, m.Hungry, m.Key} }

// Outage runs from a crash to the restart.
type Outage struct {
	Span
	Node       history.Node
	Open       bool // never restarted
	Unplanned  bool
	Supervised bool // see [history.Supervised]
	MidMeal    bool
	Terminated bool // it had been asked to stop
	Starting   bool // the node had yet to become ready
	Cause      string
	// Cut is the wait that the crash cut short, if there was one. No figure counts it.
	Cut *Wait

	order order
}

// Stall is a time in which the host, not the system under test, was busy or stood still.
type Stall struct {
	Span
	Cause string `json:"cause,omitempty"`
}

// MayCost reports whether the host stood still for enough of a lease that a sound holder may have lost it.
func (s Stall) MayCost(lease time.Duration) bool {
	return s.Cause != history.HostBusy && s.Length() > lease/8
}

// Standstills leaves out the stalls in which the host was only slow.
func Standstills(stalls []Stall) []Stall {
	return lists.Filter(stalls, func(s Stall) bool { return s.Cause != history.HostBusy })
}

// New derives the timeline of a history that obeys the rules of [history.Read].
func New(h *history.History) *Timeline {
	t := &Timeline{History: h, Recorded: h}
	if h.HasClients() {
		t.History, t.clients = byClient(h)
	}
	t.trace()
	if len(h.Keys) > 0 {
		t.indexKeys()
	}
	return t
}

func (t *Timeline) trace() {
	h := t.History
	t.Lanes, t.graph, t.stale = make([]Lane, len(h.Nodes)), newGraph(h.Header), map[mealID]time.Duration{}
	t.Promise, t.System = h.Promise.Spec(), h.SystemFacts()
	if events := t.Recorded.Events; len(events) > 0 {
		t.End, t.Ended = events[len(events)-1].T, events[len(events)-1].Kind == history.End
	}
	t.LoadEnd = t.End
	t.countEvents()
	t.traceLanes()
	if w := t.whole; w != nil {
		t.Faults, t.Scenarios, t.Stalls, t.Calm = w.Faults, w.Scenarios, w.Stalls, w.Calm
	} else {
		t.traceDisturbances()
		t.traceScenarios()
	}
	if h.Suspicions && t.Has(history.Suspect) {
		t.traceSuspicions()
		t.findMistakes()
	}
	if h.Exclusion == history.Lease {
		t.findStaleMeals()
	}
	t.Converged = t.converged()
	t.findOverlaps()
}

// LongEnough reports whether the run ended as planned, and either at least the patience after its last fault or once the lock was seen whole.
func (t *Timeline) LongEnough() bool {
	return t.Ended && (t.LoadEnd-t.Calm >= t.History.Patience || t.Recovered())
}

// Recovered reports whether every live node had its turn after the last fault, in a run that stopped early.
func (t *Timeline) Recovered() bool {
	for e := range t.EventsOf(history.Recovered) {
		if e.T >= t.Calm {
			return true
		}
	}
	return false
}

// DrainStuck reports whether the run ended because no acquire or release had finished for the patience, with no new ones asked for.
func (t *Timeline) DrainStuck() bool {
	if t.whole != nil {
		return t.whole.DrainStuck()
	}
	for _, e := range slices.Backward(t.History.Events) {
		switch e.Kind {
		case history.Drain, history.Eat, history.Exit, history.Released, history.GiveUp:
			return t.HasDrain && t.Ended && t.End-e.T >= t.History.Patience
		}
	}
	return false
}

// AnyMistakeExplains reports whether any node's mistake can explain an overlap.
func (t *Timeline) AnyMistakeExplains() bool { return t.History.Global && t.History.Suspicions }

// converged is the time from which no overlap is allowed. It must not depend on
// the overlaps, or "none after convergence" could never fail.
func (t *Timeline) converged() time.Duration {
	h := t.History
	if !h.Suspicions && h.Exclusion == history.Eventual && len(t.Disturbances()) > 0 {
		return t.Calm + h.Patience
	}
	if len(t.Mistakes) == 0 {
		return 0
	}
	last := t.LastMistake()
	if t.AnyMistakeExplains() {
		return last + h.Patience
	}
	// A meal that began during a mistake lasts beyond it, and the fork's holder may still eat beside it.
	converged := last
	for _, lane := range t.Lanes {
		if begun := len(lane.Meals) - len(lane.MealsFrom(last+1)); begun > 0 {
			converged = max(converged, lane.Meals[begun-1].To)
		}
	}
	return converged
}

// LastMistake is when the last mistake ended, or 0.
func (t *Timeline) LastMistake() (last time.Duration) {
	for _, m := range t.Mistakes {
		last = max(last, m.To)
	}
	return last
}

// Disturbances lists the faults, and each crash and restart as an instant.
func (t *Timeline) Disturbances() []Span {
	if t.whole != nil {
		return t.whole.Disturbances()
	}
	spans := lists.Map(t.Faults, Fault.span)
	for _, o := range t.Outages {
		spans = append(spans, Span{o.From, o.From})
		if !o.Open {
			spans = append(spans, Span{o.To, o.To})
		}
	}
	return spans
}

// MealsFrom returns the meals begun at or after from.
func (l *Lane) MealsFrom(from time.Duration) []Meal {
	return l.Meals[sort.Search(len(l.Meals), func(i int) bool { return l.Meals[i].From >= from }):]
}

// outagesFrom returns the outages that are not over before the event at index.
func (l *Lane) outagesFrom(index int) []Outage {
	return l.Down[sort.Search(len(l.Down), func(i int) bool { return l.Down[i].order.last >= index }):]
}

// DownAtEnd reports whether the node crashed and was not restarted.
func (l *Lane) DownAtEnd() bool { return len(l.Down) > 0 && l.Down[len(l.Down)-1].Open }

// Waits yields the waits that count: those that ended in a meal, and one open at the end.
func (l *Lane) Waits(yield func(Wait) bool) {
	for _, m := range l.Meals {
		if !yield(m.Wait()) {
			return
		}
	}
	if l.Waiting != nil {
		yield(*l.Waiting)
	}
}

// MealEnd finds the loss, the exit or the crash of node n at exactly this time.
func (t *Timeline) MealEnd(n history.Node, at time.Duration) (_ history.Event, found bool) {
	events := t.History.Events
	for i := sort.Search(len(events), func(i int) bool { return events[i].T >= at }); i < len(events) && events[i].T == at; i++ {
		if e := events[i]; e.Node == n && (e.Kind == history.Lost || e.Kind == history.Exit || e.Kind == history.Crash) {
			return e, true
		}
	}
	return history.Event{}, false
}

// MealsBegunFrom counts the meals of all nodes that began at or after from.
func (t *Timeline) MealsBegunFrom(from time.Duration) (meals int) {
	for _, lane := range t.Lanes {
		meals += len(lane.MealsFrom(from))
	}
	return meals
}

// NextMeal is the first meal that any of the nodes began at or after from, or nil.
func (t *Timeline) NextMeal(nodes []history.Node, from time.Duration) (next *Meal) {
	for _, n := range nodes {
		if later := t.Lanes[n].MealsFrom(from); len(later) > 0 && (next == nil || later[0].From < next.From) {
			next = &later[0]
		}
	}
	return next
}

// LongestWait is the length of node n's longest wait, or 0 if it never waited.
func (t *Timeline) LongestWait(n history.Node) (longest time.Duration) {
	for w := range t.Lanes[n].Waits {
		longest = max(longest, w.Length())
	}
	return longest
}

// Graph returns the conflict graph of the history's header.
func (t *Timeline) Graph() *Graph { return &t.graph }

// Nodes returns a new list of all nodes, in the header's order.
func (t *Timeline) Nodes() []history.Node {
	nodes := make([]history.Node, len(t.Lanes))
	for n := range nodes {
		nodes[n] = history.Node(n)
	}
	return nodes
}
