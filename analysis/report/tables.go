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
	"github.com/dining-chaos/chaos/analysis/internal/maintenance"
	"github.com/dining-chaos/chaos/analysis/internal/page"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
	"github.com/dining-chaos/chaos/analysis/names"
)

type table struct {
	Title, About string
	Head         []string // nil for a list of names and values
	Rows         []row
	Omitted      int
	Wide         bool // it has a column of sentences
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
	// Note is shown below the timeline once it is there.
	Note string `json:"note,omitempty"`
}

func (s *builder) place(span analysis.Span, nodes ...history.Node) *place {
	lanes := slices.DeleteFunc(lists.Map(nodes, s.lane), func(lane int) bool { return lane < 0 })
	return &place{From: span.From, To: span.To, Lanes: append([]int{}, lanes...)}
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
	stopped, busy := s.stalls()
	return withRows(
		s.overlapTable("Unexplained overlaps", "Nodes held the lock together against its promise, and nothing excuses it.", s.unexplained, counts.Unexplained),
		s.starvedTable(), s.faultTable(), s.scenarioTable(), s.leaderTable(), s.crashTable(), s.mistakeTable(),
		s.overlapTable("Explained overlaps", allowed, s.explained, counts.Total-counts.Unexplained),
		s.stallTable("The machine stood still", "The harness did not run, and the nodes recorded nothing for most of the time.", stopped),
		s.stallTable("The machine was busy", "Processes may have waited for a processor, so times may be too long.", busy),
	)
}

func (s *builder) overlapTable(title, about string, overlaps []timeline.Overlap, all int) table {
	t := table{Title: title, About: about}
	for _, o := range lists.Head(overlaps, mostRows) {
		holders := s.run.Holders(o)
		earlier := page.Display(inWords(lists.Map(holders[:len(holders)-1], s.name)), page.LongestCell)
		t.Head = []string{"at", "lasted", "already " + s.run.Words().Holding, "joined by"}
		cells := []string{check.Instant(o.From), names.Short(o.Length()), earlier, s.name(o.Nodes[1])}
		if s.run.Promise.HasPermits {
			t.Head, t.Wide, cells = append(t.Head, "held"), true, append(cells, s.run.PermitsHeld(o))
		}
		if o.Explained {
			t.Head, t.Wide, cells = append(t.Head, "allowed because"), true, append(cells, page.Display(s.excuse(o), page.LongestCell))
		}
		if s.timeline.HasKeys() {
			t.Head, cells = append(t.Head, "key"), append(cells, s.run.KeyName(s.run.MealAt(o.Nodes[1], o.Meals[1].From).Key))
		}
		t.add(s.place(o.Span, holders...), cells...)
	}
	return t.cut(all)
}

