package report

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/history"
)

// send adds a message, which never arrives if its arrival is 0.
func (s *script) send(from, to history.Node, kind string, sent, arrives time.Duration) {
	id := int64(len(s.Events))
	s.note(sent, history.Send, from, id, history.Note{Kind: kind})
	s.Events[len(s.Events)-1].Peer = to
	if arrives > 0 {
		e := s.add(arrives, history.Receive, to)
		*e = e.WithValue(id)
		e.Peer = from
	}
}

func (s *script) fault(id int64, from, to time.Duration, note history.Note) {
	s.note(from, history.Fault, history.Nobody, id, note)
	s.note(to, history.Heal, history.Nobody, id, history.Note{})
}

// chainOfThree has n0 wait for n1, and n1 for n2, which crashed. One message is held, one is late and one is lost.
func chainOfThree() Run {
	s := ringOf(3)
	s.Edges = s.Edges[:2]
	s.meal(2, 0, ms, 2*ms)
	for i := range time.Duration(5) {
		s.send(2, 0, "hello", i*ms, (i+1)*ms)
	}
	s.fault(1, 9*ms, 60*ms, history.Note{Kind: "partition:edge", Links: [][2]string{{"n0", "n1"}, {"n1", "n0"}}})
	s.add(10*ms, history.Hungry, 0)
	s.send(0, 1, "want", 10*ms, 60*ms)
	s.send(2, 1, "gossip", 11*ms, 55*ms)
	s.add(70*ms, history.Crash, 2)
	s.add(80*ms, history.Hungry, 1)
	s.send(1, 2, "want", 80*ms, 0)
	s.end += 3 * s.Patience
	return s.judged(quickly)
}

const chain = "n0 has had no answer from n1, which has had no answer from n2, which crashed"

func (v visit) wantText(selector string, parts ...string) {
	v.Helper()
	text := eval[string](v, `document.querySelector('`+selector+`').textContent`)
	for _, part := range parts {
		if !strings.Contains(text, part) {
			v.Errorf("%s lacks %q: %s", selector, part, text)
		}
	}
}

func testExplanation(t *testing.T, b *tab) {
	r := reportOf(t, chainOfThree())
	v := b.open(t, r.HTML)
	v.wantText("#why .gist", chain)
	v.want(`document.querySelector('#why .gist').getBoundingClientRect().bottom < innerHeight`)
	v.wantText("#why svg", `n0 sent "want" to n1 (held: 50ms)`, `n2 sent "gossip" to n1 (late: 44ms)`, `n1 sent "want" to n2 (lost)`, "n2 crashed")
	_, encoded, _ := strings.Cut(eval[string](v, `document.querySelector('#why a[download="messages.svg"]').href`), ",")
	if saved, _ := base64.StdEncoding.DecodeString(encoded); string(saved) != string(r.Charts[len(r.Charts)-1].SVG) {
		t.Errorf("the link saves %q", saved)
	}
	for _, selectStarved := range []func(){
		func() { v.click(`#incidents td button`) },
		func() { v.do(chromedp.MouseClickXY(v.onCanvas("10", "lanesTop + 20"))) },
		func() { v.do(chromedp.MouseClickXY(v.onCanvas("view.right - 20", "lanesTop + 20"))) },
	} {
		v.click(`[data-key="0"]`)
		v.want(`detail.hidden`)
		selectStarved()
		v.wantText("#detail", chain)
	}
}

func TestResultsWithoutExplanationsAreExplained(t *testing.T) {
	run := chainOfThree()
	run.Results.Explanations = nil
	if !strings.Contains(string(reportOf(t, run).HTML), chain) {
		t.Error("the page has no chain")
	}
}

// longHold has three overlaps of 5 ms within a hold of 3 s.
func longHold() Run {
	s := ringOf(3)
	s.Patience = time.Minute
	s.meal(0, 0, ms, 3*time.Second)
	for i := range time.Duration(3) {
		at := (i + 1) * 700 * ms
		s.meal(1, at-ms, at, at+5*ms)
	}
	return s.judged(analysis.Options{})
}

func (v visit) wantOverlapAt(from time.Duration) {
	v.Helper()
	if got := v.span(); got.From > from || got.To < from+5*ms || got.Length() > 20*ms {
		v.Errorf("the view is %v, not close around 5ms from %v", got, from)
	}
}

