package analysis

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/lock"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
)

// script makes a history of the path a, b, c with a patience of 100 ms. Each
// event is "MS [NODE] EV [PEER] [KEY=JSON] [FLAG]", and header overrides fields.
func script(t testing.TB, header, events string) *history.History {
	t.Helper()
	text := `{"chaos_history":1,"nodes":["a","b","c"],"edges":[["a","b"],["b","c"]],"exclusion":"eventual","suspicions":true,"patience_ns":100000000` + header + "}\n"
	for event := range strings.SplitSeq(events, ";") {
		words := strings.Fields(event)
		if len(words) == 0 {
			continue
		}
		ms, err := strconv.Atoi(words[0])
		if err != nil {
			t.Fatal(err)
		}
		text += fmt.Sprintf(`{"t":%d`, ms*1e6)
		nodeKey, named := "node", false
		for _, word := range words[1:] {
			switch key, value, valued := strings.Cut(word, "="); {
			case valued:
				text += fmt.Sprintf(",%q:%s", key, value)
			case len(word) == 1:
				text, nodeKey = text+fmt.Sprintf(",%q:%q", nodeKey, word), "peer"
			case named:
				text += fmt.Sprintf(",%q:true", word)
			default:
				text, named = text+fmt.Sprintf(`,"ev":%q`, word), true
			}
		}
		text += "}\n"
	}
	h, warnings, err := history.Read(strings.NewReader(text))
	if err != nil || warnings != nil {
		t.Fatal(warnings, err)
	}
	return h
}

// eats is a meal with no wait before it.
func eats(node string, from, to int) string {
	return fmt.Sprintf("%[2]d %[1]s hungry; %[2]d %[1]s eat; %[3]d %[1]s exit; ", node, from, to)
}

type verdictCase struct {
	header, events string
	status         Status
	reason         string
}

var ofDiners = regexp.MustCompile(`\b(diners?|meals?|eat(s|en|er|ing)?|ate|hungry|thinking|forks?)\b`)

func runCases(t *testing.T, check string, cases []verdictCase) {
	t.Helper()
	for _, c := range cases {
		h := script(t, c.header+`,"checks":["`+check+`"]`, c.events)
		got := Judge(h, Options{}).Checks[check]
		if runsDining := h.SystemFacts().Dining || strings.Contains(c.events, "swap_"); !runsDining && ofDiners.MatchString(got.Reason) {
			t.Errorf("a reason about a user's lock speaks of diners: %s", got.Reason)
		}
		if got.Status != c.status || !strings.Contains(got.Reason, c.reason) {
			t.Errorf("%s %s\n got %s: %s\nwant %s: %s", c.header, c.events, got.Status, got.Reason, c.status, c.reason)
		}
		if got.Status == Fail && (got.Span == nil || len(got.Nodes) == 0 || len(got.Events) == 0) {
			t.Errorf("%s: a failure with no place: %+v", c.events, got)
		}
	}
}

const (
	strict     = `,"exclusion":"strict"`
	leased     = `,"suspicions":false`
	globally   = `,"attribution":"global"`
	aPause     = `10 fault id=1 kind="pause" nodes=["a"]; 50 heal id=1; `
	triangle   = `,"edges":[["a","b"],["b","c"],["c","a"]]`
	theEnd     = "300 end"
	aMistake   = "10 a suspect b; 20 a trust b; "
	cIsMistook = "10 c suspect a; 20 c trust a; "
)

// clash has b join a's meal at the given time.
func clash(at int) string { return eats("a", at-1, at+3) + eats("b", at, at+5) }

func TestHealth(t *testing.T) {
	const pending = "1 a hungry; 2 a eat; 3 a exit pending; "
	runCases(t, "health", []verdictCase{
		{"", theEnd, Pass, ""},
		{"", `5 b crash unplanned cause="out\nof\u001bmemory"; 6 a crash unplanned`, Fail, `b died at 5ms, though no fault killed it (and 1 more like it): out` + "\n" + `    | of\x1bmemory`},
		{"", `0 b crash unplanned kind="start" cause="silent"`, Unknown, "b did not start: silent"},
		{"", `1 b crash; 2 b restart; 5 b crash unplanned kind="start"`, Fail, "b did not come back from its restart"},
		{"", pending + theEnd, Fail, "a left its release at 3ms unanswered for 297ms"},
		{"", pending + "103 a released; " + theEnd, Fail, "unanswered for 100ms"},
		{"", pending + "102 a released; " + theEnd, Pass, ""},
		{"", pending + aPause + "149 a released; " + theEnd, Pass, ""},
		{"", pending + "4 a crash; 5 a restart; " + theEnd, Pass, ""},
		{"", pending + "4 a hungry; 4 a eat; 5 a exit pending; 6 a released; " + theEnd, Fail, "release at 5ms"},
		{"", eats("a", 1, 2), Unknown, "stops at 2ms with no end event"},
		{"", "300 interrupted", Unknown, "interrupted at 300ms"},
		{`,"nemesis":["pause"]`, theEnd, Unknown, "no fault took hold"},
		{`,"nemesis":["pause"]`, aPause + theEnd, Pass, ""},
		{`,"nemesis":["none"]`, theEnd, Pass, ""},
		{"", `1 fault id=2 kind="pause" failed; 5 heal id=2; ` + theEnd, Unknown, "none came in time"},
		{"", `1 fault id=2 kind="pause" failed; 5 heal id=2; ` + aPause + theEnd, Pass, ""},
	})
}

