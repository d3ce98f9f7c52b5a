package analysis

import (
	"fmt"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
)

// ElectionFigures sums up a leader election.
type ElectionFigures struct {
	// Leader is the last on whom all live nodes agreed, if they ever did.
	Leader string `json:"leader,omitempty"`
	Terms  int    `json:"terms"`
	// Changes counts the times that they came to agree on another.
	Changes int `json:"changes"`
	// Disputed is the time for which they did not agree on the best live node.
	Disputed time.Duration `json:"disputed_ns"`
	// Failover runs from the crash of their leader until they agree again.
	Failover Delays `json:"failover"`
}

func checkLeadership(t *trial) Check {
	s := t.traceElection()
	t.results.Election = s.figures()
	switch {
	case s.breach != nil:
		return *s.breach
	case len(s.terms) == 0:
		return unknown("no node cast a ballot")
	case !t.longEnough():
		return t.tooShort()
	}
	// Each new term is disputed for a message delay, and the run may end in one.
	ending, disputed := Span{t.End - t.History.Patience/2, t.End}, time.Duration(0)
	for _, d := range s.disputes {
		if d.To-max(d.From, t.Calm) >= t.History.Patience {
			return s.tellDispute(fail, d)
		}
		disputed += max(0, d.shared(ending).Length())
	}
	if 2*disputed >= ending.Length() {
		return s.tellDispute(unknown, s.disputes[len(s.disputes)-1])
	}
	if t.lastMistake() > ending.From {
		return unknown("a live node was suspected as late as %s, so the election had no time to settle", instant(t.lastMistake()))
	}
	return pass("all live nodes agree on %s, the best of its term; %s of leader in %s",
		t.name(s.agreed), count(s.changes, "change"), count(len(s.terms), "term"))
}

func (s *electionTrace) figures() *ElectionFigures {
	f := &ElectionFigures{Terms: len(s.terms), Changes: s.changes, Failover: delaysOf(s.failovers, s.vacancies)}
	if s.agreed != history.Nobody {
		f.Leader = s.History.Nodes[s.agreed]
	}
	for _, d := range s.disputes {
		f.Disputed += d.Length()
	}
	return f
}

func (s *electionTrace) tellDispute(verdict func(string, ...any) Check, d dispute) Check {
	why, events := s.tellFlaw(d.flaw)
	c := s.place(verdict("there was no agreed, rightful leader for %s from %s: %s", short(d.Length()), instant(d.From), why), d.Span, events...)
	if len(events) == 0 { // the silent node's own lane shows it
		c.Nodes, c.Events = []string{s.History.Nodes[d.flaw.node]}, []Event{{T: s.End, Ev: history.End.String()}}
	}
	return c
}

func (s *electionTrace) tellFlaw(f flaw) (string, []history.Event) {
	if f.kind == namesNobody {
		return s.name(f.node) + " named none", nil
	}
	choice := s.tellChoice(f.named)
	switch f.kind {
	case leftOut:
		return fmt.Sprintf("%s, in which the live %s has no ballot", choice, s.name(f.node)), []history.Event{*f.named}
	case namesAnother:
		choice += ", and " + s.tellChoice(f.by)
	case namesTheDead:
		choice += ", and kept to that after its crash"
	default:
		choice += ", though " + s.tellRanks(f.by, s.ballotOf(leaderIn(f.named), s.terms[f.named.Value]))
	}
	return choice, []history.Event{*f.named, *f.by}
}

func (s *electionTrace) tellChoice(named *history.Event) string {
	leader := s.name(leaderIn(named))
	if named.Kind == history.Lead {
		leader = "itself"
	}
	return fmt.Sprintf("%s named %s for term %d", s.name(named.Node), leader, named.Value)
}

func (s *electionTrace) tellRanks(better, worse *history.Event) string {
	if better.Aux == worse.Aux {
		return fmt.Sprintf("%s wins their tie at a score of %d", s.name(better.Node), better.Aux)
	}
	return fmt.Sprintf("%s scored %d against %d", s.name(better.Node), better.Aux, worse.Aux)
}
