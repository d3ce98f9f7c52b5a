package report

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/page"
)

const (
	ms    = time.Millisecond
	round = 30 * ms
)

// script builds a history, in any order of time.
type script struct {
	history.History
	end time.Duration
}

func ringOf(nodes int) *script {
	s := &script{}
	s.Exclusion, s.Patience = history.Strict, 10*round
	for n := range nodes {
		s.Nodes = append(s.Nodes, fmt.Sprint("n", n))
		s.Edges = append(s.Edges, history.Edge{history.Node(n), history.Node((n + 1) % nodes)})
	}
	return s
}

func (s *script) add(at time.Duration, kind history.Kind, n history.Node) *history.Event {
	s.Events = append(s.Events, history.Event{T: at, Kind: kind, Node: n, Peer: history.Nobody})
	s.end = max(s.end, at)
	return &s.Events[len(s.Events)-1]
}

func (s *script) note(at time.Duration, kind history.Kind, n history.Node, value int64, note history.Note) {
	e := s.add(at, kind, n)
	*e = s.Annotate(e.WithValue(value), note)
}

func (s *script) meal(n history.Node, hungry, eat, exit time.Duration) {
	s.add(hungry, history.Hungry, n)
	s.add(eat, history.Eat, n)
	s.add(exit, history.Exit, n)
}

// dine adds rounds in which the even nodes of an even ring eat, and then the odd ones.
// It adds the events in order of time, since sorting a million of them would be most of a test's work.
func (s *script) dine(rounds int) *script {
	random, start := rand.New(rand.NewPCG(1, 2)), s.end
	s.Events = slices.Grow(s.Events, 3*rounds*len(s.Nodes))
	for half := range 2 * rounds {
		for i, kind := range []history.Kind{history.Hungry, history.Eat, history.Exit} {
			at := start + time.Duration(half)*round/2 + time.Duration(i)*5*ms + time.Duration(random.Int64N(int64(ms)))
			for n := half % 2; n < len(s.Nodes); n += 2 {
				s.add(at+time.Duration(n), kind, history.Node(n))
			}
		}
	}
	return s
}

// clash adds one overlap of a and b, which lasts 7ns.
func (s *script) clash(a, b history.Node) analysis.Span {
	at := s.end + 3*ms + 1
	s.meal(a, at-2*ms, at-ms, at+7)
	s.meal(b, at-2*ms, at, at+ms)
	return analysis.Span{From: at, To: at + 7}
}

// eatTogether adds rounds in which all eat at once.
func (s *script) eatTogether(rounds int) *script {
	for range rounds {
		start := s.end
		for n := range history.Node(len(s.Nodes)) {
			s.meal(n, start, start+ms+time.Duration(n), start+round)
		}
	}
	return s
}

func (s *script) judged(opts analysis.Options) Run {
	s.add(s.end, history.End, history.Nobody)
	slices.SortStableFunc(s.Events, func(a, b history.Event) int { return cmp.Compare(a.T, b.T) })
	return Run{History: &s.History, Results: analysis.Judge(&s.History, opts)}
}

var quickly = analysis.Options{SkipLinearizable: true}

func reportOf(t testing.TB, run Run) *page.Page {
	t.Helper()
	r, err := New(run)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

const hostile = `</script></svg><img src=x onerror=alert(1)>"'&amp;<!--`

// hostileRun has markup in every text that a user can supply, and one of everything that a page shows.
func hostileRun() Run {
	s := ringOf(4)
	s.Exclusion, s.Suspicions = history.Eventual, true
	s.Nodes = []string{hostile, "\x00\u202e\xff\uffff", "__proto__", "{{.}} ${x} 名前"}
	s.Programs = []history.Program{{Name: hostile, Version: hostile}}
	s.dine(2)
	at := s.end
	s.note(at, history.Fault, history.Nobody, 1, history.Note{Kind: hostile, Nodes: s.Nodes[:1]})
	s.add(at+1, history.Suspect, 0).Peer = 1
	s.clash(0, 1)
	s.add(s.end, history.Trust, 0).Peer = 1
	s.note(s.end, history.Heal, history.Nobody, 1, history.Note{})
	s.note(s.end, history.Install, history.Nobody, 0, history.Note{Component: hostile})
	s.note(s.end, history.Stall, history.Nobody, int64(ms), history.Note{Cause: hostile})
	s.dine(20).clash(0, 1)
	s.note(s.end, history.Crash, 2, 0, history.Note{Cause: hostile})
	s.add(s.end, history.Hungry, 3)
	s.end += 2 * s.Patience
	run := s.judged(analysis.Options{})
	run.Title, run.Setup, run.Plan, run.Repeat = hostile, hostile, hostile, hostile
	run.Results.Explanations[0].Logs = []analysis.LogLine{{Source: hostile, Text: hostile}}
	run.Results.Checks[hostile] = analysis.Check{Status: analysis.Unknown, Reason: hostile}
	return run
}
