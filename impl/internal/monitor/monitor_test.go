package monitor_test

import (
	"testing"
	"time"

	"github.com/dining-chaos/chaos/impl/guarded"
	"github.com/dining-chaos/chaos/impl/host"
	"github.com/dining-chaos/chaos/impl/internal/monitor"
)

func TestTheWitnessRisesAtTheLimitAndFallsWithTheWindow(t *testing.T) {
	node, suspected := host.NewNode(host.Config{Incarnation: host.First}), false
	c, err := node.Program().Add("monitor", 0)
	if err != nil {
		t.Fatal(err)
	}
	m := monitor.New(c, &guarded.Port{}, monitor.Config{
		Peers:     []guarded.Peer{1},
		Suspects:  func(guarded.Peer) bool { return suspected },
		Conflicts: func(guarded.Peer) bool { return true },
	})
	want := func(f monitor.Figures) {
		t.Helper()
		if got := m.Figures(); got != f || m.Inaccurate() != f.Inaccurate {
			t.Errorf("got %+v, want %+v", got, f)
		}
	}
	for n := 1; n <= monitor.Limit; n++ {
		node.Step(time.Duration(n)*time.Second, func() { suspected = true })
		node.Step(time.Duration(n)*time.Second, func() { suspected = false })
		want(monitor.Figures{Inaccurate: n == monitor.Limit, Mistakes: n, RecentMistakes: n})
	}
	node.Step(time.Second+monitor.Window, nil)
	want(monitor.Figures{Mistakes: monitor.Limit, RecentMistakes: monitor.Limit - 1})
}
