package mdmc

import (
	"fmt"
	"slices"

	"github.com/dining-chaos/chaos/impl/guarded"
)

// scope is a view that this sidecar has declared, and once all its members have,
// the protocol that runs in it (6.4.3). A change of members or of protocol is a
// hot swap (4.2.3): drop the old, drain, declare, and start the new when all have.
// Held calls belong to the group, so they carry over.
type scope struct {
	stance
	group *group
	view  view
	own   []string

	component *guarded.Component // nil until it is agreed
	protocol  Protocol
	port      guarded.Port
	turn      *turn // that holds the lock
	broken    string
	agreed    bool // no member is awaited now
	attached  []*attachment
}

func (g *group) scope(v view) *scope {
	if i := slices.IndexFunc(g.scopes, func(sc *scope) bool { return sc.View == v.id }); i >= 0 {
		return g.scopes[i]
	}
	return nil
}

// keepScopes makes the scopes follow the views.
func (g *group) keepScopes() {
	var kept []*scope
	for _, sc := range g.scopes {
		i := slices.IndexFunc(g.views, func(v view) bool { return v.id == sc.View })
		if i >= 0 && sc.Round == g.latest(g.views[i]) && g.mayDeclare() {
			kept = append(kept, sc)
		} else {
			sc.close()
		}
	}
	g.scopes = kept
	for _, v := range g.views {
		if own := v.own(); own != nil && g.scope(v) == nil && g.mayDeclare() && g.drained(own) {
			g.declare(v)
		}
		if sc := g.scope(v); sc != nil {
			if sc.agreed = len(g.awaited(v)) == 0; sc.agreed && sc.component == nil {
				sc.start()
			}
			sc.keepAttachments()
		}
	}
}

func (g *group) mayDeclare() bool {
	s := g.sidecar
	return s.informed() && !s.left && g.introduced() && !g.haunted()
}

// declare only ever raises a target's round. Otherwise two members that went
// through the same two views in opposite orders would each find its last agreed.
func (g *group) declare(v view) {
	sc := &scope{stance: stance{v.id, g.latest(v)}, group: g, view: v, own: v.own()}
	for _, target := range sc.own {
		sc.Round = max(sc.Round, g.rounds[target]+1)
	}
	for _, target := range sc.own {
		g.rounds[target] = sc.Round
	}
	g.scopes = append(g.scopes, sc)
}

func (sc *scope) name() string { return fmt.Sprint("scope/", sc.View, "/", sc.Round) }

// site is for the scope's own group, or for one that looks after it.
func (sc *scope) site(g *group, c *guarded.Component) *Site {
	s := g.sidecar
	site := &Site{
		Component: c, Loop: s.loop, Log: s.log, Spec: g.recipe.Spec, Param: g.recipe.param,
		Targets: sc.own, Suspects: sc.group.suspects, Port: &sc.port, group: g,
	}
	site.swap = func(to string) {
		s.log.Info("swap", "group", sc.group.Spec.Name, "to", to, "by", g.Spec.Name)
		if _, err := s.swap(sc.group.Spec.Name, to); err != nil {
			s.log.Error("no swap", "error", err)
		}
	}
	for _, st := range sc.view.seats {
		site.Members = append(site.Members, peerID(st.Address))
		if st.member != nil && overlap(st.Targets, sc.own) {
			site.Neighbours = append(site.Neighbours, st.member.id)
		}
	}
	return site
}

func (sc *scope) start() {
	g, s := sc.group, sc.group.sidecar
	sc.component, sc.port.Client = s.add(sc.name()), unheard{}
	protocol, err := g.recipe.factory.New(sc.site(g, sc.component))
	if err != nil {
		sc.broken = err.Error()
		s.log.Error("a component did not start", "group", g.Spec.Name, "error", err)
		return
	}
	if sc.protocol = protocol; g.locks() {
		sc.addGate()
	}
}

// close leaves a turn to run out. The old lock is never released for it, and
// the next view is not declared before it ends.
func (sc *scope) close() {
	s := sc.group.sidecar
	if sc.component == nil {
		s.add(sc.name()) // so that what peers have sent it is dropped
	}
	sc.detach(func(*attachment) bool { return true })
	if sc.protocol.Close != nil {
		sc.protocol.Close()
	}
	s.program.Remove(sc.name())
	s.program.Remove(sc.name() + "/gate")
}

func (sc *scope) running() bool { return sc != nil && sc.component != nil && sc.broken == "" }

func (sc *scope) witness() bool {
	return sc.running() && (sc.protocol.Witness == nil || sc.protocol.Witness())
}

// addGate joins held calls to the lock: the thesis's Sync1 to Sync3, with a queue.
func (sc *scope) addGate() {
	g, s := sc.group, sc.group.sidecar
	c := s.add(sc.name() + "/gate")
	waits := func() bool { return sc.next() != nil }
	c.Async("ask", func() bool { return sc.port.Idle() && waits() }, sc.port.Acquire)
	c.Async("forward", func() bool { return sc.port.Held() && sc.turn == nil && waits() }, func() {
		next := sc.next()
		sc.turn = g.begin(next.client, sc.own)
		sc.turn.add(next)
		s.admit(next)
	})
	c.Async("release", func() bool {
		return sc.port.Held() && ((sc.turn == nil && !waits()) || (sc.turn != nil && sc.turn.over))
	}, func() {
		sc.turn = nil
		sc.port.Release()
	})
	// News of a restart or a joiner must void the view before another call goes out under it.
	guarded.Sequence("view is current", guarded.Detector(s.gossip, func() bool { return !s.stale }), guarded.Corrector(c, sc.witness))
}

// next is the call that has been held longest for this scope.
func (sc *scope) next() *call {
	for _, c := range sc.group.sidecar.held {
		if c.at == sc.group && slices.Contains(sc.own, c.proxy.Target) {
			return c
		}
	}
	return nil
}

// unheard is the port's client. The gate's guards read the port itself.
type unheard struct{}

func (unheard) Granted(guarded.Grant) {}
func (unheard) Failed()               {}
func (unheard) Released()             {}

func (g *group) closeScopes() {
	for _, sc := range g.scopes {
		sc.close()
	}
	g.scopes = nil
}
