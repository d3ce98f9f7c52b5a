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

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
)

func wantSoundCharts(t *testing.T, r *Report) {
	t.Helper()
	for _, chart := range r.Charts {
		if bytes.Contains(chart.SVG, []byte("NaN")) || bytes.Contains(chart.SVG, []byte("Inf")) {
			t.Errorf("%s holds what is no number: %s", chart.Name, chart.SVG)
		}
		for dec := xml.NewDecoder(bytes.NewReader(chart.SVG)); ; {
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
	got := lists.Map(r.Charts, func(c Chart) string { return c.Name })
	if want := []string{"throughput", "wait", "percentiles", "nodes", "graph"}; !slices.Equal(got, want) {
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
	page := string(reportOf(t, s.judged(quickly)).HTML)
	for _, part := range []string{`id="charts"`, `id="incidents"`, `id="plan"`, `class="tiles"`, "<h3>Waits"} {
		if strings.Contains(page, part) {
			t.Errorf("a run in which nothing happened has %s", part)
		}
	}
}

func TestEveryOtherKindOfEventIsAMark(t *testing.T) {
	s := ringOf(2)
	var want []mark
	for k := history.Kind(1); k != 0; k++ {
		if !strings.HasPrefix(k.String(), "kind ") && !spanned(k) && !routine(k) {
			s.add(time.Duration(k), k, 1).Peer = 0
			want = append(want, mark{T: time.Duration(k), Kind: k.String(), Lane: map[bool]int{true: 1, false: -1}[k.HasNode()]})
		}
	}
	got := newBuilder(Run{History: &s.History, Results: &analysis.Results{}}).marks()
	for i := range got {
		got[i].Detail = ""
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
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
	if size := len(encode(marks)); size > markBudget || len(builder.omissions) != 1 || !strings.Contains(builder.omissions[0], "of 50,000 “install”") {
		t.Errorf("%d bytes, and omissions %q", size, builder.omissions)
	}
}

func TestFiguresAreShownByTheirKeys(t *testing.T) {
	got := tablesOf("", members([]byte(`{"rate":0.123456,"none":null,"election":{"leaders":["a","b"],"settled":true,
		"gap_ns":{"count":2,"p999":1500000},"reigns":{"items":[{"node":"a"},{"node":"b","from_ns":2000}],"omitted":0}}}`)))
	rows := func(cells ...[]string) []row { return lists.Map(cells, func(c []string) row { return row{Cells: c} }) }
	want := []table{
		{Rows: rows([]string{"rate", "0.1235"})},
		{Title: "election", Rows: rows([]string{"leaders", "a and b"}, []string{"settled", "yes"}, []string{"gap", "count 2, p99.9 1.5ms"})},
		{Title: "election: reigns", Head: []string{"node", "from"}, Rows: rows([]string{"a", ""}, []string{"b", "2µs"})},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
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
