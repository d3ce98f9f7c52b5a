package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/names"
)

const (
	mostLanes  = 10_000
	nameBudget = 400_000 // bytes
	mostRows   = 100     // of a table
	mostCited  = 8       // nodes of one finding
)

// builder is a run, with what its page must not leave out.
type builder struct {
	Run
	timeline *analysis.Timeline
	nodes    map[string]history.Node

	checks                 []namedCheck
	findings               []finding
	explained, unexplained []analysis.Overlap

	shown []history.Node // by lane
	lanes []int          // by node; -1 for one that has none

	omissions []string // where the timeline shows less than all
	routine   bool     // it marks some routine events
}

type namedCheck struct {
	names.Entry
	analysis.Check
}

// finding is the place of a check that did not pass.
type finding struct {
	namedCheck
	nodes []history.Node
}

func newBuilder(run Run) *builder {
	s := &builder{Run: run, timeline: analysis.NewTimeline(run.History), nodes: map[string]history.Node{}}
	for n, name := range run.History.Nodes {
		s.nodes[name] = history.Node(n)
	}
	s.checks = worstFirst(run.Results)
	for _, c := range s.checks {
		if c.Status != analysis.Pass && c.Span != nil {
			s.findings = append(s.findings, finding{c, lists.Head(s.find(c.Nodes), mostCited)})
		}
	}
	for _, o := range s.timeline.Overlaps {
		if o.Explained {
			s.explained = append(s.explained, o)
		} else {
			s.unexplained = append(s.unexplained, o)
		}
	}
	s.chooseLanes()
	return s
}

func worstFirst(r *analysis.Results) []namedCheck {
	checks := lists.Map(r.CheckNames(), func(name string) namedCheck {
		known, _, _ := names.Pick("check", name, analysis.Checks()) // one that is not known has no description
		return namedCheck{names.Entry{Name: display(name, longestName), About: known.About}, r.Checks[name]}
	})
	rank := map[analysis.Status]int{analysis.Fail: -1, analysis.Pass: 1}
	slices.SortStableFunc(checks, func(a, b namedCheck) int { return cmp.Compare(rank[a.Status], rank[b.Status]) })
	return checks
}

// find passes over names that are not of nodes, such as a server's.
func (s *builder) find(names []string) (nodes []history.Node) {
	for _, name := range names {
		if n, ok := s.nodes[name]; ok {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

func (s *builder) name(n history.Node) string { return display(s.History.Nodes[n], longestName) }

// byInterest yields every node, those that failed first, and some more than once.
func (s *builder) byInterest(yield func(history.Node) bool) {
	var first []history.Node
	for _, f := range s.findings {
		first = append(first, f.nodes...)
	}
	first = append(first, s.find(s.Results.Starved)...)
	for _, o := range slices.Concat(lists.Head(s.unexplained, mostLanes), lists.Head(s.explained, mostRows)) {
		first = append(first, o.Nodes[:]...)
	}
	for _, m := range lists.Head(s.timeline.Mistakes, mostRows) {
		first = append(first, m.Node, m.Peer)
	}
	for n, lane := range s.timeline.Lanes {
		if len(lane.Down) > 0 {
			first = append(first, history.Node(n))
		}
	}
	for n := range s.timeline.Lanes {
		first = append(first, history.Node(n))
	}
	slices.Values(first)(yield)
}

func (s *builder) chooseLanes() {
	s.lanes = slices.Repeat([]int{-1}, len(s.History.Nodes))
	size := 0
	for n := range s.byInterest {
		if len(s.shown) == mostLanes || size > nameBudget {
			break
		}
		if s.lanes[n] < 0 {
			s.lanes[n], s.shown = 0, append(s.shown, n)
			size += len(encode(s.name(n)))
		}
	}
	slices.Sort(s.shown)
	for lane, n := range s.shown {
		s.lanes[n] = lane
	}
	s.omit(len(s.shown), len(s.lanes), "nodes have a lane, those in a failure first")
}

func (s *builder) lanesOf(nodes ...history.Node) []int {
	lanes := []int{}
	for _, n := range nodes {
		if s.lanes[n] >= 0 {
			lanes = append(lanes, s.lanes[n])
		}
	}
	return lanes
}

// cited reports whether something that a node did, or the run if it is Nobody, touches a finding.
func (s *builder) cited(n history.Node, span analysis.Span) bool {
	return slices.ContainsFunc(s.findings, func(f finding) bool {
		return span.From <= f.Span.To && f.Span.From <= span.To && (n == history.Nobody || slices.Contains(f.nodes, n))
	})
}

// omit owns up to showing less than all.
func (s *builder) omit(shown, all int, what string) {
	if shown < all {
		s.omissions = append(s.omissions, fmt.Sprintf("%s of %s %s.", number(shown), number(all), what))
	}
}
