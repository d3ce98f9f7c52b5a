package table

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
)

const ms = time.Millisecond

// waited gives the results of a passing run in which one node waited for these times.
func waited(t *testing.T, waits ...time.Duration) *analysis.Results {
	t.Helper()
	var text strings.Builder
	text.WriteString(`{"chaos_history":1,"nodes":["a","b"],"edges":[["a","b"]],"exclusion":"strict","patience_ns":1000000000}` + "\n")
	var now time.Duration
	for _, wait := range waits {
		for i, at := range []time.Duration{now, now + wait, now + wait + ms} {
			fmt.Fprintf(&text, `{"t":%d,"node":"a","ev":%q}`+"\n", at, []string{"hungry", "eat", "exit"}[i])
		}
		now += wait + 2*ms
	}
	h, _, err := history.Read(strings.NewReader(text.String()))
	if err != nil {
		t.Fatal(err)
	}
	r := analysis.Judge(h, analysis.Options{SkipLinearizable: true})
	r.Verdict, r.Checks = analysis.Pass, map[string]analysis.Check{"health": {Status: analysis.Pass}}
	r.System.Dining = true
	return r
}

// served is a cell whose runs served these meals a second.
func served(t *testing.T, values string, rates ...float64) *Cell {
	c := &Cell{Values: strings.Split(values, "\t")}
	for seed, rate := range rates {
		r := waited(t, 2*ms)
		r.MealsPerSecond = rate
		c.Add(uint64(seed+1), r, "")
	}
	return c
}

func judged(r *analysis.Results, check string, status analysis.Status, expected ...string) *analysis.Results {
	r.Checks[check], r.Verdict, r.ExpectFail = analysis.Check{Status: status, Reason: "because"}, status, expected
	return r
}

