package swap

import (
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/impl/guarded"
)

// Parts builds what a [Switch] swaps, at one node.
type Parts interface {
	// Check refuses a choice that this node cannot build.
	Check(Choice) error
	// Start installs a lock that serves port. Its component takes v's epoch, and
	// a name that no other kind of lock has.
	Start(v Version, port *guarded.Port) error
	// Stop removes the lock that Start installed.
	Stop()
	// Tune replaces the Lower strategy or the detector in place, and in later locks.
	Tune(Choice) error
}

// Config sets up one member's switch.
type Config struct {
	Parts Parts
	// Locks names the kinds of lock. Events give a lock by its place here.
	Locks []string
	// Initial is what to run unless a member knows of something later.
	Initial Setting
	// Members may include this node. For a swap of the lock it must hold every
	// node; for the other slots, neighbours are enough.
	Members []guarded.Peer
	// Suspects reports whether the failure detector suspects a member.
	Suspects func(guarded.Peer) bool
	// Proceed swaps without waiting for suspected members.
	// Otherwise a suspicion rolls back a
	// swap that is being prepared, and a later stage waits for the member.
	Proceed bool
	// RoundTrip is the usual time to a member and back, if that is known to be long.
	RoundTrip time.Duration
}

// Switch serves a port from whichever lock is in force.
type Switch struct {
	*guarded.Component
	config   Config
	setting  Setting
	peers    []*peer // by id
	reported report  // what the peers were last told
	proposal *proposal
	serial   uint64 // of the last proposal
	deadline *guarded.Timer

	outer   *guarded.Port // to the client
	inner   *guarded.Port // to the running lock; nil while there is none
	running Version

	handover *Handover
}

// New makes c a switch that serves port. It starts a lock once it has heard
// from every member.
func New(c *guarded.Component, port *guarded.Port, config Config) *Switch {
	s := &Switch{Component: c, config: config, setting: config.Initial, outer: port, deadline: c.Timeout()}
	c.DeclareState(s)
	s.addRelay()
	s.addReports()
	s.addPrepare()
	s.SetMembers(config.Members)
	return s
}

// Setting is the latest choice of parts that this node knows of.
func (s *Switch) Setting() Setting { return s.setting }

// Active reports whether the lock that Setting names is serving this node's calls.
func (s *Switch) Active() bool { return s.inner != nil && s.running == s.setting[Lock] }

// First reports whether this node has the lowest id of the members not suspected.
// It picks one initiator when every member wants the same swap.
func (s *Switch) First() bool {
	return !slices.ContainsFunc(s.peers, func(p *peer) bool {
		return p.id < s.Self() && p.listed && !s.config.Suspects(p.id)
	})
}

// SetMembers replaces the list of members. The caller must also give the list to
// the running lock. A dropped member may not know yet that it was dropped, so
// swaps still wait for its switch until it restarts.
func (s *Switch) SetMembers(members []guarded.Peer) {
	for _, p := range s.peers {
		p.listed = false
	}
	for _, j := range members {
		if j != s.Self() {
			p := s.peer(j)
			p.listed, p.participant = true, true
		}
	}
}

func (s *Switch) record(kind history.Kind, epoch uint64, aux int) {
	s.Record(history.Event{Kind: kind}.WithValue(int64(epoch)).WithAux(int64(aux)))
}

func (s *Switch) recordLock(kind history.Kind, v Version) {
	s.record(kind, v.Epoch, slices.Index(s.config.Locks, v.Name))
}
