package maintenance

import (
	"math"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
	"github.com/dining-chaos/chaos/analysis/names"
)

// electionTrace follows an election event by event. Indexes are of events.
type electionTrace struct {
	check.Trace
	voters []voter
	terms  map[int64]term
	// suspectedUntil holds, by node and peer, the index up to which the one suspected the other.
	suspectedUntil map[history.Edge]int

	disputes      []dispute    // the last may be open
	agreed        history.Node // the last leader on whom all agreed
	changes       int
	leaderCrash   *history.Event // the crash of that leader, until all agree again
	leaderCrashes int
	failovers     []time.Duration
}

// voter is what a node has recorded since it last started.
type voter struct {
	down          bool
	startedAt     int
	termLength    time.Duration
	ballot, named *history.Event
}

type term struct {
	opened  int
	ballots map[history.Node]int // each node's latest
}

// dispute is a stretch in which the live nodes did not all name the rightful leader.
type dispute struct {
	timeline.Span
	open     bool
	obstacle obstacle // the last
}

// obstacle is one thing that keeps the live nodes from agreement. The zero value is none.
type obstacle struct {
	why    string
	events []history.Event // that show it
	silent history.Node    // the node that named no leader, if there are no events
}

func traceElection(t *check.Run) *electionTrace {
	s := &electionTrace{
		Trace: check.Trace{Run: t}, voters: make([]voter, len(t.Lanes)), terms: map[int64]term{}, suspectedUntil: map[history.Edge]int{},
		agreed: history.Nobody,
	}
	s.updateDisputes(0)
	for i := range t.History.Events {
		switch e := &t.History.Events[i]; e.Kind {
		case history.TermLength:
			s.voters[e.Node].termLength = time.Duration(e.Value)
		case history.Suspect:
			s.suspectedUntil[history.Edge{e.Node, e.Peer}] = math.MaxInt
		case history.Trust:
			s.suspectedUntil[history.Edge{e.Node, e.Peer}] = i
		case history.Ballot:
			s.addBallot(e, i)
			s.updateDisputes(e.T)
		case history.Lead, history.Follow:
			s.checkChoice(e)
			s.updateDisputes(e.T)
		case history.Crash, history.Restart:
			s.resetVoter(e, i)
			s.updateDisputes(e.T)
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

func (s *electionTrace) addBallot(e *history.Event, index int) {
	v, opens := &s.voters[e.Node], s.terms[e.Value].ballots == nil
	switch last := v.ballot; {
	case last == nil:
	case e.Value <= last.Value:
		s.Violate(check.Fail("%s cast a ballot for term %d at %s, having cast one for term %d at %s",
			s.Name(e.Node), e.Value, check.Instant(e.T), last.Value, check.Instant(last.T)), *last, *e)
	case opens && e.T-last.T < v.termLength:
		s.Violate(check.Fail("%s opened term %d at %s, only %s into a term of %s",
			s.Name(e.Node), e.Value, check.Instant(e.T), names.Short(e.T-last.T), names.Short(v.termLength)), *last, *e)
	}
	if opens {
		s.terms[e.Value] = term{opened: index, ballots: map[history.Node]int{}}
	}
	v.ballot, s.terms[e.Value].ballots[e.Node] = e, index
}

// checkChoice checks a node's choice of leader against the ballots that it must have had: those
// of the nodes that it has trusted, and that have stayed up, since the term was opened.
func (s *electionTrace) checkChoice(e *history.Event) {
	s.voters[e.Node].named = e
	leader, held := leaderIn(e), s.terms[e.Value]
	winner := s.ballotOf(leader, held)
	if winner == nil {
		s.Violate(check.Fail("%s at %s, though %s had cast no ballot in it", s.describeChoice(e), check.Instant(e.T), s.Name(leader)), *e, *e)
		return
	}
	if s.voters[leader].startedAt > held.opened { // it may have two ballots in this term
		return
	}
	for j := range history.Node(len(s.voters)) {
		if s.voters[j].startedAt > held.opened || s.voters[j].down || s.suspectedUntil[history.Edge{e.Node, j}] > held.opened {
			continue
		}
		if rival := s.ballotOf(j, held); rival == nil {
			s.Violate(check.Fail("%s at %s, without the ballot of %s, which it trusted", s.describeChoice(e), check.Instant(e.T), s.Name(j)), *winner, *e)
		} else if beats(rival, winner) {
			s.Violate(check.Fail("%s at %s, though %s", s.describeChoice(e), check.Instant(e.T), s.describeRanks(rival, winner)), *rival, *e)
		}
	}
}

func (s *electionTrace) ballotOf(n history.Node, held term) *history.Event {
	if i, cast := held.ballots[n]; cast {
		return &s.History.Events[i]
	}
	return nil
}

func (s *electionTrace) resetVoter(e *history.Event, index int) {
	s.voters[e.Node] = voter{down: e.Kind == history.Crash, startedAt: index}
	for j := range history.Node(len(s.voters)) {
		delete(s.suspectedUntil, history.Edge{e.Node, j})
	}
	if e.Kind == history.Crash && e.Node == s.agreed && s.leaderCrash == nil {
		s.leaderCrash = e
		s.leaderCrashes++
	}
}

// updateDisputes opens, continues or ends a dispute.
func (s *electionTrace) updateDisputes(now time.Duration) {
	leader, f := s.agreement()
	last := len(s.disputes) - 1
	switch open := last >= 0 && s.disputes[last].open; {
	case f.why != "" && open:
		s.disputes[last].obstacle = f
	case f.why != "":
		s.disputes = append(s.disputes, dispute{timeline.Between(now, s.End), true, f})
	case leader != history.Nobody:
		if open {
			s.disputes[last].To, s.disputes[last].open = now, false
		}
		s.agreeOn(leader, now)
	}
}

func (s *electionTrace) agreeOn(leader history.Node, now time.Duration) {
	if s.agreed != history.Nobody && s.agreed != leader {
		s.changes++
	}
	if s.leaderCrash != nil {
		s.failovers = append(s.failovers, now-s.leaderCrash.T)
	}
	s.agreed, s.leaderCrash = leader, nil
}

// agreement returns the live leader whom all live nodes name for one term, and
// whose ballot is the best of theirs in it. Or else it returns an obstacle.
func (s *electionTrace) agreement() (history.Node, obstacle) {
	var first *history.Event
	for n, v := range s.voters {
		switch {
		case v.down:
		case v.named == nil:
			return history.Nobody, s.namedNone(history.Node(n))
		case first == nil:
			first = v.named
		case leaderIn(v.named) != leaderIn(first) || v.named.Value != first.Value:
			return history.Nobody, s.contradicted(first, "and "+s.describeChoice(v.named), *v.named)
		}
	}
	if first == nil {
		return history.Nobody, s.namedNone(0)
	}
	leader := leaderIn(first)
	if v := s.voters[leader]; v.down {
		return history.Nobody, s.contradicted(first, "and kept to that after its crash", s.History.Events[v.startedAt])
	}
	return leader, s.checkBallots(first)
}

func (s *electionTrace) checkBallots(named *history.Event) obstacle {
	held := s.terms[named.Value]
	winner := s.ballotOf(leaderIn(named), held)
	for j := range history.Node(len(s.voters)) {
		switch rival := s.ballotOf(j, held); {
		case s.voters[j].down:
		case rival == nil || held.ballots[j] < s.voters[j].startedAt:
			return s.contradicted(named, "in which the live "+s.Name(j)+" has no ballot")
		case winner != nil && beats(rival, winner):
			return s.contradicted(named, "though "+s.describeRanks(rival, winner), *rival)
		}
	}
	return obstacle{}
}
