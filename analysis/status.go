package analysis

import (
	"cmp"
	"slices"

	"github.com/dining-chaos/chaos/analysis/internal/check"
)

// Unknown means that the run holds too little evidence either way.
const (
	Pass    = check.Passed
	Unknown = check.Undecided
	Fail    = check.Failed
)

// Worst returns Fail before Unknown before Pass. Anything else counts as Unknown.
func Worst(a, b Status) Status {
	switch {
	case a == Fail || b == Fail:
		return Fail
	case a == Pass && b == Pass:
		return Pass
	}
	return Unknown
}

func (r *Results) worstCheck() Status {
	if len(r.Checks) == 0 {
		return Unknown
	}
	worst := Pass
	for _, c := range r.Checks {
		worst = Worst(worst, c.Status)
	}
	return worst
}

// restates pairs the checks that report one violation in two ways.
var restates = map[CheckName]CheckName{CheckLinearizable: CheckExclusion, CheckExclusion: CheckLinearizable}

// Outcome is what an exit code follows: the verdict, unless failures were expected.
//
// Then it is Pass if each expected check failed and no other did, Fail if one
// of them passed or another failed, and otherwise Unknown. Expecting exclusion
// or linearizable to fail lets the other fail too. A failure often leaves other
// checks unknown, which is accepted. If health is unknown, though, the run was cut
// short or met no fault, so an expected failure may have been yet to come.
func (r *Results) Outcome() Status {
	if len(r.ExpectFail) == 0 {
		return r.Verdict
	}
	outcome := Pass
	for _, name := range r.ExpectFail {
		if status := r.Checks[name].Status; status == Pass && r.Checks[string(CheckHealth)].Status != Unknown {
			return Fail
		} else if status != Fail {
			outcome = Unknown
		}
	}
	for name, c := range r.Checks {
		expected := slices.Contains(r.ExpectFail, name) || slices.Contains(r.ExpectFail, cmp.Or(string(restates[CheckName(name)]), name))
		if !expected && (c.Status == Fail || CheckName(name) == CheckHealth) {
			outcome = Worst(outcome, c.Status)
		}
	}
	return outcome
}
