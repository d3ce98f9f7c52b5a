package election

import (
	"math"
	"testing"

	"github.com/dining-chaos/chaos/impl/guarded"
	"github.com/dining-chaos/chaos/impl/internal/locktest"
)

// group runs one elector for each score, which a test may then change.
func group(scores []float64) *locktest.Group {
	g := locktest.New(1, len(scores), func(c *guarded.Component, _ *guarded.Port, members []guarded.Peer) locktest.Lock {
		return New(c, Config{
			Score: func() float64 { return scores[c.Self()] }, Suspects: func(guarded.Peer) bool { return false },
			Term: 1, // the group's clock ticks once a step
		}, members)
	})
	g.Quiesce()
	return g
}

func wantLeader(t *testing.T, g *locktest.Group, leader guarded.Peer, term uint64, at ...guarded.Peer) {
	t.Helper()
	for range 3 {
		for _, n := range at {
			g.Step(n, nil)
		}
		g.Quiesce()
	}
	for _, n := range at {
		if s := g.Lock(n).(*Elector).Status(); s.Leader != leader || s.Term != term {
			t.Errorf("node %d: %+v, want leader %d in term %d", n, s, leader, term)
		}
	}
}

func TestTheBestScoreWinsAndIdsBreakTies(t *testing.T) {
	wantLeader(t, group([]float64{3, 7, 5}), 1, 1, 0, 1, 2)
	wantLeader(t, group([]float64{7.9, 7.1, 5}), 1, 1, 0, 1, 2)
	wantLeader(t, group([]float64{math.Inf(-1), math.NaN(), math.NaN()}), 0, 1, 0, 1, 2)
	wantLeader(t, group([]float64{math.Inf(1), 1e18, -1e300}), 0, 1, 0, 1, 2)
}

func TestOnlyAMoveOfAWholeQuantumOpensATerm(t *testing.T) {
	scores := []float64{4.9, 4.5}
	g := group(scores)
	scores[0] = 5.1
	wantLeader(t, g, 1, 1, 0, 1)
	scores[0] = 6
	wantLeader(t, g, 0, 2, 0, 1)
}

func TestALeaderThatLeavesIsReplacedAndMayReturn(t *testing.T) {
	g := group([]float64{3, 5, 7})
	setMembers := func(members ...guarded.Peer) {
		for n := range guarded.Peer(2) {
			g.Step(n, func() { g.Lock(n).SetMembers(members) })
		}
	}
	setMembers(0, 1)
	wantLeader(t, g, 1, 1, 0, 1)
	setMembers(0, 1, 2)
	g.Restart(2)
	wantLeader(t, g, 2, 1, 0, 1, 2)
}
