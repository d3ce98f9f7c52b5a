package explore

import (
	"slices"

	"github.com/dining-chaos/chaos/analysis"
)

// Tally counts the runs of a search.
type Tally struct {
	Runs   int `json:"runs"`
	Passed int `json:"passed"`
	// CatchingUp are unknown only because a long wait is still on its way to an end.
	CatchingUp int     `json:"catching_up"`
	Unknown    int     `json:"unknown"` // for any other reason
	Doubts     []Doubt `json:"doubts,omitempty"`
	Covered    Covered `json:"covered"`
}

// Doubt counts the unknown runs by the first check that was unknown, and shows
// the earliest of them.
type Doubt struct {
	Check  string `json:"check"`
	Runs   int    `json:"runs"`
	Reason string `json:"reason"`
	// Drawn are the flags that were drawn for that run.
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

func (t *Tally) add(r *analysis.Results, drawn []string) {
	t.Runs++
	switch {
	case r.Verdict == analysis.Pass:
		t.Passed++
	case r.Verdict == analysis.Fail:
	case onlyCatchingUp(r):
		t.CatchingUp++
	default:
		t.Unknown++
		check := first(analysis.Unknown, r)
		i := slices.IndexFunc(t.Doubts, func(d Doubt) bool { return d.Check == check })
		if i < 0 {
			i, t.Doubts = len(t.Doubts), append(t.Doubts, Doubt{Check: check, Reason: r.Checks[check].Reason, Drawn: drawn})
		}
		t.Doubts[i].Runs++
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
}

func onlyCatchingUp(r *analysis.Results) bool {
	for name, check := range r.Checks {
		if check.Status != analysis.Pass && name != "starvation" {
			return false
		}
	}
	return r.CatchingUp
}
