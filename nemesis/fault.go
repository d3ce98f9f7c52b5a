// Package nemesis decides which faults happen when, and injects them.
//
// A schedule is plain data, drawn from a seed or written in a plan. Each of its faults has a kind, which says what is
// done (one file each, kind_*.go), and a scenario, which brings about the situation in which it is done (scenario_*.go).
// An [Injector] plays the scenarios on a [Runtime], which is real processes or the simulator.
package nemesis

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
)

// MaxFaults bounds a schedule.
const MaxFaults = 1000

// Fault is one entry of a schedule.
type Fault struct {
	Kind   string
	Target string // a name, or a scenario that chooses one; empty for the kind's default
	At     time.Duration
	For    time.Duration // until it is healed; a crash has none

	When   Moment        // what it waits for from At on
	Step   int           // which message of that acquire, renewal or release, counting requests and replies from 1
	Within time.Duration // how long it may wait; a sixth of the duration unless given
	// Optional lets any other fault of the same kind make up for this one, if its scenario cannot be staged.
	Optional bool
	// AfterRecovery makes it wait until the earlier scenarios have ended, and every live node has since had a turn.
	AfterRecovery bool

	Shape string   // of a partition; isolate unless given
	Peer  string   // the other end, for the shapes edge and one-way
	Group []string // one side, for the shapes halves and bridge

	Delay, Jitter time.Duration // of a delay
	Loss          float64       // of a loss: the chance that a packet is dropped
	Wipe          bool          // a restarted server loses its data
	Replaced      bool          // a crashed node gets a new process before the next fault that waits for a recovery
	By            time.Duration // of a skew: how far the clock jumps; below 0 for back
}

// Does reports whether the fault's kind has any of those traits.
func (f Fault) Does(oneOf ...history.Trait) bool { return f.kind().traits.Has(oneOf...) }

// OnLinks reports whether the fault acts on traffic.
func (f Fault) OnLinks() bool { return f.kind().traits.OnLinks() }

// Restarts reports whether the fault kills a process and starts another.
func (f Fault) Restarts() bool { return f.Does(history.Kills) && !f.Does(history.Permanent) }

// NeedsLinks reports whether the fault or its scenario acts on traffic, or waits for a message.
func (f Fault) NeedsLinks() bool {
	s := scenarioNamed(string(f.When))
	return f.OnLinks() || s != nil && (s.ofAMessage || s.stallsLinks)
}

func (f Fault) unaimed() bool { return f.Target == "" && f.When == "" }

func (f Fault) target() string {
	if f.When != "" && f.kind().scenario == nil {
		return cmp.Or(f.Target, Random)
	}
	return cmp.Or(f.Target, f.kind().target)
}

// Check says what is wrong with the fault in a run on that cluster. Faults must be over by duration.
func (f Fault) Check(cluster Cluster, duration time.Duration) error {
	k, param, err := names.Pick("fault", f.Kind, kinds)
	switch {
	case err != nil:
		return err
	case param != "":
		return fmt.Errorf("write kind: %s, and give %q as shape or target", k.Name, param)
	case f.At < 0 || f.For < 0 || f.At+f.For > duration:
		return fmt.Errorf("it lasts until %v, but faults must be over by the duration, %v", f.At+f.For, duration)
	case k.traits.Has(history.Permanent) && f.For != 0:
		return fmt.Errorf("a %s is for good and takes no `for`; a restart comes back", k.Name)
	case f.AfterRecovery && len(cluster.Conflicts) == 0:
		return fmt.Errorf("`after-recovery`: %w", errNoClient)
	case k.lasts() && f.For == 0:
		return fmt.Errorf("a %s needs `for`: how long it lasts", k.Name)
	}
	for _, other := range kinds {
		if other.Name != k.Name && other.hasOwnKeys != nil && other.hasOwnKeys(f) {
			return fmt.Errorf("only a %s takes %s", other.Name, other.ownKeys)
		}
	}
	if k.check != nil {
		err = k.check(f, cluster)
	}
	return cmp.Or(k.unavailable(cluster), err, cluster.checkTarget(f.target()), f.checkScenario(cluster))
}

// Check says what is wrong with a schedule.
func Check(schedule []Fault, cluster Cluster, duration time.Duration) error {
	if len(schedule) > MaxFaults {
		return fmt.Errorf("%d faults are past the limit of %d", len(schedule), MaxFaults)
	}
	for i, f := range schedule {
		if err := f.Check(cluster, duration); err != nil {
			return &Error{i, f, err}
		}
	}
	if lost := permanentCrashes(schedule, cluster); lost >= cluster.Nodes {
		return fmt.Errorf("%d crashes would leave none of the %d nodes; at most all but one may crash", lost, cluster.Nodes)
	}
	return nil
}

func permanentCrashes(schedule []Fault, cluster Cluster) (lost int) {
	for _, f := range schedule {
		if !f.Does(history.Permanent) || f.Replaced || cluster.IsServer(f.Target) {
			continue
		}
		bringsBack := func(g Fault) bool {
			return g.Restarts() && !g.Does(history.Terminates) && g.Target == f.Target && g.At >= f.At
		}
		if cluster.drawn(f.target()) || !slices.ContainsFunc(schedule, bringsBack) {
			lost++
		}
	}
	return lost
}

// Error says which fault of a schedule is invalid, and why.
type Error struct {
	Index int // its place in the schedule
	Fault Fault
	Err   error
}

func (e *Error) Error() string {
	return fmt.Sprintf("fault %d (%s at %v): %v", e.Index+1, e.Fault.Kind, e.Fault.At, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

var errNoClient = errors.New("it is aimed at the use of a lock, and this system has no client that could be steered there")
