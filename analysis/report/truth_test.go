package report

// These tests are of what a page tells: that it is so, and that nothing which matters is left out.

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/chromedp/chromedp"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/history"
)

func cliqueOf(nodes int) *script {
	s := ringOf(nodes)
	s.Edges = nil
	for a := range history.Node(nodes) {
		for b := range a {
			s.Edges = append(s.Edges, history.Edge{b, a})
		}
	}
	return s
}

// overfilled has four holders of three permits twice: all but n4, and then all but n0.
func overfilled() Run {
	s := cliqueOf(5)
	s.Promise = history.Promise{Kind: history.Semaphore, Permits: 3}
	for turn := range 2 {
		for i := range 4 {
			at := time.Duration(100*turn+10*i+1) * ms
			s.meal(history.Node(turn+i), at-ms, at, at+50*ms)
		}
	}
	return s.judged(quickly)
}

func testSemaphore(t *testing.T, b *tab) {
	v := b.open(t, reportOf(t, overfilled()).HTML)
	v.wantText("#why .gist", "n3 acquired a permit while n0, n1 and n2 held all the permits (4 of 3 permits)")
	v.wantText("#incidents", "n0, n1 and n2n34 of 3 permits", "n1, n2 and n3n44 of 3 permits")
	v.want(`run.lanes.map(lane => lane.unexplained.length).join() === '1,2,2,2,1'`)
	v.do(chromedp.MouseClickXY(v.onCanvas(`xOf(140e6)`, `lanesTop + 2 * laneHeight + 20`)))
	v.wantText("#detail", "overlap of n1, n2, n3 and n4, who held 4 of 3 permits")
	v.click(`#incidents td button`)
	v.wantText("#detail", "overlap of n0, n1, n2 and n3, who held 4 of 3 permits")
	v.click(`#checks .fail button`)
	v.want(`view.place.lanes.toSorted().join() === '0,1,2,3'`)
	v.wantText("#checks .events", "n0 acquired", "n1 acquired", "n2 acquired", "n3 acquired")

	s := cliqueOf(4)
	s.Promise = history.Promise{Kind: history.Semaphore, Permits: 2}
	for n := range time.Duration(4) {
		s.meal(history.Node(n), 0, (n+1)*ms, (n+1)*10*ms)
	}
	// Three of the four are still too many, but the lane of the one that has left shows no overlap.
	b.open(t, reportOf(t, s.judged(quickly)).HTML).want(`run.unexplained[1].to === 20e6 && run.lanes[0].unexplained.every(o => o.to === 10e6)`)

	s = cliqueOf(60)
	s.Promise = history.Promise{Kind: history.Semaphore, Permits: 3}
	v = b.open(t, reportOf(t, s.eatTogether(15).judged(quickly)).HTML)
	v.wantText("#omissions", "name all their holders")
	v.want(`keys.p(), detail.textContent.includes('more holders than the 3 permits, among them')`)
}

func testStalls(t *testing.T, b *tab) {
	const late = "the harness was not scheduled"
	s := ringOf(2).dine(100)
	for _, end := range []time.Duration{time.Second, 2 * time.Second} {
		s.note(end, history.Stall, history.Nobody, int64(time.Second-ms), history.Note{Cause: history.HostBusy})
	}
	s.note(2700*ms, history.Stall, history.Nobody, int64(300*ms), history.Note{Cause: late}) // the nodes go on
	v := b.open(t, reportOf(t, s.judged(quickly)).HTML)
	v.wantText("#incidents", "The machine was busy", "2severy processor was busy133 grants", "300ms"+late+"20 grants")
	v.wantText("#legend", "the machine was busy")
	v.want(`!/stood still|held the run up/.test(document.body.innerText)`)

	s = ringOf(2).dine(10)
	s.end += 500 * ms
	s.dine(10).note(820*ms, history.Stall, history.Nobody, int64(500*ms), history.Note{Cause: late}) // the nodes woke first
	v = b.open(t, reportOf(t, s.judged(quickly)).HTML)
	v.wantText("#incidents", "The machine stood still", "500ms"+late)
	v.wantText("#figures", "stood still for 500ms")
	v.want(`rows.some(row => row.name === 'stood still') && !document.body.innerText.includes('was busy')`)
}

