package protocols

import (
	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/impl/guarded"
	"github.com/dining-chaos/chaos/impl/internal/election"
	"github.com/dining-chaos/chaos/impl/internal/expense"
	"github.com/dining-chaos/chaos/impl/internal/replicas"
)

// The components that maintain a system, and their settings.
type (
	// Elector is one member's part in a motivated leader election.
	Elector = election.Elector
	// ElectionConfig gives it a score, a failure detector, a term and a quantum.
	ElectionConfig = election.Config

	// Replicator keeps enough servers running, with RP1 and RP2.
	Replicator = replicas.Replicator
	// ReplicasConfig gives it its thresholds, and a way to start a server.
	ReplicasConfig = replicas.Config
	// Server numbers a replicator's servers.
	Server = replicas.Server

	// Poller polls a condition as often as its answers warrant.
	Poller = expense.Poller
	// ExpenseConfig gives it its limits, and a way to poll.
	ExpenseConfig = expense.Config
)

// DefaultReplicas has the default thresholds, and no way to start a server.
func DefaultReplicas() ReplicasConfig { return ReplicasConfig{Limits: replicas.DefaultLimits} }

// DefaultExpense has the default limits, and no way to poll.
func DefaultExpense() ExpenseConfig { return ExpenseConfig{Limits: expense.DefaultLimits} }

// Suspicion installs a failure detector that watches config.Neighbours, and returns the function that says whom it suspects.
func Suspicion(p *guarded.Program, config Config) (suspects func(guarded.Peer) bool, _ error) {
	d, err := addDetector(p, config)
	if err != nil {
		return nil, err
	}
	return d.Suspects, nil
}

// Election installs an elector among members, with the bug named mutant, if any.
func Election(p *guarded.Program, config ElectionConfig, members []guarded.Peer, mutant string) (*Elector, error) {
	return electionMutants.install(p, "election", mutant, func(c *guarded.Component) *Elector { return election.New(c, config, members) })
}

// Replicas installs a replicator, with the bug named mutant, if any.
func Replicas(p *guarded.Program, config ReplicasConfig, mutant string) (*Replicator, error) {
	if err := config.Check(); err != nil {
		return nil, err
	}
	return replicasMutants.install(p, "replicas", mutant, func(c *guarded.Component) *Replicator { return replicas.New(c, config) })
}

// Expense installs a poller, with the bug named mutant, if any.
func Expense(p *guarded.Program, config ExpenseConfig, mutant string) (*Poller, error) {
	if err := config.Check(); err != nil {
		return nil, err
	}
	return expenseMutants.install(p, "expense", mutant, func(c *guarded.Component) *Poller { return expense.New(c, config) })
}

// ElectionMutants describes the bugs that can be planted in an elector.
func ElectionMutants() []names.Entry { return names.Entries(electionMutants) }

// ReplicasMutants describes the bugs that can be planted in a replicator.
func ReplicasMutants() []names.Entry { return names.Entries(replicasMutants) }

// ExpenseMutants describes the bugs that can be planted in a poller.
func ExpenseMutants() []names.Entry { return names.Entries(expenseMutants) }

var (
	electionMutants = mutants[*Elector]{
		{names.Entry{Name: "ignore-score", About: "elects by id alone"}, election.IgnoreScore},
		{names.Entry{Name: "both-win", About: "lets each of two equal candidates win the tie"}, election.BothWin},
		{names.Entry{Name: "unfrozen", About: "changes its ballot within a term"}, election.Unfrozen},
		{names.Entry{Name: "short-term", About: "elects again whenever a score moves"}, election.ShortTerm},
		{names.Entry{Name: "keep-dead-leader", About: "does not replace a suspected leader"}, election.KeepDeadLeader},
	}
	replicasMutants = mutants[*Replicator]{
		{names.Entry{Name: "never-replace", About: "starts servers at start-up only"}, replicas.NeverReplace},
		{names.Entry{Name: "overshoot", About: "starts one server past max, as RP1 is printed"}, replicas.Overshoot},
		{names.Entry{Name: "no-cap", About: "raises its thresholds past the cap"}, replicas.NoCap},
	}
	expenseMutants = mutants[*Poller]{
		{names.Entry{Name: "no-bound", About: "polls ever less often while the answer is no"}, expense.NoBound},
	}
)

// mutants lists the bugs that can be planted in a T.
type mutants[T any] []struct {
	names.Entry
	plant func(T)
}

// plantIn plants the bug of that name in target.
func (list mutants[T]) plantIn(target T, name string) error {
	m, _, err := names.Pick("mutant", name, list)
	if err == nil {
		m.plant(target)
	}
	return err
}

func (list mutants[T]) install(p *guarded.Program, name, mutant string, build func(*guarded.Component) T) (built T, _ error) {
	plant := func(T) {}
	if mutant != "" {
		bug, _, err := names.Pick("mutant", mutant, list)
		if err != nil {
			return built, err
		}
		plant = bug.plant
	}
	c, err := p.Add(name, 0)
	if err == nil {
		built = build(c)
		plant(built)
	}
	return built, err
}