func TestExclusion(t *testing.T) {
	runCases(t, "exclusion", []verdictCase{
		{"", eats("a", 1, 5) + eats("c", 2, 6), Unknown, "no two neighbours ever got the lock"},
		{"", clash(15), Fail, "a and b held the lock together for 3ms from 15ms, and neither suspected the other as it acquired the lock"},
		{"", aMistake + clash(15), Pass, "1 overlap, each explained"},
		{"", aMistake + clash(25), Fail, ""},
		{"", "10 b suspect c; " + clash(15), Fail, ""},
		{"", "5 a suspect b; 6 a crash; 7 a restart; " + clash(15), Fail, ""},
		{"", eats("a", 1, 9) + eats("b", 5, 5), Fail, "for 0s from 5ms"},
		{"", eats("a", 1, 9) + eats("b", 1, 1) + eats("b", 9, 12), Pass, ""},
		{strict, aMistake + clash(15), Fail, "which strict exclusion never allows"},
		{strict + leased, aPause + clash(15), Fail, "strict"},
		{strict + globally, aMistake + clash(15), Fail, "strict"},
		{leased, aPause + clash(9), Fail, "with no fault, crash or restart then or in the 100ms before"},
		{leased, aPause + clash(10) + clash(149), Pass, "2 overlaps"},
		{leased, aPause + clash(150), Fail, ""},
		{leased, "10 c crash; 200 c restart; " + clash(109) + clash(299), Pass, ""},
		{leased, "10 c crash; 200 c restart; " + clash(110), Fail, ""},
		{leased, "10 install; " + clash(15), Fail, ""},
		{globally, cIsMistook + clash(119), Pass, ""},
		{globally, cIsMistook + clash(120), Fail, "no mistaken suspicion anywhere"},
		{"", "14 stall ns=13000000; " + clash(15), Fail, "note that the host stalled for 13ms at 1ms"},
	})
}

