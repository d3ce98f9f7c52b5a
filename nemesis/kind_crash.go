package nemesis

import (
	"errors"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
)

func init() {
	addKind(kind{
		Entry:      names.Entry{Name: "crash", Param: "TARGET", About: "SIGKILL for good, by default of a node that holds the lock"},
		traits:     history.Traits{history.Kills, history.Permanent},
		target:     Eater,
		inject:     crash,
		ownKeys:    "`replaced`",
		hasOwnKeys: func(f Fault) bool { return f.Replaced },
		check: func(f Fault, c Cluster) error {
			if f.Replaced && c.IsServer(f.Target) {
				return errors.New("only a node is `replaced`; to bring a server back, use a restart")
			}
			return nil
		},
	})
}

func crash(f *injection, victim history.Node) (undo func()) {
	if f.in.Down(victim) || f.in.lastNode(victim) {
		return nil
	}
	if f.in.cluster.isServer(victim) {
		// A history has no crash event for a server. So this is recorded as a fault that heals at once, and the
		// checks then expect the system to work without the server.
		f.recordStart(f.noteFor(victim))
	}
	if f.Replaced {
		f.traits = history.Traits{history.Kills}
	}
	f.kill(victim)
	f.in.members[victim].replaced = f.Replaced
	return f.recordHeal
}
