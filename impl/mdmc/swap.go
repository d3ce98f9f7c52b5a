package mdmc

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dining-chaos/chaos/analysis/names"
)

// Swap changes a lock under load. What it becomes is the name of another lock,
// lower=STRATEGY or detector=KIND. The group may be left empty if there is only
// one lock group. It returns as [Sidecar.Install] does, or with an error if it
// lost to another change.
func (s *Sidecar) Swap(ctx context.Context, name, to string) (GroupStatus, error) {
	var g *group
	status, err := s.change(ctx, func() (_ *group, err error) {
		g, err = s.swap(name, to)
		return g, err
	})
	if err != nil || !slices.Contains(status.Pending, replaced) {
		return status, err
	}
	// The other change may have been made on top of this one.
	lost := false
	_ = s.await(ctx, func() bool {
		if status, lost = g.status(), !g.locks(); !lost {
			spec, err := g.swapped(to)
			lost = err != nil || digest(spec) != digest(g.Spec)
		}
		return lost || (!s.saving && status.InForce)
	})
	if lost {
		return GroupStatus{}, fmt.Errorf("another change to group %s came at the same time, and won: order this swap again", status.Name)
	}
	return status, s.Err()
}

func (s *Sidecar) swap(name, to string) (*group, error) {
	g, err := s.lockGroup(name)
	if err != nil {
		return nil, err
	}
	spec, err := g.swapped(to)
	if err != nil {
		return nil, err
	}
	return s.put(spec), nil
}

// swapped is a lock's spec with one part replaced.
func (g *group) swapped(to string) (Spec, error) {
	spec := g.Spec
	key, value, hasValue := strings.Cut(to, "=")
	switch key, value = strings.ToLower(strings.TrimSpace(key)), strings.TrimSpace(value); {
	case !hasValue:
		spec.Component = to
		if f, _, err := names.Pick("component", to, registry); err == nil && !f.Kind.locks() {
			return spec, fmt.Errorf("a lock can be swapped only for another, and %s is none", f.Name)
		}
	case key == "lower" && g.recipe.factory.Name == ringFactory.Name:
		return spec, fmt.Errorf("group %s runs ring, which has no Lower strategy", g.Spec.Name)
	case key == "lower":
		spec.Lower = value
	case key == "detector":
		spec.Detector = value
	default:
		return spec, names.Unknown("part to swap", key, []string{"lower", "detector"})
	}
	r, err := spec.compile()
	return r.Spec, err
}
