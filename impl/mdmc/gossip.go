package mdmc

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/binary"
	"encoding/json"
	"errors"
	"net"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/impl/guarded"
	"github.com/dining-chaos/chaos/impl/internal/detector"
)

const (
	// wireVersion keeps sidecars whose cards differ from talking.
	wireVersion = 0x6d646d63_00000001
	// gossipEvery repeats a card that has not been acknowledged.
	gossipEvery = 100 * time.Millisecond
	// A peer that has gone is answered for this long after it last spoke.
	farewell = 2 * time.Second
)

// A beat is the version of the sender's card, then the version that it holds of
// the receiver's, with that card's incarnation. The card follows unless the
// receiver is known to have it. So nothing piles up for a dead peer.
const beatHeader = 3 * 8

func (s *Sidecar) addGossip(c *guarded.Component) {
	s.gossip = c
	repeat := c.Timer()
	repeat.After(0)
	c.Sync("meet", func(m guarded.Message) bool { return m.Hello != 0 }, s.meet)
	c.Sync("hear", func(m guarded.Message) bool { return len(m.Body) >= beatHeader }, s.hear)
	c.Async("repeat", repeat.Due, func() {
		repeat.After(gossipEvery)
		s.watchMembers()
		s.tell(true)
	})
}

func (s *Sidecar) meet(hello guarded.Message) {
	if m := s.member(hello.From); m != nil {
		m.meet(hello.Hello)
		s.stale = true
	}
}

func (s *Sidecar) hear(beat guarded.Message) {
	word := func(i int) uint64 { return binary.BigEndian.Uint64(beat.Body[8*i:]) }
	m, text := s.member(beat.From), beat.Body[beatHeader:]
	if len(text) > 0 && (m == nil || word(0) > m.version) {
		var c card
		if json.Unmarshal(text, &c) != nil || peerID(c.Address) != beat.From || (m != nil && c.Incarnation < m.Life) {
			return
		}
		if m = s.take(&c); m != nil {
			m.version, s.stale = word(0), true
		}
	}
	if m == nil {
		return
	}
	if m.heard = s.now(); word(2) == uint64(s.card.Incarnation) {
		m.acked = max(m.acked, word(1))
	}
	m.owed = m.owed || len(text) > 0 // the next repeat or card carries the acknowledgement
}

// publish sends the card once the state behind it is on disk, so that a sidecar
// never forgets what it has told a peer. Calls and heartbeats do not wait for the disk.
func (s *Sidecar) publish() {
	s.card.Tenure, s.card.Admitted, s.card.Left = s.standing.Tenure, s.standing.Admitted, s.left
	s.card.Known, s.card.Groups, s.card.Silent = nil, nil, nil
	for _, m := range s.members {
		s.card.Known = append(s.card.Known, m.known)
		if m.suspected && m.Card != nil && s.missed(m) {
			s.card.Silent = append(s.card.Silent, m.Card.outline())
		}
	}
	for _, g := range s.groups {
		s.card.Groups = append(s.card.Groups, g.card())
	}
	text, kept := encode(s.card), encode(s.snapshot())
	switch {
	case s.saving:
	case s.left || bytes.Equal(kept, s.saved):
		s.issue(text)
	default:
		s.saving = true
		s.loop.Go(func(context.Context) {
			err := s.store.save(kept)
			_ = s.loop.Do(func() {
				s.gossip.Fail(err)
				s.saving, s.saved, s.stale = false, kept, true
				s.issue(text)
			})
		})
	}
	s.tell(false)
}

// missed reports whether some peer lacks the card that this sidecar has of m.
func (s *Sidecar) missed(m *member) bool {
	return slices.ContainsFunc(s.members, func(other *member) bool {
		return other != m && other.present() && other.version > 0 && other.Card.knows(m.Address).Seen < m.Seen
	})
}

func (s *Sidecar) issue(text []byte) {
	if !bytes.Equal(text, s.cardText) {
		s.cardText = text
		s.version++
	}
}

func (s *Sidecar) tell(repeat bool) {
	for _, m := range s.members {
		due := m.sent < s.version || (repeat && (m.owed || m.acked < s.version))
		if !due || !s.talksTo(m) {
			continue
		}
		var beat []byte
		for _, word := range []uint64{s.version, m.version, uint64(m.Life)} {
			beat = binary.BigEndian.AppendUint64(beat, word)
		}
		if m.owed, m.sent = false, s.version; m.acked < s.version {
			beat = append(beat, s.cardText...)
		}
		s.gossip.Beat(m.id, beat)
	}
}

func (s *Sidecar) talksTo(m *member) bool {
	// One that is listed may come back as a new sidecar that lists nobody.
	return m.present() || (m.heard > 0 && s.now()-m.heard < farewell) || slices.Contains(s.config.Peers, m.Address)
}

// watchMembers keeps the detectors and the dialler up with the roster.
func (s *Sidecar) watchMembers() {
	detectors := []*detector.Detector{s.detector}
	for _, g := range s.groups {
		if g.detector != nil {
			detectors = append(detectors, g.detector)
		}
	}
	for _, m := range s.members {
		for _, d := range detectors {
			if m.present() {
				d.Watch(m.id)
			} else {
				d.Unwatch(m.id)
			}
		}
		if s.talksTo(m) {
			s.book.Store(m.id, m.Address)
		} else {
			s.book.Delete(m.id)
		}
	}
}

// noteSuspicion is FD2 and FD3a: the lists follow the detector.
func (s *Sidecar) noteSuspicion(m *member) {
	m.suspected, s.stale = !m.suspected, true
	if m.present() {
		s.log.Info("peer", "name", m.name(), "suspected", m.suspected)
	}
	if s.config.Suspicion != nil {
		s.config.Suspicion(m.Address, m.suspected)
	}
}

// follow is noteSuspicion for a group's own detector.
func (s *Sidecar) follow(d *detector.Detector) {
	noted := map[guarded.Peer]bool{}
	changed := func(m *member) bool { return noted[m.id] != d.Suspects(m.id) }
	d.Async("note suspicion", func() bool { return slices.ContainsFunc(s.members, changed) }, func() {
		for _, m := range s.members {
			noted[m.id] = d.Suspects(m.id)
		}
		s.stale = true
	})
}

func (s *Sidecar) misjudged() *member {
	for _, m := range s.members {
		if m.suspected != s.detector.Suspects(m.id) {
			return m
		}
	}
	return nil
}

func (s *Sidecar) dial(ctx context.Context, peer guarded.Peer) (net.Conn, error) {
	entry, _ := s.book.Load(peer)
	address, ok := entry.(string)
	if !ok || s.config.PeerListen == "" {
		return nil, errors.New("not a peer")
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	conn, err := s.config.Dial(ctx, address)
	if err != nil || s.tls == nil {
		return conn, err
	}
	config := s.tls.Clone()
	config.ServerName, _, _ = net.SplitHostPort(address)
	secure := tls.Client(conn, config)
	if err := secure.HandshakeContext(ctx); err != nil {
		if last, _ := s.refusals.Swap(address, err.Error()); last != err.Error() {
			s.log.Warn("no TLS with a peer", "address", address, "error", err)
		}
		return nil, errors.Join(err, conn.Close())
	}
	return secure, nil
}

// nobody is the peer listener of a sidecar that stands alone.
type nobody struct{ net.Listener }

func (nobody) Accept() (net.Conn, error) { return nil, net.ErrClosed }
func (nobody) Close() error              { return nil }
