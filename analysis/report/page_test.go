package report

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/history"
)

func TestInABrowser(t *testing.T) {
	b := newTab(t)
	t.Run("errors and requests are heard", func(t *testing.T) {
		v := b.open(t, []byte(`<img src="missing.png"><iframe sandbox="allow-scripts" srcdoc="<script>missing()</script>"></iframe>`))
		if complaints := v.takeComplaints(); len(complaints) != 2 {
			t.Errorf("heard %q", complaints)
		}
	})
	t.Run("controls", func(t *testing.T) { testControls(t, b) })
	t.Run("a failure is explained", func(t *testing.T) { testExplanation(t, b) })
	t.Run("the address holds the view", func(t *testing.T) { testAddress(t, b) })
	t.Run("faults and excuses", func(t *testing.T) { testFaultsAndExcuses(t, b) })
	t.Run("an overfilled semaphore", func(t *testing.T) { testSemaphore(t, b) })
	t.Run("a busy machine and a stopped one", func(t *testing.T) { testStalls(t, b) })
	t.Run("a diagram has what the explanation cites", func(t *testing.T) { testCitedEvents(t, b) })
	t.Run("crashes are among the faults", func(t *testing.T) { testCrashesAmongFaults(t, b) })
	t.Run("a counterexample", func(t *testing.T) { testCounterexample(t, b) })
	t.Run("a link opens what its sender saw", func(t *testing.T) { testLinks(t, b) })
	t.Run("paper", func(t *testing.T) { testPaper(t, b) })
	t.Run("labels can be read", func(t *testing.T) { testLabels(t, b) })
	t.Run("a phone", func(t *testing.T) { testPhone(t, b) })
	t.Run("the dark theme", func(t *testing.T) { testDarkTheme(t, b) })
	t.Run("readers are told from writers", func(t *testing.T) {
		s := ringOf(3)
		s.Promise.Kind = history.RW
		s.meal(0, 0, ms, 5*ms)
		s.Events[0].Flags |= history.Shared
		s.meal(1, 0, 6*ms, 9*ms)
		v := b.open(t, reportOf(t, s.judged(quickly)).HTML)
		v.want(`run.lanes[0].readers.length === 1 && run.lanes[1].readers.length === 0`)
		v.want(`/writing.*reading.*waiting/s.test(document.getElementById('legend').textContent)`)
		v.want(`document.body.textContent.includes('Holders over time')`)
	})
	t.Run("the filter by key", func(t *testing.T) { testKeyFilter(t, b) })
	t.Run("hostile names", func(t *testing.T) { testHostileNames(t, b) })
	t.Run("a comparison", func(t *testing.T) { testComparison(t, b) })
	for _, name := range []string{"empty", "nobody-ate.jsonl", "node-died-by-itself.jsonl", "no-end-event.jsonl"} {
		t.Run(name, func(t *testing.T) { b.open(t, reportOf(t, sampleRuns(t)[name]).HTML).roam() })
	}
	for _, c := range largeRuns {
		t.Run(c.name, func(t *testing.T) {
			if testing.Short() {
				t.Skip("large")
			}
			s, clash := c.build()
			r := reportOf(t, s.judged(quickly))
			t.Log(len(r.HTML), "bytes")
			if len(r.HTML) >= 5_000_000 {
				t.Error("the page is not under 5 MB")
			}
			v := b.open(t, r.HTML)
			if said := eval[string](v, `document.getElementById('omissions').textContent`); !strings.Contains(said, c.omission) {
				t.Errorf("the page owns up to %q, not to %q", said, c.omission)
			}
			v.click(`#checks .fail button`)
			v.wantClash(clash)
			v.want(c.also)
			v.roam()
		})
	}
}

var largeRuns = []struct {
	name           string
	build          func() (*script, analysis.Span)
	omission, also string
}{
	{
		"a million events", func() (*script, analysis.Span) { return clashAmid(ringOf(6), 28_000) },
		"to the microsecond", `run.lanes.reduce((sum, lane) => sum + lane.stretches[0].times.length, 0) === 1008006`,
	},
	{
		"10,000 nodes", func() (*script, analysis.Span) { return clashAmid(ringOf(10_000), 25) },
		"of 500,002 holds", `run.lanes.length === 10000 && mealAt(run.lanes[0], view.place.from).exit === view.place.to`,
	},
	{
		"long names", func() (*script, analysis.Span) {
			s := ringOf(20_000)
			for n := range s.Nodes {
				s.Nodes[n] += strings.Repeat("<", 58)
			}
			return clashAmid(s, 1)
		},
		"of 20,000 nodes have a lane", `nameOf(view.order[1]).startsWith('n19999<')`,
	},
	{
		"120,000 overlaps", func() (*script, analysis.Span) {
			s, clash := clashAmid(ringOf(1000), 1)
			return s.eatTogether(120), clash
		},
		"100,000 of 120,001 unexplained", `run.unexplained.length === 100000 && run.beyond.unexplained === run.unexplained.at(-1).from`,
	},
}

