package analysis

import (
	"math"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
)

// electionTrace follows an election event by event. Indexes are of events.
type electionTrace struct {
	*Timeline
	voters []voter
	terms  map[int64]*term
	// doubted holds, by node and peer, the index up to which the one suspected the other.
	doubted map[history.Edge]int

	breach    *Check       // the first
	disputes  []dispute    // the last may be open
	agreed    history.Node // the last leader on whom all agreed
	changes   int
	vacated   *history.Event // the crash of that leader, until all agree again
	vacancies int
	failovers []time.Duration
}

// voter is what one incarnation of a node has said.
type voter struct {
	down          bool
	born          int
	termLength    time.Duration
	ballot, named *history.Event
}

type term struct {
	opened  int
	ballots map[history.Node]int // each node's latest
}

// dispute is a stretch in which the live nodes did not all name the rightful leader.
type dispute struct {
	Span
	open bool
	flaw flaw // the last
}

// flaw is one thing that keeps the live nodes from agreement.
type flaw struct {
	kind      flawKind
	node      history.Node
	named, by *history.Event // a choice of leader, and what contradicts it
}

type flawKind uint8

const (
	noFlaw flawKind = iota
	namesNobody
	namesAnother
	namesTheDead
	leftOut
	outranked
)

func (t *Timeline) traceElection() *electionTrace {
	s := &electionTrace{
		Timeline: t, voters: make([]voter, len(t.Lanes)), terms: map[int64]*term{}, doubted: map[history.Edge]int{},
		agreed: history.Nobody,
	}
	s.review(0)
	for i := range t.History.Events {
		switch e := &t.History.Events[i]; e.Kind {
		case history.TermLength:
			s.voters[e.Node].termLength = time.Duration(e.Value)
		case history.Suspect:
			s.doubted[history.Edge{e.Node, e.Peer}] = math.MaxInt
		case history.Trust:
			s.doubted[history.Edge{e.Node, e.Peer}] = i
		case history.Ballot:
			s.cast(e, i)
			s.review(e.T)
		case history.Lead, history.Follow:
			s.count(e)
			s.review(e.T)
		case history.Crash, history.Restart:
			s.renew(e, i)
			s.review(e.T)
		}
	}
	return s
}

func leaderIn(named *history.Event) history.Node {
	if named.Kind == history.Lead {
		return named.Node
	}
	return named.Peer
}

func beats(a, b *history.Event) bool { return a.Aux > b.Aux || a.Aux == b.Aux && a.Node > b.Node }

func (s *electionTrace) object(c Check, first, last *history.Event) {
	if s.breach == nil {
		s.breach = new(s.place(c, Span{min(first.T, last.T), last.T}, *first, *last))
	}
}

func (s *electionTrace) cast(e *history.Event, index int) {
	v, opens := &s.voters[e.Node], s.terms[e.Value] == nil
	switch last := v.ballot; {
	case last == nil:
	case e.Value <= last.Value:
		s.object(fail("%s cast a ballot for term %d at %s, having cast one for term %d at %s",
			s.name(e.Node), e.Value, instant(e.T), last.Value, instant(last.T)), last, e)
	case opens && e.T-last.T < v.termLength:
		s.object(fail("%s opened term %d at %s, only %s into a term of %s",
			s.name(e.Node), e.Value, instant(e.T), short(e.T-last.T), short(v.termLength)), last, e)
	}
	if opens {
		s.terms[e.Value] = &term{opened: index, ballots: map[history.Node]int{}}
	}
	v.ballot, s.terms[e.Value].ballots[e.Node] = e, index
}

