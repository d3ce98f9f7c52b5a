package table

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/report"
)

// Report makes the table's page and charts.
func (t *Table) Report() (*report.Report, error) {
	g, runs := t.grid(), 0
	c := report.Comparison{
		Command: t.data.Command, Verdict: t.Verdict(), Notes: t.notes(),
		Headings: g.Headings, Labels: g.Labels, Problems: t.Problems(), Curves: t.curves(),
	}
	for i, r := range t.rows {
		c.Rows = append(c.Rows, report.ComparedRow{Verdict: r.tally.worst(), Baseline: r.base, Cells: lists.Map(g.Rows[i], entry.parts)})
		runs += len(r.runs)
	}
	for i := range t.columns {
		c.Spreads = append(c.Spreads, t.spread(i))
	}
	c.Title = fmt.Sprintf("%d runs by %s", runs, strings.Join(t.axisNames(), " × "))
	return c.Report()
}

// curves puts together the rows that the table compares with each other.
func (t *Table) curves() (groups []report.Curves) {
	places := map[string]int{} // by the baseline's group
	for _, r := range t.rows {
		if r.waits.Count() == 0 {
			continue
		}
		key := t.baseline.group(r.Cell)
		if _, ok := places[key]; !ok {
			places[key] = len(groups)
			groups = append(groups, report.Curves{Title: visible(t.curvesTitle(r.Cell))})
		}
		g := &groups[places[key]]
		g.Names, g.Waits = append(g.Names, visible(r.Values[t.baseline.axis])), append(g.Waits, r.waits)
	}
	return groups
}

func (t *Table) curvesTitle(c Cell) string {
	settings := []string{"Waits"}
	for i, axis := range t.data.Axes {
		if i != t.baseline.axis {
			settings = append(settings, axis.Name+" "+c.Values[i])
		}
	}
	return strings.Join(settings, " · ")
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
