package audit

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/history"
)

func TestARowIsNotTriedIfItsTargetNeverReadTheClock(t *testing.T) {
	const run = `{"chaos_history":1,"nodes":["a","b"],"edges":[["a","b"]],"exclusion":"strict","patience_ns":10,"checks":["health"]}
{"t":1,"ev":"scenario","id":1,"kind":"eater","fault":"skew"}
{"t":2,"ev":"fault","id":1,"kind":"skew","nodes":["a"],"traits":["moves-clock"],"by_ns":5}
{"t":3,"ev":"clock_reads","id":1,"count":READS}
{"t":3,"ev":"heal","id":1}
{"t":4,"ev":"scenario_end","id":1,"failed":MISSED}
{"t":99,"ev":"end"}
`
	for _, c := range []struct {
		reads, missed string
		want          analysis.Status
	}{{"0", "false", Skipped}, {"1", "false", analysis.Pass}, {"0", "true", analysis.Unknown}} {
		h, _, err := history.Read(strings.NewReader(strings.NewReplacer("READS", c.reads, "MISSED", c.missed).Replace(run)))
		if err != nil {
			t.Fatal(err)
		}
		if row := NewRun(h, analysis.Judge(h, analysis.Options{})).Judge(Row{}, Advice{}); row.Verdict != c.want {
			t.Errorf("%+v: %+v", c, row)
		}
	}
}

// runOf judges a history of a and b. Its lease is 10 ns, and its events are separated by spaces.
func runOf(t *testing.T, header, events string) Run {
	t.Helper()
	text := `{"chaos_history":1,"nodes":["a","b"],"edges":[["a","b"]],"exclusion":"strict","patience_ns":100,"lease_ns":10,` + header + "} " + events + `{"t":999,"ev":"end"} `
	h, _, err := history.Read(strings.NewReader(strings.ReplaceAll(text, " ", "\n")))
	if err != nil {
		t.Fatal(err)
	}
	return NewRun(h, analysis.Judge(h, analysis.Options{}))
}

// holds takes the fields that name a client, and those of its grant.
func holds(client string, from, to int, grant string) string {
	return fmt.Sprintf(`{"t":%[2]d,%[1]s,"ev":"hungry"} {"t":%[2]d,%[1]s,"ev":"eat"%[4]s} {"t":%[3]d,%[1]s,"ev":"exit"} `, client, from, to, grant)
}

const nodeA, nodeB = `"node":"a"`, `"node":"b"`

func TestALateReleaseIsTheCauseOnlyIfNoFaultIs(t *testing.T) {
	const run = `{"chaos_history":1,"nodes":["a","b","c"],"edges":[["a","b"],["a","c"],["b","c"]],"servers":["s"],"exclusion":"strict","patience_ns":100,"lease_ns":50,"checks":["exclusion"]}
{"t":1,"node":"c","ev":"hungry"}
{"t":2,"node":"c","ev":"eat"}
{"t":3,"node":"c","ev":"lost"}
{"t":4,"node":"a","ev":"hungry"}
{"t":5,"node":"a","ev":"eat"}
{"t":6,"node":"c","ev":"exit"}
FAULT{"t":8,"node":"b","ev":"hungry"}
{"t":9,"node":"b","ev":"eat"}
{"t":10,"node":"b","ev":"exit"}
{"t":11,"node":"a","ev":"exit"}
{"t":999,"ev":"end"}
`
	for fault, want := range map[string]string{
		"": "released it late",
		`{"t":7,"ev":"fault","id":1,"kind":"skew","nodes":["s"],"traits":["moves-clock"],"by_ns":500}` + "\n": "the clock of the server s had jumped forward",
		`{"t":7,"ev":"fault","id":1,"kind":"restart","nodes":["s"],"traits":["kills"]}` + "\n":                "the server forgot its holder",
	} {
		h, _, err := history.Read(strings.NewReader(strings.Replace(run, "FAULT", fault, 1)))
		if err != nil {
			t.Fatal(err)
		}
		if row := NewRun(h, analysis.Judge(h, analysis.Options{})).Judge(Row{}, Advice{}); !strings.Contains(row.Reason, want) {
			t.Errorf("want %q in %q", want, row.Reason)
		}
	}
}