// count holds a node's choice to the ballots that it must have had: those of the
// nodes that it has trusted, and that have stayed up, since the term was opened.
func (s *electionTrace) count(e *history.Event) {
	s.voters[e.Node].named = e
	leader, held := leaderIn(e), s.terms[e.Value]
	winner := s.ballotOf(leader, held)
	if winner == nil {
		s.object(fail("%s at %s, though %s had cast no ballot in it", s.tellChoice(e), instant(e.T), s.name(leader)), e, e)
		return
	}
	if s.voters[leader].born > held.opened { // it may have two ballots in this term
		return
	}
	for j := range history.Node(len(s.voters)) {
		if s.voters[j].born > held.opened || s.voters[j].down || s.doubted[history.Edge{e.Node, j}] > held.opened {
			continue
		}
		if rival := s.ballotOf(j, held); rival == nil {
			s.object(fail("%s at %s, without the ballot of %s, which it trusted", s.tellChoice(e), instant(e.T), s.name(j)), winner, e)
		} else if beats(rival, winner) {
			s.object(fail("%s at %s, though %s", s.tellChoice(e), instant(e.T), s.tellRanks(rival, winner)), rival, e)
		}
	}
}

func (s *electionTrace) ballotOf(n history.Node, held *term) *history.Event {
	if held != nil {
		if i, cast := held.ballots[n]; cast {
			return &s.History.Events[i]
		}
	}
	return nil
}

func (s *electionTrace) renew(e *history.Event, index int) {
	s.voters[e.Node] = voter{down: e.Kind == history.Crash, born: index}
	for j := range history.Node(len(s.voters)) {
		delete(s.doubted, history.Edge{e.Node, j})
	}
	if e.Kind == history.Crash && e.Node == s.agreed && s.vacated == nil {
		s.vacated = e
		s.vacancies++
	}
}

// review opens, continues or ends a dispute.
func (s *electionTrace) review(now time.Duration) {
	leader, f := s.agreement()
	last := len(s.disputes) - 1
	switch open := last >= 0 && s.disputes[last].open; {
	case f.kind != noFlaw && open:
		s.disputes[last].flaw = f
	case f.kind != noFlaw:
		s.disputes = append(s.disputes, dispute{Span{now, s.End}, true, f})
	case leader != history.Nobody:
		if open {
			s.disputes[last].To, s.disputes[last].open = now, false
		}
		s.install(leader, now)
	}
}

func (s *electionTrace) install(leader history.Node, now time.Duration) {
	if s.agreed != history.Nobody && s.agreed != leader {
		s.changes++
	}
	if s.vacated != nil {
		s.failovers = append(s.failovers, now-s.vacated.T)
	}
	s.agreed, s.vacated = leader, nil
}

// agreement returns the live leader whom all live nodes name for one term, and
// whose ballot is the best of theirs in it. Or else it returns a flaw.
func (s *electionTrace) agreement() (history.Node, flaw) {
	var first *history.Event
	for n, v := range s.voters {
		switch {
		case v.down:
		case v.named == nil:
			return history.Nobody, flaw{kind: namesNobody, node: history.Node(n)}
		case first == nil:
			first = v.named
		case leaderIn(v.named) != leaderIn(first) || v.named.Value != first.Value:
			return history.Nobody, flaw{kind: namesAnother, named: first, by: v.named}
		}
	}
	if first == nil {
		return history.Nobody, flaw{kind: namesNobody}
	}
	leader := leaderIn(first)
	if v := s.voters[leader]; v.down {
		return history.Nobody, flaw{kind: namesTheDead, named: first, by: &s.History.Events[v.born]}
	}
	return leader, s.challenge(first)
}

func (s *electionTrace) challenge(named *history.Event) flaw {
	held := s.terms[named.Value]
	winner := s.ballotOf(leaderIn(named), held)
	for j := range history.Node(len(s.voters)) {
		switch rival := s.ballotOf(j, held); {
		case s.voters[j].down:
		case rival == nil || held.ballots[j] < s.voters[j].born:
			return flaw{kind: leftOut, node: j, named: named}
		case winner != nil && beats(rival, winner):
			return flaw{kind: outranked, named: named, by: rival}
		}
	}
	return flaw{}
}
