package explore

import (
	"math/rand/v2"

	"github.com/dining-chaos/chaos/harness/plan"
)

// systemSettings are drawn for a built-in system that was named with none, besides its defaults.
var systemSettings = map[string][]string{
	"election": {"noise=10", "term=200ms+noise=10", "term=200ms+shift=1s"},
	"replicas": {"rp2=off", "boot=50ms+life=300ms"},
	"expense":  {"busy=0", "busy=90", "least=2ms+bound=50ms"},
}

func drawSystemSettings(r *rand.Rand, p *plan.Plan, system string) {
	if r.IntN(2) == 0 {
		p.System = system + ":" + anyOf(r, systemSettings[system])
	}
}
