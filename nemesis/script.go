package nemesis

import (
	"iter"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
)

// script is one scenario as it is played. It is a coroutine, so it reads from top to bottom, and yet runs on the
// runtime's one goroutine, which keeps the simulator deterministic.
type script struct {
	in       *Injector
	id       int64         // in the history
	fault    *injection    // what it stages
	deadline time.Duration // by which the fault strikes, whether or not its moment has come
	alone    bool          // see scenario.alone
	failure  string        // what it waited for in vain

	actor   history.Node   // the node that it has brought to the fault's moment
	steered []history.Node // all to which it has given an order
	watch   *callWatch     // while it waits for a message

	foundLease *time.Duration // how long the lock outlived the holder that it kept silent; 0 if it never passed on

	struck             bool
	struckAt, healedAt time.Duration
	victim             history.Node
	hit                []history.Node // every victim so far, of which a rolling restart has many
	undo               func()         // nil unless the fault is in force
	// prolonged says that the script heals the fault itself, and maybe later than planned.
	prolonged bool

	stopsClock, lastOfTheRun, holdsLong, supervises bool

	waitIsOver func() bool
	yield      func(struct{}) bool
	resume     func() (struct{}, bool)
	stop       func()
}

// unwinding is the panic that takes a script out of its scenario, much as testing.T.FailNow does with a test.
type unwinding uint8

const (
	gaveUp unwinding = iota + 1
	runOver
)

// untilUnwound runs a part of a script, and returns early if that part unwinds for the given reason.
func untilUnwound(reason unwinding, part func()) {
	defer func() {
		if r := recover(); r != nil && r != reason {
			panic(r)
		}
	}()
	part()
}

// play starts a script, and runs it up to its first wait.
func (in *Injector) play(s *script, body func()) {
	s.in, s.actor, s.victim = in, history.Nobody, history.Nobody
	s.waitIsOver = func() bool { return true }
	s.resume, s.stop = iter.Pull(func(yield func(struct{}) bool) {
		s.yield = yield
		untilUnwound(runOver, body)
	})
	in.scripts = append(in.scripts, s)
	in.wake()
}

// stage plays the scenario of a fault. The fault strikes even if the scenario gives up before that.
func (in *Injector) stage(f *injection) {
	scenario, latest := f.scenario(in.cluster), f.latest(in.schedule.Duration)
	if in.cluster.IsServer(f.Target) {
		latest = f.waitsUntil(in.schedule.Duration)
	}
	if f.kind().hitsReplies {
		f.When = f.moment(in.cluster)
	}
	s := &script{fault: f, alone: scenario.alone || f.AfterRecovery}
	in.play(s, func() {
		s.awaitTurn()
		if in.abandonedBy != nil || f.AfterRecovery && !s.awaitRecovered() {
			s.releaseClock()
			return
		}
		s.alone = scenario.alone
		s.deadline = latest + s.now() - in.clock.now()
		s.begin(history.Note{Kind: scenario.Name, Fault: f.kind().Name, Optional: f.Optional})
		untilUnwound(gaveUp, func() {
			s.awaitLeader()
			scenario.script(s)
		})
		untilUnwound(gaveUp, s.finishFault)
		s.awaitBackoff()
		s.free(s.steered...)
		s.awaitGrant()
		s.noteUpset()
		s.end()
	})
}

// awaitTurn waits for the earlier scenarios to end, if this one or one of them must run alone.
func (s *script) awaitTurn() {
	itsTurn := func() bool {
		earlier := s.in.scripts[:slices.Index(s.in.scripts, s)]
		return !slices.ContainsFunc(earlier, func(other *script) bool { return s.alone || other.alone })
	}
	for !itsTurn() {
		s.stopClock()
		s.until(s.now()+LongestLease, itsTurn)
	}
	s.startClock()
}

// besides reports whether another script is being played, and not only waiting for its turn.
func (s *script) besides(other *script) bool { return other != s && other.id != 0 }

func (s *script) begin(note history.Note) {
	s.in.lastScenario++
	s.id = s.in.lastScenario
	s.in.record(history.Event{Kind: history.ScenarioBegan}.WithValue(s.id), note)
}

// cast records the part that some nodes play.
func (s *script) cast(role string, nodes ...history.Node) {
	for _, n := range nodes {
		s.in.record(history.Event{Kind: history.Role, Node: n}.WithValue(s.id), history.Note{Kind: role})
	}
}

func (s *script) end() {
	s.free(s.steered...)
	e := history.Event{Kind: history.ScenarioEnded}.WithValue(s.id)
	if s.failure != "" {
		e.Flags |= history.Failed
	}
	if s.foundLease != nil {
		e = e.WithAux(int64(*s.foundLease))
	}
	s.in.record(e, history.Note{Cause: s.failure})
	s.releaseClock()
}

func (s *script) releaseClock() {
	s.lastOfTheRun = false
	s.startClock()
}

func (s *script) now() time.Duration { return s.in.runtime.Now() }

// until waits until something has happened, but not past the deadline. It reports whether that happened.
func (s *script) until(deadline time.Duration, happened func() bool) bool {
	if happened() {
		return true
	}
	expired := false
	s.in.runtime.At(max(deadline, s.now()), func() {
		expired = true
		s.in.wake()
	})
	s.waitIsOver = func() bool { return expired || happened() }
	if !s.yield(struct{}{}) {
		panic(runOver)
	}
	return happened()
}

func never() bool { return false }

func (s *script) sleep(d time.Duration) {
	if d > 0 {
		s.until(s.now()+d, never)
	}
}

// require waits for something without which the scenario cannot go on, and gives up if it does not come. Before the fault
// has struck it waits as long as the fault may. Other faults may be in the way, so unless the plan has set
// that bound, it then keeps the later ones back and waits for the patience, as it does once the fault has struck.
func (s *script) require(happened func() bool, otherwise string) {
	if !s.struck && s.until(s.deadline, happened) {
		return
	}
	if s.struck || s.fault.Within == 0 && !s.in.waitedInVain {
		s.stopClock()
		s.deadline = s.now() + s.in.schedule.Patience
		if s.until(s.deadline, happened) {
			return
		}
		s.in.waitedInVain = true
	}
	s.giveUp(otherwise)
}

// giveUp ends the scenario short of its end. It does not return.
func (s *script) giveUp(why string) {
	if s.failure == "" {
		s.failure = why
	}
	panic(gaveUp)
}

// roundTrip is the time in which a node's messages are answered.
func (s *script) roundTrip() time.Duration { return 50*time.Millisecond + 4*s.in.cluster.Latency }

// stopClock keeps later faults and the end of the run waiting, until startClock or the end of the scenario.
func (s *script) stopClock() {
	if !s.stopsClock {
		s.stopsClock = true
		s.in.clock.stop()
	}
}

func (s *script) startClock() {
	if s.stopsClock && !s.lastOfTheRun {
		s.stopsClock = false
		s.in.clock.start()
	}
}
