// Package detector is the heartbeat failure detector. It watches neighbours
// only, and learns from silence alone: a closed socket tells it nothing.
//
// Its actions carry their labels from Donley's thesis. An [Estimator] says how
// long a silence is too long.
package detector

import (
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/impl/guarded"
	"github.com/dining-chaos/chaos/impl/internal/peers"
)

// The labels of the actions.
const (
	SendAlive = "FD1 send alive"
	Suspect   = "FD2 suspect"
	Trust     = "FD3 trust"
	hear      = "hear"
)

// Detector is one node's failure detector, which the dining paper calls its oracle.
type Detector struct {
	*guarded.Component
	suspects int            // how many of the watched are suspected
	oracle   guarded.Oracle // if set, it answers in place of the beats; see Assumed
	watched  []watch        // by peer
	beat     *guarded.Timer
	check    *guarded.Timer // never later than the first timeout
	config   Config
}

type watch struct {
	peer        guarded.Peer
	estimator   Estimator
	lastMessage time.Duration
	beating     bool // this incarnation has sent a beat, so the time to its next one is a sample for the estimator
	suspected   bool
}

func (w *watch) deadline() time.Duration { return w.lastMessage + w.estimator.Timeout() }

// New makes c a detector that watches neighbours, and at first trusts them.
func New(c *guarded.Component, config Config, neighbours []guarded.Peer) *Detector {
	d := &Detector{Component: c, config: config, beat: c.Timer(), check: c.Timer()}
	d.beat.After(0)
	for _, j := range neighbours {
		d.Watch(j)
	}
	c.Async(SendAlive, d.beat.Due, d.sendAlive)
	c.Async(Suspect, d.check.Due, d.suspect)
	c.Sync(hear, func(m guarded.Message) bool { return d.find(m.From) != nil }, d.hear).Quiet()
	c.Sync(Trust, func(m guarded.Message) bool { return d.Suspects(m.From) }, d.trust)
	return d
}

// Assumed returns a detector that has no actions, and repeats what the model checker's oracle says.
func Assumed(c *guarded.Component, oracle guarded.Oracle, neighbours []guarded.Peer) *Detector {
	d := &Detector{Component: c, oracle: oracle}
	for _, j := range neighbours {
		d.Watch(j)
	}
	return d
}

// Watch adds a neighbour, whose silence counts from now.
func (d *Detector) Watch(j guarded.Peer) {
	if d.oracle != nil {
		d.oracle.Watch(j)
	} else if i, known := d.place(j); !known {
		w := watch{peer: j, estimator: d.config.estimator(), lastMessage: d.Now()}
		d.watched = slices.Insert(d.watched, i, w)
		d.checkBy(w.deadline())
	}
}

// Unwatch forgets a neighbour: it gets no more beats, and is not suspected.
func (d *Detector) Unwatch(j guarded.Peer) {
	if i, known := d.place(j); known {
		d.setSuspected(&d.watched[i], false)
		d.watched = slices.Delete(d.watched, i, i+1)
	}
}

// Reconfigure replaces the kind of detector while it runs. Silences and
// suspicions carry over, so a crashed peer is never trusted again; what the old
// kind had learnt does not.
func (d *Detector) Reconfigure(config Config) {
	d.config = config
	for i := range d.watched {
		w := &d.watched[i]
		w.estimator = config.estimator()
		d.checkBy(w.deadline())
	}
}

// Suspects reports whether the detector now suspects j of having crashed.
func (d *Detector) Suspects(j guarded.Peer) bool {
	if d.oracle != nil {
		return d.oracle.Suspects(j)
	}
	if d.suspects == 0 {
		return false
	}
	w := d.find(j)
	return w != nil && w.suspected
}

func (d *Detector) sendAlive() {
	for _, w := range d.watched {
		d.Beat(w.peer, nil)
	}
	d.beat.After(d.config.heartbeat)
}

func (d *Detector) suspect() {
	d.check.Stop()
	for i := range d.watched {
		switch w := &d.watched[i]; {
		case w.suspected:
		case w.deadline() <= d.Now():
			d.Record(history.Event{Kind: history.Suspect, Peer: w.peer}.WithValue(int64(d.Now() - w.lastMessage)))
			d.setSuspected(w, true)
		default:
			d.checkBy(w.deadline())
		}
	}
}

func (d *Detector) hear(m guarded.Message) {
	w := d.find(m.From)
	switch {
	case m.Hello != 0:
		// The peer has restarted, so its silence says nothing about network delay.
		w.estimator = d.config.estimator()
	case w.beating || w.suspected:
		w.estimator.Heard(d.Now()-w.lastMessage, w.suspected)
	}
	w.lastMessage, w.beating = d.Now(), m.Hello == 0
	d.checkBy(w.deadline())
}

func (d *Detector) trust(m guarded.Message) {
	d.Record(history.Event{Kind: history.Trust, Peer: m.From})
	d.setSuspected(d.find(m.From), false)
}

func (d *Detector) setSuspected(w *watch, suspected bool) {
	if w.suspected {
		d.suspects--
	}
	w.suspected = suspected
	if suspected {
		d.suspects++
	}
}

func (d *Detector) checkBy(t time.Duration) {
	if t < d.check.At() {
		d.check.Set(t)
	}
}

func (d *Detector) place(j guarded.Peer) (int, bool) {
	return peers.Search(d.watched, j, func(w *watch) guarded.Peer { return w.peer })
}

func (d *Detector) find(j guarded.Peer) *watch {
	if i, ok := d.place(j); ok {
		return &d.watched[i]
	}
	return nil
}
