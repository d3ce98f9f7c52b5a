package table

import (
	"fmt"
	"math"
	"strings"

	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/report"
)

// Report makes the table's page and charts.
func (t *Table) Report() (*report.Report, error) {
	g := t.grid()
	c := report.Comparison{
		Title: t.title(), Command: t.data.Command, Verdict: t.Verdict(), Notes: t.notes(),
		Headings: g.Headings, Labels: g.Labels, Problems: t.Problems(), Curves: t.curves(),
	}
	for i, r := range t.rows {
		shown := report.ComparedRow{Verdict: r.verdicts().worst(), Baseline: r.base}
		for _, e := range g.Rows[i] {
			shown.Cells = append(shown.Cells, e.parts())
		}
		c.Rows = append(c.Rows, shown)
	}
	for i := range t.columns {
		c.Spreads = append(c.Spreads, t.spread(i))
	}
	return c.Report()
}

func (t *Table) title() string {
	axes, runs := make([]string, len(t.data.Axes)), 0
	for i, axis := range t.data.Axes {
		axes[i] = axis.Name
	}
	for _, r := range t.rows {
		runs += len(r.runs)
	}
	return fmt.Sprintf("%d runs by %s", runs, strings.Join(axes, " × "))
}

// curves puts together the rows that the table compares with each other.
func (t *Table) curves() (groups []report.Curves) {
	places := map[string]int{}
	for _, r := range t.rows {
		if r.waits.Count() == 0 {
			continue
		}
		key := t.baseline.group(r.Cell)
		if _, ok := places[key]; !ok {
			places[key] = len(groups)
			groups = append(groups, report.Curves{Title: visible(t.shared(r.Cell))})
		}
		g := &groups[places[key]]
		g.Names, g.Waits = append(g.Names, visible(r.Values[t.baseline.axis])), append(g.Waits, r.waits)
	}
	return groups
}

func (t *Table) shared(c *Cell) string {
	settings := []string{"Waits"}
	for i, axis := range t.data.Axes {
		if i != t.baseline.axis {
			settings = append(settings, axis.Name+" "+c.Values[i])
		}
	}
	return strings.Join(settings, " · ")
}

// spread is of the table's nth column.
func (t *Table) spread(n int) report.Spread {
	col := t.columns[n]
	s := report.Spread{Name: col.name, Title: col.heading, Text: col.text}
	for _, r := range t.rows {
		row := report.SpreadRow{Name: visible(r.label())}
		if f := r.figures[n]; f != nil {
			row.Value = unbounded(f.value)
		}
		for _, run := range r.runs {
			if x, ok := col.of(run.figures); ok {
				row.Dots = append(row.Dots, report.Dot{Seed: run.seed, Value: unbounded(x), Outcome: run.outcome})
			}
		}
		s.Rows = append(s.Rows, row)
	}
	return s
}

func unbounded(x float64) float64 {
	if check.IsNever(x) {
		return math.Inf(1)
	}
	return x
}
