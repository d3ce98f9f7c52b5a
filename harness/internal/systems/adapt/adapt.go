// Package adapt is what dining and the ring share: their settings, and the
// swaps and installs that change them while they run.
package adapt

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/harness/plan"
	"github.com/dining-chaos/chaos/harness/system"
	"github.com/dining-chaos/chaos/impl/protocols"
)

// installChecks gives the check that judges each install.
var installChecks = []struct {
	install string
	check   analysis.CheckName
}{{"monitor", analysis.CheckMonitor}, {"auto-swap", analysis.CheckPreference}, {"mask", analysis.CheckMasking}}

// Allow lets dining or the ring take swaps and installs. A plan with
// neither runs the bare lock.
func Allow(s system.System) system.System {
	s.Swaps, s.Installs = protocols.Swaps(), protocols.Installs()
	s.Mutants = append(s.Mutants, protocols.AdaptableMutants("swap")...)
	for _, entry := range s.Installs {
		s.Mutants = append(s.Mutants, protocols.AdaptableMutants(entry.Name)...)
	}
	s.Configure = configure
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

// laterDetectors lists the failure detectors that may come in during the run.
func (c changes) laterDetectors() []string {
	if better := c.installs["monitor"]; better != "" {
		return append([]string{better}, c.detectors...)
	}
	return c.detectors
}

func configure(s *system.System, _ string, p plan.Plan) error {
	c := changesOf(p)
	s.Validate = func(r *system.Run) error { return c.check(s.Name, r.Plan.Plan) }
	if len(p.Swap)+len(p.Install) > 0 {
		c.configure(s, p)
	}
	// The check takes a detector to adapt unless the history names it, as that of a simulated run does with all but the monitor's.
	unnamed := []string{c.installs["monitor"]}
	if !p.Sim {
		unnamed = append(c.laterDetectors(), p.Detector)
	}
	if !slices.ContainsFunc(unnamed, neverAdapts) {
		s.Checks = append(slices.Clip(s.Checks), analysis.CheckAdaptation)
	}
	return nil
}

func neverAdapts(detector string) bool {
	kind, _, _ := names.Pick("detector", detector, protocols.Detectors())
	return detector != "" && kind.Name != "adaptive"
}

// configure puts the lock behind a switch, and lists the checks that judge these changes.
func (c changes) configure(s *system.System, p plan.Plan) {
	if c.swapsLock() {
		// Overtaking is bounded within one diner's heights, which a swap starts
		// afresh. Forks are sure to leave evidence only if dining is the last lock.
		s.Global, s.Mesh, s.Local, s.Heights, s.Checks = true, true, false, false, nil
		s.Dining = len(c.locks) > 0 && c.locks[len(c.locks)-1] == "dining"
		if s.Dining {
			s.Checks = []analysis.CheckName{analysis.CheckForks}
		}
	}
	s.Checks = slices.Clone(s.Checks)
	if len(p.Swap) > 0 {
		s.Checks = append(s.Checks, analysis.CheckSwap)
	}
	for _, pair := range installChecks {
		if c.has(pair.install) {
			s.Checks = append(s.Checks, pair.check)
		}
	}
	for _, detector := range c.laterDetectors() {
		timeout, _ := protocols.FirstTimeout(detector, p.Heartbeat) // check names what is wrong with it
		s.MinPatience = max(s.MinPatience, 4*timeout)
	}
	s.Build = func(n *system.Node) error { return build(n, s.Name, s.Mesh) }
}

// check refuses changes that would do nothing, or work against each other.
func (c changes) check(lock string, p plan.Plan) error {
	if c.has("monitor") && p.Drift != nil && *p.Drift > 0 {
		return p.Blame("drift", errors.New("the monitor finds overlaps by comparing two nodes' times, so it needs clocks that agree"))
	}
	for _, swap := range p.Swap {
		if err := protocols.CheckSwap(swap.Name); err != nil {
			return p.Blame("swap", fmt.Errorf("%v: %w", swap, err))
		}
	}
	better := c.installs["monitor"]
	switch {
	case c.lowers && lock != "dining" && !slices.Contains(c.locks, "dining") && !c.has("auto-swap"):
		return p.Blame("swap", errors.New("only dining has a Lower strategy, and this run never uses it"))
	case c.has("auto-swap") && len(c.locks) > 0:
		return p.Blame("swap", errors.New("auto-swap chooses the lock, so leave out the swap to "+c.locks[0]))
	case better != "" && len(c.detectors) > 0:
		return p.Blame("swap", errors.New("the monitor chooses the detector, so leave out its parameter or the swap"))
	case c.has("mask") && c.swapsLock():
		return p.Blame("install", errors.New("mask cannot go with a swap of the lock, which proceeds without suspected nodes"))
	}
	setting := "swap"
	if better != "" {
		setting = "install"
	}
	for _, detector := range c.laterDetectors() {
		if _, err := protocols.FirstTimeout(detector, p.Heartbeat); err != nil {
			return p.Blame(setting, err)
		}
	}
	return p.Blame("mutant", c.checkMutant(p.Mutant))
}

func (c changes) checkMutant(mutant string) error {
	of := func(part string) bool { return slices.Contains(names.Of(protocols.AdaptableMutants(part)), mutant) }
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
