package agreement

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/dining-chaos/chaos/impl/mdmc/internal/route"
)

// Blockage is something other than a client that keeps calls waiting.
type Blockage struct {
	// What is blocked: targets, or a key of one.
	What string `json:"what"`
	// By names a sidecar.
	By    string `json:"by"`
	Cause Cause  `json:"cause"`
	Why   string `json:"why"`
	// FreeIn is when it ends by itself. It is 0 if it does not.
	FreeIn time.Duration `json:"free_in_ns,omitempty"`
	// Command ends it, and is safe only If that is true.
	Command string `json:"command,omitempty"`
	If      string `json:"if,omitempty"`
}

// Cause is the kind of a [Blockage].
type Cause string

// The causes.
const (
	Suspected  Cause = "suspected"
	Killed     Cause = "killed"
	Unfinished Cause = "unfinished_call"
	TooOld     Cause = "too_old"
	Lease      Cause = "lease"
	NotReady   Cause = "not_ready"
)

func command(words ...string) string { return "chaos guard " + shellescape.QuoteCommand(words) }

func (n *Node) blockedBySuspect(what string, m *member) Blockage {
	name := m.name()
	if slices.ContainsFunc(n.members, func(other *member) bool { return other != m && other.present() && other.name() == name }) {
		name = m.Address
	}
	return Blockage{
		What: what, By: m.name(), Cause: Suspected, Why: "it is suspected of having crashed",
		Command: command("forget", name, "--sidecar", n.config.Name), If: "it is dead for good, and none of its calls still runs",
	}
}

// blockedAtStart lists the suspects from whom a new sidecar has yet to learn what is installed.
func (n *Node) blockedAtStart() (list []Blockage) {
	for m := range n.others {
		if !n.informed() && m.suspected {
			b := n.blockedBySuspect("every call", m)
			if m.Membership == 0 {
				b.Why = "no sidecar has answered from this address: check peers, and the log"
			}
			if !n.joining.Admitted {
				b.If += ", and this sidecar lists a peer that runs or else is to start a cluster of its own"
			}
			list = append(list, b)
		}
	}
	return list
}

func (g *group) blockedByPeers() (list []Blockage) {
	n := g.node
	for m := range n.others {
		var targets []string
		for _, v := range g.views {
			if slices.ContainsFunc(v.participants, func(st participant) bool { return st.member == m }) {
				targets = append(targets, v.targets...)
			}
		}
		if !g.introduced() && !n.acknowledges(m) {
			targets = append(targets, g.guarded...)
		}
		switch what := strings.Join(sortedSet(targets), ", "); {
		case targets != nil && g.strict() && g.suspects(m.id):
			b := n.blockedBySuspect(what, m)
			b.Why += ", so calls that need its token or its consent wait"
			list = append(list, b)
		case m == g.refusedPeer():
			list = append(list, Blockage{What: "every target", By: m.name(), Cause: TooOld, Why: tooOld})
		}
	}
	return list
}

const tooOld = "it runs a release that is too old to share a lock with this one: upgrade it, or stop it"

// blockedByCalls lists the calls of one sidecar whose end was not seen.
func (g *group) blockedByCalls(sidecar string, a activity) (list []Blockage) {
	unlock := []string{"unlock", "--sidecar", sidecar, "--group", g.Spec.Name}
	blockage := func(what string, left time.Duration, words []string) Blockage {
		return Blockage{what, sidecar, Killed, "it was killed, and a call that it had sent may still run", left, command(words...), "the service has finished that call"}
	}
	if a.Restart > 0 {
		list = append(list, blockage(strings.Join(g.relevant, ", "), a.Restart, unlock))
	}
	for _, h := range a.Holders {
		if h.State != LostCall && h.State != AbandonedCall {
			continue
		}
		words := unlock
		if h.Key != route.NoKey {
			words = append(slices.Clip(unlock), "--key", h.Key)
		}
		b := blockage(describe(h.Target, h.Key), h.FreeIn, words)
		if h.State == AbandonedCall {
			b.Cause, b.Why = Unfinished, "a call that it sent was not answered in full, and may still run"
		}
		list = append(list, b)
	}
	return list
}

