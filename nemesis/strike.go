package nemesis

import (
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
)

func (s *script) hitsServer() bool { return s.in.cluster.IsServer(s.fault.Target) }

const lookForLeaderEvery = 20 * time.Millisecond

// awaitLeader sits out an election among the servers, if the fault is aimed at their leader.
func (s *script) awaitLeader() {
	for s.fault.Target == Leader && s.hitsServer() && len(s.targets()) == 0 && s.now()+lookForLeaderEvery < s.deadline {
		s.sleep(lookForLeaderEvery)
	}
}

// targets lists whom the fault's target stands for, the best first.
func (s *script) targets() []history.Node {
	in, target := s.in, s.fault.target()
	if !in.cluster.drawn(target) {
		n, _ := in.cluster.find(target)
		return []history.Node{n}
	}
	leader := in.clients.Leader()
	switch {
	case target == Leader && leader != history.Nobody && !in.Down(leader):
		return []history.Node{leader}
	case target == Leader && in.cluster.ServersElect:
		return nil
	}
	return s.drawLive(target == AnyServer)
}

// drawLive lists the live servers, or else the live nodes, in a drawn order. Those that another scenario needs come last.
func (s *script) drawLive(servers bool) []history.Node {
	var available, needed []history.Node
	for _, i := range s.fault.rand.Perm(len(s.in.members)) {
		n := history.Node(i)
		switch {
		case s.in.Down(n) || s.in.cluster.isServer(n) != servers:
		case s.in.available(n):
			available = append(available, n)
		default:
			needed = append(needed, n)
		}
	}
	return append(available, needed...)
}

// candidates waits until there are nodes that the scenario may bring to the fault's moment, and lists them, the best first.
func (s *script) candidates() []history.Node {
	const none = "its target was down, or other faults had it"
	if !s.hitsServer() && !s.in.cluster.drawn(s.fault.target()) {
		named := s.targets()
		s.require(func() bool { return s.in.available(named[0]) }, none)
		return named
	}
	s.require(func() bool { return slices.ContainsFunc(s.in.members[:s.in.cluster.Nodes], member.available) }, none)
	return s.drawAvailable()
}

// contender is the best candidate that has a rival, since one without gets the lock with no wait and maybe with no message.
func (s *script) contender() history.Node {
	nodes := s.candidates()
	return nodes[max(slices.IndexFunc(nodes, func(n history.Node) bool { return len(s.rivals(n)) > 0 }), 0)]
}

func (s *script) drawAvailable() []history.Node {
	return slices.DeleteFunc(s.drawLive(false), func(n history.Node) bool { return !s.in.available(n) })
}

// strike injects the fault, at the actor unless it is aimed at a server. It is healed as planned, unless the script has prolonged it.
func (s *script) strike() {
	f, in := s.fault, s.in
	defer s.stopWatching() // only then, so that the message is still on its way
	victims := []history.Node{s.actor}
	if s.actor == history.Nobody || s.hitsServer() || !s.steers(s.actor) {
		victims = s.targets()
	}
	if s.actor != history.Nobody && !s.steers(s.actor) && s.failure == "" {
		s.failure = "another fault killed the node that it had steered"
	}
	s.startClock()
	s.struck, s.struckAt, f.missed = true, s.now(), s.failure != ""
	if in.clock.now() > f.At { // it has waited, and should still be over by the duration
		f.For = min(f.For, max(in.schedule.Duration-in.clock.now(), f.For/2))
	}
	noReply := f.missed && f.kind().hitsReplies
	for i := 0; i < len(victims) && s.undo == nil && !noReply; i++ {
		s.victim, s.undo = victims[i], f.kind().inject(f, victims[i])
	}
	if s.undo == nil {
		f.recordSkipped(victims)
		s.giveUp("the fault had nothing to act on")
	}
	s.hit = append(s.hit, s.victim)
	if in.cluster.HolderNeverReleases { // a leader keeps the lock unasked
		s.lend(s.steered...)
	}
	in.runtime.At(s.plannedEnd(), func() {
		if !s.prolonged {
			s.heal()
			in.wake()
		}
	})
}

func (s *script) plannedEnd() time.Duration { return s.struckAt + s.fault.For }

func (s *script) heal() {
	if undo := s.undo; undo != nil {
		s.undo, s.healedAt = nil, s.now()
		undo()
	}
}

// awaitHeal lets the fault last as planned, heals it, and waits until a process that this has started is ready.
func (s *script) awaitHeal() {
	s.until(s.plannedEnd(), func() bool { return s.undo == nil })
	s.heal()
	ready := func() bool { return s.in.members[s.victim].starting != s.fault }
	if ready() {
		return
	}
	s.stopClock()
	defer s.startClock()
	timeout := s.in.schedule.StartTimeout
	if s.in.cluster.isServer(s.victim) { // it has that long to listen, and again to be ready
		timeout *= 2
	}
	if s.fault.Does(history.Terminates) {
		timeout += s.in.schedule.Grace
	}
	if !s.until(s.now()+timeout, ready) {
		s.giveUp("the process that it restarted was not ready within --start-timeout")
	}
}

// finishFault does what a scenario has left undone, as one that gave up does.
func (s *script) finishFault() {
	if !s.struck {
		s.free(without(s.steered, s.actor)...)
		s.prolonged = false
		s.strike()
	}
	if s.undo != nil {
		s.awaitHeal()
	}
}

// aftermath is how long the actor stays at its moment once the fault is healed.
func (s *script) aftermath() time.Duration {
	if k := s.fault.kind(); k.aftermath != nil {
		return k.aftermath(s.in.cluster)
	}
	return 0
}

// awaitLateCall ends a scenario whose fault has held up a call of the actor's. The actor stays at its moment until that call has
// arrived. Under a lease another node holds the lock by then, which shows whether the call frees or takes a lock that is not the actor's.
func (s *script) awaitLateCall(atHeal func()) {
	cluster, arrival := s.in.cluster, max(s.aftermath(), usualTimeout)
	if s.hitsServer() {
		s.holdOverServerFault()
		return
	}
	if cluster.JudgedByLease && !cluster.HolderNeverReleases && s.fault.kind().lasts() {
		next := firstOf(s.drawAvailable(), 1)
		s.steer(holdAsWriter, next...)
		s.cast("next holder", next...)
		arrival = max(arrival, cluster.Lease/2, s.fault.Delay)
	}
	s.awaitHeal()
	if atHeal != nil {
		atHeal()
	}
	if !s.fault.Optional && arrival > usualTimeout { // it would run into the next fault's turn
		s.stopClock()
	}
	s.sleep(arrival)
}
