package explore

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/nemesis"
)

// Tally counts the runs of a search.
type Tally struct {
	Runs   int `json:"runs"`
	Passed int `json:"passed"`
	// CatchingUp are unknown only because a long wait is still on its way to an end.
	CatchingUp int     `json:"catching_up"`
	Unknown    int     `json:"unknown"` // for any other reason
	Doubts     []Group `json:"doubts,omitempty"`
	Failed     int     `json:"failed"`
	Failures   []Group `json:"failures,omitempty"`
	Covered    Covered `json:"covered"`

	// The rest is of a live search.

	// Tried lists the faults that had an effect, by what they met.
	Tried []Tried `json:"tried,omitempty"`
	// Untried lists the kinds of fault that were asked for, and have had no effect in any run that passed.
	Untried []string `json:"untried,omitempty"`
	// CannotAct lists the kinds of fault that were left out, since the lock does not use the harness's links.
	CannotAct []string `json:"cannot_act,omitempty"`
	// NotAsked lists the other kinds that could act on the lock, and that --nemesis did not ask for.
	NotAsked []string `json:"not_asked,omitempty"`
	// Jobs is the most runs that went at once. OneAtATime says why that was one, unless the machine was too busy for more.
	Jobs       int    `json:"jobs,omitempty"`
	OneAtATime string `json:"one_at_a_time,omitempty"`
	// Unconfirmed are among Unknown. They failed beside other runs while the machine was short of time, and not when run alone.
	Unconfirmed int `json:"unconfirmed,omitempty"`
	// FirstUnconfirmed is the first of them.
	FirstUnconfirmed *Failure `json:"-"`
}

// Tried counts the faults of one combination.
type Tried struct {
	Kind string `json:"kind"`
	// Aim is what the fault met: a holder, a waiter, an idle node, a server, or the moment that it waited for.
	Aim string `json:"aim"`
	// Length sets how long it lasted against a timeout, as in "just over 2s".
	Length string `json:"length,omitempty"`
	Faults int    `json:"faults"`
}

// Group counts the runs that failed, or were unknown, with the same check as the first to be so.
// It shows the earliest of them.
type Group struct {
	Check string `json:"check"`
	// Scenario also sets groups of failures apart, in a search that keeps going.
	Scenario string `json:"scenario,omitempty"`
	Runs     int    `json:"runs"`
	Reason   string `json:"reason"`
	// Drawn are the flags that were drawn for that run, if it was simulated.
	Drawn []string `json:"drawn"`
}

// Covered counts the runs that met each of the rarer situations.
type Covered struct {
	Mistake      int `json:"mistake"`
	Overlap      int `json:"overlap"`
	CrashMidMeal int `json:"crash_mid_meal"`
	StaleRequest int `json:"stale_request"`
}

func first(status analysis.Status, r *analysis.Results) string {
	for _, check := range analysis.Checks() {
		if r.Checks[check.Name].Status == status {
			return check.Name
		}
	}
	return ""
}

// add reports whether the run is a failure that begins a group.
func (t *Tally) add(r *analysis.Results, drawn []string, byScenario bool) (newFailure bool) {
	t.Runs++
	groups := len(t.Failures)
	switch {
	case r.Verdict == analysis.Pass:
		t.Passed++
	case r.Verdict == analysis.Fail:
		t.Failed++
		t.Failures = withGroup(t.Failures, groupOf(r, drawn, byScenario))
	case onlyCatchingUp(r):
		t.CatchingUp++
	default:
		t.Unknown++
		t.Doubts = withGroup(t.Doubts, groupOf(r, drawn, false))
	}
	count := func(n *int, met bool) {
		if met {
			*n++
		}
	}
	count(&t.Covered.Mistake, r.Coverage.Mistake)
	count(&t.Covered.Overlap, r.Coverage.Overlap)
	count(&t.Covered.CrashMidMeal, r.Coverage.CrashMidMeal)
	count(&t.Covered.StaleRequest, r.Coverage.StaleRequest)
	return len(t.Failures) > groups
}

func groupOf(r *analysis.Results, drawn []string, byScenario bool) Group {
	check := first(r.Verdict, r)
	g := Group{Check: check, Runs: 1, Reason: r.Checks[check].Reason, Drawn: drawn}
	if byScenario {
		g.Scenario = scenarioOf(r, check)
	}
	return g
}

