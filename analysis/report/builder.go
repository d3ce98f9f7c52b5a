package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/explain"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/internal/page"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
	"github.com/dining-chaos/chaos/analysis/names"
)

const (
	mostLanes  = 10_000
	nameBudget = 400_000 // bytes
	mostRows   = 100     // of a table
	mostCited  = 8       // nodes of one check
	mostEvents = 12      // of one check
)

// builder makes the page of one run. It knows the failures, which the page must keep when it leaves things out.
type builder struct {
	Run
	timeline *analysis.Timeline
	run      *check.Run // the same timeline, as the checks and the explanations take it
	nodes    map[string][]history.Node
	keys     map[history.Key]int // the place of each in the filter, from 1

	whyFailed              []analysis.Explanation
	excuse                 func(timeline.Overlap) string
	checks                 []checkRow
	findings               []checkRow // the checks that did not pass, and have a span
	explained, unexplained []timeline.Overlap

	shown []history.Node // by lane
	lanes []int          // by node; -1 for one that has none

	omissions []string // where the timeline shows less than all
	routine   bool     // the timeline marks some routine events
}

// checkRow is a check as the page lists it.
type checkRow struct {
	names.Entry
	analysis.Check
	Place *place
	Cited []string       // its events, in words
	nodes []history.Node // the first that it cites
}

func newBuilder(run Run) *builder {
	s := &builder{Run: run, timeline: timeline.New(run.History)}
	s.History, s.nodes = s.timeline.History, s.timeline.LanesByName()
	if s.timeline.HasKeys() {
		s.timeline.TakeInAll()
	}
	s.run = &check.Run{Timeline: s.timeline, Graph: s.timeline.Graph()}
	s.whyFailed, s.excuse = s.explanations(), explain.Excuses(s.run)
	s.checks = s.worstFirst()
	s.findings = lists.Filter(s.checks, func(c checkRow) bool { return c.Status != analysis.Pass && c.Span != nil })
	s.explained = lists.Filter(s.timeline.Overlaps, func(o timeline.Overlap) bool { return o.Explained })
	s.unexplained = lists.Filter(s.timeline.Overlaps, func(o timeline.Overlap) bool { return !o.Explained })
	s.chooseLanes()
	return s
}

func (s *builder) worstFirst() []checkRow {
	checks := lists.Map(s.Results.CheckNames(), func(name string) checkRow {
		known, _, _ := names.Pick("check", name, analysis.Checks()) // one that is not known has no description
		c := s.Results.Checks[name]
		c.Reason, c.Events = page.Display(c.Reason, page.LongestReason), lists.Head(c.Events, mostEvents)
		return checkRow{Entry: names.Entry{Name: page.Display(name, page.LongestName), About: known.About}, Check: c, nodes: lists.Head(s.find(c.Nodes), mostCited)}
	})
	rank := map[analysis.Status]int{analysis.Fail: -1, analysis.Pass: 1}
	slices.SortStableFunc(checks, func(a, b checkRow) int { return cmp.Compare(rank[a.Status], rank[b.Status]) })
	return checks
}

// find looks up the lanes of nodes or threads by name. It skips any other name, such as a server's.
func (s *builder) find(names []string) (nodes []history.Node) {
	for _, name := range names {
		nodes = append(nodes, s.nodes[name]...)
	}
	return nodes
}

func (s *builder) name(n history.Node) string {
	return page.Display(s.History.Nodes[n], page.LongestName)
}

// byInterest lists every node, with those in a failure first. Some come more than once.
func (s *builder) byInterest() (first []history.Node) {
	for _, f := range s.findings {
		first = append(first, f.nodes...)
	}
	for _, e := range s.whyFailed {
		first = append(first, s.find(e.Nodes)...)
	}
	first = append(first, s.find(s.Results.Starved)...)
	for _, o := range slices.Concat(lists.Head(s.unexplained, mostLanes), lists.Head(s.explained, mostRows)) {
		first = append(first, o.Nodes[:]...)
	}
	for _, m := range lists.Head(s.timeline.Mistakes, mostRows) {
		first = append(first, m.Node, m.Peer)
	}
	for _, o := range s.timeline.Outages {
		first = append(first, o.Node)
	}
	return append(first, s.run.Nodes()...)
}

func (s *builder) chooseLanes() {
	s.lanes = slices.Repeat([]int{-1}, len(s.History.Nodes))
	size := 0
	for _, n := range s.byInterest() {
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

// cited reports whether something that a node did, or the run if it is Nobody, touches a finding.
func (s *builder) cited(n history.Node, span analysis.Span) bool {
	return slices.ContainsFunc(s.findings, func(f checkRow) bool {
		return span.From <= f.Span.To && f.Span.From <= span.To && (n == history.Nobody || slices.Contains(f.nodes, n))
	})
}

// omit adds a notice to the page if it shows only some of a list.
func (s *builder) omit(shown, all int, what string) {
	if shown < all {
		s.omissions = append(s.omissions, fmt.Sprintf("%s of %s %s.", page.Number(shown), page.Number(all), what))
	}
}
