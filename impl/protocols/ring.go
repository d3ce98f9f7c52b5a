package protocols

import (
	"slices"

	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/impl/guarded"
	"github.com/dining-chaos/chaos/impl/internal/detector"
	"github.com/dining-chaos/chaos/impl/internal/ring"
)

// Ring is a member of the token ring.
type Ring struct{ member *ring.Ring }

// TokenRing installs a member that serves port, and a detector. The ring is
// this node and config.Neighbours, and reforms around those that are suspected.
func TokenRing(p *guarded.Program, port *guarded.Port, config Config) (*Ring, error) {
	oracle, err := addDetector(p, config)
	if err != nil {
		return nil, err
	}
	c, err := p.Add(ringLock, 0)
	if err != nil {
		return nil, err
	}
	return &Ring{newMember(c, port, config.Neighbours, oracle)}, nil
}

func newMember(c *guarded.Component, port *guarded.Port, others []guarded.Peer, oracle *detector.Detector) *ring.Ring {
	return ring.New(c, port, ring.Config{Members: append(slices.Clone(others), c.Self()), Suspects: oracle.Suspects, Proceed: true})
}

var ringMutants = mutants[*ring.Ring]{
	{names.Entry{Name: "pass-while-holding", About: "passes the token on as its meal begins"}, ring.PassWhileHolding},
	{names.Entry{Name: "reform-while-holding", About: "agrees to a new token in the middle of a meal"}, ring.ReformWhileHolding},
	{names.Entry{Name: "never-reform", About: "never replaces a lost token"}, ring.NeverReform},
	{names.Entry{Name: "drop-want", About: "the leader forgets a request for the token that came during a lap"}, ring.DropWant},
}

// RingMutants describes the bugs that can be planted in the ring.
func RingMutants() []names.Entry { return names.Entries(ringMutants) }

// Plant puts in the bug of that name.
func (r *Ring) Plant(name string) error { return ringMutants.plantIn(r.member, name) }
