// Package maintenance checks the programs that keep a system running: leader
// election, the replicator that starts servers, and adaptive polling.
package maintenance

import (
	"cmp"
	"fmt"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
	"github.com/dining-chaos/chaos/analysis/names"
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
	Failover check.Delays `json:"failover"`
}

// ElectionRows writes an election's figures.
func ElectionRows(f *ElectionFigures) []check.Row {
	return []check.Row{
		check.With(check.NewRow("leader", "%s in %s; disputed for %s in all", names.Count(f.Changes, "change"), names.Count(f.Terms, "term"), names.Short(f.Disputed)),
			check.Figure{Name: "terms", Value: float64(f.Terms), Note: "the last agreed leader: " + cmp.Or(f.Leader, "none")},
			check.Figure{Name: "leader-changes", Value: float64(f.Changes), Note: "as all live nodes saw them"},
			check.Figure{Name: "disputed", Value: check.Millis(f.Disputed), Unit: check.Milliseconds, Note: "in all"}),
		check.With(check.If(f.Failover.Count > 0, check.NewRow("failover", "all agreed again at most %s after a leader's crash", names.Short(f.Failover.Max))),
			check.Figure{Name: "failover", Value: check.Longest(f.Failover), Unit: check.Milliseconds}),
		check.DelayRow("agreement after a leader's crash", f.Failover),
	}
}

// Leadership checks that terms ran their length, and that after the last fault
// all live nodes agreed on one live leader, with the best ballot of its term.
func Leadership(t *check.Run) (check.Check, *ElectionFigures) {
	s := traceElection(t)
	switch {
	case s.Failed():
		return s.Failure, s.figures()
	case len(s.terms) == 0:
		return check.Unknown("no node cast a ballot"), s.figures()
	case !t.LongEnough():
		return t.TooShort(), s.figures()
	}
	// Each new term is disputed for a message delay, and the run may end in one.
	ending, disputed := timeline.Between(t.End-t.History.Patience/2, t.End), time.Duration(0)
	for _, d := range s.disputes {
		if d.To-max(d.From, t.Calm) >= t.History.Patience {
			return s.describeDispute(check.Fail, d), s.figures()
		}
		disputed += max(0, d.Shared(ending).Length())
	}
	if 2*disputed >= ending.Length() {
		return s.describeDispute(check.Unknown, s.disputes[len(s.disputes)-1]), s.figures()
	}
	if t.LastMistake() > ending.From {
		return check.Unknown("a live node was suspected as late as %s, so the election had no time to settle", check.Instant(t.LastMistake())), s.figures()
	}
	return check.Pass("all live nodes agree on %s, the best of its term; %s of leader in %s",
		t.Name(s.agreed), names.Count(s.changes, "change"), names.Count(len(s.terms), "term")), s.figures()
}

func (s *electionTrace) figures() *ElectionFigures {
	f := &ElectionFigures{Terms: len(s.terms), Changes: s.changes, Failover: check.DelaysOf(s.failovers, s.leaderCrashes)}
	if s.agreed != history.Nobody {
		f.Leader = s.History.Nodes[s.agreed]
	}
	for _, d := range s.disputes {
		f.Disputed += d.Length()
	}
	return f
}

func (s *electionTrace) describeDispute(verdict func(string, ...any) check.Check, d dispute) check.Check {
	c := s.Place(verdict("there was no agreed, rightful leader for %s from %s: %s", names.Short(d.Length()), check.Instant(d.From), d.obstacle.why), d.Span, d.obstacle.events...)
	if len(c.Events) == 0 { // point the report at the silent node's lane
		c.Nodes, c.Events = []string{s.History.Nodes[d.obstacle.silent]}, []check.Event{{T: s.End, Ev: history.End.String()}}
	}
	return c
}

func (s *electionTrace) namedNone(n history.Node) obstacle {
	return obstacle{why: s.Name(n) + " named none", silent: n}
}

// contradicted describes a node's choice of leader, and what speaks against it.
func (s *electionTrace) contradicted(named *history.Event, how string, by ...history.Event) obstacle {
	return obstacle{why: s.describeChoice(named) + ", " + how, events: append([]history.Event{*named}, by...)}
}

func (s *electionTrace) describeChoice(named *history.Event) string {
	leader := s.Name(leaderIn(named))
	if named.Kind == history.Lead {
		leader = "itself"
	}
	return fmt.Sprintf("%s named %s for term %d", s.Name(named.Node), leader, named.Value)
}

func (s *electionTrace) describeRanks(better, worse *history.Event) string {
	if better.Aux == worse.Aux {
		return fmt.Sprintf("%s wins their tie at a score of %d", s.Name(better.Node), better.Aux)
	}
	return fmt.Sprintf("%s scored %d against %d", s.Name(better.Node), better.Aux, worse.Aux)
}
