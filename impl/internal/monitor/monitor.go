// Package monitor is the accuracy meta-detector of Donley's thesis, section
// 3.2.2. From inside one node, it watches whether a detector and the lock that
// rests on it keep their guarantees.
//
// A suspicion that the same incarnation disproves was a mistake. The node then
// sends that neighbour the meals that it ate meanwhile, and the neighbour looks
// for overlaps with its own. So the overlaps seen are a lower bound, and are as
// true as the nodes' clocks agree.
package monitor

import (
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/impl/guarded"
)

// The witness holds after Limit mistakes, or one overlap, within Window.
const (
	Limit  = 3
	Window = 5 * time.Second
)

const follow = "follow the detector"

// Config says what to watch.
type Config struct {
	// Suspects is the witness of the detector under watch, which covers Peers.
	Suspects func(guarded.Peer) bool
	Peers    []guarded.Peer
	// Conflicts holds for the peers that must not eat with this node.
	Conflicts func(guarded.Peer) bool
	// Origin is this node's time 0 on a clock that all share, if their own differ.
	Origin time.Duration
}

// Figures is what a monitor has seen.
type Figures struct {
	Inaccurate     bool // the witness
	Mistakes       int
	RecentMistakes int // within Window
	Overlaps       int // this node's meals that are known to have overlapped a neighbour's
}

// Monitor watches one node.
type Monitor struct {
	*guarded.Component
	config  Config
	peers   []*suspicion
	figures Figures
	recent  []time.Duration // when mistakes came to light, oldest first
	expiry  *guarded.Timer  // of the grounds for the witness
	meals   []meal          // the latest, oldest first
}

// suspicion is the monitor's copy of the detector's output for one peer.
type suspicion struct {
	peer  guarded.Peer
	open  bool
	since time.Duration
	life  guarded.Incarnation
}

// New makes c a monitor of the lock that serves port.
func New(c *guarded.Component, port *guarded.Port, config Config) *Monitor {
	m := &Monitor{Component: c, config: config, expiry: c.Timer()}
	m.SetPeers(config.Peers)
	c.Record(history.Event{Kind: history.MonitorStart}.WithValue(Limit).WithAux(int64(Window)))
	c.Async(follow, func() bool { return slices.ContainsFunc(m.peers, m.changed) }, m.follow)
	c.Async("clear", m.expiry.Due, m.clear)
	c.Async("follow the lock", func() bool { return port.Held() != m.eating() }, m.followMeal)
	c.Sync("compare meals", func(msg guarded.Message) bool { return msg.Is(mealsMessage) }, m.compareMeals)
	return m
}

// SetPeers follows a change in whom the detector watches.
func (m *Monitor) SetPeers(peers []guarded.Peer) {
	m.peers = slices.DeleteFunc(m.peers, func(s *suspicion) bool { return !slices.Contains(peers, s.peer) })
	for _, j := range peers {
		if !slices.ContainsFunc(m.peers, func(s *suspicion) bool { return s.peer == j }) {
			m.peers = append(m.peers, &suspicion{peer: j})
		}
	}
}

// Inaccurate is the witness. A corrector takes it for its guard.
func (m *Monitor) Inaccurate() bool { return m.figures.Inaccurate }

// Figures is for showing.
func (m *Monitor) Figures() Figures {
	f := m.figures
	f.RecentMistakes = len(m.stillRecent())
	return f
}

func (m *Monitor) stillRecent() []time.Duration {
	first, _ := slices.BinarySearch(m.recent, m.Now()-Window+1)
	return m.recent[first:]
}

func (m *Monitor) changed(s *suspicion) bool { return s.open != m.config.Suspects(s.peer) }

func (m *Monitor) follow() {
	for _, s := range m.peers {
		if !m.changed(s) {
			continue
		}
		if s.open = !s.open; s.open {
			s.since, s.life = m.Now(), m.Meet(s.peer)
		} else if m.wasLive(s) {
			m.countMistake(s)
		}
	}
}

// wasLive holds if the incarnation that ended a suspicion is no newer than the
// suspicion: it was known then, or it is older than this node.
func (m *Monitor) wasLive(s *suspicion) bool { return m.Meet(s.peer) <= max(s.life, m.Incarnation()) }

func (m *Monitor) countMistake(s *suspicion) {
	m.figures.Mistakes++
	if m.recent = append(m.stillRecent(), m.Now()); len(m.recent) >= Limit {
		m.raiseUntil(m.recent[len(m.recent)-Limit] + Window)
	}
	if m.config.Conflicts(s.peer) {
		m.sendMeals(s.peer, s.since)
	}
}

func (m *Monitor) raiseUntil(t time.Duration) {
	if m.figures.Inaccurate {
		t = max(t, m.expiry.At())
	} else {
		m.Record(history.Event{Kind: history.MonitorWitness, Flags: history.Failed})
	}
	m.figures.Inaccurate = true
	m.expiry.Set(t)
}

func (m *Monitor) clear() {
	m.Record(history.Event{Kind: history.MonitorWitness})
	m.figures.Inaccurate = false
	m.expiry.Stop()
}

// Blind plants a monitor that never looks at the detector.
func Blind(m *Monitor) { m.RemoveAction(follow) }
