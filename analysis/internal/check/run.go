package check

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
	"github.com/dining-chaos/chaos/analysis/names"
)

// Run is the input of a built-in check, which only reads it.
type Run struct {
	*timeline.Timeline
	Graph *timeline.Graph
	// Timeout bounds a search by Porcupine.
	Timeout time.Duration
	// Orders, if set, remembers what Porcupine has been asked, from one key to the next.
	Orders map[string]bool
}

// On returns the run with another of its timelines: that of a key.
func (t *Run) On(part *timeline.Timeline) *Run {
	return &Run{Timeline: part, Graph: part.Graph(), Timeout: t.Timeout, Orders: t.Orders}
}

// Place adds to a result the span that it is about, the events that show it, and their nodes.
func (t *Run) Place(c Check, span timeline.Span, events ...history.Event) Check {
	c.Span = &span
	slices.SortStableFunc(events, func(a, b history.Event) int { return cmp.Compare(a.T, b.T) })
	for _, e := range events {
		cited := Event{T: e.T, Ev: e.Kind.String(), Key: t.History.KeyName(e.Key())}
		if e.Kind.HasNode() {
			cited.Node = t.History.Nodes[e.Node]
			c.Nodes = lists.AppendNew(c.Nodes, cited.Node)
		}
		if e.Kind.HasPeer() {
			cited.Peer = t.History.Nodes[e.Peer]
			c.Nodes = lists.AppendNew(c.Nodes, cited.Peer)
		}
		c.Events = append(c.Events, cited)
	}
	return c
}

// Cite is like Place, with the span from the first of the events to the last.
func (t *Run) Cite(c Check, events ...history.Event) Check {
	return t.Place(c, timeline.Between(events[0].T, events[len(events)-1].T), events...)
}

// Happened makes an event to cite, for a check that knows only its time, node and kind.
func Happened(at time.Duration, n history.Node, kind history.Kind) history.Event {
	return history.Event{T: at, Node: n, Kind: kind}
}

// TooShort is unknown if the run ended too soon to judge what should hold eventually. Otherwise it is the zero Check.
func (t *Run) TooShort() Check {
	switch {
	case t.LongEnough() || !t.Ended:
		return t.Unfinished()
	case slices.ContainsFunc(t.Faults, func(f timeline.Fault) bool { return f.Open }):
		return Unknown("a fault was never healed, so the run had no calm")
	}
	return Unknown("the run ended after %s of calm, less than the patience of %s", names.Short(max(0, t.LoadEnd-t.Calm)), names.Short(t.History.Patience))
}

// Unfinished is unknown if the history has no end event. Otherwise it is the zero Check.
func (t *Run) Unfinished() Check {
	switch events := t.History.Events; {
	case t.Ended:
		return Check{}
	case len(events) > 0 && events[len(events)-1].Kind == history.Interrupted:
		if cause := t.History.NoteOf(events[len(events)-1]).Cause; cause != "" {
			return Unknown("the run was stopped at %s, as %s", Instant(t.End), Excerpt(cause))
		}
		return Unknown("the run was interrupted at %s", Instant(t.End))
	}
	return Unknown("the history stops at %s with no end event", Instant(t.End))
}

// Name is a node's name, safe to put in a reason.
func (t *Run) Name(n history.Node) string { return Quote(t.History.Nodes[n]) }

// KeyName is a key's name, safe to put in a reason.
func (t *Run) KeyName(k history.Key) string {
	return strconv.Quote(Clip(t.Recorded.KeyName(k), LongestName))
}

// MealAt is the last meal that node n began at or before a time. It is the zero Meal if there is none.
func (t *Run) MealAt(n history.Node, at time.Duration) (m timeline.Meal) {
	lane := &t.Lanes[n]
	if begun := len(lane.Meals) - len(lane.MealsFrom(at+1)); begun > 0 {
		m = lane.Meals[begun-1]
	}
	return m
}

// Holders lists those that held the lock as an overlap began, with the one that made it last. Those of a semaphore are more than two.
func (t *Run) Holders(o timeline.Overlap) (holders []history.Node) {
	if !t.Promise.HasPermits {
		return o.Nodes[:]
	}
	joiner := o.Nodes[1]
	key := t.MealAt(joiner, o.From).Key
	for n := range history.Node(len(t.Lanes)) {
		if m := t.MealAt(n, o.From); n == o.Nodes[0] || n != joiner && m.To > o.From && m.Key == key {
			holders = append(holders, n)
		}
	}
	return append(holders, joiner)
}

// PermitsHeld counts the holders in an overlap of a semaphore, as in "4 of 3 permits".
func (t *Run) PermitsHeld(o timeline.Overlap) string {
	return strconv.Itoa(len(t.Holders(o))) + " of " + names.Count(t.History.Promise.Permits, "permit")
}

// Trace is embedded by a check that follows a history to its end, and reports the first violation.
type Trace struct {
	*Run
	Failure Check
}

// Violate records a failure with the events that show it, unless there is an earlier one.
func (t *Trace) Violate(c Check, events ...history.Event) {
	t.Failure = First(t.Failure, t.Cite(c, events...))
}

// Failed reports whether there has been a violation.
func (t *Trace) Failed() bool { return t.Failure.Status != "" }

// quietFactor is how many times the longest gap between recurring mistakes the quiet after them must last.
const quietFactor = 3

// Unsettled is unknown if mistakes recur with no fault, and the run may just have ended between two of them.
// Otherwise it is the zero Check.
func (t *Run) Unsettled() Check {
	times := t.SpontaneousMistakes()
	if len(times) < 2 {
		return Check{}
	}
	var gap time.Duration
	for i := 1; i < len(times); i++ {
		gap = max(gap, times[i].From-times[i-1].To)
	}
	quiet := max(0, t.LoadEnd-times[len(times)-1].To)
	if quiet/quietFactor >= gap {
		return Check{}
	}
	return t.Place(Unknown("the failure detector may never settle: it suspected a live node on %d occasions that no fault accounts for, up to %s apart, "+
		"and only %s without one followed; it takes %d times that gap to count as settled",
		len(times), names.Short(gap), names.Short(quiet), quietFactor), timeline.Between(times[0].From, t.End))
}

// BlameDetector turns a failure to make progress into unknown, if the system cannot be expected to make any
// while its failure detector keeps erring. Otherwise it returns the failure.
func (t *Run) BlameDetector(failure Check) Check {
	if changed := t.DetectorChanged(); changed > 0 && t.End-changed < t.History.Patience {
		failure.Status = Undecided
		failure.Reason = "the failure detector never settled (it was still erring at " + names.Short(changed) +
			"), and this system promises progress only once it has; try a longer timeout or an adaptive detector. Meanwhile " + failure.Reason
	}
	return failure
}
