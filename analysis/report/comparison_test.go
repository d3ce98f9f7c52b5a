package report

import (
	"math"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/dining-chaos/chaos/analysis"
)

func TestComparisonInChromium(t *testing.T) {
	b := newTab(t)
	t.Run("names and dots", func(t *testing.T) { testComparedNamesAndDots(t, b) })
	t.Run("marks, links and exports", func(t *testing.T) {
		v := b.open(t, wideComparison(t))
		v.want(`[...document.querySelectorAll('.screen strong')].map(e => e.textContent).join() === 'b3'`)
		v.want(`document.getElementById('warning').checkVisibility()`)
		v.want(`document.querySelector('#problems a').href === new URL('runs/row1-seed3/report.html', location).href`)
		v.want(`document.querySelectorAll('#problems a').length === 1`)
		dir := t.TempDir()
		send(v, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: dir})
		v.click(`a[download]`)
		var saved []byte
		for deadline := time.Now().Add(time.Minute); len(saved) == 0 && time.Now().Before(deadline); v.settle() {
			saved, _ = os.ReadFile(filepath.Join(dir, "table.csv"))
		}
		if string(saved) != "µ,#%\n" {
			t.Errorf("saved %q", saved)
		}
	})
	t.Run("paper has every column", func(t *testing.T) {
		v := b.open(t, wideComparison(t))
		v.do(chromedp.EmulateViewport(700, 1000))
		send(v, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Media: "print"})
		defer send(v, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{})
		v.want(`[...document.querySelectorAll('#table th.n')].filter(e => e.checkVisibility() && e.getBoundingClientRect().right <= 700).length === 18`)
		v.want(`[...document.querySelectorAll('.paper')].every(e => e.querySelector('td').textContent === 'a')`)
	})
	t.Run("a phone keeps the names in view", func(t *testing.T) {
		v := b.open(t, wideComparison(t))
		v.do(chromedp.EmulateViewport(360, 700, chromedp.EmulateMobile, chromedp.EmulateTouch))
		v.want(`document.documentElement.scrollWidth <= 360`)
		v.want(`(e => { e.scrollLeft = 500; return e.scrollLeft > 0 && e.querySelector('td').getBoundingClientRect().left >= 0 })(document.querySelector('#table .rows'))`)
	})
}

func wideComparison(t *testing.T) []byte {
	c := Comparison{
		Verdict: analysis.Fail, Warning: "too few seeds", Headings: []string{"system", "verdicts"}, Labels: 2, Printed: []int{6, 6, 6},
		Rows:     []ComparedRow{{Cells: [][]string{{"a"}, {"1 FAIL"}}}, {Cells: [][]string{{"b"}, {"1 pass"}}, Best: []bool{5: true}}},
		Exports:  []Export{{"csv", "table.csv", []byte("µ,#%\n")}},
		Problems: []Problem{{Row: "a", Seed: 3, Outcome: analysis.Fail, Report: "runs/row1-seed3/report.html"}, {Row: "a", Seed: 4, Outcome: analysis.Fail}},
	}
	for i := range 18 {
		c.Headings = append(c.Headings, "heading "+strconv.Itoa(i))
		for n, row := range c.Rows {
			c.Rows[n].Cells = append(c.Rows[n].Cells, []string{row.Cells[0][0] + strconv.Itoa(i), "(100–200)"})
		}
	}
	r, err := c.Report()
	if err != nil {
		t.Fatal(err)
	}
	return r.HTML
}

func testComparedNamesAndDots(t *testing.T, b *tab) {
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
	v := b.open(t, r.HTML)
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
