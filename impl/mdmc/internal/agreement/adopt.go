package agreement

import (
	"slices"

	"github.com/dining-chaos/chaos/impl/mdmc/internal/route"
)

// guard says which targets need the lock from now on. What is already under
// way on them becomes holders, which must end before the first view is declared.
func (g *group) guard(targets []string) {
	fresh := without(targets, g.guarded)
	g.untrack(without(g.guarded, targets))
	g.guarded = targets
	for _, h := range slices.Clone(g.holders) {
		if !overlap(h.targets, targets) {
			h.dissolve()
		}
	}
	if targets == nil {
		g.expired = nil
	}
	g.resumeHolders(fresh)
	for _, p := range g.node.proxies {
		if p.Side != Resource && slices.Contains(fresh, p.Target) {
			g.adoptSessions(p, fresh)
			g.adoptCalls(p)
		}
	}
}

// adoptSessions finds the clients that acquired before the install, and have yet to release.
func (g *group) adoptSessions(p *Proxy, targets []string) {
	if len(g.compiled.release) == 0 {
		return
	}
	if !g.node.firstStart && !g.restored {
		g.unseenUntil = max(g.unseenUntil, g.Spec.Hold)
	}
	if p.recent.forgot > 0 {
		g.unseenUntil = max(g.unseenUntil, p.recent.forgot+g.Spec.Hold)
	}
	type acquire struct {
		*trace
		key string
	}
	var open []acquire
	for c := range p.recent.since(g.node.now() - g.Spec.Hold) {
		role, key := g.classify(&c.address)
		if role == acquirer && c.succeeded() {
			open = append(open, acquire{c, key})
		} else if i := slices.IndexFunc(open, func(o acquire) bool { return o.client == c.client && o.key == key }); role == releaser && i >= 0 {
			open = slices.Delete(open, i, i+1)
		}
	}
	if g.keyed() {
		targets = []string{p.Target}
	}
	for _, c := range open {
		h := g.begin(c.client, targets, c.key, c.address)
		h.follow(c.trace, p.Target)
		h.check()
	}
}

func (g *group) adoptCalls(p *Proxy) {
	for _, c := range p.calls {
		role, key := g.classify(&c.address)
		// Each release in flight closes a session of its own.
		i := slices.IndexFunc(g.holders, func(h *holder) bool { return h.takes(c, role, key) && (role != releaser || len(h.calls) == 0) })
		if i >= 0 {
			g.holders[i].add(c)
		} else if role != bystander {
			g.begin(c.client, []string{p.Target}, key, c.address).add(c)
		}
	}
}

// awaitsUnseen holds while something unseen may still run from before the lock: a session that is
// forgotten, or a call that was cancelled for its client. Calls take turns meanwhile, but nothing is promised.
func (g *group) awaitsUnseen() bool {
	n := g.node
	if g.strict() && g.guarded != nil && n.before(g.unseenUntil) {
		return true
	}
	for _, p := range n.proxies {
		if !g.strict() || !slices.Contains(g.guarded, p.Target) {
			continue
		}
		for c := range p.orphans.since(n.now() - g.Spec.Hold) {
			if g.role(&c.address) != bystander && n.before(c.ended+g.Spec.Hold) {
				return true
			}
		}
	}
	return false
}

// describe names a target, or one key of it.
func describe(target, key string) string {
	if key == route.NoKey {
		return target
	}
	return "key " + key + " of " + target
}
