package explore

import (
	"cmp"
	"math"
	"slices"

	"github.com/dining-chaos/chaos/analysis"
)

// NoFault is the scenario of a failure that came before any fault.
const NoFault = "no fault"

// scenarioOf says in a few words what was being staged when a run failed its check, as in "pause of a holder".
// It leaves out the fault's length and its exact moment, since one bug shows at many of those.
func scenarioOf(r *analysis.Results, check string) string {
	span := cmp.Or(r.Checks[check].Span, &analysis.Span{From: math.MaxInt64, To: math.MaxInt64})
	canExplain := func(f analysis.FaultEffect) bool { // a lost lock fails stability only if no fault explains it
		return f.Effect && f.At < span.To && check != string(analysis.CheckStability)
	}
	for _, s := range slices.Backward(r.Scenarios) {
		if s.At > span.From {
			continue
		}
		if s.Fault == "" && span.From <= s.At+s.For {
			return s.Name + ", with " + NoFault
		}
		i := slices.IndexFunc(r.Faults, func(f analysis.FaultEffect) bool { return f.Kind == s.Fault && f.At >= s.At })
		if i >= 0 && canExplain(r.Faults[i]) {
			return s.Fault + " of " + victimOf(r.Faults[i])
		}
	}
	// A wait may have begun just before the first fault.
	if i := slices.IndexFunc(r.Faults, canExplain); i >= 0 {
		return r.Faults[i].Kind + " of " + victimOf(r.Faults[i])
	}
	return NoFault
}

func victimOf(f analysis.FaultEffect) string {
	switch f.Doing {
	case "holding":
		return "a holder"
	case "waiting":
		return "a waiter"
	case "releasing":
		return "a node in its release"
	case "serving":
		return "a server"
	case "idle":
		return "an idle node"
	}
	return "a node"
}

// Scenario says what was being staged when the run failed, as in "pause of a holder".
func (f *Failure) Scenario() string { return scenarioOf(f.Outcome.Results, f.Check) }
