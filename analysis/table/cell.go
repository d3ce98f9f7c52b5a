package table

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dining-chaos/chaos/analysis"
)

// Cell is one choice of a value on every axis, and its runs: a row of the table.
type Cell struct {
	Values  []string // one an axis
	Missing int      // runs that were planned, and have no results

	runs  []run
	waits analysis.Histogram
}

// run is the little that a table needs of one run's results.
type run struct {
	seed     uint64
	outcome  analysis.Status
	expected bool     // it failed, as its plan said that it must
	checks   []string // those that gave it its verdict, unless that is a pass
	reason   string
	repeat   string
	figures  []analysis.Figure
}

// Add counts a run. The command that repeats it may be empty.
func (c *Cell) Add(seed uint64, r *analysis.Results, repeat string) {
	added := run{seed: seed, outcome: r.Outcome(), repeat: repeat, figures: figuresOf(r)}
	added.expected = added.outcome == analysis.Pass && r.Verdict == analysis.Fail
	added.checks, added.reason = decidingChecks(r)
	c.runs = append(c.runs, added)
	c.waits = analysis.MergeHistograms(c.waits, r.Histogram)
}

// decidingChecks names the checks behind a verdict, and gives the reason of the first.
func decidingChecks(r *analysis.Results) (checks []string, reason string) {
	for _, name := range r.ExpectFail {
		if c := r.Checks[name]; c.Status != analysis.Fail {
			return []string{name + " did not fail"}, name + " was expected to fail, but: " + c.Reason
		}
	}
	for _, name := range r.CheckNames() {
		if c := r.Checks[name]; c.Status == r.Verdict && c.Status != analysis.Pass {
			if checks = append(checks, name); reason == "" {
				reason = name + ": " + c.Reason
			}
		}
	}
	return checks, reason
}

// sample is a column's figure in each run that has it.
func (c *Cell) sample(col column) (values []float64) {
	for _, r := range c.runs {
		if x, ok := col.of(r.figures); ok {
			values = append(values, x)
		}
	}
	return values
}

func (c *Cell) label() string { return strings.Join(c.Values, ", ") }

const verdictsHeading = "verdicts"

// verdicts counts a cell's runs. Each run is in one count.
type verdicts struct {
	Pass     int      `json:"pass"`
	Expected int      `json:"expected_fail"`
	Fail     int      `json:"fail"`
	Unknown  int      `json:"unknown"`
	Missing  int      `json:"missing"`
	Checks   []string `json:"checks,omitempty"`
}

func (c *Cell) verdicts() verdicts {
	v := verdicts{Missing: c.Missing}
	for _, r := range c.runs {
		switch {
		case r.expected:
			v.Expected++
		case r.outcome == analysis.Pass:
			v.Pass++
		case r.outcome == analysis.Fail:
			v.Fail++
		default:
			v.Unknown++
		}
		for _, name := range r.checks {
			if !slices.Contains(v.Checks, name) {
				v.Checks = append(v.Checks, name)
			}
		}
	}
	return v
}

func (v verdicts) worst() analysis.Status {
	switch {
	case v.Fail > 0:
		return analysis.Fail
	case v.Unknown+v.Missing > 0 || v.Pass+v.Expected == 0:
		return analysis.Unknown
	}
	return analysis.Pass
}

func (v verdicts) String() string {
	var parts []string
	add := func(n int, word string) {
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", word))
		}
	}
	add(v.Pass, "pass")
	add(v.Expected, "fail as expected")
	add(v.Fail, "FAIL")
	add(v.Unknown, "unknown")
	add(v.Missing, "missing")
	return strings.Join(parts, ", ")
}
