package nemesis

import (
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
)

func init() {
	addKind(kind{
		Entry:      names.Entry{Name: "restart", Param: "TARGET", About: "SIGKILL, and later a new process that remembers nothing"},
		traits:     history.Traits{history.Kills},
		target:     Eater,
		inject:     restart,
		ownKeys:    "`wipe`",
		hasOwnKeys: func(f Fault) bool { return f.Wipe },
		draw:       drawRestart,
		moment:     heldIfAServerMayForget,
	})
}

// restart also brings back a named node that an earlier crash took down. It is over once the new process is ready.
func restart(f *injection, victim history.Node) (undo func()) {
	in := f.in
	if in.lastNode(victim) {
		return nil
	}
	if in.cluster.isServer(victim) {
		f.recordStart(f.noteFor(victim))
	}
	if !in.Down(victim) {
		f.kill(victim)
	}
	return func() { f.startAgain(victim) }
}

func (f *injection) startAgain(victim history.Node) {
	in := f.in
	if !in.Down(victim) { // another restart has brought it back
		f.recordHeal()
		return
	}
	m := &in.members[victim]
	m.down, m.replaced, m.starting = false, false, f
	if !in.cluster.isServer(victim) {
		in.record(history.Event{Kind: history.Restart, Node: victim}, history.Note{})
	}
	in.runtime.Start(victim, f.Wipe)
}

// heldIfAServerMayForget aims at a hold, since only a holder can show whether a new server remembers it.
func heldIfAServerMayForget(f Fault, c Cluster) Moment {
	if c.JudgedByLease && c.IsServer(f.Target) {
		return Held
	}
	return ""
}

// drawRestart makes every other restart so short that nobody suspects the node, and no lease runs out.
// On a server it begins with such a one.
func drawRestart(f *Fault, d drawing) {
	if f.Wipe && f.When == "" && len(d.cluster.Conflicts) > 0 { // only a holder can show what the server has lost
		f.When = Held
	}
	shortFirst := f.Wipe || d.cluster.Expires && d.cluster.IsServer(f.Target)
	if !d.search && (d.nth%2 == 0) == shortFirst {
		f.For = min(f.For, between(d.Rand, time.Millisecond, usualTimeout/2))
	}
}