func TestAFailureCitesItsEvents(t *testing.T) {
	const ms = time.Millisecond
	got := Judge(script(t, "", "1 a hungry; 2 a eat; 3 b hungry; 4 b eat; 6 a crash; 9 end"), Options{}).Checks["exclusion"]
	want := Check{Status: Fail, Reason: got.Reason, Span: &Span{From: 4 * ms, To: 6 * ms}, Nodes: []string{"a", "b"}, Events: []check.Event{
		{T: 2 * ms, Node: "a", Ev: "eat"}, {T: 4 * ms, Node: "b", Ev: "eat"}, {T: 6 * ms, Node: "a", Ev: "crash"},
	}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestConvergence(t *testing.T) {
	runCases(t, "convergence", []verdictCase{
		{"", eats("a", 1, 2) + "300 interrupted", Unknown, "interrupted"},
		{"", "250 install; " + eats("a", 250, 251) + theEnd, Pass, "no fault or mistake after 250ms; 1 grant"},
		{"", "251 install; " + eats("a", 260, 261) + theEnd, Unknown, "only 49ms"},
		{"", aMistake + eats("c", 20, 251) + eats("a", 260, 261) + theEnd, Unknown, "only 49ms"},
		{"", aMistake + eats("a", 1, 2) + theEnd, Unknown, "nobody acquired the lock in the last 280ms"},
		{leased, "290 c crash; " + eats("a", 295, 296) + theEnd, Unknown, "only 0s"},
		{leased + strict, aPause + eats("a", 60, 61) + theEnd, Pass, "no fault or mistake after 50ms"},
	})
}

func TestStarvation(t *testing.T) {
	lowers := func(node string, at, from int) string {
		return fmt.Sprintf("%[2]d %[1]s hungry height=%[3]d; %[2]d %[1]s eat; %[2]d %[1]s exit height=-99; ", node, at, from)
	}
	const bWaits = "10 b hungry height=-5; "
	runCases(t, "starvation", []verdictCase{
		{"", "5 a crash; 9 b hungry; 8 c hungry; " + theEnd, Fail, "b and c starved: c was waiting from 8ms to the end, 292ms later, 2 hops from a, which crashed at 5ms"},
		{"", "200 b hungry; " + theEnd, Fail, "b starved"},
		{"", "201 b hungry; " + theEnd, Unknown, "b was still waiting"},
		{"", "250 b hungry; " + theEnd, Unknown, "b was still waiting"},
		{"", "251 b hungry; " + theEnd, Pass, ""},
		{"", "299 b hungry due=1; " + theEnd, Unknown, "backlog"},
		{"", bWaits + "150 b crash; " + theEnd, Pass, ""},
		{`,"asking":true`, "5 b crash; " + eats("a", 9, 10) + theEnd, Unknown, "c did not get the lock after its neighbour b crashed at 5ms"},
		{`,"asking":true`, "5 b crash; " + eats("a", 9, 10) + "11 recovered; 12 end", Pass, "nobody was left"},
		{`,"asking":true`, "5 a crash; 6 a restart; " + eats("b", 9, 10) + theEnd, Unknown, "a did not get the lock after its restart at 6ms"},
		{`,"asking":true`, "5 b crash; 6 c crash; " + eats("a", 249, 250) + theEnd, Pass, ""},
		{"", bWaits + "201 c crash; " + theEnd, Unknown, "after 99ms of calm"},
		{"", bWaits + "20 fault id=1; " + theEnd, Unknown, "never healed"},
		{"", bWaits + "300 interrupted", Unknown, "interrupted"},
		{"", bWaits + "110 b eat; " + theEnd, Unknown, "b did get the lock, but only after waiting 100ms"},
		{"", bWaits + aPause + "149 b eat; " + theEnd, Pass, ""},
		{"", bWaits + lowers("a", 100, 0) + "200 b eat; " + theEnd, Pass, ""},
		{"", bWaits + lowers("a", 99, 0) + "200 b eat; " + theEnd, Unknown, "did get the lock"},
		{"", bWaits + lowers("a", 200, 0) + lowers("c", 290, -6) + theEnd, Unknown, "is catching up"},
		{"", bWaits + lowers("a", 199, 0) + lowers("c", 290, -6) + theEnd, Fail, ""},
		{"", bWaits + lowers("c", 290, -5) + theEnd, Unknown, "is catching up"},
		{"", bWaits + lowers("a", 290, -5) + theEnd, Fail, ""},
		{"", "10 b hungry; " + lowers("a", 290, 5) + theEnd, Fail, ""},
	})
	for events, want := range map[string]bool{
		bWaits + lowers("a", 290, 0):                              true,
		bWaits + lowers("a", 290, 0) + "240 c hungry; ":           false,
		lowers("b", 230, 0) + "240 b hungry height=-99; ":         false,
		bWaits + lowers("a", 290, 0) + "10 c hungry; 200 c eat; ": false,
	} {
		if r := Judge(script(t, "", events+theEnd), Options{}); r.CatchingUp != want || r.Checks["starvation"].Status != Unknown {
			t.Errorf("%s: catching up is %v: %+v", events, r.CatchingUp, r.Checks["starvation"])
		}
	}
}

func TestAccuracy(t *testing.T) {
	runCases(t, "accuracy", []verdictCase{
		{"", aMistake + theEnd, Pass, "1 mistake, none lasting"},
		{"", "200 a suspect b; 250 a suspect b; " + theEnd, Fail, "a suspected the live b from 200ms to the end"},
		{"", "201 a suspect b; " + theEnd, Unknown, "only for 99ms"},
		{"", "5 b crash; 10 a suspect b; " + theEnd, Pass, ""},
		{"", "5 b crash; 10 a suspect b; 50 b restart; " + theEnd, Fail, "from 50ms"},
		{"", "10 a suspect b; 50 a crash; " + theEnd, Pass, ""},
		{"", "10 a suspect b; 250 install; " + theEnd, Unknown, "calm"},
		{leased, theEnd, Unknown, "do not report"},
	})
}

func TestCompleteness(t *testing.T) {
	const bDies = "5 b crash; 10 a suspect b; "
	runCases(t, "completeness", []verdictCase{
		{"", bDies + "10 c suspect b; " + theEnd, Pass, "1 node down"},
		{"", bDies + theEnd, Fail, "c still trusted b at the end, 295ms after it crashed at 5ms"},
		{"", bDies + "6 c crash; " + theEnd, Pass, ""},
		{"", bDies + "10 c suspect b; 20 a crash; 30 a restart; " + theEnd, Fail, "a still trusted b"},
		{"", "250 b crash; " + theEnd, Unknown, "calm"},
		{leased, theEnd, Unknown, "do not report"},
	})
}

func TestLatency(t *testing.T) {
	const limit = `,"max_wait_ns":10000000`
	runCases(t, "latency", []verdictCase{
		{limit, "1 a hungry; 11 a eat", Pass, ""},
		{limit, "1 a hungry; 12 a eat", Fail, "a waited 11ms from 1ms, over the limit of 10ms"},
		{limit, "20 a hungry due=1000000; 20 a eat", Fail, "waited 19ms"},
		{limit, "1 a hungry; " + theEnd, Fail, "waited 299ms"},
		{limit, "1 a hungry; 12 a crash; " + theEnd, Fail, "waited 11ms"},
		{limit, "1 a hungry; 11 a crash; " + theEnd, Unknown, "nobody waited"},
		{limit, theEnd, Unknown, "nobody waited"},
		{"", eats("a", 1, 2), Unknown, "no max_wait_ns"},
	})
}

func TestOutage(t *testing.T) {
	const limit, first = `,"max_outage_ns":10000000`, "1 a hungry; 2 a eat; 3 b hungry; "
	const path = `,"nodes":["a","b","c"],"edges":[["a","b"],["b","c"]]`
	runCases(t, "outage", []verdictCase{
		{limit, first + "50 a exit; 60 b eat; " + theEnd, Pass, "the longest outage was 10ms"},
		{limit, first + "50 a crash; 61 b eat; " + theEnd, Fail, "stayed with nobody for 11ms from 50ms"},
		{limit + `,"promise":"leader"`, first + "50 a lost; 61 b eat; " + theEnd, Fail, "for 11ms"},
		{limit + triangle + `,"promise":"semaphore:2"`, first + "50 a exit; 61 b eat; " + theEnd, Fail, "for 11ms"},
		{limit, first + "50 a exit; " + theEnd, Fail, "for 250ms"},
		{limit, first + "50 a exit; 51 interrupted", Unknown, ""},
		{limit, eats("a", 1, 2) + eats("b", 50, 60) + theEnd, Pass, ""},
		{limit, "1 a hungry; 50 a eat; " + theEnd, Pass, ""},
		{limit, "1 a hungry; 5 b crash; 50 a eat; " + theEnd, Fail, "for 45ms"},
		{limit, "1 a hungry; " + theEnd, Fail, "for 299ms"},
		{limit + path, "1 c hungry; 2 c eat; 3 a hungry; 50 a eat; " + theEnd, Fail, "for 47ms"},
		{limit, theEnd, Unknown, "nobody ever got the lock"},
		{"", eats("a", 1, 2), Unknown, "no max_outage_ns"},
	})
}

func TestAnOutageIsPutDownToItsFault(t *testing.T) {
	const note = `kind="terminate" traits=["kills","terminates"]`
	events := `1 a hungry; 2 a eat; 3 b hungry; 10 fault id=1 nodes=["a"] ` + note + "; 11 a crash " + note + "; 20 a restart; 30 heal id=1; 61 b eat; " + theEnd
	r := Judge(script(t, `,"checks":["outage"],"system":{"serves_lock":true},"lease_ns":50000000,"max_outage_ns":10000000`, events), Options{})
	const want = "the lock stayed with nobody for 50ms, after the fault terminate sent SIGTERM to a; a holder that exits without releasing"
	if *r.Faults[0].Outage != 50*time.Millisecond || !strings.Contains(r.Explanations[0].Summary, want) {
		t.Errorf("%+v\n%v", r.Faults, r.Explanations)
	}
}

func TestBoundedWaiting(t *testing.T) {
	const one, two = `,"max_overtakes":1`, `,"max_overtakes":2`
	twice := "10 b hungry; " + eats("a", 11, 12) + eats("a", 13, 14)
	const served, mistake = "20 b eat; 21 b exit; 300 end", "1 a suspect b; "
	runCases(t, "bounded-waiting", []verdictCase{
		{one, twice + served, Fail, "a began 2 "},
		{two, twice + served, Pass, "at most 2 "},
		{one, twice + "300 end", Fail, "during the wait of b from 10ms"},
		{one, twice + "15 b give_up; 300 end", Fail, "a began 2 "},
		{one, "10 b hungry; " + eats("a", 11, 12) + eats("c", 13, 14) + served, Pass, "at most 1 "},
		{one, "10 c hungry; " + eats("a", 11, 12) + eats("a", 13, 14) + "20 c eat; 21 c exit; 300 end", Pass, "at most 0 "},
		{one, mistake + twice + "15 a trust b; " + eats("a", 16, 17) + served, Pass, "at most 1 "},
		{one, mistake + twice + "15 a trust b; " + eats("a", 16, 17) + eats("a", 18, 19) + served, Fail, "convergence at 15ms"},
		{one, mistake + twice + served, Unknown, "settled"},
		{"", twice + served, Unknown, "no max_overtakes"},
	})
	r := Judge(script(t, "", mistake+twice+"15 a trust b; "+eats("a", 16, 17)+served), Options{})
	if r.MaxOvertakes != 3 || *r.ConvergedOvertakes != 1 {
		t.Errorf("%d overtakes, and %d after convergence", r.MaxOvertakes, *r.ConvergedOvertakes)
	}
}

func TestLinearizable(t *testing.T) {
	runCases(t, "linearizable", []verdictCase{
		{"", eats("a", 1, 5) + eats("b", 5, 9) + eats("c", 1, 5), Pass, "in the whole run"},
		{"", clash(15), Fail, "a and b held the lock together for 3ms from 15ms"},
		{"", aMistake + clash(15) + eats("a", 30, 31), Pass, "from 20ms on"},
		{"", aMistake + clash(15) + clash(40), Fail, "from 40ms"},
		{strict, aMistake + clash(15), Fail, ""},
		{triangle, eats("a", 1, 5) + eats("c", 2, 3), Fail, "a and c"},
		{"", theEnd, Unknown, "nobody acquired the lock"},
	})
	if got := Judge(script(t, "", clash(15)), Options{Timeout: -1}).Checks["linearizable"]; got.Status != Unknown {
		t.Errorf("out of time: %+v", got)
	}
}

func TestLinearizableSeesAcrossTheCuts(t *testing.T) {
	for _, graph := range []string{"", triangle} {
		for before := lock.PieceLength - 4; before <= 2*lock.PieceLength; before++ {
			var events string
			for i := range before {
				events += eats("b", 2*i, 2*i+1)
			}
			// b's empty meal is legal, and must not hide a's long one from the next piece.
			events += eats("a", 500, 510) + eats("b", 500, 500)
			runCases(t, "linearizable", []verdictCase{
				{graph, events + eats("b", 510, 511), Pass, ""},
				{graph, events + eats("b", 509, 511), Fail, "from 509ms"},
			})
		}
	}
}

func TestLinearizableGoesThroughEveryBatch(t *testing.T) {
	h := mealsOnly(3 * lock.BatchLength * lock.PieceLength)
	last := h.Events[len(h.Events)-1].T
	h.Events = h.Events[:len(h.Events)-1]
	if got := Judge(h, Options{}).Checks["linearizable"]; got.Status != Pass {
		t.Errorf("%+v", got)
	}
	for i, kind := range []history.Kind{history.Hungry, history.Eat, history.Exit} {
		at := last + time.Duration(i)
		h.Events = append(h.Events, check.Happened(at, 3, kind), check.Happened(at, 4, kind))
	}
	if got := Judge(h, Options{}).Checks["linearizable"]; got.Status != Fail {
		t.Errorf("%+v", got)
	}
}

func TestPorcupineViewKeepsNamesAsText(t *testing.T) {
	h := script(t, "", aMistake+clash(15)+clash(40))
	h.Nodes[0] = "</script><img src=x>"
	run, results := &check.Run{Timeline: timeline.New(h)}, Judge(h, Options{})
	var page strings.Builder
	if err := lock.WritePorcupineView(run, &page, results.Checks["linearizable"]); err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]bool{
		"<img": false, `held by \u0026#34;\u0026lt;/script`: true, `"OriginalEnd":"40000000"`: true, `"OriginalEnd":"15000000"`: false,
	} {
		if strings.Contains(page.String(), text) != want {
			t.Errorf("the page has %s: %v", text, !want)
		}
	}
	if lock.WritePorcupineView(run, &page, results.Checks["health"]) == nil {
		t.Error("a view of a check with no overlap")
	}
}

func TestReasonsQuoteAndCutNames(t *testing.T) {
	h := script(t, "", clash(15))
	h.Nodes[0], h.Nodes[1] = "\x1b[2J\n\u202e", strings.Repeat("é", 1000)
	want := `"\x1b[2J\n\u202e" and ` + strings.Repeat("é", check.LongestName) + "... held the lock together"
	if got := Judge(h, Options{}).Checks["exclusion"].Reason; !strings.HasPrefix(got, want) {
		t.Error(got)
	}
}
