package systems

import (
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/harness/plan"
	"github.com/dining-chaos/chaos/impl/protocols"
)

var innerChecks = []string{"forks", "overtaking"}

func dining() trial.System {
	return adaptable(trial.System{
		Entry:    names.Entry{Name: "dining", About: "wait-free dining under eventual weak exclusion"},
		Topology: "ring", Exclusion: history.Eventual, Suspicions: true, Checks: innerChecks,
		Simulated: true, Local: true,
		Mutants: protocols.DiningMutants(true),
		Build: func(m *trial.Member) error {
			d, err := protocols.WaitFree(m.Node.Program(), m.Port, m.Protocol(m.Self))
			if err != nil {
				return err
			}
			return plant(m, d)
		},
	})
}

func hygienic() trial.System {
	return trial.System{
		Entry:    names.Entry{Name: "hygienic", About: "dining without a detector: strict, and starves after a crash"},
		Topology: "ring", Exclusion: history.Strict, Checks: innerChecks,
		Simulated: true, Local: true,
		Mutants:  protocols.DiningMutants(false),
		Installs: []names.Entry{{Name: "detector", About: "weakens the guard of Action 5, which makes the diners wait-free"}},
		For: func(s trial.System, p plan.Plan) trial.System {
			if len(p.Install) > 0 {
				s.Exclusion, s.Suspicions = history.Eventual, true
			}
			return s
		},
		Build: func(m *trial.Member) error {
			d, err := protocols.Hygienic(m.Node.Program(), m.Port, m.Protocol(m.Self))
			if err != nil {
				return err
			}
			m.Apply = func(_ trial.Change, done func()) error {
				defer done()
				return d.AddDetector()
			}
			return plant(m, d)
		},
	}
}

func plant(m *trial.Member, in interface{ Plant(string) error }) error {
	if m.Plan.Mutant == "" {
		return nil
	}
	return in.Plant(m.Plan.Mutant)
}
