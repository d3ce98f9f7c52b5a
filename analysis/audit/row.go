package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/explain"
	"github.com/dining-chaos/chaos/analysis/internal/health"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
	"github.com/dining-chaos/chaos/analysis/names"
)

// adviceByCheck is for a failure that neither its history nor its row has advice for.
var adviceByCheck = map[analysis.CheckName]string{
	analysis.CheckStarvation: "Make sure that every waiter is woken or asks again, and that newer requests cannot pass it for ever.",
	analysis.CheckStability:  "Say that the lock is lost only when its lease is in doubt, and renew well before then.",
	analysis.CheckFences:     "Take the fence from a counter that is as durable as the lock, and raise it in the same step as the grant.",
	analysis.CheckHealth:     "Have each call of the lock return in time, with an error if need be. The run's logs have what the node printed.",
}

// Run is a run that has been judged.
type Run struct {
	*check.Run
	results *analysis.Results
}

// NewRun takes a history, and its results.
func NewRun(h *history.History, results *analysis.Results) Run {
	t := timeline.New(h)
	if t.HasKeys() {
		t.TakeInAll()
	}
	return Run{&check.Run{Timeline: t, Graph: t.Graph()}, results}
}

// Advice is a row's own, for a failure whose history suggests none.
type Advice struct {
	Usual string
	Stuck string // for a lock that the row's fault left stuck, if the usual advice does not fit that
}

// Judge returns the row with the run's verdict, cost, reason and advice.
func (r Run) Judge(row Row, ownAdvice Advice) Row {
	row.Verdict, row.Advice = r.results.Verdict, ""
	row.Outage, row.Margin, row.Overlap = r.outage(), r.margin(), r.overlap()
	name, c := r.deciding()
	unaffected := r.unaffected()
	switch {
	case row.Verdict == analysis.Pass && unaffected == "":
		row.NeedsFence = row.Overlap != nil && !GivesFences(r.History)
		row.Reason = r.cost(row)
		if paused := health.PausedLeaders(r.Run); row.Overlap == nil && paused != nil {
			row.NeedsFence, row.Reason = true, paused[0].Describe(r.Run)
		}
		if row.NeedsFence {
			row.Advice = "No timeout can prevent this. Have the lock give a fencing token, and have the resource refuse a token that is older than one it has seen."
		}
	case row.Verdict == analysis.Fail:
		row.Reason, row.Advice = r.failure(name, c, ownAdvice)
	case r.History.Deadlines && r.Ended && r.results.Meals > 0 && !r.Has(history.GiveUp):
		row.Verdict, row.Reason = Skipped, "no acquire gave up at its deadline, so the lock seems to take none"
	case unaffected != "":
		row.Verdict, row.Reason, row.Outage = Skipped, unaffected, nil
	default:
		row.Reason, row.Advice = c.Reason, "Its report shows how far it came. On a quiet machine it may get further."
	}
	row.Reason = strings.Join(strings.Fields(row.Reason), " ")
	return row
}

// unaffected says what a fault did, if it was staged on a clock, a disk or a connection that its target did not use.
func (r Run) unaffected() (did string) {
	unstaged := slices.ContainsFunc(r.Scenarios, func(s timeline.Scenario) bool { return !s.Staged })
	for _, f := range r.results.Faults {
		if r.Ended && !unstaged && !f.Effect && f.Traits.Has(history.MovesClock, history.StallsDisk) {
			return f.Did
		}
		if r.Ended && r.System.Observed && !r.System.HasServers && !f.Effect && r.cutsConnections() {
			return "its leader had no TCP connection to cut"
		}
	}
	return ""
}

// cutsConnections reports whether the run has a fault that does, even one that was skipped.
func (r Run) cutsConnections() bool {
	return slices.ContainsFunc(r.History.Events, func(e history.Event) bool {
		return (e.Kind == history.Fault || e.Kind == history.Skipped) && r.History.TraitsOf(e).Has(history.Cuts)
	})
}

// deciding is the first check with the run's verdict. An overlap comes first, since it is the worst that a lock can do.
func (r Run) deciding() (analysis.CheckName, analysis.Check) {
	order := r.results.CheckNames()
	if r.results.Verdict == analysis.Fail {
		order = append([]string{string(analysis.CheckExclusion)}, order...)
	}
	for _, name := range order {
		if c := r.results.Checks[name]; c.Status == r.results.Verdict {
			return analysis.CheckName(name), c
		}
	}
	return "", analysis.Check{}
}

