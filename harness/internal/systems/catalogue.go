// Package systems is the catalogue of what can be tested. A new system is one
// file here, and one line in a list.
package systems

import (
	"cmp"

	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/harness/plan"
)

// All returns the catalogue.
func All() []trial.System {
	return []trial.System{
		dining(),
		hygienic(),
	}
}

// Resolve checks a plan and makes it whole.
func Resolve(p plan.Plan) (*trial.Trial, error) {
	system, _, err := names.Pick("system", cmp.Or(p.System, "dining"), All())
	if err != nil {
		return nil, trial.Input(p.Blame("system", err))
	}
	return trial.New(p, system)
}