// crashInACrowd has a node crash at an instant at which much else happens, as is usual in the simulator.
func crashInACrowd() Run {
	s := ringOf(3)
	s.Edges = s.Edges[:2]
	s.meal(2, 0, ms, 2*ms)
	for range 30 {
		s.send(0, 1, "gossip", 9*ms, 10*ms)
	}
	s.add(10*ms, history.Crash, 2)
	s.add(20*ms, history.Hungry, 0)
	s.send(0, 1, "want", 20*ms, 21*ms)
	s.add(30*ms, history.Hungry, 1)
	for range 30 {
		s.send(0, 1, "gossip", 31*ms, 32*ms)
	}
	s.send(1, 2, "want", 31*ms, 0)
	s.end += 3 * s.Patience
	return s.judged(quickly)
}

// forgedFork has n0 suspect n1, eat many times, and then claim a fork that it was never sent.
func forgedFork() Run {
	s := ringOf(2)
	s.Edges, s.Checks, s.Exclusion, s.Suspicions = s.Edges[:1], []string{"forks"}, history.Eventual, true
	onEdge := func(at time.Duration, kind history.Kind, n history.Node, holds history.Flags) {
		e := s.add(at, kind, n)
		*e = e.WithValue(1)
		e.Peer, e.Flags = 1-n, e.Flags|holds
	}
	onEdge(0, history.Join, 0, history.Token)
	onEdge(0, history.Join, 1, history.Fork)
	onEdge(ms, history.SendRequest, 0, history.Token)
	for i := range time.Duration(40) {
		s.meal(history.Node(1-i/20), (10+4*i)*ms, (11+4*i)*ms, (12+4*i)*ms)
	}
	s.add(89*ms, history.Suspect, 0).Peer = 1
	onEdge(200*ms, history.SendFork, 0, history.Fork)
	return s.judged(quickly)
}

func testCitedEvents(t *testing.T, b *tab) {
	many := cliqueOf(9) // more than a diagram has lines for
	many.Promise = history.Promise{Kind: history.Semaphore, Permits: 8}
	for n := range time.Duration(9) {
		many.meal(history.Node(n), 0, (n+1)*ms, 20*ms)
	}
	for _, c := range []struct {
		run   Run
		cited []string
	}{
		{crashInACrowd(), []string{"n2 crashed", `n1 sent "want" to n2 (lost)`}},
		{forgedFork(), []string{"n0 began to suspect n1"}},
		{many.judged(quickly), []string{"n0 acquired a permit", "n7 acquired a permit", "n8 acquired a permit"}},
	} {
		v := b.open(t, reportOf(t, c.run).HTML)
		drawn := eval[[]string](v, `[...document.querySelector('#why svg').querySelectorAll('.cited')].map(e => e.textContent)`)
		if steps := c.run.Results.Explanations[0].Steps; len(drawn) < len(steps) || slices.ContainsFunc(c.cited, func(text string) bool { return !slices.Contains(drawn, text) }) {
			t.Errorf("the diagram marks %q for the steps %v", drawn, steps)
		}
	}
}

func testCrashesAmongFaults(t *testing.T, b *tab) {
	for _, fails := range []bool{false, true} {
		s := ringOf(4)
		s.add(10*ms, history.Crash, 2)
		s.add(30*ms, history.Restart, 2)
		s.add(50*ms, history.Crash, 3)
		s.end += 50 * ms
		if fails {
			s.clash(1, 0)
		}
		v := b.open(t, reportOf(t, s.judged(quickly)).HTML)
		for _, want := range []string{"restart, 20ms from 10.000ms\nn2 was killed, and was started again", "crash, at 50.000ms\nn3 was killed"} {
			v.click(`#next`)
			v.wantText("#detail", want)
		}
		v.do(chromedp.KeyEvent("0"), chromedp.MouseClickXY(v.onCanvas(`10 + view.left + (view.right - view.left) * 10e6 / run.end`, `axisHeight + rowHeight * rows.findIndex(row => row.name === 'faults') + 8`)))
		v.wantText("#detail", "n2 was killed")
	}
}

