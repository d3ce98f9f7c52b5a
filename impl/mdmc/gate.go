package mdmc

import (
	"slices"
	"time"
)

// gate is who holds a lock group's targets at this sidecar.
type gate struct {
	guarded []string // this sidecar's targets whose calls need the lock
	turns   []*turn
	agreed  []string // the relevant targets whose users have agreed on a view at least once

	restored bool          // it was installed in the last life, which waited for its sessions
	blind    time.Duration // until when a session may be open whose acquire is forgotten
}

// turn is one client's use of the lock. It ends when its calls have, and it has
// released all that it acquired.
type turn struct {
	group    *group
	client   string
	targets  []string
	calls    []*call
	open     []string      // acquired and not released
	lapses   time.Duration // when what is open counts as released
	lingers  time.Duration // until when a call whose end was not seen may run
	over     bool
	unmasked bool // it began before a mask
}

func (g *group) begin(client string, targets []string) *turn {
	t := &turn{group: g, client: client, targets: targets}
	g.turns = append(g.turns, t)
	return t
}

func (t *turn) add(c *call) {
	t.calls, c.turns = append(t.calls, c), append(c.turns, t)
}

func (g *group) drained(targets []string) bool {
	return !slices.ContainsFunc(g.turns, func(t *turn) bool { return overlap(t.targets, targets) })
}

// role is what a call is to a lock.
type role uint8

const (
	bystander role = iota
	single         // takes the lock, and frees it
	acquirer
	releaser
)

func (g *group) role(a *address) role {
	acquires, releases := g.recipe.acquire.match(a), g.recipe.release.match(a)
	switch {
	case acquires && len(g.recipe.release) == 0:
		return single
	case releases && (!acquires || g.recipe.release.matchSurely(a)): // so that an acquire route of /jobs/* can have /jobs/done for its release
		return releaser
	case acquires:
		return acquirer
	}
	return bystander
}

// stops reports whether the call must wait for this group. If it belongs to a
// turn that is under way, it joins that.
func (g *group) stops(c *call) bool {
	target := c.proxy.Target
	switch {
	case !g.locks():
		return g.Spec.OnSuspect == Wait // a lock that cannot run here must not be passed by
	case c.proxy.Side == Resource:
		// Its users may not know yet that it is relevant, so it takes their calls one at a time.
		// They also took its crash for the end of their calls, which may still run.
		locked := func(other *call) bool { return g.role(&other.address) != bystander }
		return slices.Contains(g.relevant, target) && locked(c) &&
			(g.haunted() || (!slices.Contains(g.agreed, target) && slices.ContainsFunc(c.proxy.calls, locked)))
	case slices.ContainsFunc(c.turns, func(t *turn) bool { return t.group == g }):
		return false
	case !slices.Contains(g.guarded, target):
		// A stranger may yet tell that the target is relevant.
		return !g.introduced() && g.role(&c.address) != bystander
	}
	role := g.role(&c.address)
	for _, t := range g.turns {
		if role == acquirer && c.client != "" && c.client == t.client && t.mayWiden(target) {
			t.targets = append(slices.Clip(t.targets), target)
		}
		if t.takes(c, role) {
			t.add(c)
			return false
		}
	}
	return role != bystander
}

func (t *turn) takes(c *call, r role) bool {
	target := c.proxy.Target
	if t.client != c.client || len(t.open) == 0 || t.group.sidecar.now() >= t.lapses {
		return false
	}
	if slices.Contains(t.open, target) {
		return r != acquirer
	}
	// Only a client that announces itself can be known at another target (6.2.3).
	busy := slices.ContainsFunc(t.calls, func(other *call) bool { return other.proxy.Target == target })
	return r == acquirer && c.client != "" && slices.Contains(t.targets, target) && !busy
}

// mayWiden holds when a joint lock that covers the target waits for this turn alone. Its client
// would wait for that lock in turn, so it takes the target now: every other member has drained, and
// has declared a round in which this sidecar has yet to agree.
func (t *turn) mayWiden(target string) bool {
	g := t.group
	if len(t.open) == 0 || g.sidecar.stale || !g.mayDeclare() || !g.drained([]string{target}) {
		return false
	}
	return slices.ContainsFunc(g.views, func(v view) bool {
		return slices.Contains(v.own(), target) && overlap(v.own(), t.targets) && g.scope(v) == nil &&
			!slices.ContainsFunc(v.seats, func(st seat) bool {
				return st.member != nil && !g.excuses(st.member) && g.declared(v, st) <= g.rounds[target]
			})
	})
}

// finish notes the end of one of the turn's calls.
func (t *turn) finish(c *call) {
	t.calls = slices.DeleteFunc(t.calls, func(other *call) bool { return other == c })
	if c.unfinished {
		t.lingers = max(t.lingers, c.hungUp+t.group.Spec.Hold)
	}
	if c.sent && t.group.locks() {
		t.follow(&c.trace, c.proxy.Target)
	}
	t.check()
}

