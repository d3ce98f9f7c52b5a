package nemesis

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
)

// Unaware is the moment held, for a holder that learns late of a fault on a server, or that its own connections were cut.
// One that stops at the first sign would otherwise race the next holder, and the verdict would be a matter of luck.
const Unaware Moment = history.Unaware

func init() {
	addScenario(scenario{
		Entry:  names.Entry{Name: string(Unaware), About: "a node holds the lock, and learns late of the fault"},
		script: whileUnaware, steers: true, ofAHolder: true, stallsLinks: true, alone: true,
		check: func(f Fault, c Cluster) error {
			if c.IsServer(f.Target) == f.OnLinks() || f.OnLinks() && !f.Does(history.Cuts) {
				return errors.New("the moment unaware is for a fault on a server itself, such as its restart, or for a reset of the holder's connections")
			}
			return nil
		},
	})
}

// underAnUnawareHolder is the run of an audit for a fault that may make a server forget. A lease must protect
// a holder that hears nothing, so the scenario's short pause excuses no overlap.
func (l Lock) underAnUnawareHolder(f Fault) Staging {
	if l.Lease == 0 {
		f.When = Held
		return Staging{Faults: []Fault{f}}
	}
	f.When = Unaware
	return Staging{Faults: []Fault{f}, Settings: []Setting{{"exclusion", string(history.Strict)}}}
}

// unawareRestart draws, once in a search, the restart that shows whether a server forgets its holder. It must open a run,
// since after another fault the holder's lease may be nearly over, and the scenario's short pause could then cost it the lock.
func (b *burster) unawareRestart() (Fault, bool) {
	for _, asked := range b.Asked {
		c := combination{kind: asked.Kind, aim: aim{target: cmp.Or(asked.Target, AnyServer), when: Unaware}}
		f := asked
		f.Target, f.When = c.target, c.when
		if asked.Kind != "restart" || asked.When != "" || b.Cluster.Lease == 0 || b.Search.drawn[c] > 0 ||
			cmp.Or(b.Cluster.checkTarget(f.Target), f.checkScenario(b.Cluster)) != nil {
			continue
		}
		b.Search.drawn[c]++
		f = b.fill(asked, c, "")
		f.For, f.Within, f.AfterRecovery = time.Millisecond, 0, true
		return f, true
	}
	return Fault{}, false
}

// whileUnaware keeps the holder from noticing for a time that any lease must outlast, and no longer than the others need to ask.
func whileUnaware(s *script) {
	idle := s.takeLockBesideAnIdleNode()
	holder, lease := s.actor, cmp.Or(s.lease(), time.Second)
	s.fault.When = Held
	ownFault := func(kind string, traits ...history.Trait) *injection {
		return &injection{Fault: Fault{Kind: kind, When: Held}, in: s.in, traits: traits, ofItsScenario: true}
	}
	var undo []func()
	forAtMost := func(limit time.Duration, heal func()) {
		if heal != nil {
			undo = append(undo, sync.OnceFunc(heal))
			s.in.runtime.At(s.now()+limit, undo[len(undo)-1])
		}
	}
	stall := func() {
		forAtMost(lease/2, ownFault("partition", history.Blocks, history.Isolates).shapeLinks(holder, s.in.cluster.around(holder), stalled))
	}
	switch {
	case s.fault.Silences(): // the holder hears nothing anyway, until the server wakes
	case s.hitsServer():
		stall()
		brief := ownFault("pause", history.Freezes)
		brief.When = Unaware // so that it excuses no overlap
		forAtMost(min(lease/3, time.Second), pause(brief, holder))
	default: // a longer pause would make the client keep the lock for another lease
		forAtMost(min(lease/5, time.Second), pause(ownFault("pause", history.Freezes), holder))
	}
	var over func() bool
	untilUnwound(gaveUp, func() {
		s.prolonged = s.fault.Silences()
		s.strike()
		s.askAll(without(s.rivals(holder), idle...))
		if s.fault.Silences() {
			s.sleep(s.plannedEnd() - s.now())
			stall()
		}
		if s.fault.Silences() || !s.fault.kind().lasts() {
			s.awaitHeal()
		}
		over = s.contend(holder, s.rivals(holder))
		s.stopClock()
		s.until(s.now()+6*s.roundTrip(), over)
		s.sleep(s.roundTrip())
	})
	for _, heal := range slices.Backward(undo) {
		heal()
	}
	switch {
	case s.failure != "":
	case s.hitsServer():
		s.holdOverServerFault()
	default: // a holder that has not noticed by now works on
		s.until(s.now()+min(lease/3, time.Second), func() bool { return s.lost(holder) })
	}
}
