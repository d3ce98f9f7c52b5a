// Package systems is the catalogue of what can be tested. A new system is one
// file here, and one line in a list.
package systems

import (
	"cmp"

	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/harness/plan"
)

var catalogue = []func() trial.System{
	dining, hygienic, ring,
	usersProgram, etcd, redis, redlock, postgres,
	httpServices,
	election, replicas, expense,
}

// All returns the catalogue.
func All() (list []trial.System) {
	for _, system := range catalogue {
		list = append(list, system())
	}
	return list
}

// Resolve checks a plan and makes it whole.
func Resolve(p plan.Plan) (*trial.Trial, error) {
	system, param, err := names.Pick("system", cmp.Or(p.System, "dining"), All())
	if err != nil {
		return nil, trial.Input(p.Blame("system", err))
	}
	if p.System = system.Name; param != "" {
		p.System += ":" + param
	}
	return trial.New(p, system)
}
