package table

import (
	"fmt"
	"strings"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
)

// Cell is one choice of a value on every axis, and its runs: a row of the table.
type Cell struct {
	Values  []string // one an axis
	Missing int      // runs that were planned, and have no results
	// Reports has, by seed, the URL of a run's own report, relative to the table's page.
	Reports map[uint64]string

	runs  []run
	tally verdicts
	waits analysis.Histogram
}

// run holds what a table needs of one run's results.
type run struct {
	seed    uint64
	outcome analysis.Status
	reason  string
	repeat  string
	figures []analysis.Figure
}

// Add counts a run. The command that repeats it may be empty.
func (c *Cell) Add(seed uint64, r *analysis.Results, repeat string) {
	checks, reason := decidingChecks(r)
	c.runs = append(c.runs, run{seed, r.Outcome(), reason, repeat, r.Figures()})
	c.tally.add(r, checks)
	c.waits = analysis.MergeHistograms(c.waits, r.Histogram)
}

// decidingChecks names the checks behind a verdict, and gives the reason of the first.
func decidingChecks(r *analysis.Results) (checks []string, reason string) {
	for _, name := range r.ExpectFail {
		if c := r.Checks[name]; c.Status != analysis.Fail {
			return []string{name + " did not fail"}, name + " was expected to fail, but: " + c.Reason
		}
	}
	checks = lists.Filter(r.CheckNames(), func(name string) bool { return r.Checks[name].Status == r.Verdict })
	if r.Verdict == analysis.Pass || len(checks) == 0 {
		return nil, ""
	}
	return checks, checks[0] + ": " + r.Checks[checks[0]].Reason
}

// values lists a column's value in each run that has it.
func (c *Cell) values(col column) (values []seedValue) {
	for _, r := range c.runs {
		if x, ok := col.of(r.figures); ok {
			values = append(values, seedValue{r.seed, x, r.outcome})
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

func (v *verdicts) add(r *analysis.Results, decidingChecks []string) {
	switch outcome := r.Outcome(); {
	case outcome == analysis.Pass && r.Verdict == analysis.Fail:
		v.Expected++
	case outcome == analysis.Pass:
		v.Pass++
	case outcome == analysis.Fail:
		v.Fail++
	default:
		v.Unknown++
	}
	v.Checks = lists.AppendNew(v.Checks, decidingChecks...)
}

func (v verdicts) counts() []int { return []int{v.Pass, v.Expected, v.Fail, v.Unknown, v.Missing} }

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
	for i, word := range []string{"pass", "fail as expected", "FAIL", "unknown", "missing"} {
		if n := v.counts()[i]; n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", word))
		}
	}
	return strings.Join(parts, ", ")
}
