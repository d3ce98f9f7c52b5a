package nemesis

import "github.com/dining-chaos/chaos/analysis/history"

func (in *Injector) crash(f *activeFault, victim history.Node) bool {
	if in.Down(victim) || in.lastNode(victim) {
		return false
	}
	if in.cluster.isServer(victim) {
		// A history has no crash event for a server. So this is recorded as a fault that heals at once, and the
		// checks then expect the system to work without the server.
		defer in.recordFault(f, in.noteFor(victim))()
	}
	in.kill(f, victim)
	return true
}

// restart also brings back a named node that an earlier crash took down.
func (in *Injector) restart(f *activeFault, victim history.Node) bool {
	if in.lastNode(victim) {
		return false
	}
	healed := func() {}
	if in.cluster.isServer(victim) {
		note := in.noteFor(victim)
		note.Wipe = f.Wipe
		healed = in.recordFault(f, note)
	}
	if !in.Down(victim) {
		in.kill(f, victim)
	}
	in.after(f.For, func() {
		defer healed()
		if !in.Down(victim) {
			return
		}
		in.members[victim].down = false
		if !in.cluster.isServer(victim) {
			in.record(history.Event{Kind: history.Restart, Node: victim}, history.Note{})
		}
		in.runtime.Start(victim, f.Wipe)
	})
	return true
}

func (in *Injector) kill(f *activeFault, victim history.Node) {
	if !in.cluster.isServer(victim) {
		in.record(history.Event{Kind: history.Crash, Node: victim}, history.Note{Kind: f.name, When: f.reached()})
	}
	in.Died(victim)
	in.runtime.Kill(victim)
}

// lastNode reports whether n is the only live node. It is never killed, since that would leave nothing to judge.
func (in *Injector) lastNode(n history.Node) bool {
	for other := range history.Node(in.cluster.Nodes) {
		if other != n && !in.Down(other) {
			return false
		}
	}
	return !in.Down(n)
}

func (in *Injector) pause(f *activeFault, victim history.Node) bool {
	m := &in.members[victim]
	if m.down {
		return false
	}
	healed, incarnation := in.recordFault(f, in.noteFor(victim)), m.incarnation
	if m.pauses++; m.pauses == 1 {
		in.runtime.Pause(victim)
	}
	in.after(f.For, func() {
		if m.incarnation == incarnation {
			if m.pauses--; m.pauses == 0 {
				in.runtime.Resume(victim)
			}
		}
		healed()
	})
	return true
}

func (in *Injector) noteFor(n history.Node) history.Note {
	return history.Note{Nodes: []string{in.cluster.Names[n]}}
}
