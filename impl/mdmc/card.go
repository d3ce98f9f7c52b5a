package mdmc

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"slices"

	"github.com/dining-chaos/chaos/impl/guarded"
)

// card is all that a sidecar tells the others. Each replaces the last, and goes
// straight from its author, so it is never lost behind an older one.
type card struct {
	Name    string `json:"name"`
	Address string `json:"address"`
	// Tenure is when it joined with these proxies. A restart keeps it.
	Tenure      uint64              `json:"tenure"`
	Incarnation guarded.Incarnation `json:"incarnation"`
	Admitted    bool                `json:"admitted"` // it has learnt the groups
	Left        bool                `json:"left,omitempty"`

	Proxies []mapping   `json:"proxies"`
	Known   []known     `json:"known,omitempty"`
	Groups  []groupCard `json:"groups,omitempty"`
	// Silent passes on who a suspect is to a peer that lacks its card, or one that
	// joins after a crash could never have the same view as the rest.
	Silent []*card `json:"silent,omitempty"`
}

// mapping is one row of the map between targets and their proxies (6.2.1).
type mapping struct {
	Target string            `json:"target"`
	Side   Side              `json:"side"`
	Labels map[string]string `json:"labels,omitempty"`
}

// known is what one sidecar knows of another.
type known struct {
	Address string              `json:"address"`
	Tenure  uint64              `json:"tenure,omitempty"` // the latest heard of; 0 for a listed peer that nobody has met
	Before  uint64              `json:"before,omitempty"` // the one before that
	Seen    uint64              `json:"seen,omitempty"`   // the tenure of the card held
	Gone    uint64              `json:"gone,omitempty"`   // tenures up to this one have ended
	Life    guarded.Incarnation `json:"life,omitempty"`   // the latest heard of
}

// vanished reports whether a tenure before the given one ended without a leave.
// A card that does not know the given one yet may be older than the leave, so it says nothing.
func (k known) vanished(tenure uint64) bool { return k.Tenure == tenure && k.Before > k.Gone }

// revision is one version of a group. The highest wins everywhere.
type revision struct {
	Number  uint64 `json:"revision"`
	Rank    uint64 `json:"rank,omitempty"` // rises with each install, and outlasts a swap or a removal
	Removed bool   `json:"removed,omitempty"`
	Spec    Spec   `json:"spec"`
}

// after puts a removal above every swap of the same install, or a corrector at
// a sidecar that was cut off could bring a lock back.
func (r revision) after(other revision) bool {
	switch {
	case r.Rank != other.Rank:
		return r.Rank > other.Rank
	case r.Removed != other.Removed:
		return r.Removed
	case r.Number != other.Number:
		return r.Number > other.Number
	}
	return digest(r) > digest(other)
}

type groupCard struct {
	revision
	// Relevant is this sidecar's witness Z, for each target where it holds (FD1a).
	Relevant []string `json:"relevant,omitempty"`
	Stances  []stance `json:"stances,omitempty"`
	// Pending says why the group cannot yet be called in force here.
	Pending string `json:"pending,omitempty"`
}

// stance declares a view of a scope.
type stance struct {
	View  uint64 `json:"view"`
	Round uint64 `json:"round"`
}

// outline is the part of a card that holds for as long as its incarnation lives.
func (c *card) outline() *card {
	return &card{Name: c.Name, Address: c.Address, Tenure: c.Tenure, Incarnation: c.Incarnation, Proxies: c.Proxies}
}

// group returns nothing if there is no card, or it lacks the group.
func (c *card) group(name string) groupCard {
	if c != nil {
		if i := slices.IndexFunc(c.Groups, func(g groupCard) bool { return g.Spec.Name == name }); i >= 0 {
			return c.Groups[i]
		}
	}
	return groupCard{}
}

// round is 0 unless the view is declared.
func (g groupCard) round(view uint64) uint64 {
	for _, s := range g.Stances {
		if s.View == view {
			return s.Round
		}
	}
	return 0
}

func (c *card) knows(address string) known {
	if i := slices.IndexFunc(c.Known, func(k known) bool { return k.Address == address }); i >= 0 {
		return c.Known[i]
	}
	return known{}
}

// uses reports whether the sidecar stands beside a consumer of the target.
func (c *card) uses(target string) bool {
	return slices.ContainsFunc(c.Proxies, func(m mapping) bool { return m.Target == target && m.Side != Resource })
}

// encode is for this package's own types, none of which can fail to marshal.
func encode[T any](v T) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

func digest[T any](v T) uint64 {
	sum := sha256.Sum256(encode(v))
	return binary.BigEndian.Uint64(sum[:])
}
