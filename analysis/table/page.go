package table

import (
	"bytes"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"iter"
	"slices"
	"strings"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/internal/page"
	"github.com/dining-chaos/chaos/analysis/names"
)

// printWidth is how many characters of the table fit across a printed page.
const printWidth = 110

// With the largest table, these keep a page under 5 MB.
const (
	mostProblems  = 200
	chartsBudget  = 500_000 // bytes, for each sort of chart
	exportsBudget = 900_000
)

//go:embed page.html
var source string

// content is what page.html shows.
type content struct {
	Title, Command string
	Verdict        analysis.Status
	Notes          []string
	Warning        string // shown above the table

	Screen    shownGrid
	Paper     []shownGrid // nil if the table on the screen fits a page too
	Downloads []download
	TooLarge  []string // the formats that are not among the downloads
	Problems  []Problem
	Unlisted  int

	Lines, Percentiles, Seeds []page.Figure
	SomeAreNotDrawn           bool
}

type shownGrid struct {
	grid
	Classes []string // of each row, for the style sheet
	Axes    int      // how many columns, from the left, name a row
}

// Class is that of a column, for the style sheet.
func (g shownGrid) Class(column int) string {
	switch {
	case column < g.Axes:
		return "axis"
	case column >= g.Labels:
		return "n"
	}
	return ""
}

type download struct {
	Format, File string
	URL          template.URL
}

// Report makes the table's page, which has no script.
func (t *Table) Report() (*page.Page, error) {
	runs, problems := 0, t.Problems()
	for _, r := range t.rows {
		runs += len(r.runs)
	}
	c := &content{
		Title:   fmt.Sprintf("%s by %s", names.Count(runs, "run"), strings.Join(t.axisNames(), " × ")),
		Command: t.data.Command, Verdict: t.Verdict(), Warning: t.tooFewSeeds(),
		Screen:   shownGrid{t.grid(), lists.Map(t.lines(), line.class), len(t.lineAxes())},
		Problems: lists.Head(problems, mostProblems), Unlisted: max(len(problems)-mostProblems, 0),
	}
	c.Notes = lists.Filter(t.notes(true), func(note string) bool { return note != c.Warning })
	if parts := c.Screen.cut(withinCharacters(printWidth)); len(parts) > 1 {
		c.Paper = lists.Map(parts, func(g grid) shownGrid { return shownGrid{g, c.Screen.Classes, c.Screen.Axes} })
	}
	if err := c.offerExports(t); err != nil {
		return nil, err
	}
	c.Lines, c.Percentiles, c.Seeds = c.withinBudget(t.sweepCharts), c.withinBudget(t.curveCharts), c.withinBudget(t.spreadCharts)
	return page.New(source, nil, c, slices.Concat(c.Lines, c.Percentiles, c.Seeds))
}

func (l line) class() string {
	if l.base {
		return string(l.tally.worst()) + " baseline"
	}
	return string(l.tally.worst())
}

func (c *content) offerExports(t *Table) error {
	left := exportsBudget
	for _, f := range Formats() {
		var out bytes.Buffer
		if err := f.write(t, &out); err != nil {
			return err
		}
		url := "data:application/octet-stream;base64," + base64.StdEncoding.EncodeToString(out.Bytes())
		if len(url) > left {
			c.TooLarge = append(c.TooLarge, f.Name)
			continue
		}
		left -= len(url)
		c.Downloads = append(c.Downloads, download{f.Name, f.file, template.URL(url)})
	}
	return nil
}

func (c *content) withinBudget(charts iter.Seq[page.Figure]) (kept []page.Figure) {
	left := chartsBudget
	for f := range charts {
		left -= len(f.SVG)
		if left < 0 {
			c.SomeAreNotDrawn = true
			break
		}
		kept = append(kept, f)
	}
	return kept
}