func testAddress(t *testing.T, b *tab) {
	v := b.open(t, reportOf(t, longHold()).HTML)
	whole := v.span()
	back := func() {
		eval[bool](v, `new Promise(done => { addEventListener('popstate', () => done(true), {once: true}); history.back() })`)
	}
	v.click(`#checks .fail button`)
	v.wantOverlapAt(700 * ms)
	v.click(`#next`)
	v.wantOverlapAt(1400 * ms)
	link := eval[string](v, `location.href`)
	v.click(`#previous`)
	v.wantOverlapAt(700 * ms)
	v.click(`#previous`)
	v.wantOverlapAt(2100 * ms)
	for _, from := range []time.Duration{700 * ms, 1400 * ms, 700 * ms} {
		back()
		v.wantOverlapAt(from)
	}
	back()
	if v.span() != whole {
		t.Errorf("Back led to %v, not to the whole run", v.span())
	}
	v.load(chromedp.Navigate("about:blank"), chromedp.Navigate(link))
	v.wantOverlapAt(1400 * ms)
	v.wantText("#detail", "unexplained overlap of n0 and n1")
	v.want(`canvas.getBoundingClientRect().top < innerHeight`)
	v.load(chromedp.Navigate("about:blank"), chromedp.Navigate(strings.Split(link, "#")[0]+"#view=x_Infinity&at=<b>"))
	if v.span() != whole {
		t.Errorf("a broken address led to %v", v.span())
	}
}

func testFaultsAndExcuses(t *testing.T, b *tab) {
	s := ringOf(4)
	s.Exclusion, s.Suspicions = history.Eventual, true
	s.fault(1, ms, 20*ms, history.Note{
		Kind: "partition:halves", Nodes: []string{"n3"}, Sides: [][]string{{"n0", "n3"}, {"n1", "n2"}}, Links: [][2]string{{"n0", "n1"}, {"n1", "n0"}},
	})
	s.add(2*ms, history.Suspect, 1).Peer = 0
	s.meal(0, 0, ms, 9*ms)
	s.meal(1, 0, 5*ms, 10*ms)
	s.add(21*ms, history.Trust, 1).Peer = 0
	s.fault(2, 30*ms, 40*ms, history.Note{Kind: "delay", Nodes: []string{"n2"}, Delay: 7 * ms})
	s.add(50*ms, history.Crash, 3)
	s.add(55*ms, history.Lead, 2)
	s.end += 10 * ms
	v := b.open(t, reportOf(t, s.judged(quickly)).HTML)
	const excuse = "n1 wrongly suspected n0 from 2ms, after a partition kept n0 and n3 apart from n1 and n2 for 19ms"
	v.wantText("#incidents", "n0 and n3 | n1 and n2", "delay of 7ms", "50msfor goodcrashn3", "55msthe end10msn2", excuse)
	v.want(`(tints => tints[0] === tints[3] && tints[1] === tints[2] && tints[0] !== tints[1] && Math.max(...tints) < 245)(
		[0, 1, 2, 3].map(lane => pen.getImageData(xOf(19e6), lanesTop + lane * laneHeight + 20, 1, 1).data[1] >> 5 << 5))`)
	v.do(chromedp.MouseClickXY(v.onCanvas(`xOf(7e6)`, `lanesTop + 20`)))
	v.wantText("#detail", "allowed because "+excuse)
}

// touch puts fingers at points of the first lane, given by their distance from the canvas's left edge.
func (v visit) touch(kind input.DispatchTouchEventType, xs ...int) {
	points := []*input.TouchPoint{}
	for id, x := range xs {
		at := eval[[2]float64](v, fmt.Sprintf(`(r => [r.x + %d, r.y + lanesTop + 25])(canvas.getBoundingClientRect())`, x))
		points = append(points, &input.TouchPoint{X: at[0], Y: at[1], ID: new(float64(id))})
	}
	send(v, input.DispatchTouchEvent, input.DispatchTouchEventParams{Type: kind, TouchPoints: points})
	v.settle()
}

func testPhone(t *testing.T, b *tab) {
	v := b.open(t, reportOf(t, longHold()).HTML)
	v.onAPhone()
	v.onCanvas("0", "0")
	v.wantLegibleCharts()
	v.want(`(box => box.width > 300 && box.right <= 375)(document.querySelector('.narrow svg').getBoundingClientRect())`)
	v.touch(input.DispatchTouchEventTypeTouchStart, 110)
	v.touch(input.DispatchTouchEventTypeTouchEnd)
	v.wantText("#detail", "n0: holding, 2.999s from 1.000ms")
	whole := v.span()
	v.touch(input.DispatchTouchEventTypeTouchStart, 180, 220)
	v.touch(input.DispatchTouchEventTypeTouchMove, 160, 240)
	v.touch(input.DispatchTouchEventTypeTouchMove, 120, 280)
	v.touch(input.DispatchTouchEventTypeTouchEnd)
	if v.span().Length() > whole.Length()/2 {
		t.Errorf("a pinch took the view from %v to %v", whole, v.span())
	}
}

func testDarkTheme(t *testing.T, b *tab) {
	v := b.open(t, reportOf(t, longHold()).HTML)
	prefer := func(theme string) {
		send(v, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}}})
		v.settle()
	}
	const greens = `[getComputedStyle(document.body).backgroundColor, ...[...document.querySelectorAll('figure svg > rect:first-child')].map(r => getComputedStyle(r).fill)]
		.map(colour => +colour.match(/\d+/g)[1]).concat(pen.getImageData(1, 1, 1, 1).data[1])`
	prefer("dark")
	v.want(greens + `.every(green => green < 64)`)
	prefer("light")
	v.want(greens + `.every(green => green > 192)`)
}
