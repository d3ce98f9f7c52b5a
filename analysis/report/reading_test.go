package report

// These tests are of whether a page can be read: from a link, on a phone and on paper.

import (
	"strconv"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/dining-chaos/chaos/analysis/history"
)

// link is the page's address, once that has caught up with the view.
func (v visit) link() string {
	v.settle()
	return eval[string](v, `remember(), location.href`)
}

func testLinks(t *testing.T, b *tab) {
	const seen = `[Math.round(view.from), Math.round(view.to), detail.textContent, laneAt(lanesTop + 5).name, keyFilter.value].join()`
	s := ringOf(40)
	s.Keys = []string{"a", "b"}
	s.meal(7, 0, 5*ms, 9*ms) // both grants are steps, at one instant
	s.meal(8, 0, 5*ms, 8*ms)
	for i, e := range s.Events {
		s.Events[i] = e.WithKey(1)
	}
	v := b.open(t, reportOf(t, s.judged(quickly)).HTML)
	v.click(`.steps tr:nth-child(2) button`)
	v.wantText("#detail", "n8 acquired the lock")
	v.want(`scroller.scrollTop = 20 * laneHeight, keyFilter.selectedIndex = 1, keyFilter.dispatchEvent(new Event('change'))`)
	link, sent := v.link(), eval[string](v, seen)
	follow := `new Promise(done => { addEventListener('popstate', () => done(true), {once: true}); scrollTo(0, 0); location.href = ` + strconv.Quote(link) + ` })`
	for _, c := range []struct {
		how  string
		open func()
	}{
		{"in a new tab", func() { v.load(chromedp.Navigate("about:blank"), chromedp.Navigate(link)) }},
		{"where the page shows the same", func() { v.want(follow) }},
		{"where the page shows something else", func() { v.want(`keyFilter.selectedIndex = 0, scroller.scrollTop = 0, showAll(), ` + follow) }},
		{"by loading it again", func() { v.want(`scrollTo(0, 0), true`); v.load(chromedp.Reload()) }},
	} {
		c.open()
		v.settle()
		if got := eval[string](v, seen); got != sent || !eval[bool](v, `Math.abs(timeline.getBoundingClientRect().top) < 50`) {
			t.Errorf("opened %s, the link shows %q for %q, or the timeline is out of sight", c.how, got, sent)
		}
	}
}

func testPaper(t *testing.T, b *tab) {
	s, _ := clashAmid(ringOf(40), 2)
	v := b.open(t, reportOf(t, s.judged(quickly)).HTML)
	dark := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}
	send(v, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: dark})
	v.want(`window.before = JSON.stringify(view), ` + recordLabels)
	send(v, cdppage.PrintToPDF, cdppage.PrintToPDFParams{PageRanges: "1"})
	v.want(`before === JSON.stringify(view)`)
	v.do(chromedp.EmulateViewport(700, 1000))
	send(v, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Media: "print", Features: dark})
	v.want(`window.printed = [...document.querySelectorAll('#timeline .card > div canvas')].filter(e => e.checkVisibility()), printed.length > 0`)
	v.want(`printed.every(e => e.getBoundingClientRect().right <= 700 && e.getBoundingClientRect().height < 900)`)
	v.want(`printed.every(e => penOf(e).getImageData(1, 1, 1, 1).data[1] === 255)`)
	v.want(`[...run.names, '100ms'].every(text => labels.some(label => label.text === text && printed.includes(label.canvas)))`)
	v.want(`[...document.querySelectorAll('.fail .badge')].every(e => getComputedStyle(e).color === 'rgb(176, 58, 0)')`)
	v.want(`[...document.querySelectorAll('.rows, pre')].every(e => e.scrollHeight <= e.clientHeight && e.scrollWidth <= e.clientWidth)`)

	s, _ = clashAmid(ringOf(300), 1) // more lanes than are printed, and the last is in the failure
	v = b.open(t, reportOf(t, s.judged(quickly)).HTML)
	v.want(recordLabels + `, dispatchEvent(new Event('beforeprint')), labels.some(label => label.text === 'n299')`)
	v.wantText("#sheets", "of 300 lanes")
}

