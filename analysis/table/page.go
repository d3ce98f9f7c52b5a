package table

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/analysis/report"
)

// printWidth is how many characters of the table fit across a printed page.
const printWidth = 110

// Report makes the table's page and charts.
func (t *Table) Report() (*report.Report, error) {
	g, runs := t.grid(), 0
	c := report.Comparison{
		Command: t.data.Command, Verdict: t.Verdict(), Warning: t.tooFewSeeds(),
		Headings: g.Headings, Labels: g.Labels, Problems: t.Problems(), Curves: t.curves(),
	}
	c.Notes = lists.Filter(t.notes(true), func(note string) bool { return note != c.Warning })
	for i, r := range t.rows {
		c.Rows = append(c.Rows, report.ComparedRow{
			Verdict: r.tally.worst(), Baseline: r.base, Cells: lists.Map(g.Rows[i], entry.parts),
			Best: lists.Map(g.Rows[i], func(e entry) bool { return e.best }),
		})
		runs += len(r.runs)
	}
	for _, part := range g.cut(printWidth) {
		c.Printed = append(c.Printed, len(part.Headings)-part.Labels)
	}
	for i := range t.columns {
		c.Spreads = append(c.Spreads, t.spread(i))
	}
	for _, f := range Formats() {
		var out bytes.Buffer
		if err := f.write(t, &out); err != nil {
			return nil, err
		}
		c.Exports = append(c.Exports, report.Export{Format: f.Name, File: f.file, Content: out.Bytes()})
	}
	c.Title = fmt.Sprintf("%s by %s", names.Count(runs, "run"), strings.Join(t.axisNames(), " × "))
	return c.Report()
}

// curves puts together the rows that the table compares with each other.
func (t *Table) curves() []report.Curves {
	waited := lists.Filter(t.rows, func(r row) bool { return r.waits.Count() > 0 })
	return lists.Map(alike(waited, t.baseline.axis), func(group []row) report.Curves {
		return report.Curves{
			Title: t.chartTitle("Waits", group[0], t.baseline.axis),
			Names: lists.Map(group, func(r row) string { return visible(r.Values[t.baseline.axis]) }),
			Waits: lists.Map(group, func(r row) analysis.Histogram { return r.waits }),
		}
	})
}

// chartTitle adds a row's settings to a subject, except those on the axes that the chart shows.
func (t *Table) chartTitle(subject string, r row, shown ...int) string {
	for i, axis := range t.data.Axes {
		if !slices.Contains(shown, i) {
			subject += " · " + axis.Name + " " + r.Values[i]
		}
	}
	return visible(subject)
}

// spread gives every run's value in the table's nth column.
func (t *Table) spread(n int) report.Spread {
	col := t.columns[n]
	s := report.Spread{Name: col.name, Title: col.heading, Text: func(x float64) string { return col.text(number(x)) }}
	for _, r := range t.rows {
		f := cmp.Or(r.figures[n], &figure{})
		dots := lists.Map(f.Seeds, func(v seedValue) report.Dot {
			return report.Dot{Seed: v.Seed, Value: v.Value.orInf(), Outcome: v.outcome}
		})
		s.Rows = append(s.Rows, report.SpreadRow{Name: visible(r.label()), Value: f.Value.orInf(), Dots: dots})
	}
	return s
}

func (n number) orInf() float64 {
	if n.never() {
		return math.Inf(1)
	}
	return float64(n)
}
