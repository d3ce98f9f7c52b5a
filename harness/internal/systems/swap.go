package systems

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/harness/plan"
	"github.com/dining-chaos/chaos/impl/protocols"
)

// installChecks gives the check that judges each install.
var installChecks = []struct{ install, check string }{{"monitor", "monitor"}, {"auto-swap", "preference"}, {"mask", "masking"}}

// adaptable lets dining or the ring take swaps and installs. A plan with
// neither runs the bare lock.
func adaptable(s trial.System) trial.System {
	s.Swaps, s.Installs = protocols.Swaps(), protocols.Installs()
	s.Mutants = append(s.Mutants, protocols.AdaptableMutants("swap")...)
	for _, entry := range s.Installs {
		s.Mutants = append(s.Mutants, protocols.AdaptableMutants(entry.Name)...)
	}
	s.For, s.Adjust = adapt, checkChanges
	return s
}

// changes is what a plan does to a running lock.
type changes struct {
	locks     []string // swapped to, in order of time
	lowers    bool
	detectors []string
	installs  map[string]string // each one's parameter
}

func changesOf(p plan.Plan) changes {
	c := changes{installs: map[string]string{}}
	for _, swap := range slices.SortedStableFunc(slices.Values(p.Swap), func(a, b plan.Timed) int { return cmp.Compare(a.At, b.At) }) {
		key, value, _ := strings.Cut(swap.Name, "=")
		switch entry, _, _ := names.Pick("swap", key, protocols.Swaps()); entry.Name {
		case "lower":
			c.lowers = true
		case "detector":
			c.detectors = append(c.detectors, value)
		default:
			c.locks = append(c.locks, entry.Name)
		}
	}
	for _, install := range p.Install {
		entry, param, _ := names.Pick("install", install.Name, protocols.Installs())
		c.installs[entry.Name] = param
	}
	return c
}

func (c changes) has(install string) bool {
	_, ok := c.installs[install]
	return ok
}

func (c changes) swapsLock() bool { return len(c.locks) > 0 || c.has("auto-swap") }

func adapt(s trial.System, p plan.Plan) trial.System {
	if len(p.Swap)+len(p.Install) == 0 {
		return s
	}
	c := changesOf(p)
	if c.swapsLock() {
		// Overtaking is bounded within one diner's heights, which a swap starts
		// afresh. Forks are sure to leave evidence only if dining has the last word.
		s.Global, s.Mesh, s.Local, s.Checks = true, true, false, nil
		if len(c.locks) > 0 && c.locks[len(c.locks)-1] == "dining" {
			s.Checks = []string{"forks"}
		}
	}
	if s.Checks = slices.Clone(s.Checks); len(p.Swap) > 0 {
		s.Checks = append(s.Checks, "swap")
	}
	for _, pair := range installChecks {
		if c.has(pair.install) {
			s.Checks = append(s.Checks, pair.check)
		}
	}
	s.Build = buildAdaptable
	return s
}

func buildAdaptable(m *trial.Member) error {
	config := m.Protocol(m.Self)
	config.Clique = 2*len(m.Graph.Edges) == m.Plan.Nodes*(m.Plan.Nodes-1)
	others := config.Neighbours
	if m.System.Mesh {
		others = everyoneElse(m)
	}
	a, err := protocols.NewAdaptable(m.Node.Program(), m.Port, config, m.System.Name, others)
	if err != nil {
		return err
	}
	m.Apply = func(c trial.Change, done func()) error {
		if c.Swap {
			return a.Swap(c.Name, done)
		}
		defer done()
		return a.Install(c.Name)
	}
	return plant(m, a)
}

// checkChanges refuses changes that would do nothing, or work against each other.
func checkChanges(t *trial.Trial) error {
	p, c := &t.Plan, changesOf(t.Plan)
	for _, swap := range p.Swap {
		if err := protocols.CheckSwap(swap.Name); err != nil {
			return p.Blame("swap", fmt.Errorf("%v: %w", swap, err))
		}
	}
	better := c.installs["monitor"]
	switch {
	case c.lowers && t.System.Name != "dining" && !slices.Contains(c.locks, "dining") && !c.has("auto-swap"):
		return p.Blame("swap", errors.New("only dining has a Lower strategy, and this run never uses it"))
	case c.has("auto-swap") && len(c.locks) > 0:
		return p.Blame("swap", errors.New("auto-swap chooses the lock, so leave out the swap to "+c.locks[0]))
	case better != "" && len(c.detectors) > 0:
		return p.Blame("swap", errors.New("the monitor chooses the detector, so leave out its parameter or the swap"))
	case c.has("mask") && c.swapsLock():
		return p.Blame("install", errors.New("mask cannot go with a swap of the lock, which proceeds without suspected nodes"))
	}
	if better != "" {
		if err := allowFor(t, better); err != nil {
			return p.Blame("install", err)
		}
	}
	for _, detector := range c.detectors {
		if err := allowFor(t, detector); err != nil {
			return p.Blame("swap", err)
		}
	}
	return p.Blame("mutant", c.checkMutant(p.Mutant))
}

// allowFor lets a default patience outlast a detector that comes in later.
func allowFor(t *trial.Trial, detector string) error {
	timeout, err := protocols.FirstTimeout(detector, t.Plan.Heartbeat)
	if slices.Contains(t.Plan.Derived, "patience") {
		t.Plan.Patience = max(t.Plan.Patience, 4*timeout)
		t.Header.Patience = t.Plan.Patience
	}
	return err
}

func (c changes) checkMutant(mutant string) error {
	of := func(part string) bool {
		return slices.ContainsFunc(protocols.AdaptableMutants(part), func(e names.Entry) bool { return e.Name == mutant })
	}
	if of("swap") && !c.swapsLock() {
		return fmt.Errorf("%s needs a swap of the lock, such as --swap ring@3s", mutant)
	}
	for _, pair := range installChecks {
		if of(pair.install) && !c.has(pair.install) {
			return fmt.Errorf("%s needs --install %s@TIME", mutant, pair.install)
		}
	}
	return nil
}
