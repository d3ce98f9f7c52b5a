package table

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/names"
)

// detail is what people may be shown besides a figure's value.
type detail struct {
	names.Entry // About is its sentence in the legend
	text        func(*figure, column) string
}

const changeDetail = "change"

var details = []detail{
	{names.Entry{Name: "range", About: "(a–b) is the range over seeds, where they differ."}, (*figure).rangeText},
	{names.Entry{Name: "ci", About: "[a, b] is a 95% confidence interval of the median, which takes 6 seeds."}, (*figure).intervalText},
	{names.Entry{Name: changeDetail}, (*figure).changeText},
}

func pickDetails(typed []string) (picked []detail, notes bool, err error) {
	shown := map[string]bool{}
	for _, text := range typed {
		entry, _, err := names.Pick("part of a table", text, append(names.Entries(details), names.Entry{Name: "notes"}, names.Entry{Name: "none"}))
		if err != nil {
			return nil, false, err
		}
		shown[entry.Name] = true
	}
	all := len(typed) == 0
	return slices.DeleteFunc(slices.Clone(details), func(d detail) bool { return !all && !shown[d.Name] }), all || shown["notes"], nil
}

// grid is a table in words, as the formats for people share it.
type grid struct {
	Headings []string
	Labels   int       // how many columns, from the left, hold words and not figures
	Rows     [][]entry // one entry a heading
}

// entry is a value, and then a line for each detail, which may be empty.
type entry []string

func (t *Table) grid() grid {
	var g grid
	for _, axis := range t.data.Axes {
		g.Headings = append(g.Headings, visible(axis.Name))
	}
	g.Headings = append(g.Headings, verdictsHeading)
	g.Labels = len(g.Headings)
	for _, col := range t.columns {
		g.Headings = append(g.Headings, col.heading)
	}
	for _, r := range t.rows {
		g.Rows = append(g.Rows, t.entries(r))
	}
	return g
}

func (t *Table) entries(r row) (entries []entry) {
	for _, value := range r.Values {
		entries = append(entries, entry{visible(value)})
	}
	v := r.verdicts()
	counts := entry{v.String()}
	if len(v.Checks) > 0 {
		counts = append(counts, "("+visible(strings.Join(v.Checks, ", "))+")")
	}
	entries = append(entries, counts)
	for i, f := range r.figures {
		entries = append(entries, t.entry(f, t.columns[i]))
	}
	return entries
}

func (t *Table) entry(f *figure, col column) entry {
	if f == nil {
		return entry{"-"}
	}
	e := entry{col.text(f.value)}
	for _, d := range t.details {
		e = append(e, d.text(f, col))
	}
	return e
}

// parts leaves out the empty lines.
func (e entry) parts() []string {
	return slices.DeleteFunc(slices.Clone(e), func(s string) bool { return s == "" })
}

// lines lays a row out over as many lines as have something to say.
func lines(row []entry) (lines [][]string) {
	for n := range len(details) + 1 {
		line := make([]string, len(row))
		for i, e := range row {
			if n < len(e) {
				line[i] = e[n]
			}
		}
		if cmp.Or(line...) != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// notes say how to read the table, and how its runs were made.
func (t *Table) notes() []string {
	if !t.noted {
		return nil
	}
	legend := []string{"Figures are medians over seeds."}
	if slices.ContainsFunc(t.columns, column.pooled) {
		legend[0] = "Wait percentiles pool a row's runs, and wait max is the worst of them; other figures are medians over seeds."
	}
	for _, d := range t.details {
		if d.Name != changeDetail {
			legend = append(legend, d.About)
		} else if axis := t.data.Axes[t.baseline.axis]; len(axis.Values) > 1 {
			legend = append(legend, fmt.Sprintf("A change is against the like row with %s %s; %s marks one that is not significant (Mann-Whitney U, p ≥ 0.05).",
				axis.Name, t.baseline.value, notSignificant))
		}
	}
	return lists.Map(append(legend, t.data.Notes...), visible)
}

// visible keeps a user's text from breaking a line or steering a terminal.
func visible(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