// overtakenForEver is a counterexample in which n1 takes the lock once in each turn of a cycle, and n0 never.
func overtakenForEver() Run {
	s := ringOf(2)
	s.Edges, s.Checks, s.Patience, s.Cycle = s.Edges[:1], []string{"starvation"}, 5*ms, history.Cycle{From: 2 * ms, Length: 3 * ms}
	s.add(ms, history.Hungry, 0)
	for at := 2 * ms; at < 14*ms; at += 3 * ms {
		s.meal(1, at, at+ms, at+2*ms)
	}
	s.end += ms
	run := s.judged(quickly)
	run.Counterexample = &Counterexample{
		Length: "It has 1 move, and then a cycle of 3.", Moves: []string{"n0: its client asks"}, Cycle: []string{"n1: asks", "n1: enters", hostile},
		Caveat: "A run may never show this failure.", Bounds: "no crashes", Search: "12 states",
	}
	return run
}

func testCounterexample(t *testing.T, b *tab) {
	v := b.open(t, reportOf(t, overtakenForEver()).HTML)
	v.wantText("header", "A run may never show this failure.")
	v.wantText("#moves", "It has 1 move, and then a cycle of 3.", "n0: its client asks")
	v.wantText("#moves .cycle", "over and over", "n1: asks", hostile)
	v.want(`[...document.querySelectorAll('#moves .cycle li')].map(e => e.value).join() === '2,3,4'`)
	v.want(`[...document.querySelectorAll('.steps .cycle td + td')].map(e => e.textContent).join() === 'n1 asked for the lock,n1 acquired the lock,n1 released the lock'`)
	v.want(`[...document.querySelectorAll('#why svg text')].some(e => e.textContent === 'cycle')`)
	v.wantText("#figures", "no crashes", "12 states")
	v.do(chromedp.MouseClickXY(v.onCanvas(`xOf(6.5e6)`, `axisHeight + rowHeight + 8`)))
	v.wantText("#detail", "turn 2 of a cycle that repeats for ever")
}

var ofDiners = strings.Fields("diner diners dining meal meals eat eats eaten eater eating ate hungry think thinks thinking fork forks")

// The samples are taken for runs of a user's lock, whatever made them.
func TestNoTextAboutAUsersLockSpeaksOfDiners(t *testing.T) {
	runs := sampleRuns(t)
	runs["semaphore"], runs["crowd"], runs["cycle"], runs["chain"], runs["hostile"] = overfilled(), crashInACrowd(), overtakenForEver(), chainOfThree(), hostileRun()
	stored, _ := filepath.Glob("../history/testdata/v1*.jsonl")
	for _, path := range stored {
		text, _ := os.ReadFile(path)
		h, _, err := history.Read(bytes.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		runs[path] = Run{History: h}
	}
	// The keys of JSON are not for people, and nor is the code of the page.
	notText := regexp.MustCompile(`"\w+":|"[\w+/]{12,}=*"`)
	without := func(text, from, to string) string {
		before, rest, _ := strings.Cut(text, from)
		_, after, _ := strings.Cut(rest, to)
		return before + " " + after
	}
	for name, run := range runs {
		h := run.History
		h.System, h.Checks = &history.System{ServesLock: true}, slices.DeleteFunc(h.Checks, func(c string) bool { return c == "forks" || c == "overtaking" })
		h.Events = slices.DeleteFunc(h.Events, func(e history.Event) bool { return history.Join <= e.Kind && e.Kind <= history.RecvFork })
		run.Results = analysis.Judge(h, analysis.Options{})
		texts, _ := json.Marshal(run.Results.Explanations)
		for _, row := range run.Results.Rows() {
			texts = append(texts, " "+row.Label+" "+row.Text...)
		}
		page := string(reportOf(t, run).HTML)
		for _, code := range [][2]string{{"<style>", "</style>"}, {"<script>", "</script>"}, {`srcdoc="`, `"`}} {
			page = without(page, code[0], code[1])
		}
		for strings.Contains(page, "base64,") {
			page = without(page, "base64,", `"`)
		}
		page = notText.ReplaceAllString(page, " ")
		words := strings.FieldsFunc(strings.ToLower(string(texts)+page), func(r rune) bool { return !unicode.IsLetter(r) })
		if i := slices.IndexFunc(words, func(word string) bool { return slices.Contains(ofDiners, word) }); i >= 0 {
			t.Errorf("%s: %s", name, words[max(0, i-6):i+1])
		}
	}
}