// clashAmid makes the first and the last node overlap, between two spells of rounds.
func clashAmid(s *script, rounds int) (*script, analysis.Span) {
	clash := s.dine(rounds).clash(0, history.Node(len(s.Nodes)-1))
	return s.dine(rounds), clash
}

// wantClash holds when the view is close around the overlap, which is exact and painted on both lanes.
func (v visit) wantClash(clash analysis.Span) {
	v.Helper()
	v.want(fmt.Sprintf(`run.unexplained[0].from === %d && run.unexplained[0].to === %d`, clash.From, clash.To))
	v.want(fmt.Sprintf(`view.from < %d && view.to > %d && view.to - view.from < %d`, clash.From, clash.To, round))
	eval[bool](v, fmt.Sprintf(`show(%d - 10, %d + 10), true`, clash.From, clash.To))
	v.settle()
	v.want(fmt.Sprintf(`view.place.lanes.length === 2 && view.place.lanes.every(lane => {
		const y = lanesTop + view.order.indexOf(lane) * laneHeight - scroller.scrollTop + headroom + 2;
		return pen.getImageData(xOf(%d + 1), y, 1, 1).data.join() === '196,70,1,255';
	})`, clash.From))
}

// roam points at everything and presses every key, for a script's error to show.
func (v visit) roam() {
	v.want(`for (const key of ['0', 'n', '+', 'ArrowLeft', '-', 'ArrowRight']) {
		keys[key]();
		paint();
		for (let y = 0; y < Math.min(view.height, lanesTop + 4 * laneHeight); y += 18) for (const x of [5, view.width / 2, view.right]) thingsAt(x, y);
	}
	view.from >= 0 && view.from < view.to && view.to <= run.end * (1 + 1e-12)`)
}

func (v visit) span() analysis.Span {
	v.settle()
	ends := eval[[2]float64](v, `[view.from, view.to]`)
	return analysis.Span{From: time.Duration(ends[0]), To: time.Duration(ends[1])}
}

func testControls(t *testing.T, b *tab) {
	s, clash := clashAmid(ringOf(4), 100)
	v := b.open(t, reportOf(t, s.judged(quickly)).HTML)
	whole := v.span()
	showAll := func() {
		v.click(`[data-key="0"]`)
		if v.span() != whole {
			t.Fatalf("the whole run is %v, not %v", whole, v.span())
		}
	}
	for _, goToFailure := range []func(){
		func() { v.click(`#checks .fail`) },
		func() { v.click(`#incidents td button`) },
		func() { v.click(`#next`) },
		func() { v.do(chromedp.MouseClickXY(v.onCanvas(`xOf(run.findings[0].from)`, `axisHeight + 8`))) },
	} {
		goToFailure()
		v.wantClash(clash)
		showAll()
	}
	closer := func(a, b analysis.Span) bool { return b.Length() < a.Length()*9/10 }
	wider := func(a, b analysis.Span) bool { return closer(b, a) }
	later := func(a, b analysis.Span) bool { return b.From > a.From && b.To > a.To }
	earlier := func(a, b analysis.Span) bool { return later(b, a) }
	for _, c := range []struct {
		name string
		act  func()
		want func(before, after analysis.Span) bool
	}{
		{"the + button", func() { v.click(`[data-key="+"]`) }, closer},
		{"the + key", func() { v.do(chromedp.KeyEvent("+")) }, closer},
		{"the right arrow", func() { v.do(chromedp.KeyEvent(kb.ArrowRight)) }, later},
		{"the ← button", func() { v.click(`[data-key="ArrowLeft"]`) }, earlier},
		{"the - key", func() { v.do(chromedp.KeyEvent("-")) }, wider},
		{"the plain wheel", func() { v.wheel(0) }, func(a, b analysis.Span) bool { return a == b }},
		{"the wheel with Ctrl", func() { v.wheel(2) }, closer},
		{"a drag to the left", func() {
			x, y := v.onCanvas("400", "lanesTop")
			v.do(chromedp.MouseEvent(chromedp.MousePressed, x, y, chromedp.ButtonLeft), chromedp.MouseEvent(chromedp.MouseMoved, x-100, y, chromedp.ButtonLeft),
				chromedp.MouseEvent(chromedp.MouseReleased, x-100, y, chromedp.ButtonLeft))
		}, later},
	} {
		before := v.span()
		c.act()
		if !c.want(before, v.span()) {
			t.Errorf("%s took the view from %v to %v", c.name, before, v.span())
		}
	}
}

