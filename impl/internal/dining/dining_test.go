package dining

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/dining-chaos/chaos/impl/guarded"
	"github.com/dining-chaos/chaos/impl/host"
	"github.com/dining-chaos/chaos/impl/lower"
)

// table is diners a, b, ... on a path, with channels that move only when told to.
type table struct {
	seats    []*seat
	strategy lower.Strategy
	now      time.Duration
}

type seat struct {
	*Diner
	node     *host.Node
	port     guarded.Port
	out      map[guarded.Peer][]byte
	suspects bool
}

func (*seat) Granted(guarded.Grant)   {}
func (*seat) Failed()                 {}
func (*seat) Released()               {}
func (*seat) Ready(guarded.Peer) bool { return true }
func (s *seat) Write(to guarded.Peer, frames []byte) {
	s.out[to] = append(s.out[to], frames...)
}

func newTable(size int, strategy lower.Strategy) *table {
	tb := &table{seats: make([]*seat, size), strategy: strategy}
	for i := range size {
		tb.seat(i, host.First, map[guarded.Peer][]byte{})
	}
	return tb
}

func (tb *table) seat(i int, incarnation guarded.Incarnation, inFlight map[guarded.Peer][]byte) {
	s := &seat{node: host.NewNode(host.Config{Self: guarded.Peer(i), Incarnation: incarnation}), out: inFlight}
	config := Config{Lower: tb.strategy}
	for _, j := range []int{i - 1, i + 1} {
		if j >= 0 && j < len(tb.seats) {
			config.Neighbours = append(config.Neighbours, guarded.Peer(j))
		}
	}
	c, _ := s.node.Program().Add("dining", 0)
	s.port.Client, s.Diner, tb.seats[i] = s, New(c, &s.port, config), s
	s.Consult(func(guarded.Peer) bool { return s.suspects })
}

// play does one step, such as "a hungry", or "a > b" to deliver what a has sent b.
func (tb *table) play(step string) {
	words := strings.Fields(step)
	i := int(words[0][0] - 'a')
	s := tb.seats[i]
	tb.now++
	switch words[1] {
	case ">":
		to := guarded.Peer(words[2][0] - 'a')
		_, _ = tb.seats[to].node.Receive(tb.now, guarded.Peer(i), s.out[to])
		s.out[to] = nil
	case "restarts":
		tb.seat(i, host.IncarnationAt(tb.now), s.out)
	default:
		s.node.Step(tb.now, map[string]func(){
			"hungry": s.port.Acquire, "exits": s.port.Release, "withdraws": s.port.Withdraw,
			"suspects": func() { s.suspects = true }, "trusts": func() { s.suspects = false },
		}[words[1]])
	}
	for _, s := range tb.seats {
		s.node.Flush(s)
	}
}

// String shows each diner's state, and F and T for the fork and token on each of its edges.
func (tb *table) String() string {
	var seats []string
	for _, s := range tb.seats {
		text := []string{"thinking", "hungry", "eating"}[s.state]
		for _, e := range s.edges {
			text += " " + map[bool]string{true: "F", false: "-"}[e.fork] + map[bool]string{true: "T", false: "-"}[e.token]
		}
		seats = append(seats, text)
	}
	return strings.Join(seats, " | ")
}

var scenarios = map[string]string{
	"a request waits for the end of a meal": `
		b hungry: thinking -T | eating F-
		a hungry; a > b: hungry -- | eating FT
		b exits; b > a: eating F- | thinking -T`,
	"a hungry diner yields to a higher one, and asks again": `
		a hungry; a > b; b > a; a exits; a hungry; a exits: thinking F- | thinking -T -T | thinking F-
		c hungry; b hungry; b > a; a > b; b > c: thinking -T | hungry F- -- | eating FT
		a hungry; a > b: hungry -- | hungry FT -- | eating FT
		c exits; c > b; b exits; b > a; a exits: thinking F- | thinking -T F- | thinking -T
		a hungry; a exits; b hungry; c hungry; c > b: thinking F- | hungry -- -- | hungry --`,
	"suspicion stands in for a fork, which is kept when it comes": `
		a hungry: hungry -- | thinking F-
		a suspects: eating -- | thinking F-
		a exits; a trusts; a > b; b > a: thinking F- | thinking -T`,
	"a withdrawn request strands no fork": `
		c hungry; b hungry; a hungry; a > b; b > c: hungry -- | hungry FT -- | eating FT
		b withdraws; b > a: eating F- | thinking -T -- | eating FT
		c exits; c > b; c hungry; c > b; b > c: eating F- | thinking -T -T | eating F-`,
	"the survivor of a restart keeps its meal": `
		a hungry; a > b; b > a; b hungry; b restarts; b hungry: eating F- | hungry --
		b > a; a > b; b > a: eating FT | hungry --
		a exits; a > b: thinking -T | eating F-`,
	"a fork on its way to the old incarnation is dropped": `
		a hungry; a > b; a restarts; b > a: thinking -T | thinking -T
		a > b: thinking -T | thinking F-`,
	"when both ends are new, the older has the fork": `
		a restarts; b restarts; a hungry; b hungry: hungry -- | hungry --
		a > b; b > a; a > b: eating FT | hungry --`,
	"and a hello from the dead misleads nobody": `
		b restarts; a restarts; b > a: thinking -T | thinking --
		a hungry; b restarts; a > b; b > a; a > b: eating F- | thinking -T`,
}

func TestScenarios(t *testing.T) {
	decrement, _ := lower.New("decrement")
	for name, script := range scenarios {
		lines := strings.Split(strings.TrimSpace(script), "\n")
		tb := newTable(strings.Count(lines[0], "|")+1, decrement)
		for _, line := range lines {
			steps, want, _ := strings.Cut(line, ": ")
			for step := range strings.SplitSeq(steps, ";") {
				tb.play(step)
			}
			if tb.String() != want {
				t.Errorf("%s: after %s\n got %v\nwant %s", name, strings.TrimSpace(steps), tb, want)
				break
			}
		}
	}
}

func TestAHeightThatDoesNotFallIsAnError(t *testing.T) {
	tb := newTable(2, lower.Func(func(v lower.View) int64 { return v.Height }))
	tb.play("b hungry")
	tb.play("b exits")
	if err := fmt.Sprint(tb.seats[1].node.Err()); !strings.Contains(err, "must fall") {
		t.Errorf("error: %s", err)
	}
}