func (g Group) sameAs(other Group) bool {
	return g.Check == other.Check && g.Scenario == other.Scenario
}

func withGroup(groups []Group, more Group) []Group {
	i := slices.IndexFunc(groups, more.sameAs)
	if i < 0 {
		return append(groups, more)
	}
	groups[i].Runs += more.Runs
	return groups
}

// merge adds the runs of a later shard.
func (t *Tally) merge(other Tally) {
	if t.Runs == 0 {
		t.Untried, t.CannotAct, t.NotAsked = other.Untried, other.CannotAct, other.NotAsked
	}
	t.Untried = slices.DeleteFunc(slices.Clone(t.Untried), func(kind string) bool { return !slices.Contains(other.Untried, kind) })
	t.Runs += other.Runs
	t.Passed += other.Passed
	t.CatchingUp += other.CatchingUp
	t.Unknown += other.Unknown
	t.Unconfirmed += other.Unconfirmed
	t.Failed += other.Failed
	t.Jobs = max(t.Jobs, other.Jobs)
	t.Covered.Mistake += other.Covered.Mistake
	t.Covered.Overlap += other.Covered.Overlap
	t.Covered.CrashMidMeal += other.Covered.CrashMidMeal
	t.Covered.StaleRequest += other.Covered.StaleRequest
	for _, g := range other.Doubts {
		t.Doubts = withGroup(t.Doubts, g)
	}
	for _, g := range other.Failures {
		t.Failures = withGroup(t.Failures, g)
	}
	for _, tried := range other.Tried {
		t.Tried = withTried(t.Tried, tried)
	}
}

// Verdict is that of the search. If checks are expected to fail, it passes only if one of them did, and no other.
func (t Tally) Verdict(expected []string) analysis.Status {
	switch {
	case slices.ContainsFunc(t.Failures, func(g Group) bool { return !slices.Contains(expected, g.Check) }):
		return analysis.Fail
	case t.Failed > 0:
		return analysis.Pass
	case 2*t.Passed < t.Runs || t.Runs == 0 || t.Unconfirmed > 0 || len(t.Untried) > 0:
		return analysis.Unknown
	case len(expected) > 0:
		return analysis.Fail
	}
	return analysis.Pass
}

func (t *Tally) addUnconfirmed(f *Failure) {
	t.Runs, t.Unknown, t.Unconfirmed, t.FirstUnconfirmed = t.Runs+1, t.Unknown+1, t.Unconfirmed+1, cmp.Or(t.FirstUnconfirmed, f)
}

func (t *Tally) addTried(faults []analysis.FaultEffect, search *nemesis.Search) {
	t.Tried = slices.Clone(t.Tried) // an earlier tally may be in use
	for _, f := range faults {
		if f.Effect {
			t.Tried = withTried(t.Tried, Tried{Kind: f.Kind, Aim: aimOf(f), Length: search.Length(f.Kind, f.For), Faults: 1})
		}
	}
}

func withTried(sorted []Tried, more Tried) []Tried {
	i, found := slices.BinarySearchFunc(sorted, more, func(a, b Tried) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Aim, b.Aim), cmp.Compare(a.Length, b.Length))
	})
	if !found {
		return slices.Insert(sorted, i, more)
	}
	sorted[i].Faults += more.Faults
	return sorted
}

func (t *Tally) markTried(r *analysis.Results) {
	t.Untried = slices.DeleteFunc(slices.Clone(t.Untried), func(kind string) bool {
		return r.Verdict == analysis.Pass && slices.ContainsFunc(r.Faults, func(f analysis.FaultEffect) bool { return f.Effect && f.Kind == kind })
	})
}

func aimOf(f analysis.FaultEffect) string {
	switch {
	case f.Doing == "serving":
		return strings.TrimSuffix("server@"+f.When, "@")
	case f.When != "" && f.When != string(nemesis.Held):
		return f.When
	case f.Doing == "holding":
		return "holder"
	case f.Doing == "waiting":
		return nemesis.Waiter
	}
	return f.Doing
}

func onlyCatchingUp(r *analysis.Results) bool {
	for name, check := range r.Checks {
		if check.Status != analysis.Pass && name != "starvation" {
			return false
		}
	}
	return r.CatchingUp
}