func (t *turn) follow(c *trace, target string) {
	role := t.group.role(&c.address)
	switch {
	case role == acquirer && c.succeeded():
		t.open = append(t.open, target)
	case role == releaser && (c.succeeded() || t.group.recipe.release.matchSurely(&c.address)):
		t.open = slices.DeleteFunc(t.open, func(open string) bool { return open == target })
	case c.client == "": // anyone's calls would keep it alive for ever
		return
	}
	t.lapses = c.ended + t.group.Spec.Hold
}

// check ends the turn if it is over, and otherwise sees to it that it is checked again.
func (t *turn) check() {
	g, s := t.group, t.group.sidecar
	until := t.lingers
	if len(t.open) > 0 {
		until = max(until, t.lapses)
	}
	switch {
	case t.over || len(t.calls) > 0:
	case s.now() < until:
		s.wakeBy(until)
	default:
		if len(t.open) > 0 {
			s.log.Warn("a session outlasted hold, so its lock is freed", "group", g.Spec.Name, "client", t.client, "targets", t.open)
		}
		t.over = true
		g.turns = slices.DeleteFunc(g.turns, func(other *turn) bool { return other == t })
		// A turn from an earlier view, or from none, may be what a declaration waits for.
		s.stale = s.stale || t.unmasked || !slices.ContainsFunc(g.scopes, func(sc *scope) bool { return sc.turn == t })
	}
}

// guard says which targets need the lock from now on. What is already under
// way on them becomes turns, which must end before the first view is declared.
func (g *group) guard(targets []string) {
	fresh := slices.DeleteFunc(slices.Clone(targets), func(target string) bool { return slices.Contains(g.guarded, target) })
	g.guarded = targets
	for _, t := range slices.Clone(g.turns) {
		if !overlap(t.targets, targets) {
			t.dissolve()
		}
	}
	for _, p := range g.sidecar.proxies {
		if p.Side != Resource && slices.Contains(fresh, p.Target) {
			g.adoptSessions(p, fresh)
			g.adoptCalls(p)
		}
	}
}

func (t *turn) dissolve() {
	for _, c := range t.calls {
		c.turns = slices.DeleteFunc(c.turns, func(other *turn) bool { return other == t })
	}
	t.calls, t.open, t.lingers = nil, nil, 0
	t.check()
}

// adoptSessions finds the clients that acquired before the install, and have yet to release.
func (g *group) adoptSessions(p *proxy, targets []string) {
	if len(g.recipe.release) == 0 {
		return
	}
	if !g.sidecar.blank && !g.restored {
		g.blind = max(g.blind, g.Spec.Hold)
	}
	if p.recent.forgot > 0 {
		g.blind = max(g.blind, p.recent.forgot+g.Spec.Hold)
	}
	var open []*trace
	for c := range p.recent.since(g.sidecar.now() - g.Spec.Hold) {
		role := g.role(&c.address)
		if role == acquirer && c.succeeded() {
			open = append(open, c)
		} else if i := slices.IndexFunc(open, func(o *trace) bool { return o.client == c.client }); role == releaser && i >= 0 {
			open = slices.Delete(open, i, i+1)
		}
	}
	for _, c := range open {
		t := g.begin(c.client, targets)
		t.follow(c, p.Target)
		t.check()
	}
}

func (g *group) adoptCalls(p *proxy) {
	for _, c := range p.calls {
		role := g.role(&c.address)
		// Each release in flight closes a session of its own.
		i := slices.IndexFunc(g.turns, func(t *turn) bool { return t.takes(c, role) && (role != releaser || len(t.calls) == 0) })
		if i >= 0 {
			g.turns[i].add(c)
		} else if role != bystander {
			g.begin(c.client, []string{p.Target}).add(c)
		}
	}
}

// haunted holds while calls of this sidecar's last life may still run upstream.
func (g *group) haunted() bool {
	s := g.sidecar
	return g.strict() && s.ghosts && s.before(g.Spec.Hold)
}

// doubted holds while something unseen may still run from before the lock: a session that is
// forgotten, or a call that was cancelled for its client. Calls take turns meanwhile, but nothing is promised.
func (g *group) doubted() bool {
	s := g.sidecar
	if g.strict() && g.guarded != nil && s.before(g.blind) {
		return true
	}
	for _, p := range s.proxies {
		if !g.strict() || !slices.Contains(g.guarded, p.Target) {
			continue
		}
		for c := range p.orphans.since(s.now() - g.Spec.Hold) {
			if g.role(&c.address) != bystander && s.before(c.ended+g.Spec.Hold) {
				return true
			}
		}
	}
	return false
}
