package dining

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/impl/guarded"
	"github.com/dining-chaos/chaos/impl/lower"
)

type state uint8

const (
	thinking state = iota
	hungry
	eating
)

// Diner is one process of the algorithm.
type Diner struct {
	*guarded.Component
	state  state
	height int64
	edges  []edge // by peer

	port     *guarded.Port
	suspects func(guarded.Peer) bool
	strategy lower.Strategy
	trace    bool
	forgets  bool
	began    time.Duration `verify:"-"` // the present meal
	rand     *rand.Rand
	seen     []lower.Neighbour `verify:"-"` // reused by view
	body     []byte            `verify:"-"` // reused by the senders
}

// Config sets up a diner.
type Config struct {
	Neighbours []guarded.Peer
	Lower      lower.Strategy
	// Trace records each move of a fork or a token, for the checks that look inside.
	Trace bool
	// ForgetHeights keeps no neighbour's height, for a strategy that reads none. The
	// diner then has far fewer states, which lets `chaos verify` reach larger bounds.
	ForgetHeights bool
}

// New makes c a hygienic diner that serves port.
func New(c *guarded.Component, port *guarded.Port, config Config) *Diner {
	d := &Diner{Component: c, port: port, strategy: config.Lower, trace: config.Trace, forgets: config.ForgetHeights, rand: c.Rand("lower")}
	d.suspects = func(guarded.Peer) bool { return false }
	port.Height = func() int64 { return d.height }
	c.DeclareState(d)
	c.DeclareCounters(guarded.Counters{InState: d.renumber, InMessage: renumberMessage})
	d.addActions()
	d.addRejoin()
	d.addWithdraw()
	for _, j := range config.Neighbours {
		d.AddNeighbour(j)
	}
	return d
}

func (d *Diner) priority() priority { return priority{d.height, d.Self()} }

// think answers the client before any fork leaves, so that the client records its
// exit before a neighbour can begin to eat.
func (d *Diner) think() {
	d.state = thinking
	d.port.Done()
}

func (d *Diner) view() lower.View {
	d.seen = d.seen[:0]
	for e := range d.eachEdge {
		if e.heard {
			d.seen = append(d.seen, lower.Neighbour{Height: e.height, Waiting: e.token && e.fork})
		}
	}
	return lower.View{Height: d.height, Neighbours: d.seen, Meal: d.Stopwatch() - d.began, Rand: d.rand}
}

func (d *Diner) renumber(to func(int64) int64) {
	d.height = to(d.height)
	for e := range d.eachEdge {
		if e.heard {
			e.height = to(e.height)
		}
	}
}

// SetLower replaces the strategy from the next exit on. Heights stay as they
// are: any mix of strategies is wait-free, so neighbours need not agree on when.
func (d *Diner) SetLower(strategy lower.Strategy) { d.strategy = strategy }

// HoldsEveryFork is the safety condition of Action 5: meals begun under it never overlap.
func (d *Diner) HoldsEveryFork() bool { return !slices.ContainsFunc(d.edges, edge.lacksFork) }
