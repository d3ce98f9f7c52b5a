package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/health"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
	"github.com/dining-chaos/chaos/analysis/names"
)

type table struct {
	Title, About string
	Head         []string // nil for a list of names and values
	Rows         []row
	Omitted      int
}

type row struct {
	Cells []string
	Place *place
}

// place is where a click takes the timeline.
type place struct {
	From  time.Duration `json:"from"`
	To    time.Duration `json:"to"`
	Lanes []int         `json:"lanes"`
}

func (s *builder) place(span analysis.Span, nodes ...history.Node) *place {
	lanes := slices.DeleteFunc(lists.Map(nodes, s.lane), func(lane int) bool { return lane < 0 })
	return &place{span.From, span.To, lanes}
}

func (t *table) add(at *place, cells ...string) { t.Rows = append(t.Rows, row{cells, at}) }

// cut keeps the first rows of a table, and counts how many of all the items it then leaves out.
func (t table) cut(all int) table {
	t.Rows = lists.Head(t.Rows, mostRows)
	t.Omitted = all - len(t.Rows)
	return t
}

func withRows(tables ...table) []table {
	return slices.DeleteFunc(tables, func(t table) bool { return len(t.Rows) == 0 })
}

// incidents lists what happened, each row with its place on the timeline.
func (s *builder) incidents() []table {
	counts, allowed := s.timeline.OverlapCounts, "Eventual exclusion allows these: a suspicion or a fault accounts for each."
	if s.History.Exclusion == history.Lease {
		allowed = "In each, a holder was paused and stopped once it woke. No lease can prevent that, and only a fence makes it harmless."
	}
	return withRows(
		s.overlapTable("Unexplained overlaps", "Nodes held the lock together against its promise, and nothing excuses it.", s.unexplained, counts.Unexplained),
		s.starvedTable(), s.faultTable(), s.crashTable(), s.mistakeTable(),
		s.overlapTable("Explained overlaps", allowed, s.explained, counts.Total-counts.Unexplained),
		s.stallTable(),
	)
}

func (s *builder) overlapTable(title, about string, overlaps []analysis.Overlap, all int) table {
	t := table{Title: title, About: about, Head: []string{"at", "lasted", "was eating", "joined it"}}
	for _, o := range lists.Head(overlaps, mostRows) {
		t.add(s.place(o.Span, o.Nodes[:]...), check.Instant(o.From), names.Short(o.Length()), s.name(o.Nodes[0]), s.name(o.Nodes[1]))
	}
	return t.cut(all)
}

func (s *builder) starvedTable() table {
	t := table{Title: "Starved nodes", About: "Never served, or served only once the others had stopped asking.", Head: []string{"hungry from", "waited", "node"}}
	for _, n := range s.find(s.Results.Starved) {
		lane := s.timeline.Lanes[n]
		w := lane.Waiting
		if served := lane.MealsFrom(s.timeline.LoadEnd); w == nil && len(served) > 0 {
			w = new(served[0].Wait())
		}
		if w != nil {
			t.add(s.place(w.Span, n), check.Instant(w.From), names.Short(w.Length()), s.name(n))
		}
	}
	return t.cut(len(t.Rows) + s.Results.StarvedOmitted)
}

func lasted(span analysis.Span, open bool) string {
	if open {
		return "to the end"
	}
	return names.Short(span.Length())
}

func (s *builder) faultTable() table {
	t := table{
		Title: "Faults", About: "What each fault did, and how long it then took until its target or a neighbour was granted the lock.",
		Head: []string{"at", "lasted", "fault", "target", "which was", "effect", "next grant"},
	}
	faults := s.Results.Faults
	if faults == nil { // results that were stored without the list
		faults = health.FaultEffects(&check.Run{Timeline: (*timeline.Timeline)(s.timeline), Graph: (*timeline.Timeline)(s.timeline).Graph()})
	}
	for _, f := range lists.Head(faults, mostRows) {
		lasted, grant := "-", "-"
		if f.For > 0 {
			lasted = names.Short(f.For)
		}
		if f.NextGrant != nil {
			grant = names.Short(*f.NextGrant)
		}
		t.add(s.place(analysis.Span{From: f.At, To: f.At + f.For}, s.find(f.Nodes)...), check.Instant(f.At), lasted,
			display(strings.TrimSuffix(f.Kind+":"+f.Shape, ":"), longestName), display(inWords(f.Nodes), longestDetail),
			display(f.Situation(), longestDetail), display(f.Did, longestDetail), grant)
	}
	return t.cut(len(faults) + s.Results.FaultsOmitted)
}

