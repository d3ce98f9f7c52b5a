// Package trial is what the live and the simulated runtime share: a plan made
// whole, the nodes that it builds, and the director that plays its schedule.
package trial

import (
	"errors"
	"slices"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness/plan"
	"github.com/dining-chaos/chaos/impl/protocols"
	"github.com/dining-chaos/chaos/nemesis"
	"github.com/dining-chaos/chaos/workloads"
	"github.com/dining-chaos/chaos/workloads/topology"
)

// Trial is a plan that has been checked, with all that follows from it.
type Trial struct {
	Plan       plan.Plan // has every setting
	System     System
	Graph      topology.Graph
	Neighbours [][]history.Node
	Load       workloads.Load
	Cast       nemesis.Cast
	Header     history.Header
}

// ErrInput matches the errors that are the user's to mend.
var ErrInput = errors.New("bad input")

type inputError struct{ error }

func (inputError) Is(target error) bool { return target == ErrInput }
func (e inputError) Unwrap() error      { return e.error }

// Input marks err, if any, as matching [ErrInput].
func Input(err error) error {
	if err == nil {
		return nil
	}
	return inputError{err}
}

// Protocol returns the settings of a node's built-in protocols.
func (t *Trial) Protocol(self history.Node) protocols.Config {
	return protocols.Config{
		Neighbours: t.Neighbours[self],
		Lower:      t.Plan.Lower,
		Detector:   t.Plan.Detector,
		Heartbeat:  t.Plan.Heartbeat,
		Trace:      t.judges("forks") || t.judges("overtaking"),
	}
}

func (t *Trial) judges(check string) bool {
	return slices.Contains(t.Header.Checks, check) && !slices.Contains(t.Header.Skip, check)
}

// Change is an install or a swap.
type Change struct {
	plan.Timed
	Swap bool
}

// Changes lists the plan's installs, then its swaps. A [Command] names one by its place.
func (t *Trial) Changes() (list []Change) {
	for _, c := range t.Plan.Install {
		list = append(list, Change{c, false})
	}
	for _, c := range t.Plan.Swap {
		list = append(list, Change{c, true})
	}
	return list
}
