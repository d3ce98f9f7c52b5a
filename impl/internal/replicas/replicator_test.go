package replicas

import (
	"slices"
	"testing"
	"time"

	"github.com/dining-chaos/chaos/impl/host"
)

// rig is a replicator whose servers a test brings up and down.
type rig struct {
	*Replicator
	node  *host.Node
	asked []Server
}

func newRig(t *testing.T, limits Limits) *rig {
	r := &rig{node: host.NewNode(host.Config{Incarnation: host.First})}
	r.node.Step(0, func() {
		c, err := r.node.Program().Add("replicas", 0)
		if err != nil {
			t.Fatal(err)
		}
		r.Replicator = New(c, Config{Limits: limits, Start: func(s Server) { r.asked = append(r.asked, s) }})
	})
	return r
}

func (r *rig) each(tell func(Server), servers []Server) {
	for _, s := range slices.Clone(servers) {
		r.node.Step(r.Now(), func() { tell(s) })
	}
}

func TestRP2RaisesOnceADipUpToTheCap(t *testing.T) {
	r := newRig(t, Limits{3, 4, 9})
	for _, want := range []Limits{{3, 4, 9}, {4, 6, 9}, {5, 8, 9}, {6, 9, 9}, {7, 9, 9}, {8, 9, 9}, {8, 9, 9}} {
		r.each(r.Up, r.pending)
		if s := r.Status(); s.Limits != want || s.Live != want.Max || s.Pending != 0 {
			t.Fatalf("%+v, want %+v", s, want)
		}
		r.each(r.Lost, r.live)
	}
}

func TestCallsGoRoundTheLiveServers(t *testing.T) {
	r := newRig(t, Limits{2, 4, 4})
	r.each(r.Up, r.asked)
	r.each(r.Lost, []Server{2})
	r.each(r.Up, []Server{2})
	calls := map[Server]int{}
	for range 30 {
		s, _ := r.Pick(nil)
		calls[s]++
	}
	if calls[1] != 10 || calls[3] != 10 || calls[4] != 10 {
		t.Error(calls)
	}
	if s, _ := r.Pick([]Server{1, 4}); s != 3 {
		t.Errorf("a third try went to server %d", s)
	}
	if s, ok := r.Pick([]Server{1, 3, 4}); ok {
		t.Errorf("a fourth try went to server %d", s)
	}
}

func TestACommandThatCannotStartDoesNotSpin(t *testing.T) {
	r := newRig(t, DefaultLimits)
	for now := time.Duration(0); now < time.Minute; now += time.Millisecond {
		r.node.Step(now, nil)
		r.each(r.Lost, r.pending)
	}
	if tries := len(r.asked) / DefaultLimits.Max; tries < 50 || tries > 70 {
		t.Errorf("%d tries in a minute, want about one a second", tries)
	}
}
