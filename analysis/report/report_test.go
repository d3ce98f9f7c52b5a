package report

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/explain"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/internal/page"
)

func wantSoundCharts(t *testing.T, r *page.Page) {
	t.Helper()
	for _, chart := range r.Charts {
		if bytes.Contains([]byte(chart.SVG), []byte("NaN")) || bytes.Contains([]byte(chart.SVG), []byte("Inf")) {
			t.Errorf("%s holds what is no number: %s", chart.Name, chart.SVG)
		}
		for dec := xml.NewDecoder(bytes.NewReader([]byte(chart.SVG))); ; {
			token, err := dec.Token()
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				t.Fatalf("%s: %v", chart.Name, err)
			}
			if start, ok := token.(xml.StartElement); ok && start.Name.Local == "img" {
				t.Errorf("%s: a name became an element", chart.Name)
			}
		}
	}
}

// sampleRuns are the checks' own samples, which cover the odd ways in which a history can go.
func sampleRuns(t *testing.T) map[string]Run {
	paths, _ := filepath.Glob("../testdata/histories/*.jsonl")
	runs := map[string]Run{}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		h, _, err := history.Read(bytes.NewReader(data))
		if err != nil {
			t.Fatal(err)
		}
		runs[filepath.Base(path)] = Run{History: h, Results: analysis.Judge(h, analysis.Options{})}
	}
	if len(runs) == 0 {
		t.Fatal("no samples")
	}
	empty := &history.History{Header: history.Header{Nodes: []string{"alone"}, Exclusion: history.Strict, Patience: time.Second}}
	runs["empty"] = Run{History: empty, Results: analysis.Judge(empty, quickly)}
	return runs
}

func TestEverySampleGetsItsVerdictAndSoundCharts(t *testing.T) {
	for name, run := range sampleRuns(t) {
		r := reportOf(t, run)
		wantSoundCharts(t, r)
		if want := `id="verdict">` + string(run.Results.Verdict) + "<"; !bytes.Contains(r.HTML, []byte(want)) {
			t.Errorf("%s: no %s", name, want)
		}
		shown, failed := bytes.Contains(r.HTML, []byte(`id="porcupine"`)), run.Results.Checks["linearizable"].Status == analysis.Fail
		if shown != failed {
			t.Errorf("%s: Porcupine's view shown: %v; linearizable failed: %v", name, shown, failed)
		}
		if bytes.Contains(r.HTML, []byte(`id="omissions"`)) {
			t.Errorf("%s: a short run claims to show less than all", name)
		}
	}
}

func TestChartsAreWellFormedAndTheBytesRepeat(t *testing.T) {
	r := reportOf(t, hostileRun())
	wantSoundCharts(t, r)
	got := lists.Map(r.Charts, func(c page.Figure) string { return c.Name })
	if want := []string{"throughput", "wait", "percentiles", "nodes", "graph", "messages", "messages-2", "messages-3"}; !slices.Equal(got, want) {
		t.Errorf("charts %v, want %v", got, want)
	}
	porcupine := regexp.MustCompile(`srcdoc="[^"]*"`) // see New
	if !bytes.Equal(porcupine.ReplaceAll(r.HTML, nil), porcupine.ReplaceAll(reportOf(t, hostileRun()).HTML, nil)) {
		t.Error("one run gave two different pages")
	}
}

func TestSectionsWithoutDataAreLeftOut(t *testing.T) {
	s := ringOf(2)
	s.Edges, s.end = nil, time.Second
	html := string(reportOf(t, s.judged(quickly)).HTML)
	for _, part := range []string{`id="charts"`, `id="incidents"`, `id="plan"`, `class="tiles"`, "<h3>Waits"} {
		if strings.Contains(html, part) {
			t.Errorf("a run in which nothing happened has %s", part)
		}
	}
}

func TestEveryOtherKindOfEventIsAMarkInWords(t *testing.T) {
	s := ringOf(2)
	var want []mark
	for k := history.Kind(1); k != 0; k++ {
		if !strings.HasPrefix(k.String(), "kind ") && !spanned(k) && !routine(k) {
			s.add(time.Duration(k), k, 1).Peer = 0
			want = append(want, mark{T: time.Duration(k), Install: k == history.Install, Lane: map[bool]int{true: 1, false: -1}[k.HasNode()]})
		}
	}
	builder := newBuilder(Run{History: &s.History, Results: &analysis.Results{}})
	if diff := cmp.Diff(want, builder.marks(), cmpopts.IgnoreFields(mark{}, "Kind", "Detail")); diff != "" {
		t.Error(diff)
	}
	for k := history.Kind(1); k != 0; k++ {
		if caption := explain.Caption(builder.run, k); !strings.HasPrefix(k.String(), "kind ") && !spanned(k) && strings.Contains(caption, "recorded the event") {
			t.Errorf("a legend has no words for the event %s", k)
		}
	}
}

