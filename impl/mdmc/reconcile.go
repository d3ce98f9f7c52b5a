package mdmc

import (
	"cmp"
	"slices"
	"time"
)

// reconcile works out everything that follows from the cards, the states and the time.
func (s *Sidecar) reconcile() {
	s.stale = false
	s.alarm.Stop()
	s.join()
	if s.informed() && !s.started {
		s.started = true
		s.applyConfigured()
	}
	s.ghosts = s.ghosts && s.before(s.longestHold())
	for _, g := range s.groups {
		g.checkGreeted()
		g.checkMask()
		g.checkRelevance()
	}
	for _, g := range s.groups {
		g.reconcile()
	}
	s.watchMembers()
	s.locking.Store(slices.ContainsFunc(s.groups, (*group).locks))
	for _, p := range s.proxies {
		p.rechain()
	}
	s.readmit()
	s.publish()
}

func (g *group) reconcile() {
	g.checkScope()
	var own []string
	for _, v := range g.views {
		if g.locks() {
			own = append(own, v.own()...)
		}
	}
	g.guard(own)
	for _, t := range slices.Clone(g.turns) {
		t.check()
	}
	g.keepScopes()
	g.agreed = slices.DeleteFunc(g.agreed, func(target string) bool { return !slices.Contains(g.relevant, target) })
	for _, v := range g.views {
		if len(g.awaited(v)) == 0 && g.mayDeclare() {
			g.agreed = sortedSet(append(g.agreed, v.targets...))
		}
	}
}

func (s *Sidecar) longestHold() time.Duration {
	hold := time.Duration(0)
	for _, g := range s.groups {
		hold = max(hold, g.Spec.Hold)
	}
	return cmp.Or(hold, DefaultHold)
}

// commit runs after each input, before any call that it lets through can go on.
func (s *Sidecar) commit() error {
	s.store.mark(s.ghosts || s.busy())
	return nil
}

// now counts from the start of this life.
func (s *Sidecar) now() time.Duration { return s.gossip.Now() }

func (s *Sidecar) wakeBy(t time.Duration) {
	if t < s.alarm.At() {
		s.alarm.Set(t)
	}
}

// before reports whether a time is yet to come, and has reconcile run when it does.
func (s *Sidecar) before(t time.Duration) bool {
	if s.now() < t {
		s.wakeBy(t)
	}
	return s.now() < t
}