func (s *builder) starvedTable() table {
	t := table{
		Title: "Starved nodes", About: "Never served, or served only once the others had stopped asking.",
		Head: []string{"node", s.run.Words().Waiting + " from", "waited", "why"}, Wide: true,
	}
	for _, n := range s.find(s.Results.Starved) {
		lane := s.timeline.Lanes[n]
		w := lane.Waiting
		if served := lane.MealsFrom(s.timeline.LoadEnd); w == nil && len(served) > 0 {
			w = new(served[0].Wait())
		}
		if w != nil {
			at := s.place(w.Span, n)
			at.Note = page.Display(s.chainOf(s.History.Nodes[n]), page.LongestCell)
			t.add(at, s.name(n), check.Instant(w.From), names.Short(w.Length()), at.Note)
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
		Head: []string{"at", "lasted", "fault", "target", "which was", "effect", "next grant"}, Wide: true,
	}
	faults := health.FaultEffects(s.run)
	for _, f := range lists.Head(faults, mostRows) {
		lasted, grant := "-", "-"
		if f.For > 0 {
			lasted = names.Short(f.For)
		} else if f.Traits.Has(history.Permanent) {
			lasted = "for good"
		}
		if f.NextGrant != nil {
			grant = names.Short(*f.NextGrant)
		}
		if f.Outage != nil {
			f.Did += "; outage " + names.Short(*f.Outage)
		}
		nodes, situation := f.Nodes, f.Situation()
		if f.Sides != nil {
			nodes, situation = slices.Concat(f.Sides...), "-"
		}
		t.add(s.place(analysis.Span{From: f.At, To: f.At + f.For}, s.find(nodes)...), check.Instant(f.At), lasted,
			page.Display(f.Name(), page.LongestName), page.Display(f.Target(8), page.LongestDetail), page.Display(situation, page.LongestDetail), page.Display(f.Did, page.LongestDetail), grant)
	}
	if s.Results.Meals == 0 { // an election, for one, grants nothing
		t.About, t.Head = "What each fault did.", t.Head[:len(t.Head)-1]
		for i := range t.Rows {
			t.Rows[i].Cells = t.Rows[i].Cells[:len(t.Head)]
		}
	}
	return t.cut(len(faults))
}

func (s *builder) scenarioTable() table {
	t := table{
		Title: "Scenarios", About: "The situations that the harness set out to bring about, and the part that each node played.",
		Head: []string{"at", "lasted", "scenario", "fault", "roles", "reached its end"}, Wide: true,
	}
	for _, x := range lists.Head(s.timeline.Scenarios, mostRows) {
		var nodes, roles []string
		for _, role := range lists.Head(x.Roles, mostTargets) {
			nodes, roles = lists.AppendNew(nodes, role.Node), append(roles, role.Name+" "+role.Node)
		}
		reached := "yes"
		if !x.Staged {
			reached = strings.TrimSuffix("no: "+x.Cause, ": ")
		}
		t.add(s.place(x.Span, s.find(nodes)...), check.Instant(x.From), names.Short(x.Length()), page.Display(s.run.ScenarioName(x.Name), page.LongestName),
			page.Display(cmp.Or(x.Fault, "-"), page.LongestName), page.Display(strings.Join(roles, ", "), page.LongestDetail), page.Display(reached, page.LongestCell))
	}
	return t.cut(len(s.timeline.Scenarios))
}

func faultName(f timeline.Fault) string { return faultKind(f) + " at " + check.Instant(f.From) }

func (s *builder) crashTable() table {
	t := table{Title: "Crashes", About: "Each time that a node was down.", Head: []string{"at", "down for", "node", "how"}}
	crashes := s.crashes()
	for _, o := range lists.Head(crashes, mostRows) {
		name := page.Display(s.timeline.ProcessOf(o.Node), page.LongestName)
		t.add(s.placeOfCrash(o), check.Instant(o.From), lasted(o.Span, o.Open), name, s.crashDescription(o))
	}
	return t.cut(len(crashes))
}

func (s *builder) crashDescription(o timeline.Outage) string {
	text := "was killed"
	if o.Terminated {
		text = "stopped after SIGTERM"
	}
	if o.Unplanned {
		text = "died by itself"
	}
	if o.Starting {
		text = "did not start"
	}
	if o.MidMeal {
		text += " while " + s.run.Words().Holding
	}
	if o.Cause != "" {
		text += ": " + page.Display(o.Cause, page.LongestDetail)
	}
	return text
}

func (s *builder) mistakeTable() table {
	t := table{Title: "Mistakes", About: "A live node suspected a live peer.", Head: []string{"at", "lasted", "node", "suspected", "likely cause"}}
	for _, m := range lists.Head(s.timeline.Mistakes, mostRows) {
		cause := page.Display(m.Cause, page.LongestName)
		if m.Fault != nil {
			cause = faultName(*m.Fault)
		} else if m.Cause == "host stall" {
			cause = "the machine was busy or stood still"
		}
		t.add(s.place(m.Span, m.Node, m.Peer), check.Instant(m.From), lasted(m.Span, m.Open), s.name(m.Node), s.name(m.Peer), cause)
	}
	return t.cut(len(s.timeline.Mistakes))
}

func (s *builder) waitTable() table {
	r := s.Results
	t := table{Title: "Waits", About: s.run.Say("From hungry to eating.", "From asking for the lock to getting it.") + " A wait still open at the end counts with its age.", Head: []string{"", "waits", "p50", "p90", "p99", "p99.9", "max"}}
	add := func(name string, w analysis.Waits) {
		if w.Count > 0 {
			t.add(nil, append([]string{name, page.Number(w.Count)}, lists.Map([]time.Duration{w.P50, w.P90, w.P99, w.P999, w.Max}, names.Short)...)...)
		}
	}
	add("all", r.Wait)
	if r.WaitDuringFaults.Count > 0 {
		add("during faults", r.WaitDuringFaults)
		add("in calm", r.WaitCalm)
	}
	for _, n := range r.PerNode.Items {
		add(page.Display(n.Node, page.LongestName), n.Wait)
	}
	if r.PerNode.Omitted > 0 {
		t.About += fmt.Sprintf(" Of %s nodes, these waited longest.", page.Number(len(s.timeline.Lanes)))
	}
	return t
}

// runTable shows the run's size, and then the rows of its results.
func (s *builder) runTable() table {
	r, t := s.Results, table{Title: "The run"}
	t.add(nil, "size", fmt.Sprintf("%s nodes, %s edges, %s events", page.Number(r.Nodes), page.Number(len(s.timeline.Recorded.Edges)), page.Number(r.Events)))
	t.add(nil, "length", fmt.Sprintf("%s, with a patience of %s", names.Short(r.End), names.Short(r.Patience)))
	if r.Promise != "" {
		t.add(nil, "promise", s.History.Promise.String())
	}
	if s.History.Exclusion == history.Lease {
		t.add(nil, "exclusion", "a lease of "+names.Short(s.History.Lease))
	} else if len(s.History.Edges) > 0 && r.Meals > 0 {
		t.add(nil, "exclusion", string(s.History.Exclusion))
	}
	for _, row := range r.Rows() {
		if row.Text != "" {
			t.add(nil, page.Display(row.Label, page.LongestName), page.Display(row.Text, page.LongestReason))
		}
	}
	return t
}

func (s *builder) callTable() table {
	t := table{Title: "Calls", Head: []string{"from", "to", "served", "failed"}}
	for _, c := range cmp.Or(s.Results.Availability, &maintenance.AvailabilityFigures{}).Calls {
		t.add(nil, names.Short(c.From), names.Short(c.To), page.Number(int(c.Served)), page.Number(int(c.Failed)))
	}
	return t
}
