package mdmc

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/dining-chaos/chaos/impl/guarded"
	"github.com/dining-chaos/chaos/impl/internal/detector"
)

// group is a protocol group (6.4.2), as one sidecar keeps it.
type group struct {
	sidecar *Sidecar
	revision
	recipe   *recipe            // nil if it is removed, or cannot run here
	detector *detector.Detector // nil unless it has its own
	tender   tender             // nil unless it is a meta-component
	greeted  uint64             // the tenure in which every peer had acknowledged this sidecar, or was suspected
	masked   bool

	witnessed []string // the targets that this sidecar finds relevant
	relevant  []string // the relevance list: those that any sidecar does
	views     []view
	scopes    []*scope
	rounds    map[string]uint64 // by target: the highest that this life has declared

	gate
	broken string // why it cannot run here
	note   string // what the template last failed with
}

func (s *Sidecar) group(name string) *group {
	if i := slices.IndexFunc(s.groups, func(g *group) bool { return g.Spec.Name == name }); i >= 0 {
		return s.groups[i]
	}
	return nil
}

// revise takes a revision if it is news. A removed group stays, so that a peer
// that was away cannot bring it back.
func (s *Sidecar) revise(r revision) *group {
	g := s.group(r.Spec.Name)
	if g == nil {
		g = &group{sidecar: s, rounds: map[string]uint64{}}
		s.groups = append(s.groups, g)
	} else if !r.after(g.revision) {
		return g
	}
	if r.Removed || !slices.Equal(r.Spec.Acquire, g.Spec.Acquire) || !slices.Equal(r.Spec.Release, g.Spec.Release) {
		g.guard(nil)
		g.restored, g.blind = false, 0
	}
	s.revoke(r.Spec)
	g.revision, g.recipe, g.tender, g.broken, s.stale = r, nil, nil, "", true
	slices.SortFunc(s.groups, func(a, b *group) int { return cmp.Compare(a.Spec.Name, b.Spec.Name) })
	if g.detector != nil {
		s.program.Remove(g.detector.Name())
		g.detector = nil
	}
	s.log.Info("group", "name", r.Spec.Name, "component", r.Spec.Component, "revision", r.Number, "removed", r.Removed)
	if !r.Removed {
		if err := g.prepare(); err != nil {
			g.broken = err.Error()
		}
	}
	return g
}

func (g *group) prepare() error {
	r, err := g.Spec.compile()
	if err != nil {
		return err
	}
	if r.factory.tend != nil {
		g.tender = r.factory.tend()
	}
	if g.recipe = &r; r.Detector == "" {
		return nil
	}
	if g.detector, err = g.sidecar.addDetector(fmt.Sprint("detector/", digest(g.revision)), r.Detector); err == nil {
		g.sidecar.follow(g.detector)
	}
	return err
}

func (g *group) locks() bool { return g.recipe != nil && g.recipe.factory.Kind.locks() }

// strict reports whether suspicion counts for nothing in this group.
func (g *group) strict() bool { return g.Spec.OnSuspect == Wait || g.masked || g.masks() }

func (g *group) suspects(j guarded.Peer) bool {
	return cmp.Or(g.detector, g.sidecar.detector).Suspects(j)
}

// excuses reports whether the group goes on without m, which is nil for this sidecar.
func (g *group) excuses(m *member) bool { return m != nil && !g.strict() && g.suspects(m.id) }

// introduced holds once no peer that counts can have a view without this sidecar,
// or a witness that it has yet to hear of.
func (g *group) introduced() bool {
	s := g.sidecar
	switch {
	case s.standing.Introduced:
		return true
	case g.strict():
		return false
	}
	return g.recipe == nil || g.recipe.factory.Kind == Local || g.greeted == s.standing.Tenure
}

func (g *group) checkGreeted() {
	s := g.sidecar
	for m := range s.others {
		if !s.acknowledges(m) && !g.suspects(m.id) {
			return
		}
	}
	g.greeted = s.standing.Tenure
}

// item gathers a target's labels, of which this sidecar's own count last, and its state.
func (s *Sidecar) item(target string) item {
	it := item{Target: target, Labels: map[string]string{}, Sidecar: s.config.Name}
	for c := range s.cards {
		for _, p := range c.Proxies {
			if p.Target == target {
				maps.Copy(it.Labels, p.Labels)
			}
		}
	}
	maps.Copy(it.Labels, s.ownLabels(target))
	for _, p := range s.proxies {
		if p.Target == target && p.state != nil {
			it.State = p.state
		}
	}
	return it
}

