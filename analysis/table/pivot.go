package table

import (
	"slices"
	"strings"

	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/names"
)

// noPivot stands for the axis of a table that is not pivoted.
const noPivot = -1

func pickPivot(text string, axes []Axis) (int, error) {
	text = strings.TrimSpace(text)
	if text == "" || strings.EqualFold(text, "none") {
		return noPivot, nil
	}
	if i := slices.IndexFunc(axes, func(a Axis) bool { return strings.EqualFold(a.Name, text) }); i >= 0 {
		return i, nil
	}
	return 0, names.Unknown("axis", text, lists.Map(axes, func(a Axis) string { return a.Name }))
}

// line is what a table writes side by side: one row, or if it is pivoted, a row for each value of that axis.
type line struct {
	values []string // on the other axes
	rows   []*row   // one for each of [Table.across]; nil where a slice of the comparison has none
	tally  verdicts
	base   bool // all its rows are baselines
}

// across lists the values of the pivoted axis, or else one empty value.
func (t *Table) across() []string {
	if t.pivot == noPivot {
		return []string{""}
	}
	return t.data.Axes[t.pivot].Values
}

// lineAxes names the axes that stay at the left of the table.
func (t *Table) lineAxes() []string { return without(t.axisNames(), t.pivot) }

func (t *Table) lines() []line {
	if t.pivot == noPivot {
		return lists.Map(t.rows, func(r row) line { return line{r.Values, []*row{&r}, r.tally, r.base} })
	}
	return lists.Map(alike(t.rows, t.pivot), func(group []row) line {
		l := line{values: without(group[0].Values, t.pivot), rows: make([]*row, len(t.across())), base: true}
		for _, r := range group {
			l.rows[slices.Index(t.across(), r.Values[t.pivot])], l.base = &r, l.base && r.base
			l.tally.merge(r.tally)
		}
		return l
	})
}

// figure is nil for a row that is missing.
func (r *row) figure(column int) *figure {
	if r == nil {
		return nil
	}
	return r.figures[column]
}
