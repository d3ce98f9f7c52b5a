package systems

import (
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/impl/protocols"
)

func ring() trial.System {
	return adaptable(trial.System{
		Entry:    names.Entry{Name: "ring", About: "the dynamic token ring: one lock for all, which reforms around suspected nodes"},
		Topology: "clique", Exclusion: history.Eventual, Suspicions: true, Global: true,
		Simulated: true, Mesh: true,
		Mutants: protocols.RingMutants(),
		Build: func(m *trial.Member) error {
			config := m.Protocol(m.Self)
			config.Neighbours = everyoneElse(m)
			r, err := protocols.TokenRing(m.Node.Program(), m.Port, config)
			if err != nil {
				return err
			}
			return plant(m, r)
		},
	})
}

func everyoneElse(m *trial.Member) (others []history.Node) {
	for n := range history.Node(m.Plan.Nodes) {
		if n != m.Self {
			others = append(others, n)
		}
	}
	return others
}