func faultName(f analysis.Fault) string { return faultKind(f) + " at " + check.Instant(f.From) }

func (s *builder) crashTable() table {
	t := table{Title: "Crashes", About: "Each time that a node was down.", Head: []string{"at", "down for", "node", "how"}}
	for _, o := range lists.Head(s.timeline.Outages, mostRows) {
		t.add(s.place(o.Span, o.Node), check.Instant(o.From), lasted(o.Span, o.Open), s.name(o.Node), crashDescription(o))
	}
	return t.cut(len(s.timeline.Outages))
}

func crashDescription(o analysis.Outage) string {
	text := "killed"
	if o.Unplanned {
		text = "died by itself"
	}
	if o.Starting {
		text = "did not start"
	}
	if o.MidMeal {
		text += " while eating"
	}
	if o.Cause != "" {
		text += ": " + display(o.Cause, longestDetail)
	}
	return text
}

func (s *builder) mistakeTable() table {
	t := table{Title: "Mistakes", About: "A live node suspected a live peer.", Head: []string{"at", "lasted", "node", "suspected", "likely cause"}}
	for _, m := range lists.Head(s.timeline.Mistakes, mostRows) {
		cause := display(m.Cause, longestName)
		if m.Fault != nil {
			cause = faultName(*m.Fault)
		}
		t.add(s.place(m.Span, m.Node, m.Peer), check.Instant(m.From), lasted(m.Span, m.Open), s.name(m.Node), s.name(m.Peer), cause)
	}
	return t.cut(len(s.timeline.Mistakes))
}

func (s *builder) stallTable() table {
	t := table{Title: "Host stalls", About: "The machine stood still, not the system under test. The longest come first.", Head: []string{"at", "lasted", "cause"}}
	for _, x := range s.Results.Stalls.Items {
		t.add(s.place(x.Span), check.Instant(x.From), names.Short(x.Length()), display(x.Cause, longestDetail))
	}
	return t.cut(s.Results.Stalls.Count)
}

func (s *builder) waitTable() table {
	r := s.Results
	t := table{Title: "Waits", About: "From hungry to eating. A wait still open at the end counts with its age.", Head: []string{"", "waits", "p50", "p90", "p99", "p99.9", "max"}}
	add := func(name string, w analysis.Waits) {
		if w.Count > 0 {
			t.add(nil, append([]string{name, number(w.Count)}, lists.Map([]time.Duration{w.P50, w.P90, w.P99, w.P999, w.Max}, names.Short)...)...)
		}
	}
	if add("all", r.Wait); r.WaitDuringFaults.Count > 0 {
		add("during faults", r.WaitDuringFaults)
		add("in calm", r.WaitCalm)
	}
	for _, n := range r.PerNode.Items {
		add(display(n.Node, longestName), n.Wait)
	}
	if r.PerNode.Omitted > 0 {
		t.About += fmt.Sprintf(" Of %s nodes, these waited longest.", number(r.Nodes))
	}
	return t
}

// runTable shows the run's size, and then the rows of its results.
func (s *builder) runTable() table {
	r, t := s.Results, table{Title: "The run"}
	t.add(nil, "size", fmt.Sprintf("%s nodes, %s edges, %s events", number(r.Nodes), number(len(s.History.Edges)), number(r.Events)))
	t.add(nil, "length", fmt.Sprintf("%s, with a patience of %s", names.Short(r.End), names.Short(r.Patience)))
	if r.Promise != "" {
		t.add(nil, "promise", s.History.Promise.String())
	}
	if s.History.Exclusion == history.Lease {
		t.add(nil, "exclusion", "a lease of "+names.Short(s.History.Lease))
	} else if len(s.History.Edges) > 0 && r.Meals > 0 {
		t.add(nil, "exclusion", fmt.Sprintf("%s; %s overlaps after convergence", s.History.Exclusion, number(r.Overlaps.AfterConvergence)))
	}
	for _, row := range r.Rows() {
		if row.Text != "" {
			t.add(nil, display(row.Label, longestName), display(row.Text, longestReason))
		}
	}
	return t
}

func (s *builder) callTable() table {
	t := table{Title: "Calls", Head: []string{"from", "to", "served", "failed"}}
	for _, c := range cmp.Or(s.Results.Availability, &analysis.AvailabilityFigures{}).Calls {
		t.add(nil, names.Short(c.From), names.Short(c.To), number(int(c.Served)), number(int(c.Failed)))
	}
	return t
}
