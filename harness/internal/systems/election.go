package systems

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/impl/guarded"
	"github.com/dining-chaos/chaos/impl/protocols"
	"github.com/dining-chaos/chaos/nemesis"
)

// A node's merit is drawn from this range.
const leastMerit, mostMerit = 40, 60

// claimEvery keeps the nemesis's target on the leader that outlasted a partition.
const claimEvery = 50 * time.Millisecond

func election() trial.System {
	return trial.System{
		Entry:    names.Entry{Name: "election", Param: "SETTINGS", About: "the best score leads, for a term; as in election:term=1s+quantum=5+noise=2+shift=10s"},
		Topology: "clique", Exclusion: history.Eventual, Suspicions: true,
		Simulated: true, Mesh: true, Elects: true, Lockless: true,
		Mutants: protocols.ElectionMutants(),
		Adjust:  adjustElection, Build: buildElection,
	}
}

func adjustElection(t *trial.Trial) error {
	p := &t.Plan
	if _, err := electionKnobs(t); err != nil {
		return err
	}
	if len(t.Graph.Edges) < len(t.Cast.Links) {
		return p.Blame("topology", errors.New("in an election every node talks to every other, so it takes only a clique"))
	}
	// Nobody eats, and the leader is the one whose loss hurts.
	p.Faults = slices.Clone(p.Faults)
	for i, f := range p.Faults {
		if f.Target == nemesis.Eater || f.Target == "" && !f.Network() {
			p.Faults[i].Target = nemesis.Leader
		}
	}
	return judgeWithoutMeals(t, "leadership")
}

// electionSettings are the protocol's, and how scores move.
type electionSettings struct {
	protocols.ElectionConfig
	noise float64       // the most that a score is off the node's merit
	shift time.Duration // how often a merit is drawn again; 0 for never
}

func electionKnobs(t *trial.Trial) (electionSettings, error) {
	s := electionSettings{protocols.ElectionConfig{Term: time.Second, Quantum: 5}, 2, 10 * time.Second}
	err := turnKnobs(t,
		spanKnob("term", &s.Term, 10*time.Millisecond), knobFor("quantum", &s.Quantum, names.Float, 1e-6, 1e6),
		knobFor("noise", &s.noise, names.Float, 0, 1e6), spanKnob("shift", &s.shift, 0))
	return s, err
}

// score gives each node its own times for a shift. A restart keeps its merit.
func (s electionSettings) score(c *guarded.Component, seed uint64) func() float64 {
	noise, phase := c.Rand("noise"), guarded.Stream(seed, "shift", c.Self()).Float64()
	return func() float64 {
		shifts := 0
		if s.shift > 0 {
			shifts = int(phase + float64(c.Now())/float64(s.shift))
		}
		merit := leastMerit + (mostMerit-leastMerit)*guarded.Stream(seed, fmt.Sprint("merit ", shifts), c.Self()).Float64()
		return merit + s.noise*(2*noise.Float64()-1)
	}
}

func buildElection(m *trial.Member) error {
	config, err := electionKnobs(m.Trial)
	if err != nil {
		return err
	}
	program, watch := m.Node.Program(), m.Protocol(m.Self)
	if config.Suspects, err = protocols.Suspicion(program, watch); err != nil {
		return err
	}
	app, err := program.Add("application", 0)
	if err != nil {
		return err
	}
	app.Record(history.Event{Kind: history.TermLength}.WithValue(int64(config.Term)))
	config.Score = config.score(app, *m.Plan.Seed)
	elector, err := protocols.Election(program, config.ElectionConfig, watch.Neighbours, m.Plan.Mutant)
	if err != nil {
		return err
	}
	next := app.Timer()
	next.After(0)
	app.Async("claim", func() bool { return next.Due() && elector.Leads() }, func() {
		m.Report(trial.Report{Kind: trial.Leading})
		next.After(claimEvery)
	})
	return nil
}
