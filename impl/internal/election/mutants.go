package election

import (
	"cmp"
	"slices"
)

// IgnoreScore plants a count that goes by id alone, as the bully algorithm does.
func IgnoreScore(e *Elector) {
	e.countBy(func(a, b ballot) int { return cmp.Compare(b.id, a.id) })
}

// BothWin plants a count in which each member wins its own ties.
func BothWin(e *Elector) {
	e.countBy(func(a, b ballot) int {
		switch {
		case a.score == b.score && a.id == e.Self():
			return -1
		case a.score == b.score && b.id == e.Self():
			return 1
		}
		return bestFirst(a, b)
	})
}

func (e *Elector) countBy(order func(a, b ballot) int) {
	e.Action(Count).Replace(func() {
		e.count()
		slices.SortFunc(e.ranking, order)
	})
}

// Unfrozen plants a ballot that follows the score within its term.
func Unfrozen(e *Elector) {
	e.Action(EndTerm).Replace(func() {
		e.enter(e.own.term, e.quanta())
		e.count()
	})
}

// ShortTerm plants a term that ends almost as soon as it is counted.
func ShortTerm(e *Elector) { e.config.Term /= 100 }

// KeepDeadLeader plants an election that waits for a suspected leader's return.
func KeepDeadLeader(e *Elector) {
	leaderTrusted := func() bool { return e.Leads() || e.leader.term == 0 || !e.config.Suspects(e.leader.id) }
	e.Action(Elect).And("mutant", leaderTrusted)
}
