// Package simulated runs the sidecar's agreement in the simulator: the same code, with no HTTP. It plays the parts
// that lie around a real sidecar: its disk and its clock, the service, and the operator.
//
// It is exported only for the harness, and may change in any release.
package simulated

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/impl/guarded"
	"github.com/dining-chaos/chaos/impl/mdmc"
	"github.com/dining-chaos/chaos/impl/mdmc/internal/journal"
)

const (
	// Hold is the lock's.
	Hold = 300 * time.Millisecond
	// longestUse is when the service has finished a call, whatever has become of its client.
	longestUse = Hold * 9 / 10
)

// Config is what a plan says of a run.
type Config struct {
	Seed                uint64
	Nodes               int
	Duration, Heartbeat time.Duration
	Detector, Mutant    string
	Mode                mdmc.Mode
	// Preinstalled puts the lock in every sidecar's configuration. Otherwise it must be ordered.
	Preinstalled bool
	// Crashes is how many sidecars die for good.
	Crashes int
	// ForgetAfter is for how long a sidecar must be silent for the operator to know that it is dead.
	ForgetAfter time.Duration
}

// World is what the sidecars of one run share, and what outlasts their crashes.
type World struct {
	Config
	machines []*machine
	uses     []*use        // under way at the service
	counts   map[int]int64 // of uses, by key
	clients  []*client
	orders   []*order
	begun    bool
	// sideBySide says that two keys have been in use at once under the lock.
	sideBySide bool

	// These are drawn from the seed.
	lock      string
	keys      int // 0 for a lock without
	sessions  bool
	named     bool // the clients are
	diskDelay time.Duration
	impatient bool // the operator tries to forget every suspect at once
	oneSeed   bool // all list the first sidecar alone, so that one lists nobody
}

type machine struct {
	saved, journal  []byte
	clockSkew       time.Duration
	joinAt, leaveAt time.Duration
	diskFullAt      time.Duration
	losesFolder     bool // at its next restart
	leftUnheard     bool // to its peers, that was a crash
	lastSeen        time.Duration
}

// NewWorld draws from the seed how the lock is used, and what happens to the sidecars besides the plan's faults.
func NewWorld(config Config) *World {
	r := guarded.Stream(config.Seed, "sidecars", history.Nobody)
	w := &World{
		Config: config, counts: map[int]int64{}, lock: anyOf(r, "ring", "dining"), keys: anyOf(r, 0, 0, 2, 3), sessions: r.IntN(3) == 0, named: r.IntN(3) > 0,
		diskDelay: anyOf(r, 0, time.Millisecond, 10*time.Millisecond, 50*time.Millisecond),
	}
	skew, lateJoiner := anyOf(r, 1, time.Minute), config.Nodes > 2 && r.IntN(2) == 0
	if lateJoiner && config.Crashes > 0 { // it may never hear from any that granted before it, and then has only its clock for fences
		skew = 1
	}
	for range config.Nodes {
		m := &machine{clockSkew: time.Duration(r.Int64N(int64(skew))), leaveAt: guarded.Never, diskFullAt: guarded.Never}
		m.emptyFolder()
		w.machines = append(w.machines, m)
	}
	moment := func() time.Duration { return time.Duration(r.Int64N(int64(config.Duration))) }
	if lateJoiner {
		w.machines[config.Nodes-1].joinAt = moment()
	}
	// Without two that stay there would be nothing to keep apart, and without one that lives, nobody to take an order.
	if config.Nodes > max(2, config.Crashes+1) && r.IntN(3) == 0 {
		w.machines[2].leaveAt = moment()
	}
	// If the others could all die for good, nobody would be left to tell it what is installed.
	if config.Nodes > 1 && config.Crashes == 0 {
		unlucky := w.machines[r.IntN(min(config.Nodes, 3))]
		unlucky.losesFolder, unlucky.diskFullAt = r.IntN(2) == 0, anyOf(r, guarded.Never, guarded.Never, moment())
	}
	w.impatient, w.oneSeed = r.IntN(2) == 0, config.Crashes == 0 && r.IntN(2) == 0
	return w
}

func anyOf[T any](r *rand.Rand, list ...T) T { return list[r.IntN(len(list))] }

// emptyFolder has room for few holders, so that the journal sometimes runs out of it.
func (m *machine) emptyFolder() { m.saved, m.journal = nil, make([]byte, journal.Size(3)) }

func (w *World) spec(component string) mdmc.Spec {
	path := "/"
	if w.keys > 0 {
		path = "/{key}/"
	}
	spec := mdmc.Spec{Component: cmp.Or(component, w.lock), Name: "lock", OnSuspect: w.Mode, Hold: Hold, Acquire: []string{path + "acquire"}}
	if w.sessions {
		spec.Release = []string{path + "release"}
	}
	return spec
}

// use is a client's work at the service.
type use struct {
	key    int
	number int64 // among the uses of its key
	began  time.Duration
}

// beginUse first ends the uses whose time is up, since the node of one may be dead, and unable to record it.
func (w *World) beginUse(c *guarded.Component, key int, fence int64) *use {
	for _, u := range slices.Clone(w.uses) {
		if u.began+longestUse <= c.Now() {
			w.endUse(c, u)
		}
	}
	e := history.Event{Kind: history.KeyUse}.WithValue(int64(key))
	if fence != 0 {
		e = e.WithAux(fence)
	}
	c.Record(e)
	w.counts[key]++
	w.sideBySide = w.sideBySide || fence != 0 && slices.ContainsFunc(w.uses, func(u *use) bool { return u.key != key })
	w.uses = append(w.uses, &use{key, w.counts[key], c.Now()})
	return w.uses[len(w.uses)-1]
}

// leastUse keeps the service slow until two keys have been in use at once, which short uses under a light load may never be.
func (w *World) leastUse(fence int64) time.Duration {
	if w.keys == 0 || fence == 0 || w.sideBySide {
		return 0
	}
	return Hold / 2
}

func (w *World) endUse(c *guarded.Component, u *use) {
	if i := slices.Index(w.uses, u); i >= 0 {
		w.uses = slices.Delete(w.uses, i, i+1)
		c.Record(history.Event{Kind: history.KeyUsed}.WithValue(int64(u.key)).WithAux(u.number))
	}
}
