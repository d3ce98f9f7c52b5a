package nemesis

import (
	"errors"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
)

func init() {
	addKind(kind{
		Entry:    names.Entry{Name: "rolling", Param: AnyServer, About: "a terminate of every node in turn, or of every server, each once the last is ready"},
		traits:   history.Traits{history.Kills, history.Terminates},
		target:   Eater,
		inject:   terminate,
		notInAll: true,
		scenario: &oneByOne,
		check: func(f Fault, _ Cluster) error {
			if target := f.target(); target != Eater && target != AnyServer {
				return errors.New("rolling takes every node in turn, or with the target server every server; terminate takes one")
			}
			return nil
		},
		draw: startsAgainAtOnce,
	})
	addRow(Row{
		Entry: names.Entry{Name: "rolling-restart", About: "rolling restart"}, place: ofTheMachines,
		Advice: "A new process must not take what the old one held, or its place in the queue, for its own.",
		Stage:  func(Lock) ([]Staging, error) { return oneRunEach(Fault{Kind: "rolling"}) },
	})
}

// Rolls reports whether the fault takes every node, or every server, in turn.
func (f Fault) Rolls() bool { return f.kind().scenario == &oneByOne }

var oneByOne = scenario{
	Entry:  names.Entry{Name: "one-by-one"},
	script: terminateOneByOne, steers: true, ofAHolder: true, alone: true,
	check: func(Fault, Cluster) error {
		return errors.New("rolling begins while a node holds the lock, and takes no other moment")
	},
}

// terminateOneByOne begins with the holder, while the others ask. If it takes the servers, that node keeps the lock through it all.
func terminateOneByOne(s *script) {
	holder := s.takeLock(hold, s.candidates())
	s.askAll(s.rivals(holder))
	s.sleep(s.roundTrip())
	s.prolonged = true
	s.strike()
	for _, next := range without(s.drawLive(s.hitsServer()), s.victim) {
		s.stopClock()
		s.awaitHeal()
		f := &injection{Fault: s.fault.Fault, in: s.in, rand: s.fault.rand, traits: s.fault.traits}
		if undo := terminate(f, next); undo != nil {
			s.fault, s.victim, s.undo, s.struckAt = f, next, undo, s.now()
			s.hit = append(s.hit, next)
		}
	}
	if s.hitsServer() {
		s.holdOverServerFault()
	}
	s.awaitHeal()
}
