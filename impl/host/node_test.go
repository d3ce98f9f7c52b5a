package host

import (
	"fmt"
	"slices"
	"testing"

	"github.com/dining-chaos/chaos/impl/guarded"
)

// direct is a wire that hands its bytes straight to one node.
type direct struct{ from, to *Node }

func (direct) Ready(guarded.Peer) bool { return true }
func (d direct) Write(_ guarded.Peer, frames []byte) {
	if _, err := d.to.Receive(0, d.from.config.Self, frames); err != nil {
		panic(err)
	}
}

// listen installs a component that keeps what it receives.
func listen(t *testing.T, n *Node, name string, epoch uint64, got *[]string) (c *guarded.Component) {
	t.Helper()
	c, err := n.Program().Add(name, epoch)
	if err != nil {
		t.Fatal(err)
	}
	c.Sync("keep", func(m guarded.Message) bool { return m.Hello == 0 }, func(m guarded.Message) { *got = append(*got, string(m.Body)) })
	return c
}

func TestMessagesFindTheirInstanceAndEpoch(t *testing.T) {
	a, b := NewNode(Config{Self: 0, Incarnation: First}), NewNode(Config{Self: 1, Incarnation: First})
	var unused, x, y []string
	listen(t, b, "x", 0, &x)
	listen(t, a, "x", 0, &unused).Send(1, []byte("x0"))
	listen(t, a, "y", 0, &unused).Send(1, []byte("y0"))
	a.Program().Remove("y")
	later := listen(t, a, "y", 1, &unused)
	later.Send(1, []byte("y1 first"))
	later.Beat(1, []byte("y1 beat"))
	a.Flush(direct{a, b})

	b.Step(0, func() { listen(t, b, "y", 1, &y) })
	b.Step(0, func() { b.Program().Remove("x") })
	later.Send(1, []byte("y1 second"))
	a.Program().Component("x").Send(1, []byte("x0 too late"))
	a.Flush(direct{a, b})

	if !slices.Equal(x, []string{"x0"}) || !slices.Equal(y, []string{"y1 first", "y1 second"}) || len(b.instances.early) > 0 {
		t.Errorf("x got %q, y got %q, and %d messages still wait", x, y, len(b.instances.early))
	}
}

func TestMailReachesARestartedPeerWhateverNumbersItsIncarnations(t *testing.T) {
	const wallClock = 1 << 60
	a := NewNode(Config{Self: 0, Incarnation: wallClock, Newest: func(guarded.Peer) guarded.Incarnation { return wallClock + 9 }})
	var unused, got []string
	c := listen(t, a, "x", 0, &unused)
	for _, incarnation := range []guarded.Incarnation{wallClock + 1, wallClock + 2} {
		b := NewNode(Config{Self: 1, Incarnation: incarnation})
		got = nil
		c.Mail(1, []byte("mail"))
		listen(t, b, "x", 0, &got).Meet(0)
		b.Flush(direct{b, a})
		a.Flush(direct{a, b})
		if !slices.Contains(got, "mail") {
			t.Errorf("incarnation %d got %q", incarnation-wallClock, got)
		}
	}
}

func TestOnlyTheLatestRemovalsAreRemembered(t *testing.T) {
	n := NewNode(Config{Incarnation: First})
	for i := range 2 * maxRetired {
		listen(t, n, fmt.Sprint(i), 0, nil)
		n.Program().Remove(fmt.Sprint(i))
	}
	if _, err := n.Program().Add(fmt.Sprint(2*maxRetired-1), 0); err == nil || len(n.instances.retired) != maxRetired {
		t.Errorf("%d removals are remembered, and the last name was taken again with the error %v", len(n.instances.retired), err)
	}
}

func TestABeatCostsNoScanOfTheGuardsUnlessItMayChangeOne(t *testing.T) {
	a, b := NewNode(Config{Self: 0, Incarnation: First}), NewNode(Config{Self: 1, Incarnation: First})
	sender := listen(t, a, "x", 0, nil)
	c, _ := b.Program().Add("x", 0)
	scans, timer := 0, c.Timer()
	c.Async("scan", func() bool { scans++; return false }, nil)
	c.Sync("hear", func(guarded.Message) bool { return true }, func(guarded.Message) {}).Quiet()
	c.Sync("hear news", func(m guarded.Message) bool { return m.Is('n') }, func(guarded.Message) {})
	for _, test := range []struct {
		name  string
		input func()
		want  int
	}{
		{"a beat", func() { sender.Beat(1, nil) }, 0},
		{"a beat with news", func() { sender.Beat(1, []byte("news")) }, 1},
		{"a message", func() { sender.Send(1, nil) }, 1},
		{"a beat as a timer is due", func() { sender.Beat(1, nil); timer.Set(0) }, 1},
		{"a beat that may make room", func() {
			for c.Room(0) {
				c.Send(0, make([]byte, 1<<20))
			}
			sender.Beat(1, nil)
		}, 1},
	} {
		scans = 0
		test.input()
		a.Flush(direct{a, b})
		if scans != test.want {
			t.Errorf("%s: %d scans, want %d", test.name, scans, test.want)
		}
	}
}
