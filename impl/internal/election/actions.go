package election

import (
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/impl/guarded"
)

// The labels of the actions.
const (
	EndTerm  = "LE1 end term"
	Count    = "LE2 count ballots"
	Elect    = "LE3 elect"
	Announce = "announce"
	Hear     = "hear"
	Forget   = "forget"
)

const (
	repeatEvery = 200 * time.Millisecond
	ballotSize  = 16 // the term, then the score
)

func (e *Elector) addActions() {
	e.Async(EndTerm, e.expiry.Due, e.endTerm)
	e.Async(Count, e.allBallotsIn, e.count)
	e.Async(Elect, func() bool { return e.best() != e.named }, func() { e.name(e.best()) })
	e.Async(Announce, e.repeat.Due, e.announce)
	e.Sync(Hear, func(m guarded.Message) bool { return len(m.Body) == ballotSize && e.find(m.From) != nil }, e.hear)
	e.Sync(Forget, func(m guarded.Message) bool { return m.Hello != 0 && e.find(m.From) != nil }, e.forget)
}

// endTerm lets the term run on until this member's score has moved a whole
// quantum. If a new ballot were enough, the least noise across a step would do.
func (e *Elector) endTerm() {
	if score := e.quanta(); math.Abs(score-e.frozen) >= 1 {
		e.enter(e.own.term+1, score)
	} else {
		e.expiry.After(e.config.Term)
	}
}

func (e *Elector) enter(term uint64, score float64) {
	e.own, e.frozen = ballot{term, int64(math.Floor(score)), e.Self()}, score
	e.Record(history.Event{Kind: history.Ballot}.WithValue(int64(term)).WithAux(e.own.score))
	e.expiry.Stop() // until the count, or a term shorter than a round trip would never get one
	e.announce()
}

func (e *Elector) allBallotsIn() bool {
	awaited := func(m *member) bool { return m.term != e.own.term && !e.config.Suspects(m.id) }
	return e.counted < e.own.term && !slices.ContainsFunc(e.others, awaited)
}

func (e *Elector) count() {
	e.counted, e.ranking = e.own.term, append(e.ranking[:0], e.own)
	for _, m := range e.others {
		if m.term == e.counted {
			e.ranking = append(e.ranking, m.ballot)
		}
	}
	slices.SortFunc(e.ranking, bestFirst)
	e.expiry.After(e.config.Term)
}

func (e *Elector) best() ballot {
	for _, b := range e.ranking {
		if b.id == e.Self() || !e.config.Suspects(b.id) {
			return b
		}
	}
	return ballot{}
}

func (e *Elector) name(leader ballot) {
	event := history.Event{Kind: history.Follow, Peer: leader.id}
	if leader.id == e.Self() {
		event = history.Event{Kind: history.Lead}
	}
	e.Record(event.WithValue(int64(leader.term)))
	if e.named.term != 0 && e.named.id != leader.id {
		e.changes++
	}
	e.named = leader
}

func (e *Elector) announce() {
	for _, m := range e.others {
		e.tell(m.id)
	}
	e.repeat.After(repeatEvery)
}

func (e *Elector) tell(j guarded.Peer) {
	body := binary.BigEndian.AppendUint64(make([]byte, 0, ballotSize), e.own.term)
	e.Beat(j, binary.BigEndian.AppendUint64(body, uint64(e.own.score)))
}

func (e *Elector) hear(msg guarded.Message) {
	m := e.find(msg.From)
	b := ballot{binary.BigEndian.Uint64(msg.Body), int64(binary.BigEndian.Uint64(msg.Body[8:])), m.id}
	if b.term < m.term || b == m.ballot {
		return
	}
	if m.term == 0 { // it may have missed this member's ballot
		e.tell(m.id)
	}
	m.ballot = b
	switch {
	case b.term > e.own.term:
		e.enter(b.term, e.quanta())
	case b.term == e.counted: // late, since it was suspected or is new
		e.unrank(m.id)
		at, _ := slices.BinarySearchFunc(e.ranking, b, bestFirst)
		e.ranking = slices.Insert(e.ranking, at, b)
	}
}

// forget drops the ballot of a life that is over: the new one does not know that it leads.
func (e *Elector) forget(m guarded.Message) {
	e.find(m.From).ballot = ballot{id: m.From}
	e.unrank(m.From)
}

func (e *Elector) unrank(j guarded.Peer) {
	e.ranking = slices.DeleteFunc(e.ranking, func(b ballot) bool { return b.id == j })
}
