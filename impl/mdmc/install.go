package mdmc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dining-chaos/chaos/analysis/names"
)

const maxGroups = 100 // removed ones included, so that a card fits a message

const replaced = "another change to the group has replaced this one"

// Install makes a protocol group at every sidecar. It returns once the group is
// in force, or ctx ends: then the status says what is missing, and the install
// goes on spreading. An error means that nothing was changed.
func (s *Sidecar) Install(ctx context.Context, spec Spec) (GroupStatus, error) {
	return s.install(ctx, spec, true)
}

func (s *Sidecar) install(ctx context.Context, spec Spec, trusted bool) (GroupStatus, error) {
	r, err := spec.compile()
	if err != nil {
		return GroupStatus{}, err
	}
	if r.Command != nil && !trusted {
		return GroupStatus{}, errRemoteCommand
	}
	if err := r.checkCommand(); err != nil {
		return GroupStatus{}, err
	}
	return s.change(ctx, func() (*group, error) {
		g := s.group(r.Name)
		if g != nil && !g.Removed && digest(g.Spec) != digest(r.Spec) {
			return nil, fmt.Errorf("group %s is installed with other settings: swap or remove it, or give this one another group name", r.Name)
		}
		if g == nil && len(s.groups) >= maxGroups {
			return nil, fmt.Errorf("the limit of %d group names is reached: use the name of one that was removed", maxGroups)
		}
		if r.Of != "" {
			if _, err := s.lockGroup(r.Of); err != nil {
				return nil, err
			}
		}
		return s.put(r.Spec), nil
	})
}

// put makes spec the next revision of its group, unless it is the present one.
func (s *Sidecar) put(spec Spec) *group {
	g := s.group(spec.Name)
	s.approve(spec)
	if g == nil || g.Removed {
		next := revision{Number: 1, Spec: spec}
		for _, other := range s.groups {
			next.Rank = max(next.Rank, other.Rank+1)
		}
		if g != nil {
			next.Number += g.Number
		}
		return s.revise(next)
	}
	if digest(g.Spec) == digest(spec) {
		if slices.ContainsFunc(g.scopes, func(sc *scope) bool { return sc.broken != "" }) { // it may start this time
			g.closeScopes()
			s.stale = true
		}
		return g
	}
	return s.revise(revision{Number: g.Number + 1, Rank: g.Rank, Spec: spec})
}

// applyConfigured leaves alone what has been swapped or installed in its place,
// unless the configuration itself has changed since.
func (s *Sidecar) applyConfigured() {
	for _, spec := range s.config.Install {
		g := s.group(spec.Name)
		if g == nil || g.Removed || digest(g.Spec) == digest(spec) ||
			slices.ContainsFunc(s.configured, func(last Spec) bool { return last.Name == spec.Name && digest(last) != digest(spec) }) {
			s.put(spec)
		} else {
			s.log.Warn("a group is already installed with other settings, and stays as it is", "group", spec.Name)
		}
	}
	s.configured = s.config.Install
}

// Remove takes a group out of every sidecar, and lets the calls that it holds go.
// It returns as [Sidecar.Install] does.
func (s *Sidecar) Remove(ctx context.Context, name string) (GroupStatus, error) {
	return s.change(ctx, func() (*group, error) {
		g, err := s.installed(name)
		if err != nil {
			return nil, err
		}
		return s.revise(revision{Number: g.Number + 1, Rank: g.Rank, Removed: true, Spec: Spec{Name: name, Component: g.Spec.Component}}), nil
	})
}

func (s *Sidecar) installed(name string) (*group, error) {
	var valid []string
	for _, g := range s.groups {
		if !g.Removed && g.Spec.Name == name {
			return g, nil
		} else if !g.Removed {
			valid = append(valid, g.Spec.Name)
		}
	}
	return nil, names.Unknown("group", name, valid)
}

// lockGroup takes an empty name for the only one.
func (s *Sidecar) lockGroup(name string) (*group, error) {
	locks := slices.DeleteFunc(slices.Clone(s.groups), func(g *group) bool { return !g.locks() })
	if name == "" && len(locks) == 1 {
		return locks[0], nil
	}
	if name == "" && len(locks) == 0 {
		return nil, errors.New("no lock is installed")
	}
	if name == "" {
		return nil, fmt.Errorf("there are %d lock groups, so say which one is meant", len(locks))
	}
	g, err := s.installed(name)
	if err == nil && !g.locks() {
		return nil, fmt.Errorf("group %s is no lock", name)
	}
	return g, err
}

// change applies an edit, once the groups are known, and waits for it to be in force.
func (s *Sidecar) change(ctx context.Context, edit func() (*group, error)) (status GroupStatus, err error) {
	var g *group
	var made revision
	var strangers string
	waitErr := s.await(ctx, func() bool {
		if strangers = s.strangers(); s.started {
			if g, err = edit(); err == nil {
				made = g.revision
			}
		}
		return s.started
	})
	if waitErr != nil && s.Err() == nil {
		waitErr = fmt.Errorf("nothing was changed: this sidecar has yet to hear from %s", strangers)
	}
	if err := cmp.Or(waitErr, err); err != nil {
		return status, err
	}
	_ = s.await(ctx, func() bool {
		status = g.status()
		if g.after(made) {
			status.InForce, status.Pending = false, []string{replaced}
		}
		return !s.saving && (status.InForce || g.after(made))
	})
	return status, s.Err()
}

// Forget is an operator's word that a suspected sidecar, given by name or
// address, is dead for good and has no call running. Scopes then go on without it.
func (s *Sidecar) Forget(ctx context.Context, name string) (err error) {
	if stopped := s.loop.Do(func() { err = s.forget(name) }); stopped != nil || err != nil {
		return cmp.Or(stopped, err)
	}
	_ = s.await(ctx, s.told) // the others hear of it in time, if not now
	return nil
}

func (s *Sidecar) forget(name string) error {
	address, _ := canonical(name)
	var valid []string
	var found []*member
	for m := range s.others {
		if valid = append(valid, m.name()); m.name() == name || m.Address == address {
			found = append(found, m)
		}
	}
	switch {
	case len(found) == 0:
		return names.Unknown("peer", name, valid)
	case len(found) > 1:
		return fmt.Errorf("%d peers are named %s: give the peer address of the one that is meant", len(found), name)
	case !found[0].suspected:
		return fmt.Errorf("%s is not suspected: if it runs, stop it and it leaves by itself; if it has just died, try again", name)
	}
	found[0].Gone, s.stale = max(found[0].Tenure, 1), true
	return nil
}
