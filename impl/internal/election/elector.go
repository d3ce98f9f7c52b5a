package election

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/impl/guarded"
	"github.com/dining-chaos/chaos/impl/internal/peers"
)

// Defaults for [Config].
const (
	DefaultTerm    = time.Second
	DefaultQuantum = 1.0
)

// Config sets up one member. All members need the same Quantum.
type Config struct {
	// Score says how good a leader this member would be now: higher is better,
	// and NaN is worst. It is called about once a term, and must not block.
	Score func() float64
	// Suspects reports whether the failure detector suspects a member. Guards call it.
	Suspects func(guarded.Peer) bool
	// Term is the least time from a count to the next term.
	Term time.Duration
	// Quantum is the step to which scores are rounded down. Noise that spans
	// less causes no election.
	Quantum float64
}

// Elector is one member's part in the election.
type Elector struct {
	*guarded.Component
	config Config
	own    ballot
	frozen float64  // the score behind own, in quanta
	others []ballot // the last ballot of each other member since it started, by id

	counted uint64   // the last term whose ballots were counted
	ranking []ballot // of that term, the best first
	leader  ballot   // the leader's; of term 0 until there is one
	changes int

	expiry, repeat *guarded.Timer
	body           [ballotSize]byte // reused by tell
}

// ballot is a member's frozen score. Term 0 stands for none.
type ballot struct {
	term  uint64
	score int64 // in quanta
	id    guarded.Peer
}

// bestFirst orders ballots; it is the thesis's LE detector 2.
// Both members compare the same two pairs of whole numbers,
// so exactly one wins, and the order has no cycle.
func bestFirst(a, b ballot) int {
	return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(b.id, a.id))
}

// New makes c an elector among members, and sends its first ballot.
func New(c *guarded.Component, config Config, members []guarded.Peer) *Elector {
	config.Term, config.Quantum = cmp.Or(config.Term, DefaultTerm), cmp.Or(config.Quantum, DefaultQuantum)
	e := &Elector{Component: c, config: config, expiry: c.Timer(), repeat: c.Timer()}
	e.SetMembers(members)
	e.enter(1, e.quanta())
	e.addActions()
	return e
}

// SetMembers says who takes part, whether or not it lists this member. A leader
// that is left out is replaced at once. A newcomer is a candidate in the present term.
func (e *Elector) SetMembers(members []guarded.Peer) {
	var others []ballot
	for _, j := range slices.Compact(slices.Sorted(slices.Values(members))) {
		if j != e.Self() {
			others = append(others, *cmp.Or(e.find(j), &ballot{id: j}))
		}
	}
	e.others = others
	e.ranking = slices.DeleteFunc(e.ranking, func(b ballot) bool { return b.id != e.Self() && e.find(b.id) == nil })
	e.repeat.After(0)
}

// Leader returns the member that this one regards as the leader, and false if there is none yet.
func (e *Elector) Leader() (guarded.Peer, bool) { return e.leader.id, e.leader.term != 0 }

// Leads reports whether this member regards itself as the leader.
func (e *Elector) Leads() bool { return e.leader.term != 0 && e.leader.id == e.Self() }

// Status is an elector's figures.
type Status struct {
	Leader      guarded.Peer // history.Nobody before the first count
	Term        uint64       // in which the leader was chosen
	LeaderScore float64      // as frozen for that term
	Score       float64      // of this member's last ballot
	Candidates  int          // ballots counted in that term
	Changes     int          // times that one leader gave way to another here
}

// Status returns the figures as they are now.
func (e *Elector) Status() Status {
	s := Status{
		Leader: history.Nobody, Term: e.leader.term, Candidates: len(e.ranking), Changes: e.changes,
		LeaderScore: float64(e.leader.score) * e.config.Quantum, Score: float64(e.own.score) * e.config.Quantum,
	}
	if leader, ok := e.Leader(); ok {
		s.Leader = leader
	}
	return s
}

func (e *Elector) quanta() float64 {
	const most = 1 << 61 // converting a float past an int64 differs by processor
	quanta := e.config.Score() / e.config.Quantum
	if math.IsNaN(quanta) {
		return -2 * most
	}
	return min(max(quanta, -most), most)
}

func (e *Elector) find(j guarded.Peer) *ballot {
	i, ok := peers.Search(e.others, j, func(m *ballot) guarded.Peer { return m.id })
	if !ok {
		return nil
	}
	return &e.others[i]
}