func (v visit) wheel(modifiers int64) {
	x, y := v.onCanvas("400", "lanesTop")
	v.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseWheel, x, y, func(p *input.DispatchMouseEventParams) {
		p.DeltaX, p.DeltaY, p.Modifiers = 1, -200, modifiers
	}))
}

func testHostileNames(t *testing.T, b *tab) {
	html := reportOf(t, hostileRun()).HTML
	if !bytes.Contains(html, []byte("observer.disconnect()")) {
		t.Error("Porcupine's view is missing, or starts before its frame has a size")
	}
	// Without the page's policy, so that escaping is tested alone.
	v := b.open(t, bytes.Replace(html, []byte("Content-Security-Policy"), []byte("none"), 1))
	v.do(chromedp.MouseEvent(v.hovering()))
	for _, part := range []string{"#tip", "h1", "#why .logs", "#why svg", "#checks", "#incidents", "#figures", "#chart-graph", "#plan"} {
		if text := eval[string](v, `document.querySelector('`+part+`').textContent`); !strings.Contains(text, hostile) {
			t.Errorf("%s does not hold the name as text: %q", part, text)
		}
	}
	v.wantText("#why .gist", hostile[:30])
	want := []string{"Unexplained overlaps", "Starved nodes", "Faults", "Crashes", "Mistakes", "Explained overlaps", "The machine stood still"}
	if got := eval[[]string](v, `[...document.querySelectorAll('#incidents h3')].map(h => h.textContent)`); !slices.Equal(got, want) {
		t.Errorf("tables %q, want %q", got, want)
	}
	v.click("iframe")
	v.roam()
	v.want(`document.images.length === 0 && document.scripts.length === 2`)
	v.do(chromedp.EmulateViewport(360, 700))
	v.settle()
	v.want(`document.documentElement.scrollWidth <= 360 && view.width < 360`)
}

// hovering is a move of the pointer onto the first lane.
func (v visit) hovering() (input.DispatchMouseEventType, float64, float64) {
	x, y := v.onCanvas("400", "lanesTop + 20")
	return chromedp.MouseMoved, x, y
}

func testKeyFilter(t *testing.T, b *tab) {
	s := ringOf(3)
	s.Threads, s.Keys = []string{"0", "1"}, []string{"order", hostile}
	hold := func(thread uint16, key history.Key, from, to time.Duration) {
		s.meal(0, from, from, to)
		for i := len(s.Events) - 3; i < len(s.Events); i++ {
			s.Events[i] = s.Events[i].WithKey(key)
			s.Events[i].Thread = thread
		}
	}
	hold(1, 1, ms, 9*ms)
	hold(1, 2, 2*ms, 5*ms)
	hold(2, 2, 4*ms, 6*ms)
	hold(2, 1, 10*ms, 12*ms)
	v := b.open(t, reportOf(t, s.judged(analysis.Options{})).HTML)
	const shown = `run.lanes.map(lane => lane.stretches[0].times.length / 3 + ':' + lane.unexplained.length).join(' ')`
	v.want(`run.names.join(' ') === 'n0.t0 n0.t0.key2 n0.t1 n1 n2' && ` + shown + ` === '1:0 1:1 2:1 0:0 0:0'`)
	v.want(`!keyFilter.hidden && keyFilter.options[1].text.includes('<img') && document.querySelector('#why svg') !== null`)
	for _, c := range [][2]string{{"2", "1:0 0:0 1:0"}, {"1", "0:0 1:1 1:1"}, {"0", "1:0 1:1 2:1"}} {
		v.want(`keyFilter.selectedIndex = ` + c[0] + `, keyFilter.dispatchEvent(new Event('change')), ` + shown + `.startsWith('` + c[1] + `')`)
		v.roam()
	}
}
