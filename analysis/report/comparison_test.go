package report

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/names"
	tables "github.com/dining-chaos/chaos/analysis/table"
)

func testComparison(t *testing.T, b *tab) {
	t.Run("names and dots", func(t *testing.T) { testComparedNamesAndDots(t, b) })
	t.Run("marks, links and exports", func(t *testing.T) {
		v := b.open(t, pageOf(t, wideComparison(t, 4)))
		v.want(`[...document.querySelectorAll('.screen strong')].map(e => e.textContent).join() === '203'`)
		v.want(`document.querySelector('#problems a').href === new URL('runs/row1-seed3/report.html', location).href`)
		v.want(`document.querySelectorAll('#problems a').length === 1`)
		dir := t.TempDir()
		send(v, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: dir})
		v.click(`a[download="table.json"]`)
		var saved []byte
		for deadline := time.Now().Add(time.Minute); len(saved) == 0 && time.Now().Before(deadline); v.settle() {
			saved, _ = os.ReadFile(filepath.Join(dir, "table.json"))
		}
		var want strings.Builder
		format, _, _ := names.Pick("format", "json", tables.Formats())
		if err := wideComparison(t, 4).Write(&want, format); err != nil || string(saved) != want.String() || !strings.Contains(want.String(), "µ,#%") {
			t.Errorf("saved %q, %v", saved, err)
		}
	})
	t.Run("too few seeds", func(t *testing.T) {
		b.open(t, pageOf(t, wideComparison(t, 3))).want(`document.getElementById('warning').checkVisibility()`)
	})
	t.Run("paper has every column", func(t *testing.T) {
		v := b.open(t, pageOf(t, wideComparison(t, 4)))
		v.do(chromedp.EmulateViewport(700, 1000))
		send(v, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Media: "print"})
		v.want(`[...document.querySelectorAll('#table th.n')].filter(e => e.checkVisibility() && e.getBoundingClientRect().right <= 700).length === 18`)
		v.want(`[...document.querySelectorAll('.paper')].every(e => e.querySelector('td').textContent === 'a')`)
	})
	t.Run("a phone keeps every name of a row in view", func(t *testing.T) {
		names := []string{"ring", "saturated", "a-strategy-with-a-name-that-is-longer-than-a-phone-is-wide"}
		cell := &tables.Cell{Values: names}
		cell.Add(1, resultsWith(analysis.Pass, ""), "")
		axes := []tables.Axis{{Name: "topology", Values: names[:1]}, {Name: "workload", Values: names[1:2]}, {Name: "lower", Values: names[2:]}}
		comparison, err := tables.New(tables.Data{Axes: axes, Cells: []*tables.Cell{cell}}, tables.View{})
		if err != nil {
			t.Fatal(err)
		}
		v := b.open(t, pageOf(t, comparison))
		v.onAPhone()
		v.wantLegibleCharts()
		v.want(`(e => { e.scrollLeft = e.scrollWidth; return e.scrollLeft > 200 })(document.querySelector('#table .rows'))`)
		inView := eval[[]string](v, `[...document.querySelectorAll('#table tbody tr *')].filter(e => {
			const box = e.getBoundingClientRect()
			return e.children.length === 0 && box.width > 0 && box.left >= 0 && box.right < innerWidth / 2 && document.elementFromPoint(box.x + 2, box.y + 2) === e
		}).map(e => e.textContent)`)
		if !slices.Equal(inView, names) {
			t.Errorf("in view at the left: %q", inView)
		}
	})
}

// wideComparison has 18 columns. Its first row fails, and its second serves more meals.
func wideComparison(t *testing.T, seeds uint64) *tables.Table {
	a, b := &tables.Cell{Values: []string{"a"}, Reports: map[uint64]string{3: "runs/row1-seed3/report.html"}}, &tables.Cell{Values: []string{"b"}}
	columns := []string{"meals"}
	for i := range 17 {
		columns = append(columns, "health.heading-"+strconv.Itoa(i))
	}
	for seed := range seeds {
		failed, passed := resultsWith(analysis.Fail, "µ,#%"), resultsWith(analysis.Pass, "")
		failed.MealsPerSecond, passed.MealsPerSecond = float64(100+seed), float64(200+2*seed)
		a.Add(seed+1, failed, "")
		b.Add(seed+1, passed, "")
	}
	return compared(t, "system", columns, a, b)
}

func resultsWith(verdict analysis.Status, reason string) *analysis.Results {
	health := analysis.Check{Status: verdict, Reason: reason}
	for i := range 17 {
		health.Rows = append(health.Rows, analysis.Row{Label: "heading " + strconv.Itoa(i), Figures: []analysis.Figure{{Value: 1000}}})
	}
	return &analysis.Results{Verdict: verdict, Checks: map[string]analysis.Check{"health": health}, Wait: analysis.Waits{Count: 1}}
}

func compared(t *testing.T, axis string, columns []string, cells ...*tables.Cell) *tables.Table {
	values := lists.Map(cells, func(c *tables.Cell) string { return c.Values[0] })
	comparison, err := tables.New(tables.Data{Axes: []tables.Axis{{Name: axis, Values: values}}, Cells: cells}, tables.View{Columns: columns})
	if err != nil {
		t.Fatal(err)
	}
	return comparison
}

func pageOf(t *testing.T, comparison *tables.Table) []byte {
	r, err := comparison.Report()
	if err != nil {
		t.Fatal(err)
	}
	return r.HTML
}

func testComparedNamesAndDots(t *testing.T, b *tab) {
	const name = `<img src="x">`
	cell := &tables.Cell{Values: []string{name}}
	recoveries := []check.Delays{{Count: 1, Max: time.Millisecond}, {Count: 1, Max: 2 * time.Millisecond}, {Never: 1}}
	for i, verdict := range []analysis.Status{analysis.Pass, analysis.Unknown, analysis.Fail} {
		r := resultsWith(verdict, name)
		r.Recovery = recoveries[i]
		cell.Add(uint64(i+1), r, name)
	}
	v := b.open(t, pageOf(t, compared(t, name, []string{"recovery"}, cell)))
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