func TestThinningSparesRareMarksAndThoseAtAFailure(t *testing.T) {
	const many, failure = 50_000, 31_337
	s := ringOf(2)
	for at := range time.Duration(many) {
		s.note(at, history.Install, history.Nobody, 0, history.Note{Component: strings.Repeat("<", 200)})
	}
	s.add(many, history.Interrupted, history.Nobody)
	builder := newBuilder(Run{History: &s.History, Results: &analysis.Results{Checks: map[string]analysis.Check{
		"new": {Status: analysis.Fail, Span: &analysis.Span{From: failure, To: failure}},
	}}})
	marks := builder.marks()
	for _, at := range []time.Duration{0, failure - 1, failure, failure + 1, many - 1, many} {
		if !slices.ContainsFunc(marks, func(m mark) bool { return m.T == at }) {
			t.Errorf("no mark at %d", at)
		}
	}
	if size := len(encode(marks)); size > markBudget || len(builder.omissions) != 1 || !strings.Contains(builder.omissions[0], "of 50,000 events of the kind “an install") {
		t.Errorf("%d bytes, and omissions %q", size, builder.omissions)
	}
}

func TestAMarkShowsTheFieldsOfItsEvent(t *testing.T) {
	s := ringOf(2)
	s.note(1, history.Install, history.Nobody, 0, history.Note{Nodes: []string{"a", "b"}, Links: [][2]string{{"a", "b"}}, Component: "ring"})
	s.note(2, history.AutoSwapStart, 0, 1_500_000, history.Note{})
	s.add(3, history.MonitorWitness, 0).Flags |= history.Failed
	s.note(4, history.Lead, 1, 1<<60+1, history.Note{})
	got := lists.Map(newBuilder(Run{History: &s.History, Results: &analysis.Results{}}).marks(), func(m mark) string { return m.Detail })
	if diff := cmp.Diff([]string{"nodes a and b, links a and b, ring", "1.5ms", "failed", "term 1152921504606846977"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestTheRowsOfANewCheckAreShown(t *testing.T) {
	run := ringOf(2).dine(1).judged(quickly)
	run.Results.Checks["new"] = analysis.Check{Status: analysis.Pass, Rows: []analysis.Row{
		{Label: "leaders", Text: "a and b", Detail: true},
		{Label: "gap", Figures: []analysis.Figure{{Name: "p99", Value: 1.5, Unit: analysis.Milliseconds, Note: "of 2"}}},
	}}
	wantTexts(t, reportOf(t, run), "<td>leaders</td><td>a and b</td>", "<td>gap</td><td>p99 1.5ms</td>", "<dt>p99</dt><dd><b>1.5ms</b>of 2")
}

func TestScenariosAreListed(t *testing.T) {
	stored, err := os.ReadFile("../history/testdata/v1-scenarios.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	h, _, err := history.Read(bytes.NewReader(bytes.Replace(stored, []byte("nobody"), []byte("<b>"), 1)))
	if err != nil {
		t.Fatal(err)
	}
	wantTexts(t, reportOf(t, Run{History: h, Results: analysis.Judge(h, quickly)}),
		"<td>holder</td><td>pause</td><td>holder a</td><td>yes</td>", "<td>no: &lt;b&gt; waited</td>")
}

// The first release stored figures only in fields, and no rows.
func TestResultsWithoutRowsAreShownWhole(t *testing.T) {
	results, err := analysis.ReadResults(strings.NewReader(`{"chaos_results":1,"verdict":"unknown",
		"counter":{"updates":9,"final":7,"lost_updates":2},"installation":{"in_force_ns":2000,"overlaps_before":3},
		"swap":{"count":4,"carried":5},"monitor":{"alarms":6},"masking":{"overlaps_before":8},"election":{"leader":"n1","terms":10},
		"availability":{"served":11,"calls":[{"from_ns":0,"to_ns":1000,"served":11}]},"polling":{"polls":12},
		"programs":[{"name":"etcd","version":"3.5"}]}`))
	if err != nil {
		t.Fatal(err)
	}
	wantTexts(t, reportOf(t, Run{History: &ringOf(2).History, Results: results}),
		"7 after 9 updates; 2 lost", "3 overlaps before", "from 2µs", "4, and 0 rolled back", "5 waited", "6 alarms", "8 overlaps before the safety",
		"leader: n1", "10 terms", "11 served", "<td>1µs</td><td>11</td>", "12, of which", "etcd: 3.5")
}

func wantTexts(t *testing.T, r *page.Page, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !bytes.Contains(r.HTML, []byte(text)) {
			t.Errorf("the page lacks %q", text)
		}
	}
}

func TestTheSummaryNamesWhatDidNotPass(t *testing.T) {
	r := &analysis.Results{Verdict: analysis.Fail, Skipped: []string{"forks"}, ExpectFail: []string{"starvation"}, Checks: map[string]analysis.Check{
		"health": {Status: analysis.Pass}, "starvation": {Status: analysis.Unknown}, "exclusion": {Status: analysis.Fail}, "new": {Status: analysis.Fail},
	}}
	want := "The run failed on exclusion and new. It holds too little evidence to judge starvation. Left out on request: forks. " +
		"What was expected is a failure of starvation, and of no other check."
	if got := newBuilder(Run{History: &ringOf(2).History, Results: r}).summary(); got != want {
		t.Errorf("got %q", got)
	}
}

// BenchmarkReport is set beside the judging of the same run.
func BenchmarkReport(b *testing.B) {
	for name, rounds := range map[string]int{"default-run": 2000, "million-events": 56_000} {
		run := ringOf(6).dine(rounds).judged(quickly)
		b.Run(name+"/judge", func(b *testing.B) {
			for b.Loop() {
				analysis.Judge(run.History, analysis.Options{})
			}
		})
		b.Run(name+"/report", func(b *testing.B) {
			for b.Loop() {
				b.ReportMetric(float64(len(reportOf(b, run).HTML))/1e6, "MB")
			}
		})
	}
}
