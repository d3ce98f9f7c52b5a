package election

import (
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/impl/guarded"
)

// The labels of the thesis's actions.
const (
	EndTerm = "LE1 end term"
	Count   = "LE2 count ballots"
	Elect   = "LE3 elect"
)

const (
	repeatEvery = 200 * time.Millisecond
	ballotSize  = 16 // the term, then the score
)

func (e *Elector) addActions() {
	e.Async(EndTerm, e.expiry.Due, e.endTerm)
	e.Async(Count, e.allBallotsIn, e.count)
	e.Async(Elect, func() bool { return e.best() != e.leader }, func() { e.name(e.best()) })
	e.Async("announce", e.repeat.Due, e.announce)
	e.Sync("hear", e.isNews, e.hear)
	e.Sync("forget", func(m guarded.Message) bool { return m.Hello != 0 && e.find(m.From) != nil }, e.forget)
}

// endTerm lets the term run on until this member's score has moved a whole
// quantum. Otherwise a score that wavers around a multiple of the quantum would
// start an election in every term.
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
	e.expiry.Stop() // until the count, or a term shorter than a round trip would end uncounted
	e.announce()
}

func (e *Elector) allBallotsIn() bool {
	awaited := func(m ballot) bool { return m.term != e.own.term && !e.config.Suspects(m.id) }
	return e.counted < e.own.term && !slices.ContainsFunc(e.others, awaited)
}

func (e *Elector) count() {
	e.counted, e.ranking = e.own.term, append(e.ranking[:0], e.own)
	for _, m := range e.others {
		if m.term == e.counted {
			e.ranking = append(e.ranking, m)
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
	if e.leader.term != 0 && e.leader.id != leader.id {
		e.changes++
	}
	e.leader = leader
}

func (e *Elector) announce() {
	for _, m := range e.others {
		e.tell(m.id)
	}
	e.repeat.After(repeatEvery)
}

func (e *Elector) tell(j guarded.Peer) {
	binary.BigEndian.PutUint64(e.body[:], e.own.term)
	binary.BigEndian.PutUint64(e.body[8:], uint64(e.own.score))
	e.Beat(j, e.body[:])
}

func ballotIn(msg guarded.Message) ballot {
	return ballot{binary.BigEndian.Uint64(msg.Body), int64(binary.BigEndian.Uint64(msg.Body[8:])), msg.From}
}

// isNews holds for a member's ballot, unless it is a repeat or of an earlier term than its last.
func (e *Elector) isNews(msg guarded.Message) bool {
	m := e.find(msg.From)
	if m == nil || len(msg.Body) != ballotSize {
		return false
	}
	b := ballotIn(msg)
	return b.term >= m.term && b != *m
}

func (e *Elector) hear(msg guarded.Message) {
	m, b := e.find(msg.From), ballotIn(msg)
	if m.term == 0 { // it may have missed this member's ballot
		e.tell(m.id)
	}
	*m = b
	switch {
	case b.term > e.own.term:
		e.enter(b.term, e.quanta())
	case b.term == e.counted: // late, since it was suspected or is new
		e.unrank(m.id)
		at, _ := slices.BinarySearchFunc(e.ranking, b, bestFirst)
		e.ranking = slices.Insert(e.ranking, at, b)
	}
}

// forget drops the ballot of a member that has restarted, since its new process would not know that it leads.
func (e *Elector) forget(m guarded.Message) {
	*e.find(m.From) = ballot{id: m.From}
	e.unrank(m.From)
}

func (e *Elector) unrank(j guarded.Peer) {
	e.ranking = slices.DeleteFunc(e.ranking, func(b ballot) bool { return b.id == j })
}
