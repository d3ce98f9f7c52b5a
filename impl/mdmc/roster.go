package mdmc

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/impl/guarded"
)

// member is another sidecar, present or gone.
type member struct {
	known
	Card *card `json:"card,omitempty"` // nil until heard from

	id        guarded.Peer
	version   uint64        // of Card; 0 until this life has sent one
	acked     uint64        // the version of our card that this life holds
	sent      uint64        // the last version that was sent to it
	owed      bool          // a beat
	heard     time.Duration // when it last beat
	suspected bool
}

func (m *member) present() bool { return m.Gone == 0 || m.Tenure > m.Gone }

// current reports whether the card is of the latest tenure heard of.
func (m *member) current() bool { return m.Card != nil && m.Card.Tenure == m.Tenure }

// meet voids what the member's last life declared.
func (m *member) meet(life guarded.Incarnation) {
	if life > m.Life {
		m.Life, m.version, m.acked, m.sent = life, 0, 0, 0
	}
}

func (m *member) name() string {
	if m.Card == nil {
		return m.Address
	}
	return m.Card.Name
}

// standing is how far a sidecar has come in joining. It outlasts a restart.
type standing struct {
	Tenure uint64 `json:"tenure"`
	// Admitted means that it knows of every group that is in force. Until then it holds all calls.
	Admitted bool `json:"admitted"`
	// Introduced means that all other sidecars know of it, so none can form a
	// scope without it. Until then it holds the calls of locks, unless they
	// proceed and the rest are suspected.
	Introduced bool `json:"introduced"`
}

func (s *Sidecar) member(id guarded.Peer) *member {
	if i := slices.IndexFunc(s.members, func(m *member) bool { return m.id == id }); i >= 0 {
		return s.members[i]
	}
	return nil
}

// others yields the members that have not gone.
func (s *Sidecar) others(yield func(*member) bool) {
	for _, m := range s.members {
		if m.present() && !yield(m) {
			return
		}
	}
}

// learn merges what is said of a sidecar. It returns nil for one that cannot be a peer.
func (s *Sidecar) learn(k known) *member {
	id := peerID(k.Address)
	m := s.member(id)
	if m == nil {
		if address, err := s.config.TLS.peerAddress(k.Address); err != nil || address != k.Address || id == s.id {
			return nil
		}
		m = &member{known: known{Address: k.Address}, id: id}
		s.members = append(s.members, m)
		slices.SortFunc(s.members, func(a, b *member) int { return cmp.Compare(a.Address, b.Address) })
	}
	if m.Address != k.Address {
		s.log.Error("two peers' addresses have the same id; move one to another port", "one", m.Address, "other", k.Address)
		return nil
	}
	if m.Before = max(m.Before, k.Before); k.Tenure != m.Tenure {
		m.Before = max(m.Before, min(m.Tenure, k.Tenure))
	}
	m.Tenure, m.Gone = max(m.Tenure, k.Tenure), max(m.Gone, k.Gone)
	m.meet(k.Life)
	return m
}

// take merges a card that came from its author.
func (s *Sidecar) take(c *card) *member {
	about := known{Address: c.Address, Tenure: c.Tenure, Life: c.Incarnation}
	if c.Left {
		about.Gone = c.Tenure
	}
	m := s.learn(about)
	if m == nil {
		return nil
	}
	m.Card, m.Seen = c, c.Tenure
	for _, k := range c.Known {
		if k.Address != s.config.PeerListen {
			// A peer that is only listed there is that sidecar's to wait for.
			if k.Tenure+k.Gone > 0 {
				s.learn(k)
			}
			continue
		}
		// With its folder lost, only the peers know that it had a life before.
		s.ghosts = s.ghosts || (s.unsure && k.vanished(s.standing.Tenure))
		if !s.left && (k.Gone >= s.standing.Tenure || k.Tenure > s.standing.Tenure) {
			s.log.Warn("the peers had given this sidecar up, so it joins again")
			s.standing = standing{Tenure: max(uint64(time.Now().UnixNano()), k.Gone+1, k.Tenure+1)}
		}
	}
	for _, silent := range c.Silent {
		s.takeHearsay(silent)
	}
	for _, g := range c.Groups {
		s.revise(g.revision)
	}
	return m
}

func (s *Sidecar) takeHearsay(c *card) {
	if c == nil {
		return
	}
	if m := s.member(peerID(c.Address)); m != nil && c.Tenure > m.Seen {
		m.Card, m.Seen = c.outline(), c.Tenure
	}
}

// acknowledges reports whether m knows this sidecar, and counts it in whatever it does next.
func (s *Sidecar) acknowledges(m *member) bool {
	return m.current() && m.Card.knows(s.config.PeerListen).Seen == s.standing.Tenure
}

// join moves this sidecar's standing on. One admitted peer is enough to learn
// the groups: an install is in force only once it has reached that peer and all
// whom it knows. Two that join at once meet through whoever acknowledged both.
func (s *Sidecar) join() {
	all, vouched, heard, silent := true, false, false, true
	for m := range s.others {
		acks := s.acknowledges(m)
		all = all && acks
		vouched = vouched || (acks && m.Card.Admitted)
		heard, silent = heard || m.version > 0, silent && m.suspected
	}
	if !s.standing.Admitted && (all || vouched) {
		s.standing.Admitted, s.stale = true, true
	}
	s.standing.Introduced = s.standing.Introduced || all
	// After a restart, there may be news of an install that did not wait for this sidecar.
	s.caughtUp = s.caughtUp || heard || silent
}

func (s *Sidecar) informed() bool { return s.standing.Admitted && s.caughtUp }

// strangers names the peers that have yet to acknowledge this sidecar.
func (s *Sidecar) strangers() string {
	var list []string
	for m := range s.others {
		if !s.acknowledges(m) || m.version == 0 {
			list = append(list, m.name())
		}
	}
	return strings.Join(list, ", ")
}

// cards yields this sidecar's card, and those of the others with their members.
func (s *Sidecar) cards(yield func(*card, *member) bool) {
	if !yield(s.card, nil) {
		return
	}
	for m := range s.others {
		if m.Card != nil && !yield(m.Card, m) {
			return
		}
	}
}
