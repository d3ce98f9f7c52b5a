package report

import (
	"math"
	"strconv"
	"testing"

	"github.com/dining-chaos/chaos/analysis"
)

func TestComparisonInChromium(t *testing.T) {
	const name = `<img src="x">`
	r, err := Comparison{
		Title: name, Verdict: analysis.Fail, Headings: []string{"system", "verdicts", "recovery"}, Labels: 2,
		Rows:     []ComparedRow{{Verdict: analysis.Fail, Cells: [][]string{{name}, {"1 FAIL"}, {"2", "(1–never)"}}}},
		Problems: []Problem{{Row: name, Seed: 3, Outcome: analysis.Fail, Reason: name, Repeat: name}},
		Spreads: []Spread{{
			Name: "recovery", Title: "recovery", Text: func(v float64) string { return strconv.FormatFloat(v, 'g', -1, 64) },
			Rows: []SpreadRow{{name, 2, []Dot{{1, 1, analysis.Pass}, {2, 2, analysis.Unknown}, {3, math.Inf(1), analysis.Fail}}}},
		}},
	}.Report()
	if err != nil {
		t.Fatal(err)
	}
	v := newTab(t).open(t, r.HTML)
	for _, claim := range []string{
		`document.images.length == 0`,
		`document.querySelector("#table td").textContent == '` + name + `'`,
		`document.querySelector("#problems code").textContent == '` + name + `'`,
		// Each run is drawn inside the chart, and further right for a longer delay.
		`{
			const box = document.querySelector("#seeds svg").getBoundingClientRect()
			const [a, b, c] = [...document.querySelectorAll("#seeds g > title")].map(t => t.parentNode.getBoundingClientRect())
			box.left < a.left && a.right < b.left && b.right < c.left && c.right < box.right
		}`,
	} {
		if !eval[bool](v, claim) {
			t.Error("not so:", claim)
		}
	}
}
