package mdmc

import (
	"fmt"
	"slices"
)

const statusVersion = 1

// Status is what one sidecar knows.
type Status struct {
	Version int    `json:"chaos_guard_status"`
	Name    string `json:"name"`
	// Ready is false while it holds all calls, having yet to learn what is installed.
	Ready   bool           `json:"ready"`
	Held    int            `json:"held"`
	Peers   []PeerStatus   `json:"peers"`
	Targets []TargetStatus `json:"targets"`
	Groups  []GroupStatus  `json:"groups"`
}

// PeerStatus is another sidecar.
type PeerStatus struct {
	Name      string `json:"name"`
	Address   string `json:"address"`
	Suspected bool   `json:"suspected"`
}

// TargetStatus maps a target to the sidecars that proxy it.
type TargetStatus struct {
	Name   string            `json:"name"`
	Labels map[string]string `json:"labels"`
	Users  []string          `json:"users"`  // beside its consumers
	Beside []string          `json:"beside"` // beside the resource only
	State  map[string]any    `json:"state,omitempty"`
}

// GroupStatus is a protocol group.
type GroupStatus struct {
	Spec
	Revision uint64 `json:"revision"`
	Removed  bool   `json:"removed,omitempty"`
	// Masked says that a lock has the safety condition, and so waits whatever OnSuspect says.
	Masked bool `json:"masked,omitempty"`
	// InForce is the group's witness: every sidecar has it, and every scope is
	// agreed. Unless the group waits, suspected sidecars do not count.
	InForce   bool          `json:"in_force"`
	Unreached []string      `json:"unreached,omitempty"` // sidecars not known to have this revision
	Pending   []string      `json:"pending,omitempty"`   // what else it waits for
	Note      string        `json:"note,omitempty"`
	Relevant  []string      `json:"relevant"`
	Scopes    []ScopeStatus `json:"scopes"`
}

// ScopeStatus is one protocol of a group.
type ScopeStatus struct {
	Targets   []string `json:"targets"`
	Members   []string `json:"members"`
	Suspected []string `json:"suspected,omitempty"`
	// Witness is nil at a sidecar that is no member, and so cannot know.
	Witness *bool  `json:"witness"`
	Detail  string `json:"detail,omitempty"`
}

// Status reports on the sidecar.
func (s *Sidecar) Status() (status Status, err error) {
	err = s.loop.Do(func() {
		status = Status{statusVersion, s.config.Name, s.informed(), len(s.held), []PeerStatus{}, s.targets(), []GroupStatus{}}
		for m := range s.others {
			status.Peers = append(status.Peers, PeerStatus{m.name(), m.Address, m.suspected})
		}
		for _, g := range s.groups {
			if !g.Removed {
				status.Groups = append(status.Groups, g.status())
			}
		}
	})
	return status, err
}

func (s *Sidecar) targets() (list []TargetStatus) {
	var all []string
	for c := range s.cards {
		for _, p := range c.Proxies {
			all = append(all, p.Target)
		}
	}
	for _, target := range sortedSet(all) {
		it := s.item(target)
		t := TargetStatus{target, it.Labels, []string{}, []string{}, it.State}
		for c := range s.cards {
			if c.uses(target) {
				t.Users = append(t.Users, c.Name)
			} else if slices.ContainsFunc(c.Proxies, func(p mapping) bool { return p.Target == target }) {
				t.Beside = append(t.Beside, c.Name)
			}
		}
		slices.Sort(t.Users)
		list = append(list, t)
	}
	return list
}

func (g *group) status() GroupStatus {
	s := g.sidecar
	status := GroupStatus{
		Spec: g.Spec, Revision: g.Number, Removed: g.Removed, Masked: g.masked, Note: g.note,
		Relevant: append([]string{}, g.relevant...), Scopes: []ScopeStatus{},
	}
	if why := g.pending(); why != "" {
		status.Pending = append(status.Pending, s.config.Name+": "+why)
	}
	reached := true
	for m := range s.others {
		theirs := m.Card.group(g.Spec.Name)
		if !m.current() || m.version == 0 || g.after(theirs.revision) {
			status.Unreached = append(status.Unreached, m.name())
			reached = reached && g.excuses(m)
		} else if theirs.Pending != "" && !g.excuses(m) {
			status.Pending = append(status.Pending, m.name()+": "+theirs.Pending)
		}
	}
	settled := reached && len(status.Pending) == 0
	for _, v := range g.views {
		status.Scopes = append(status.Scopes, g.scopeStatus(v))
		if awaited := g.awaited(v); len(awaited) > 0 && settled {
			status.Pending = append(status.Pending, fmt.Sprintf("%s: earlier calls to %s have yet to end", s.names(awaited), v.targets[0]))
		}
	}
	g.addTended(&status)
	status.InForce = reached && len(status.Pending) == 0
	return status
}

func (g *group) scopeStatus(v view) ScopeStatus {
	status := ScopeStatus{Targets: v.targets}
	for _, st := range v.seats {
		name := g.sidecar.nameOf(st)
		if status.Members = append(status.Members, name); st.member != nil && g.suspects(st.member.id) {
			status.Suspected = append(status.Suspected, name)
		}
	}
	slices.Sort(status.Members)
	switch sc := g.scope(v); {
	case sc != nil:
		holds, detail := sc.protocol.show(sc.broken)
		status.Witness, status.Detail = new(holds && sc.running()), detail
	case v.own() != nil:
		status.Witness = new(false)
	default:
		status.Detail = "see the status of a member"
	}
	return status
}