// failure gives the cause of a failed check, and what to do. A row's own advice is about an overlap, or a lock that its fault left stuck.
func (r Run) failure(name analysis.CheckName, c analysis.Check, own Advice) (cause, advice string) {
	cause, advice = cmp.Or(r.summary(name), c.Reason), adviceByCheck[name]
	lock := r.On(r.OfKey(c.Key))
	overlap := slices.IndexFunc(lock.Overlaps, func(o timeline.Overlap) bool { return !o.Explained })
	switch {
	case name == analysis.CheckExclusion && overlap >= 0:
		found := explain.Diagnose(lock, lock.Overlaps[overlap])
		if found.Cause != "" && c.Key != nil {
			found.Cause = fmt.Sprintf("on the key %q, %s", check.Clip(*c.Key, check.LongestName), found.Cause)
		}
		cause, advice = cmp.Or(found.Cause, cause), found.Advice
	case name == analysis.CheckStarvation && len(r.results.Starved) > 0 && r.servedACallMadeInTheCalm():
		cause = fmt.Sprintf("%s was left waiting for %s, though the lock had been working: %s", check.Quote(r.results.Starved[0]), rounded(c.Span.Length()), cause)
	case name == analysis.CheckStarvation && len(r.results.Starved) > 0:
		cause, advice = fmt.Sprintf("the lock was stuck for %s, until the run ended: %s", rounded(c.Span.Length()), cause), cmp.Or(own.Stuck, own.Usual, advice)
	case name == analysis.CheckStarvation:
		advice = cmp.Or(own.Stuck, own.Usual, advice)
	}
	return cause, cmp.Or(advice, own.Usual, "The run's report shows how it came about.")
}

func (r Run) servedACallMadeInTheCalm() bool {
	return slices.ContainsFunc(r.Lanes, func(l timeline.Lane) bool { return len(l.Meals) > 0 && l.Meals[len(l.Meals)-1].Hungry >= r.Calm })
}

func (r Run) summary(name analysis.CheckName) string {
	for _, e := range r.results.Explanations {
		if slices.Contains(e.Checks, string(name)) {
			return e.Summary
		}
	}
	return ""
}

// outage counts from the first fault. It is nil if there was none, and for a semaphore, whose other permits go on being granted.
func (r Run) outage() *time.Duration {
	if len(r.results.Faults) == 0 || r.Promise.HasPermits {
		return nil
	}
	return new(timeline.OutageIn(r.Busiest().Unserved(), timeline.Between(r.results.Faults[0].At, r.End)).Length())
}

func (r Run) margin() *time.Duration {
	for _, f := range r.results.Figures() {
		if f.Name == "exclusion.margin" {
			return new(time.Duration(f.Value * float64(time.Millisecond)))
		}
	}
	return nil
}

// overlap is the longest that one hold went on once another had begun beside it. Overlaps that are excused count only if all are.
func (r Run) overlap() (longest *time.Duration) {
	for _, o := range r.Overlaps {
		if o.Explained && r.OverlapCounts.Unexplained > 0 {
			continue
		}
		length := o.Length()
		if !r.Promise.HasPermits { // a short hold may come and go, but the first is stale until it ends
			length = o.Meals[0].To - o.From
		}
		if longest == nil || length > *longest {
			longest = &length
		}
	}
	return longest
}

// cost says what a pass came to.
func (r Run) cost(row Row) string {
	switch {
	case row.Overlap != nil:
		return r.costOfOverlap(row)
	case len(r.results.Faults) == 0:
		return r.costWithNoFault(row)
	case row.Outage == nil:
		return "never a holder too many, and every permit came back"
	case r.Promise.HolderNeverReleases && len(r.results.Faults) == 2 && r.results.Faults[0].Doing == "waiting":
		return "one leader at a time, also once the first was killed"
	case row.Margin != nil && *row.Margin > 0:
		return fmt.Sprintf("it stopped %s before the next grant", rounded(*row.Margin))
	case len(r.results.Faults) == 1 && r.keptOthersOut(r.results.Faults[0]):
		return fmt.Sprintf("the holder kept the lock, so the others waited out all %s", rounded(r.results.Faults[0].For))
	case *row.Outage == 0 && r.results.Meals == 1:
		return "the leader stayed"
	case *row.Outage == 0:
		return "somebody held it throughout"
	case *row.Outage < 250*time.Millisecond:
		return "the longest gap between holders was " + rounded(*row.Outage)
	}
	return "nobody held it for " + rounded(*row.Outage)
}

func (r Run) costOfOverlap(row Row) string {
	text := "two holders for " + rounded(*row.Overlap)
	if r.Promise.HasPermits {
		text = "a holder too many for " + rounded(*row.Overlap)
	}
	if r.Has(history.Lost) {
		text += ", then it noticed"
	}
	if !row.NeedsFence {
		text += "; their fences tell them apart"
	}
	return text
}

