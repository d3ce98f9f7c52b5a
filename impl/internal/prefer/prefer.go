// Package prefer is the preferability meta-corrector of Donley's thesis, section
// 3.2.4. It swaps to the lock that serves the present load better.
//
// The rule goes by demand: the share of time that members spend waiting or
// eating. Where all conflict and demand is high, the ring makes nobody wait
// longer than dining does, and sends one message a meal in place of two for each
// neighbour. At low demand, or where some may eat together, dining waits less.
package prefer

import (
	"encoding/binary"
	"maps"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/impl/guarded"
	"github.com/dining-chaos/chaos/impl/internal/swap"
)

// Demand is in thousandths. Hysteresis has three parts: the gap between the two
// thresholds, the windows that must agree, and the time that a lock is left in force.
const (
	ringAbove      = 700
	diningBelow    = 500
	window         = 250 * time.Millisecond
	windowsToAgree = 2
	minLockTime    = time.Second
)

const hysteresis = "hysteresis"

// Config sets up one member's chooser.
type Config struct {
	Ring, Dining string // the locks' names
	// Clique says that all members conflict.
	Clique bool
	// Members is asked afresh for each window.
	Members func() []guarded.Peer
}

// Switch is what a chooser needs of a [swap.Switch].
type Switch interface {
	Setting() swap.Setting
	Active() bool
	Ready() bool
	First() bool
	Swap(to swap.Choice, done func(error))
}

// Chooser measures demand at one member. The member with the lowest id that is not suspected also starts the swaps.
type Chooser struct {
	*guarded.Component
	config Config
	s      Switch

	tick          *guarded.Timer
	busy          bool
	since, opened time.Duration // the last change of busy, and the start of the window
	spent         time.Duration // busy in this window, up to since
	samples       map[guarded.Peer]sample

	demand    uint64
	preferred string // empty between the thresholds
	streak    int    // windows in a row with that preference
	epoch     uint64 // of the lock in force
	holdOff   *guarded.Timer
	swap      *guarded.Action
}

type sample struct {
	demand uint64
	at     time.Duration
}

// New makes c a chooser for the switch that serves port.
func New(c *guarded.Component, port *guarded.Port, s Switch, config Config) *Chooser {
	ch := &Chooser{
		Component: c, config: config, s: s, tick: c.Timer(), holdOff: c.Timer(),
		since: c.Now(), opened: c.Now(), samples: map[guarded.Peer]sample{},
	}
	c.Record(history.Event{Kind: history.AutoSwapStart}.WithValue(int64(minLockTime)))
	ch.tick.After(window)
	ch.holdOff.After(0)
	c.Async("follow the client", func() bool { return ch.busy == port.Idle() }, func() { ch.account(!ch.busy) })
	c.Async("close a window", ch.tick.Due, ch.closeWindow)
	c.Sync("hear a sample", func(m guarded.Message) bool { return len(m.Body) > 0 }, func(m guarded.Message) {
		demand, _ := binary.Uvarint(m.Body)
		ch.samples[m.From] = sample{demand, c.Now()}
	})
	c.Async("follow the switch", func() bool { return s.Active() && ch.epoch != ch.lock().Epoch }, func() {
		ch.epoch = ch.lock().Epoch
		ch.holdOff.After(minLockTime)
	})
	ch.swap = c.Async("swap", ch.wantsSwap, func() {
		ch.streak = 0
		s.Swap(swap.Choice{Slot: swap.Lock, Name: ch.preferred}, func(error) {}) // later windows may try again
	})
	ch.swap.And(hysteresis, func() bool { return ch.streak >= windowsToAgree && ch.epoch == ch.lock().Epoch && ch.holdOff.Due() })
	return ch
}

// Demand is the members' mean in the last window, from 0 to 1.
func (ch *Chooser) Demand() float64 { return float64(ch.demand) / 1000 }

func (ch *Chooser) lock() swap.Version { return ch.s.Setting()[swap.Lock] }

func (ch *Chooser) wantsSwap() bool {
	return ch.streak > 0 && ch.preferred != "" && ch.preferred != ch.lock().Name && ch.s.Ready() && ch.s.First()
}

func (ch *Chooser) account(busy bool) {
	if ch.busy {
		ch.spent += ch.Now() - ch.since
	}
	ch.busy, ch.since = busy, ch.Now()
}

func (ch *Chooser) closeWindow() {
	ch.account(ch.busy)
	own := uint64(1000 * ch.spent / (ch.Now() - ch.opened))
	ch.spent, ch.opened = 0, ch.Now()
	ch.tick.After(window)
	ch.samples[ch.Self()] = sample{own, ch.Now()}
	for _, j := range ch.config.Members() {
		if j != ch.Self() {
			ch.Beat(j, binary.AppendUvarint(nil, own))
		}
	}
	ch.choose()
}

func (ch *Chooser) choose() {
	maps.DeleteFunc(ch.samples, func(_ guarded.Peer, s sample) bool { return ch.Now()-s.at > 2*window })
	var sum uint64
	for _, s := range ch.samples { // the map's order does not change the sum
		sum += s.demand
	}
	ch.demand = sum / uint64(len(ch.samples))
	if now := ch.rule(); now == ch.preferred {
		ch.streak++
	} else {
		ch.preferred, ch.streak = now, 1
	}
}

func (ch *Chooser) rule() string {
	switch {
	case !ch.config.Clique || ch.demand < diningBelow:
		return ch.config.Dining
	case ch.demand > ringAbove:
		return ch.config.Ring
	}
	return ""
}

// NoHysteresis plants a chooser that acts on each window.
func NoHysteresis(ch *Chooser) { ch.swap.RemoveCondition(hysteresis) }

// Contrary plants a chooser that takes each lock for the other.
func Contrary(ch *Chooser) { ch.config.Ring, ch.config.Dining = ch.config.Dining, ch.config.Ring }