// recordLabels keeps in labels what is written on any canvas from now on.
const recordLabels = `(write => {
	window.labels = []
	CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
		const width = this.measureText(text).width, left = x - width * {left: 0, center: 0.5, right: 1}[this.textAlign]
		labels.push({text, canvas: this.canvas, left, right: left + width, top: y - 5, bottom: y + 5})
		write.call(this, text, x, y)
	}
	return true
})(CanvasRenderingContext2D.prototype.fillText)`

// overprinted is a function that lists the pairs of labels which overlap.
const overprinted = `(labels => labels.flatMap((a, i) => labels.slice(0, i)
	.filter(b => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom).map(b => a.text + ' / ' + b.text)))`

// wantLegibleCharts holds if all words of all pictures are at least 10 px high, within their picture, and clear of each other.
func (v visit) wantLegibleCharts() {
	v.Helper()
	wrong := eval[[]string](v, `[...document.querySelectorAll('svg')].filter(svg => svg.checkVisibility()).flatMap(svg => {
		const frame = svg.getBoundingClientRect(), scale = frame.width / svg.viewBox.baseVal.width
		const labels = [...svg.querySelectorAll('text')].map(e => {
			const {left, right, top, bottom} = e.getBoundingClientRect(), size = scale * parseFloat(getComputedStyle(e).fontSize)
			return {text: e.textContent, left, right, top: top + size / 4, bottom: bottom - size / 4, size}
		})
		return [...labels.filter(l => l.size < 10 || l.left < frame.left || l.right > frame.right).map(l => l.text), ...`+overprinted+`(labels)]
	})`)
	if len(wrong) > 0 {
		v.Errorf("too small, cut off or overprinted: %q", wrong)
	}
}

func (v visit) onAPhone() {
	v.Helper()
	v.do(chromedp.EmulateViewport(375, 700, chromedp.EmulateMobile, chromedp.EmulateTouch))
	v.settle()
	v.want(`document.documentElement.scrollWidth <= 375`)
}

func testLabels(t *testing.T, b *tab) {
	s := ringOf(4)
	s.Suspicions = true
	s.fault(1, ms, 60*ms, history.Note{Kind: "partition:halves", Sides: [][]string{{"n0", "n3"}, {"n1", "n2"}}, Links: [][2]string{{"n0", "n1"}}})
	s.add(ms, history.Mask, 0)
	s.add(ms, history.Suspect, 1).Peer = 0
	for i := range time.Duration(3) {
		s.send(0, 1, "a_message_with_a_long_name", 2*ms, (3+i)*ms)
		s.send(1, 0, "another", 2*ms, (3+i)*ms)
	}
	s.meal(0, 2*ms, 6*ms, 40*ms)
	s.meal(1, 2*ms, 7*ms, 8*ms)
	s.note(8*ms, history.SentBeats, 0, 1, history.Note{})
	v := b.open(t, reportOf(t, s.judged(quickly)).HTML)
	v.want(recordLabels)
	wantClearLabels := func() {
		t.Helper()
		v.wantLegibleCharts()
		if pairs := eval[[]string](v, `labels = [], paint(), `+overprinted+`(labels)`); len(pairs) > 0 {
			t.Errorf("overprinted on the timeline: %q", pairs)
		}
	}
	wantClearLabels()
	// No arrow reaches the words of a row.
	v.want(`(svg => Math.max(...[...svg.querySelectorAll('path')].map(e => e.getBoundingClientRect().right)) <
		Math.min(...[...svg.querySelectorAll('.cited')].map(e => e.getBoundingClientRect().left)))(document.querySelector('#why svg'))`)
	v.click(`#checks .fail button`)
	v.wantText("#legend", "counted its heartbeats", "sent a message to a peer")
	v.want(`!byId('legend', HTMLElement).textContent.includes('_')`)
	v.onAPhone()
	wantClearLabels()

	crowded := ringOf(mostVertices)
	for n := range crowded.Nodes {
		crowded.Nodes[n] += "-worker"
	}
	b.open(t, reportOf(t, crowded.dine(1).judged(quickly)).HTML).wantLegibleCharts()
}