// keptOthersOut reports whether a fault silenced a holder, and nobody got the lock until it was over.
func (r Run) keptOthersOut(f analysis.FaultEffect) bool {
	return f.Doing == "holding" && f.Traits.Has(history.Freezes, history.Isolates) && !r.Has(history.Lost) && (f.NextGrant == nil || *f.NextGrant >= f.For)
}

func (r Run) costWithNoFault(row Row) string {
	var longest timeline.Meal
	for _, lane := range r.Lanes {
		if len(lane.Meals) > 0 {
			longest = timeline.Longest([]timeline.Meal{longest, timeline.Longest(lane.Meals)})
		}
	}
	heldLong := row.Name == "long-hold"
	switch {
	case heldLong && longest.Lost:
		return "it stopped after " + rounded(longest.Length()) + ", as a holder that never renews must"
	case heldLong:
		return "it kept the lock for " + rounded(longest.Length())
	case r.Promise.HolderNeverReleases:
		return fmt.Sprintf("%s in %s", names.Count(r.results.Meals, "term"), rounded(r.End))
	case r.History.Deadlines || r.Has(history.Cancelled):
		gaveUp := len(slices.Collect(r.EventsOf(history.GiveUp)))
		return names.Count(gaveUp, "acquire") + " gave up, and the lock stayed usable"
	}
	rate := strings.TrimSuffix(check.Format(r.results.MealsPerSecond, check.PerSecond), ".0")
	return fmt.Sprintf("%s grants a second, p99 %s", rate, rounded(r.results.Wait.P99))
}

// overlapChecks all fail at one and the same overlap.
var overlapChecks = []analysis.CheckName{analysis.CheckExclusion, analysis.CheckLinearizable, analysis.CheckRegister}

// OnlyOutlastedItsLease reports whether the run failed just because holders were kept at work for longer than their lease, with nothing then in their way.
func (r Run) OnlyOutlastedItsLease() bool {
	for name, c := range r.results.Checks {
		if c.Status == analysis.Fail && !slices.Contains(overlapChecks, analysis.CheckName(name)) {
			return false
		}
	}
	outlasted := lists.Filter(r.Overlaps, func(o timeline.Overlap) bool { return !o.Explained && r.outlastedItsLease(o) })
	return len(outlasted) > 0 && len(outlasted) == r.OverlapCounts.Unexplained
}

// outlastedItsLease reports whether the overlap began once its first holder's lease was up, and no fault had kept that holder from renewing.
func (r Run) outlastedItsLease(o timeline.Overlap) bool {
	expiry := o.Meals[0].From + r.History.Lease*9/10
	silences := func(f timeline.Fault) bool {
		onIt := slices.Contains(f.Nodes, r.ProcessOf(o.Nodes[0])) || slices.ContainsFunc(f.Nodes, r.IsServer)
		return onIt && f.Traits.Has(history.Freezes, history.Isolates, history.Kills) && f.From <= o.From && f.To >= expiry
	}
	return o.From >= expiry && !slices.ContainsFunc(r.Faults, silences)
}

// StopsMatched reports whether a daemon printed a line that matches its --stops.
func StopsMatched(h *history.History) bool { return health.StopsMatched(h) }

// GivesFences reports whether any grant carried a fence.
func GivesFences(h *history.History) bool {
	return slices.ContainsFunc(h.Events, func(e history.Event) bool { return e.Kind == history.Eat && e.Has(history.HasValue) })
}

// IsFair reports whether the lock served its waiters in order. It is nil if too few waited to tell.
//
// A node that has had its turn may not have another while a neighbour still waits from before the first. A busy
// machine can hold a request up for that long now and then, so a tenth of the grants may be out of order.
func IsFair(h *history.History) *bool {
	const fewest = 20
	t := timeline.New(h).Busiest()
	waitingSince, lastGrant := map[history.Node]time.Duration{}, map[history.Node]time.Duration{}
	var contended, outOfOrder int
	for _, e := range t.History.Events {
		switch e.Kind {
		case history.Hungry:
			waitingSince[e.Node] = e.T
		case history.GiveUp, history.Crash:
			delete(waitingSince, e.Node)
		case history.Eat:
			delete(waitingSince, e.Node)
			waiters := lists.Filter(t.Graph().Neighbours(e.Node), func(n history.Node) bool { return waitingSince[n] > 0 })
			if len(waiters) > 0 {
				contended++
			}
			if slices.ContainsFunc(waiters, func(n history.Node) bool { return waitingSince[n] < lastGrant[e.Node] }) {
				outOfOrder++
			}
			lastGrant[e.Node] = e.T
		}
	}
	if contended < fewest || t.Promise.HolderNeverReleases {
		return nil
	}
	return new(10*outOfOrder <= contended)
}
