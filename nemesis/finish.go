package nemesis

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
)

// Finish calls done when the load is to stop: at that time in the schedule, or in a run that stops early once every live
// node has had its turn. If some holder has lost the lock with no fault, a long hold and another calm come first.
func (in *Injector) Finish(at time.Duration, done func(allHadTurns bool)) {
	faultsOver := in.schedule.Duration + 1
	if len(in.schedule.Faults) > 0 && in.schedule.LongHold == 0 {
		faultsOver = slices.MaxFunc(in.schedule.Faults, byTime).At + 1
	}
	stop := func(allHadTurns bool) {
		in.loadStopped = true
		done(allHadTurns)
	}
	in.awaitCalm(faultsOver, at, func(allHadTurns bool) {
		if in.lease.lostAfter == 0 || in.abandonedBy != nil {
			stop(allHadTurns)
			return
		}
		in.explainLoss()
		in.afterScenarios(func() { in.awaitCalm(in.clock.now(), in.clock.now()+in.schedule.Patience*3/2, stop) })
	})
}

// FreeNodes ends the orders of a wait that was given up. Call it once the history says that the load has stopped.
func (in *Injector) FreeNodes() {
	if s := in.abandonedBy; s != nil {
		s.free(s.steered...)
	}
}

// awaitCalm calls done once. A calm tail lasts four leases or more, since it leaves time for whatever a lock may rightly wait
// for. A run that stops early asks instead.
func (in *Injector) awaitCalm(faultsOver, end time.Duration, done func(allHadTurns bool)) {
	called := false
	in.end = end
	finish := func(allHadTurns bool) {
		if !called {
			called = true
			done(allHadTurns)
		}
	}
	in.clock.at(end, func() { in.afterScenarios(func() { finish(false) }) })
	if in.schedule.StopsEarly {
		in.clock.at(faultsOver, func() { in.afterScenarios(func() { in.awaitTurns(func() { finish(true) }) }) })
	}
}

// afterScenarios calls f once no scenario is being played.
func (in *Injector) afterScenarios(f func()) {
	in.whenIdle = append(in.whenIdle, f)
	in.wake()
}

// withNoFault returns a script that has nothing to inject.
func (in *Injector) withNoFault() *script {
	return &script{fault: &injection{Fault: Fault{Target: Random}, in: in, rand: rand.New(rand.NewPCG(in.schedule.Seed, 0))}}
}

// awaitTurns calls done if the lock has recovered.
func (in *Injector) awaitTurns(done func()) {
	if in.abandonedBy != nil {
		return
	}
	s, calm := in.withNoFault(), in.runtime.Now()
	in.turns = s
	in.play(s, func() {
		untilUnwound(gaveUp, func() {
			seeWhole(s, holdAsWriter, hold) // the first grants may answer calls that were made during a fault
			s.outwaitExits(calm)
		})
		if s.failure != "" {
			in.abandon(s)
			return
		}
		s.free(s.steered...)
		in.record(history.Event{Kind: history.Recovered}, history.Note{})
		in.runtime.At(s.now(), done)
	})
}