// blocked lists all that keeps a lock from being granted, but for its clients.
func (g *group) blocked() []Blockage {
	n := g.node
	if g.compiled == nil && g.Spec.OnSuspect != "" {
		return []Blockage{{What: "every call", By: n.config.Name, Cause: NotReady, Why: g.broken}}
	}
	if !g.locks() {
		return nil
	}
	list := append(g.blockedByPeers(), g.blockedByLeases()...)
	for sidecar, a := range g.activities(g.holding()) {
		list = append(list, g.blockedByCalls(sidecar, a)...)
	}
	for _, v := range g.views {
		for _, st := range v.participants {
			name, why := n.nameOf(st), g.unready(v, st)
			if why != "" && !slices.ContainsFunc(list, func(b Blockage) bool { return (b.By == name && b.Cause != Unfinished) || b.Cause == TooOld }) {
				list = append(list, Blockage{What: strings.Join(v.targets, ", "), By: name, Cause: NotReady, Why: why})
			}
		}
	}
	return list
}

// unready is a participant's own reason for holding up a view, if it does and has one.
func (g *group) unready(v view, st participant) string {
	switch sc := g.scope(v); {
	case st.member == nil && sc != nil:
		return sc.pending()
	case st.member == nil && !g.mayDeclare():
		return g.pending()
	case st.member != nil && !g.external() && g.declared(v, st) == 0 && !g.excuses(st.member):
		return st.member.State.group(g.Spec.Name).Pending
	}
	return ""
}

// logBlockages logs each blockage as it comes, and says when a lock is free of them.
func (n *Node) logBlockages() {
	if !n.log.Enabled(context.Background(), slog.LevelWarn) {
		return
	}
	n.loggedAtStart = n.logNew("", n.loggedAtStart, n.blockedAtStart())
	for _, g := range n.groups {
		g.logged = n.logNew(g.Spec.Name, g.logged, g.blocked())
	}
}

func (n *Node) logNew(group string, logged, now []Blockage) []Blockage {
	for _, b := range now {
		if !slices.ContainsFunc(logged, func(old Blockage) bool { return old.What == b.What && old.By == b.By && old.Why == b.Why }) {
			n.log.Warn("calls may be blocked", "group", group, "what", b.What, "by", b.By, "why", b.Why)
		}
	}
	if logged != nil && now == nil {
		n.log.Info("calls are no longer blocked", "group", group)
	}
	return now
}

// obstacle says what a held call waits for.
func (n *Node) obstacle(c *Call) string {
	g := c.at
	if g == nil {
		return "this sidecar cannot tell what is installed until it hears from " + n.strangers()
	}
	if why := g.pending(); why != "" && !g.awaitsUnseen() {
		return fmt.Sprintf("group %s is not ready at this sidecar: %s", g.Spec.Name, why)
	}
	for _, v := range g.views {
		if !slices.Contains(v.own(), c.proxy.Target) {
			continue
		}
		suspected := slices.DeleteFunc(slices.Clone(v.participants), func(st participant) bool { return st.member == nil || !g.suspects(st.member.id) })
		if len(suspected) > 0 && g.strict() {
			return fmt.Sprintf("group %s waits for %s, suspected of having crashed", g.Spec.Name, n.names(suspected))
		}
		for _, st := range v.participants {
			if why := g.unready(v, st); why != "" {
				return fmt.Sprintf("group %s waits for %s: %s", g.Spec.Name, n.nameOf(st), why)
			}
		}
		if awaited := g.awaited(v); len(awaited) > 0 {
			return fmt.Sprintf("group %s waits for earlier calls to end at %s", g.Spec.Name, n.names(awaited))
		}
	}
	what := describe(c.proxy.Target, c.key)
	if c.client != "" && slices.ContainsFunc(g.holders, func(h *holder) bool {
		return h.client == c.client && h.key == c.key && slices.Contains(h.open, c.proxy.Target)
	}) {
		return fmt.Sprintf("this client already holds %s under group %s, and must release it first", what, g.Spec.Name)
	}
	blocked := g.blocked()
	if i := slices.IndexFunc(blocked, func(b Blockage) bool { return b.What == what }); i >= 0 {
		return fmt.Sprintf("group %s waits for %s: %s", g.Spec.Name, blocked[i].By, blocked[i].Why)
	}
	return fmt.Sprintf("another client holds %s under group %s", what, g.Spec.Name)
}

func (n *Node) names(participants []participant) string {
	var list []string
	for _, st := range participants {
		list = append(list, n.nameOf(st))
	}
	return strings.Join(list, ", ")
}