// tableOf has one axis, or two if the cells have two values.
func tableOf(t *testing.T, view View, cells ...*Cell) *Table {
	t.Helper()
	axes := []Axis{{Name: "lower"}, {Name: "workload"}}[:len(cells[0].Values)]
	for _, c := range cells {
		for i, value := range c.Values {
			if !slices.Contains(axes[i].Values, value) {
				axes[i].Values = append(axes[i].Values, value)
			}
		}
	}
	table, err := New(Data{Axes: axes, Cells: cells, Command: "chaos compare " + cells[0].label(), Notes: []string{"Made with " + cells[0].label() + "."}}, view)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

// words are the entries of the last column.
func (t *Table) words() (list []string) {
	for _, row := range t.grid().Rows {
		list = append(list, strings.Join(row[len(row)-1].Parts(), " "))
	}
	return list
}

func wantWords(t *testing.T, table *Table, want ...string) {
	t.Helper()
	if got := table.words(); !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func only(column string) View { return View{Columns: []string{column}} }

func TestPercentilesPoolTheRunsAndMaxIsTheWorst(t *testing.T) {
	c := &Cell{Values: []string{"x"}}
	c.Add(1, waited(t, slices.Repeat([]time.Duration{ms}, 998)...), "")
	c.Add(2, waited(t, 500*ms), "")
	c.Add(3, waited(t, 9*time.Second), "")
	// The median of the runs' own p99 would be 500ms, and their mean 3s.
	wantWords(t, tableOf(t, only("p99"), c), "1ms (1ms–9s)")
	wantWords(t, tableOf(t, only("p99.9"), c), "500ms (1ms–9s)")
	wantWords(t, tableOf(t, only("max"), c), "9s (1ms–9s)")
}

func TestMedianRangeAndInterval(t *testing.T) {
	wantWords(t, tableOf(t, View{Columns: []string{"meals"}, Show: []string{"range", "ci"}},
		served(t, "ten", 110, 101, 109, 102, 108, 103, 107, 104, 900, 106),
		served(t, "five are too few for an interval", 101, 102, 103, 104, 105),
		served(t, "alike", 7, 7, 7, 7, 7, 7),
		&Cell{Values: []string{"no runs"}, Missing: 3},
	), "106 (101–900) [102, 110]", "103 (101–105)", "7.00", "-")
}

func TestChangeIsAgainstTheLikeRowAndMarkedIfChance(t *testing.T) {
	cells := []*Cell{
		served(t, "a\tlight", 98, 99, 101, 102), served(t, "b\tlight", 198, 199, 201, 202),
		served(t, "a\theavy", 10, 390, 410, 900), served(t, "b\theavy", 20, 490, 510, 800),
	}
	view := View{Columns: []string{"meals"}, Show: []string{"change"}}
	table := tableOf(t, view, cells...)
	wantWords(t, table, "100", "200 +100%", "400", "500 +25% n.s.")
	// Of the 70 ways to split eight values in four and four, two are as far apart.
	if p := table.rows[1].figures[0].Change.P; math.Abs(p-2.0/70) > 1e-9 {
		t.Errorf("p = %v", p)
	}
	view.Baseline = "heavy"
	wantWords(t, tableOf(t, view, cells...), "100 -75% n.s.", "400", "200 -60% n.s.", "500")
	view.Baseline = ""
	wantWords(t, tableOf(t, view, served(t, "a", 0, 0, 0, 0), served(t, "b", 5, 5, 5, 5)), "0", "5.00 from 0")
	wantWords(t, tableOf(t, view, served(t, "a", 1), served(t, "b", 50)), "1.00", "50.0 ×50 n.s.")
}

func TestWhatNeverHappenedRanksLast(t *testing.T) {
	cell := func(name string, delays ...check.Delays) *Cell {
		c := &Cell{Values: []string{name}}
		for _, d := range delays {
			r := waited(t, ms)
			r.Recovery = d
			c.Add(1, r, "")
		}
		return c
	}
	quick, stuck := check.Delays{Count: 1, Max: 200 * ms}, check.Delays{Never: 1}
	table := tableOf(t, only("recovery"), cell("a", quick, quick, stuck), cell("b", quick, stuck), cell("no crash", check.Delays{}))
	wantWords(t, table, "200ms (200ms–never)", "never (200ms–never) from 200ms n.s.", "-")
	for _, format := range Formats() {
		if text := written(t, table, format.Name); strings.Contains(text, "NaN") || strings.Contains(text, "00000000000") {
			t.Errorf("%s:\n%s", format.Name, text)
		}
	}
}

func TestNothingButPassesMakesAPass(t *testing.T) {
	for want, c := range map[string]struct {
		results *analysis.Results
		missing int
		verdict analysis.Status
	}{
		"2 pass":                                   {waited(t, ms), 0, analysis.Pass},
		"2 pass, 1 missing":                        {waited(t, ms), 1, analysis.Unknown},
		"1 pass, 1 FAIL (starvation)":              {judged(waited(t, ms), "starvation", analysis.Fail), 0, analysis.Fail},
		"1 pass, 1 unknown (exclusion)":            {judged(waited(t, ms), "exclusion", analysis.Unknown), 0, analysis.Unknown},
		"1 pass, 1 fail as expected (starvation)":  {judged(waited(t, ms), "starvation", analysis.Fail, "starvation"), 0, analysis.Pass},
		"1 pass, 1 FAIL (starvation did not fail)": {judged(waited(t, ms), "starvation", analysis.Pass, "starvation"), 0, analysis.Fail},
	} {
		cell := served(t, "x", 1)
		cell.Add(2, c.results, "again")
		cell.Missing = c.missing
		table := tableOf(t, only("verdicts"), cell)
		wantWords(t, table, want)
		if listed := len(table.Problems()) == 1; table.Verdict() != c.verdict || listed != (c.results.Outcome() != analysis.Pass) {
			t.Errorf("%s: verdict %s, problems %v", want, table.Verdict(), table.Problems())
		}
	}
}

func TestBadViewsAreRefused(t *testing.T) {
	axes := []Axis{{"lower", []string{"adaptive", "random"}}, {"detector", []string{"adaptive", "phi"}}}
	for want, view := range map[string]View{
		`did you mean "overlaps"`:                      only("overlap"),
		`did you mean "range"`:                         {Show: []string{"rang"}},
		`unknown baseline "fixed"`:                     {Baseline: "fixed"},
		"could be lower=adaptive or detector=adaptive": {Baseline: "adaptive"},
	} {
		if err := view.Check(axes); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if err := (View{Baseline: "detector=adaptive"}).Check(axes); err != nil {
		t.Error(err)
	}
}

func TestAFigureOfACheckIsAColumn(t *testing.T) {
	r, cell := waited(t, ms), &Cell{Values: []string{"a"}}
	r.Checks["health"] = analysis.Check{Status: analysis.Pass, Rows: []analysis.Row{{Label: "Slow start", Figures: []analysis.Figure{{Value: 1.5, Unit: analysis.Milliseconds}}}}}
	cell.Add(1, r, "")
	for _, view := range []View{{}, only("health.slow-start"), only("Health.Slow start")} {
		if got := written(t, tableOf(t, view, cell), "text"); !strings.Contains(got, "Slow start") || !strings.Contains(got, "1.5ms") {
			t.Errorf("%v:\n%s", view.Columns, got)
		}
	}
	axes := []Axis{{"lower", []string{"a"}}}
	if only("health.later").Check(axes) != nil || only("wait-p99.9").Check(axes) != nil || only("unheard.of").Check(axes) == nil {
		t.Error("before any run, a column is valid if it is built in or its check is known")
	}
}

func TestALockHasNoMeals(t *testing.T) {
	r, lock := waited(t, ms), &Cell{Values: []string{"redis"}}
	r.System.Dining = false
	lock.Add(1, r, "")
	if got := written(t, tableOf(t, View{}, lock, served(t, "dining", 1)), "text"); strings.Contains(got, "meal") || !strings.Contains(got, "grants/s") {
		t.Error(got)
	}
}

func TestTheBestRowIsMarkedOnlyIfItBeatsAllOthers(t *testing.T) {
	slow, fast := served(t, "slow", 1, 2, 3, 4), served(t, "fast", 11, 12, 13, 14)
	broken := served(t, "broken", 21, 22, 23, 24)
	broken.Add(5, judged(waited(t, ms), "exclusion", analysis.Fail), "")
	waits := func(name string, each time.Duration) *Cell {
		c := &Cell{Values: []string{name}}
		for seed := range 4 {
			c.Add(uint64(seed), waited(t, each+time.Duration(seed)*ms), "")
		}
		return c
	}
	for name, c := range map[string]struct {
		column, want string
		cells        []*Cell
	}{
		"more is better":       {"meals", "fast", []*Cell{slow, fast}},
		"less is better":       {"max", "short", []*Cell{waits("long", 50*ms), waits("short", 5*ms)}},
		"a close second":       {"meals", "", []*Cell{slow, fast, served(t, "close", 10, 11.5, 12.5, 13.5)}},
		"three seeds":          {"meals", "", []*Cell{served(t, "a", 1, 2, 3), served(t, "b", 101, 102, 103)}},
		"a run failed":         {"meals", "", []*Cell{slow, fast, broken}},
		"alone":                {"meals", "", []*Cell{fast}},
		"only among like rows": {"meals", "b, x; a, y", []*Cell{served(t, "a\tx", 1, 2, 3, 4), served(t, "b\tx", 5, 6, 7, 8), served(t, "a\ty", 15, 16, 17, 18), served(t, "b\ty", 11, 12, 13, 14)}},
	} {
		var got []string
		table := tableOf(t, only(c.column), c.cells...)
		for _, r := range table.rows {
			if r.hasBest() {
				got = append(got, r.label())
			}
		}
		if strings.Join(got, "; ") != c.want {
			t.Errorf("%s: the best are %q, not %q", name, got, c.want)
		}
		for format, mark := range map[string]string{"markdown": "**", "latex": `\textbf`, "json": `"best": true`} {
			if strings.Count(written(t, table, format), mark) > 0 != (c.want != "") {
				t.Errorf("%s: %s is marked wrongly", name, format)
			}
		}
	}
}

func TestTooFewSeedsAreWarnedOf(t *testing.T) {
	for seeds, want := range map[int]bool{1: true, 3: true, 4: false} {
		table := tableOf(t, only("meals"), served(t, "a", []float64{1, 2, 3, 4}[:seeds]...), served(t, "b", []float64{5, 6, 7, 8}[:seeds]...))
		if strings.Contains(written(t, table, "text"), "no difference can be significant") != want || table.rows[1].figures[0].Change.Significant == want {
			t.Errorf("%d seeds:\n%s", seeds, written(t, table, "text"))
		}
	}
	interrupted := tableOf(t, only("meals"), served(t, "a", 1), &Cell{Values: []string{"b"}, Missing: 10})
	if text := written(t, interrupted, "text"); strings.Contains(text, "Give --seeds") {
		t.Errorf("ten seeds were given:\n%s", text)
	}
}

func TestTheBaselineIsAChoiceBeforeANumber(t *testing.T) {
	nodes, lower := Axis{"nodes", []string{"5", "10"}}, Axis{"lower", []string{"first-fit", "below-min"}}
	rates, steps := Axis{"workload", []string{"poisson:10", "poisson:20"}}, Axis{"lower", []string{"decrement:1", "decrement:9"}}
	for _, c := range []struct {
		typed string
		axes  []Axis
		want  baseline
	}{
		{"", []Axis{nodes, lower}, baseline{1, "first-fit"}},
		{"", []Axis{rates, nodes, lower}, baseline{2, "first-fit"}},
		{"", []Axis{nodes, steps}, baseline{1, "decrement:1"}},
		{"", []Axis{nodes, {"latency", []string{"1ms", "2ms"}}}, baseline{0, "5"}},
		{"nodes", []Axis{lower, nodes}, baseline{1, "5"}},
		{"10", []Axis{lower, nodes}, baseline{1, "10"}},
	} {
		if got, err := pickBaseline(c.typed, c.axes); got != c.want || err != nil {
			t.Errorf("%q of %v: %v, %v", c.typed, c.axes, got, err)
		}
	}
}

func TestAMarginShowsItsWorstSeed(t *testing.T) {
	margins := func(value string, millis ...float64) *Cell {
		c := &Cell{Values: []string{value}}
		for seed, margin := range millis {
			figures := []analysis.Figure{{Name: "margin", Value: margin, Unit: analysis.Milliseconds}}
			c.runs = append(c.runs, run{seed: uint64(seed), outcome: analysis.Pass, figures: figures})
		}
		return c
	}
	table := tableOf(t, only("margin"), margins("random:1", 367, 366, -141, -141), margins("random:2", -70, -70, -70, -70))
	wantWords(t, table, "-141ms (-141ms–367ms)", "-70ms from -141ms n.s.")
	chart := table.sweeps()[0]
	_, y := chart.axes()
	if worst := chart.Series[0].Points[0].Y; worst != -141 || y.Share(worst) < 0 || bytes.Contains(plotInLaTeX(chart, ""), []byte("ymin=0")) {
		t.Errorf("the chart hides the worst seed: %+v", chart)
	}
}