func (s *Sidecar) ownLabels(target string) map[string]string {
	labels := map[string]string{}
	for _, p := range s.proxies {
		if p.Target == target {
			maps.Copy(labels, p.Labels)
		}
	}
	return labels
}

// item adds what depends on who asks.
func (g *group) item(target string) item {
	it := g.sidecar.item(target)
	for c, m := range g.sidecar.cards {
		if c.uses(target) && !g.excuses(m) {
			it.Users++
		}
	}
	for _, other := range g.sidecar.groups {
		// Only older groups count, or two templates could undo each other for ever.
		if other.before(g) && other.recipe != nil && slices.Contains(other.relevant, target) {
			it.Components = append(it.Components, other.recipe.factory.Name)
		}
	}
	return it
}

func (g *group) before(other *group) bool {
	return cmp.Or(cmp.Compare(g.Rank, other.Rank), cmp.Compare(g.Spec.Name, other.Spec.Name)) < 0
}

// witness is Z for one of this sidecar's targets.
func (g *group) witness(p *proxy) bool {
	if g.recipe.template.usesState && p.state == nil {
		if p.State != "" {
			g.note = fmt.Sprintf("the state of %s is not known yet: %s", p.Target, cmp.Or(p.pollError, "it is being polled"))
		} else if g.relevant == nil {
			g.note = cmp.Or(g.note, "the template reads state, which this sidecar does not poll for "+p.Target)
		}
		// Those that poll it decide. Until the first answer, a lock takes the safe side.
		return p.State != "" && g.locks()
	}
	holds, err := g.recipe.template.holds(g.item(p.Target))
	if err != nil {
		g.note = fmt.Sprintf("the template fails on %s: %s", p.Target, firstLine(err))
	}
	return holds
}

// checkRelevance is RL1 and AddCheckRL. It looks at every target after every
// change, so additions, losses and returns need no cases of their own.
func (g *group) checkRelevance() {
	g.witnessed, g.note = nil, ""
	if g.recipe == nil || g.isMeta() {
		g.sidecar.stale, g.relevant = g.sidecar.stale || g.relevant != nil, nil
		return
	}
	for _, p := range g.sidecar.proxies {
		if g.witness(p) {
			g.witnessed = append(g.witnessed, p.Target)
		}
	}
	relevant := slices.Clone(g.witnessed)
	for m := range g.sidecar.others {
		// A witness of an earlier revision stands until it is replaced, so a swap leaves no gap.
		if !g.excuses(m) {
			relevant = append(relevant, m.Card.group(g.Spec.Name).Relevant...)
		}
	}
	relevant = sortedSet(relevant)
	for _, target := range g.guarded {
		if !slices.Contains(relevant, target) {
			g.sidecar.log.Warn("the template no longer holds, so the lock is off", "group", g.Spec.Name, "target", target)
		}
	}
	// Another group's template may ask for this one.
	g.sidecar.stale, g.relevant = g.sidecar.stale || !slices.Equal(relevant, g.relevant), relevant
}

func (g *group) card() groupCard {
	c := groupCard{revision: g.revision, Relevant: g.witnessed, Pending: g.pending()}
	for _, sc := range g.scopes {
		c.Stances = append(c.Stances, sc.stance)
	}
	return c
}

// pending says why this sidecar cannot vouch for the group yet, if it cannot.
func (g *group) pending() string {
	s := g.sidecar
	switch {
	case g.recipe == nil:
		return g.broken
	case !s.informed() || !g.introduced():
		return "it has not been acknowledged by " + s.strangers()
	case g.haunted():
		return "it was killed, and its calls may run for up to " + g.Spec.Hold.String() + " after its restart"
	case g.doubted():
		return "a call or session from before the install, whose end it cannot see, may last for up to " + g.Spec.Hold.String()
	}
	for _, sc := range g.scopes {
		if sc.broken != "" {
			return sc.broken
		} else if sc.protocol.pending != nil && sc.protocol.pending() != "" {
			return sc.protocol.pending()
		}
	}
	for lock := range g.tended {
		if why := g.pendingAt(lock); why != "" {
			return why
		}
	}
	return ""
}

func sortedSet(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }
