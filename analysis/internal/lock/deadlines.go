package lock

import (
	"cmp"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
	"github.com/dining-chaos/chaos/analysis/names"
)

func giveUps(t *check.Run) (count int) {
	for _, lane := range t.Lanes {
		count += len(lane.GaveUp)
	}
	return count
}

// untriedDeadlines is unknown if acquires carried deadlines or were cancelled, and none of them gave up.
func untriedDeadlines(t *check.Run) check.Check {
	switch {
	case giveUps(t) > 0:
	case t.History.Deadlines:
		return check.Unknown("no acquire gave up at its deadline, so that was not tested; a program must answer `error` once the acquire's `timeout_ms` have passed")
	case t.Has(history.Cancelled):
		return check.Unknown("no acquire that was cancelled gave up, so that was not tested; a program that is still waiting must answer `error`")
	}
	return check.Check{}
}

func deadlineRows(t *check.Run) []check.Row {
	when := "at the deadline"
	if t.Has(history.Cancelled) {
		when = "once cancelled"
	} else if !t.History.Deadlines {
		return nil
	}
	count := giveUps(t)
	return []check.Row{check.With(check.NewRow("gave up", "%s, %s", names.Count(count, "acquire"), when), check.Figure{Value: float64(count)})}
}

// leakedGrant fails if the lock stayed with nobody after a call was abandoned, while another waited and no fault was near.
// A lease ends such a leak by itself, so nearly a whole lease counts as much as a patience does.
func leakedGrant(t *check.Run) check.Check {
	if !t.History.Deadlines && !t.Has(history.Cancelled) || !t.Graph.Complete() {
		return check.Check{}
	}
	long, suspect := t.History.Patience, time.Second
	if lease := t.History.Lease; lease > 0 {
		long, suspect = min(long, max(lease*9/10, time.Second)), min(suspect, lease/2)
	}
	if c := leakOf(t, long); c.Status != "" || !t.Has(history.Cancelled) {
		return c
	}
	c := leakOf(t, suspect)
	if c.Status != "" {
		c.Status, c.Reason = check.Undecided, c.Reason+"; it takes "+names.Short(long)+" to be sure, or nearly all of a --lease of over a second"
	}
	return c
}

func leakOf(t *check.Run, long time.Duration) check.Check {
	if !slices.ContainsFunc(t.Nodes(), func(n history.Node) bool { return t.LongestWait(n) >= long }) {
		return check.Check{}
	}
	disturbed := timeline.Cover(t.Disturbances(), t.History.Patience)
	stalled := timeline.Cover(timeline.Standstills(t.Stalls), 0)
	for _, gap := range notFull(t) {
		if gap.Length() < long || stalled.Outside(gap) < long || disturbed.Touches(gap) {
			continue
		}
		cause := abandonedCall(t, gap)
		if cause == nil {
			continue
		}
		gap.From = max(gap.From, answered(t, cause)) // until then the call may rightly stand in the queue
		waiter := waiterThrough(t, gap, long)
		if waiter == nil {
			continue
		}
		how := "gave up an acquire at %s, so a grant that crossed its deadline may never have been released"
		if cause.Kind == history.Cancelled {
			how = "had its " + cancelledCall(t, cause) + " cancelled at %s, which may have left the lock taken"
		}
		what := "nobody held the lock"
		if t.History.Promise.Holders() > 1 {
			what = "a permit was with nobody"
		}
		c := check.Fail(what+" for %s from %s, though %s was waiting; %s "+how,
			names.Short(gap.Length()), check.Instant(gap.From), t.Name(waiter.Node), t.Name(cause.Node), check.Instant(cause.T))
		return t.Place(c, gap, *cause, *waiter)
	}
	return check.Check{}
}

// notFull lists the times at which the lock, or one of a semaphore's permits, was with nobody.
func notFull(t *check.Run) (gaps []timeline.Span) {
	permits := t.History.Promise.Holders()
	if permits == 1 {
		return t.Unheld(t.End)
	}
	holding, since := map[history.Node]bool{}, time.Duration(0)
	for _, e := range t.History.Events {
		switch {
		case e.Kind == history.Eat:
			holding[e.Node] = true
			if len(holding) == permits {
				gaps = append(gaps, timeline.Between(since, e.T))
			}
		case (e.Kind == history.Exit || e.Kind == history.Lost || e.Kind == history.Crash) && holding[e.Node]:
			delete(holding, e.Node)
			if len(holding) == permits-1 {
				since = e.T
			}
		}
	}
	if len(holding) < permits {
		gaps = append(gaps, timeline.Between(since, t.End))
	}
	return gaps
}

// abandonedCall finds the call that is likeliest to have left the lock with nobody: the one that was cancelled nearest to the start of that time.
func abandonedCall(t *check.Run, gap timeline.Span) (nearest *history.Event) {
	for e := range t.EventsOf(history.Cancelled) {
		if e.T <= gap.To && (nearest == nil || (e.T-gap.From).Abs() < (nearest.T-gap.From).Abs()) {
			nearest = e
		}
	}
	return cmp.Or(nearest, firstToGiveUp(t, gap))
}

// answered is when an abandoned call returned, or the end if it never did.
func answered(t *check.Run, abandoned *history.Event) time.Duration {
	for _, e := range eventsFrom(t, abandoned.T) {
		if e.Node == abandoned.Node && (e.Kind == history.GiveUp || e.Kind == history.Eat || e.Kind == history.Released) {
			return e.T
		}
	}
	return t.End
}

func cancelledCall(t *check.Run, cancel *history.Event) string {
	call := "acquire"
	for i := 0; &t.History.Events[i] != cancel; i++ {
		if e := &t.History.Events[i]; e.Node == cancel.Node && e.Kind == history.Exit {
			call = "release"
		} else if e.Node == cancel.Node && e.Kind == history.Hungry {
			call = "acquire"
		}
	}
	return call
}

func firstToGiveUp(t *check.Run, gap timeline.Span) (first *history.Event) {
	for n, lane := range t.Lanes {
		i := slices.IndexFunc(lane.GaveUp, func(w timeline.Wait) bool { return w.To >= gap.From })
		if i >= 0 && lane.GaveUp[i].To <= gap.To && (first == nil || lane.GaveUp[i].To < first.T) {
			first = new(check.Happened(lane.GaveUp[i].To, history.Node(n), history.GiveUp))
		}
	}
	return first
}

// waiterThrough finds a wait that spent at least that long in the gap.
func waiterThrough(t *check.Run, gap timeline.Span, long time.Duration) *history.Event {
	for n, lane := range t.Lanes {
		for w := range lane.Waits {
			if w.Shared(gap).Length() >= long {
				return new(check.Happened(w.Hungry, history.Node(n), history.Hungry))
			}
		}
	}
	return nil
}