func TestOnlyAHoldThatOutlastedItsLeaseExcusesARow(t *testing.T) {
	const checks, threads = `"checks":["exclusion"]`, `,"threads":["0","1"]`
	outlasts := holds(nodeA, 1, 30, "") + holds(nodeB, 12, 13, "")
	ofThreads := holds(nodeA+`,"thread":"1"`, 1, 30, "") + holds(nodeB+`,"thread":"0"`, 12, 13, "")
	pauses := func(name string) string {
		return `{"t":2,"ev":"fault","id":1,"kind":"pause","nodes":["` + name + `"]} {"t":11,"ev":"heal","id":1} `
	}
	for name, c := range map[string]struct {
		header, events string
		want           bool
	}{
		"alone":                       {checks, outlasts, true},
		"and a later, sudden overlap": {checks, outlasts + holds(nodeA, 50, 55, "") + holds(nodeB, 51, 52, ""), false},
		"and a fence that fell":       {`"checks":["exclusion","fences"]`, holds(nodeA, 1, 30, `,"fence":2`) + holds(nodeB, 12, 13, `,"fence":1`), false},
		"under a server's fault":      {checks, outlasts + pauses("redis"), false},
		"a thread, under its own":     {checks + threads, ofThreads + pauses("a"), false},
		"a thread, under another's":   {checks + threads, ofThreads + pauses("b"), true},
	} {
		if got := runOf(t, c.header, c.events).OnlyOutlastedItsLease(); got != c.want {
			t.Errorf("%s: %v", name, got)
		}
	}
}

func TestAStuckLockAndAPassedOverWaiterGetTheirOwnAdvice(t *testing.T) {
	const waitsOverARestart = `{"t":1,"node":"a","ev":"hungry"} {"t":2,"ev":"fault","id":1,"kind":"restart","nodes":["s"]} {"t":3,"ev":"heal","id":1} `
	for _, c := range []struct{ events, reason, advice string }{
		{waitsOverARestart, "the lock was stuck", "clean up"},
		{waitsOverARestart + holds(nodeB, 5, 6, ""), "a was left waiting", "every waiter is woken"},
	} {
		row := runOf(t, `"checks":["starvation"]`, c.events).Judge(Row{}, Advice{Usual: "store grants", Stuck: "clean up"})
		if !strings.Contains(row.Reason, c.reason) || !strings.Contains(row.Advice, c.advice) {
			t.Errorf("%+v: %+v", c, row)
		}
	}
}

func TestAnOverlapOnAKeyNamesIt(t *testing.T) {
	events := holds(nodeA+`,"key":"x"`, 1, 2, "") + holds(nodeA+`,"key":"y"`, 3, 6, "") + holds(nodeB+`,"key":"y"`, 4, 5, "")
	row := runOf(t, `"checks":["exclusion"]`, events).Judge(Row{}, Advice{})
	if !strings.HasPrefix(row.Reason, `on the key "y", `) || !strings.Contains(row.Advice, "what its keys share") {
		t.Errorf("%+v", row)
	}
}

func TestALeaderThatWasPausedUnderAProbeNeedsAFence(t *testing.T) {
	events := holds(nodeA, 1, 2, "") + `{"t":3,"ev":"fault","id":1,"kind":"pause","nodes":["a"]} {"t":20,"ev":"heal","id":1} ` +
		holds(nodeB, 15, 90, "") + `{"t":22,"node":"a","ev":"unobserved","ns":20} `
	row := runOf(t, `"promise":"leader","checks":["observation"]`, events).Judge(Row{}, Advice{})
	if row.Word() != "needs a fence" || !strings.Contains(row.Reason, "a probe cannot see; it next answered 2ns after it woke") {
		t.Errorf("%+v", row)
	}
}
