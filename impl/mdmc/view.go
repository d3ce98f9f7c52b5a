package mdmc

import (
	"cmp"
	"slices"

	"github.com/dining-chaos/chaos/impl/guarded"
)

// view is a scope as it should be, going by the cards held.
type view struct {
	id      uint64 // the same wherever the view is
	targets []string
	seats   []seat
}

// seat is a member of a scope. A restart makes another seat, and so another view.
type seat struct {
	Address     string
	Incarnation guarded.Incarnation
	Targets     []string
	member      *member // nil for this sidecar
}

// own returns this sidecar's targets in the view.
func (v view) own() []string {
	for _, st := range v.seats {
		if st.member == nil {
			return st.Targets
		}
	}
	return nil
}

// checkScope is ScopeCheckRL: it gives every relevant target a view.
func (g *group) checkScope() {
	g.views = nil
	for _, targets := range g.partition() {
		seats := g.seats(targets)
		if g.recipe.factory.Kind != Local && g.sidecar.config.Mutant != skipAgreement {
			g.addView(targets, seats)
			continue
		}
		for i := range seats {
			g.addView(targets, seats[i:i+1])
		}
	}
}

func (g *group) addView(targets []string, seats []seat) {
	if len(seats) > 0 {
		g.views = append(g.views, view{digest([]uint64{digest(g.revision), digest(seats)}), targets, seats})
	}
}

// partition puts each target in a set of its own, or joins those that share a user.
func (g *group) partition() (sets [][]string) {
	for _, target := range g.relevant {
		sets = append(sets, []string{target})
	}
	if len(sets) == 0 || g.recipe.factory.Kind != JointLock {
		return sets
	}
	for c := range g.sidecar.cards {
		var joined []string
		sets = slices.DeleteFunc(sets, func(set []string) bool {
			used := slices.ContainsFunc(set, c.uses)
			if used {
				joined = append(joined, set...)
			}
			return used
		})
		if joined != nil {
			sets = append(sets, sortedSet(joined))
		}
	}
	return sets
}

func (g *group) seats(targets []string) (seats []seat) {
	for c, m := range g.sidecar.cards {
		st := seat{Address: c.Address, Incarnation: c.Incarnation, member: m}
		if m != nil {
			st.Incarnation = m.Life
		}
		for _, p := range c.Proxies {
			if slices.Contains(targets, p.Target) && (p.Side != Resource || g.recipe.factory.Kind == Local) {
				st.Targets = append(st.Targets, p.Target)
			}
		}
		if st.Targets = sortedSet(st.Targets); len(st.Targets) > 0 {
			seats = append(seats, st)
		}
	}
	slices.SortFunc(seats, func(a, b seat) int { return cmp.Compare(a.Address, b.Address) })
	return seats
}

// declared is the round in which a seat has declared the view, or 0.
func (g *group) declared(v view, st seat) uint64 {
	if st.member == nil {
		if sc := g.scope(v); sc != nil {
			return sc.Round
		}
		return 0
	}
	if st.member.version == 0 {
		return 0
	}
	return st.member.Card.group(g.Spec.Name).round(v.id)
}

// latest is the highest round in which the view is declared.
func (g *group) latest(v view) (round uint64) {
	for _, st := range v.seats {
		round = max(round, g.declared(v, st))
	}
	return round
}

// awaited returns the seats that have yet to declare the view in its latest round.
func (g *group) awaited(v view) (seats []seat) {
	round := max(g.latest(v), 1)
	for _, st := range v.seats {
		if g.declared(v, st) != round && !g.excuses(st.member) {
			seats = append(seats, st)
		}
	}
	return seats
}

func (s *Sidecar) nameOf(st seat) string {
	if st.member == nil {
		return s.config.Name
	}
	return st.member.name()
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(target string) bool { return slices.Contains(b, target) })
}
