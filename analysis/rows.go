package analysis

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/internal/lock"
	"github.com/dining-chaos/chaos/analysis/internal/maintenance"
	"github.com/dining-chaos/chaos/analysis/internal/swap"
)

// CheckNames lists the checks that judged the run, in the order of [Checks]. Any that this program does not know come last.
func (r *Results) CheckNames() []string {
	list := namesOf(definitions())
	place := func(name string) uint { return uint(slices.Index(list, name)) } // -1 becomes the largest
	return slices.SortedFunc(maps.Keys(r.Checks), func(a, b string) int { return cmp.Or(cmp.Compare(place(a), place(b)), cmp.Compare(a, b)) })
}

// Rows returns the run's figures, in the order in which the terminal and the report show
// them. A row with no text is only for tables. A figure from a check's own Rows is named
// CHECK.FIGURE. The texts are plain, and whatever writes them must escape them.
func (r *Results) Rows() []Row {
	rows := r.builtInRows()
	for _, name := range r.CheckNames() {
		for _, row := range r.Checks[name].Rows {
			rows = append(rows, completeRow(name, row))
		}
	}
	for i := range rows {
		rows[i].Figures = slices.DeleteFunc(rows[i].Figures, func(f Figure) bool { return math.IsNaN(f.Value) })
	}
	return rows
}

// Figures returns the figures in the run's [Results.Rows].
func (r *Results) Figures() []Figure { return figuresOf(r.Rows()) }

// Figures lists the built-in figures that a run may have, in display order. Their values mean nothing.
func Figures() []Figure {
	all := Results{Counter: &CounterSummary{}, Election: &ElectionFigures{}, Availability: &AvailabilityFigures{}, Polling: &PollingFigures{}}
	return figuresOf(all.builtInRows())
}

func figuresOf(rows []Row) []Figure {
	return slices.Concat(lists.Map(rows, func(r Row) []Figure { return r.Figures })...)
}

// completeRow fills in what a check left empty, and puts the check's name before those of its figures.
func completeRow(checkName string, row Row) Row {
	var values []string
	row.Figures = slices.Clone(row.Figures)
	for i, f := range row.Figures {
		values = append(values, strings.TrimSpace(f.Name+" "+check.Format(f.Value, f.Unit)))
		name := cmp.Or(f.Name, row.Label)
		row.Figures[i].Name, row.Figures[i].Heading = check.ColumnName(checkName, name), cmp.Or(f.Heading, name)
	}
	row.Text = cmp.Or(row.Text, strings.Join(values, ", "))
	return row
}

// builtInRows writes the figures that have fields of their own in Results.
func (r *Results) builtInRows() []Row {
	rows := slices.Concat(r.mealRows(), r.detectorRows(), r.recoveryRows(),
		rowsOf(r.Counter, lock.CounterRows), rowsOf(r.Installation, lock.InstallationRows),
		rowsOf(r.Swap, swap.Rows), rowsOf(r.Monitor, swap.MonitorRows), rowsOf(r.Masking, swap.MaskingRows),
		rowsOf(r.Election, maintenance.ElectionRows), rowsOf(r.Availability, maintenance.AvailabilityRows), rowsOf(r.Polling, maintenance.PollingRows),
		r.hostRows())
	for _, row := range rows {
		for i, f := range row.Figures {
			row.Figures[i].Heading = cmp.Or(f.Heading, strings.ReplaceAll(f.Name, "-", " "))
		}
	}
	return rows
}

func rowsOf[F any](figures *F, write func(*F) []Row) []Row {
	if figures == nil {
		return nil
	}
	return write(figures)
}
