package report

import (
	"iter"
	"slices"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
)

// Comparison is the content of the page for many runs. Package table fills it in.
type Comparison struct {
	Title, Command string
	Verdict        analysis.Status
	Notes          []string

	Headings []string
	Labels   int // how many columns, from the left, hold words; the last of them holds the verdicts
	Rows     []ComparedRow
	Problems []Problem

	Curves  []Curves
	Spreads []Spread
}

// ComparedRow has, under each heading, a value and any lines below it.
type ComparedRow struct {
	Verdict  analysis.Status
	Baseline bool
	Cells    [][]string
}

// Problem is a run that did not pass.
type Problem struct {
	Row     string          `json:"row"`
	Seed    uint64          `json:"seed"`
	Outcome analysis.Status `json:"outcome"`
	Reason  string          `json:"reason"`
	Repeat  string          `json:"repeat,omitempty"`
}

// Curves are the waits of rows that are to be laid over each other.
type Curves struct {
	Title string
	Names []string
	Waits []analysis.Histogram
}

// Spread is one figure of every run.
type Spread struct {
	Name, Title string // Name is fit for a file's name
	Text        func(float64) string
	Rows        []SpreadRow
}

// SpreadRow is a row's value, and a dot for each of its runs.
type SpreadRow struct {
	Name  string
	Value float64
	Dots  []Dot
}

// Dot is a run's figure, which is +Inf for a delay that never ended.
type Dot struct {
	Seed    uint64
	Value   float64
	Outcome analysis.Status
}

// With the largest table, these keep a page under 5 MB.
const (
	mostProblems = 200
	chartsBudget = 1_200_000 // bytes, for each sort of chart
)

// comparisonPage is what assets/comparison.html shows.
type comparisonPage struct {
	Comparison
	Unlisted        int
	Percentiles     []figure
	Seeds           []figure
	SomeAreNotDrawn bool
}

// Report makes the page of a comparison. It has no script.
func (c Comparison) Report() (*Report, error) {
	p := &comparisonPage{Comparison: c, Unlisted: max(len(c.Problems)-mostProblems, 0)}
	p.Problems = lists.Head(c.Problems, mostProblems)
	p.Percentiles, p.Seeds = p.withinBudget(c.curveCharts), p.withinBudget(c.spreadCharts)
	return render("comparison.html", p, slices.Concat(p.Percentiles, p.Seeds))
}

func (p *comparisonPage) withinBudget(charts iter.Seq[figure]) (kept []figure) {
	left := chartsBudget
	for f := range charts {
		if left -= len(f.SVG); left < 0 {
			p.SomeAreNotDrawn = true
			break
		}
		kept = append(kept, f)
	}
	return kept
}

// HoldsVerdicts tells the template which column to show as badges.
func (p *comparisonPage) HoldsVerdicts(column int) bool { return column == p.Labels-1 }
