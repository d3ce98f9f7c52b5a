package table

import (
	"bytes"
	"encoding/base64"
	"encoding/csv"
	"encoding/xml"
	"errors"
	"html"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/internal/page"
	"github.com/dining-chaos/chaos/analysis/names"
)

func written(t *testing.T, table *Table, name string) string {
	t.Helper()
	format, _, err := names.Pick("format", name, Formats())
	var out strings.Builder
	if err = errors.Join(err, table.Write(&out, format)); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// TestFormats also keeps a sample of each format. UPDATE=1 writes them again.
func TestFormats(t *testing.T) {
	better := served(t, "below-min", 331, 332, 333, 334, 335)
	failed := judged(waited(t, 40*ms), "starvation", analysis.Fail)
	better.Add(6, failed, "chaos run --plan runs/row2-seed6/plan.yaml")
	table := tableOf(t, View{Columns: []string{"meals", "p99.9"}}, served(t, "decrement", 166, 167, 167, 168, 169, 333), better)
	for _, format := range Formats() {
		path, got := filepath.Join("testdata", "v1."+format.Name), written(t, table, format.Name)
		if os.Getenv("UPDATE") != "" {
			_ = os.WriteFile(path, []byte(got), 0o666)
		}
		if want, _ := os.ReadFile(path); got != string(want) {
			t.Errorf("%s:\n%s", path, cmp.Diff(string(want), got))
		}
	}
}

var awkward = []string{
	"=1+1", "@a", "-2", " +3", "a;=1", "a|b", "*c* `d` [e](f)", "<script>g</script>", `\input{h} $&#%_^~`, "[i]", "*j",
	"two\nlines", "\x1b[31m", "Müller þ 図 5µs", `"k", l`, "\xff", greek + " ά ◇P ≤",
}

func awkwardTable(t *testing.T) *Table {
	var cells []*Cell
	for _, name := range append([]string{strings.Join(awkward, " ")}, awkward...) {
		c := served(t, name, 1, 2)
		c.Add(3, judged(waited(t, ms), "health", analysis.Fail), name)
		cells = append(cells, c)
	}
	return tableOf(t, View{}, cells...)
}

func TestCSVHoldsNoFormula(t *testing.T) {
	records, err := csv.NewReader(strings.NewReader(written(t, awkwardTable(t), "csv"))).ReadAll()
	if err != nil || len(records) != len(awkward)+2 {
		t.Fatal(len(records), err)
	}
	var got []string
	for _, record := range records[2:8] {
		got = append(got, record[0])
	}
	if want := []string{"'=1+1", "'@a", "'-2", "' +3", "a;'=1", "a|b"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestNamesStayTextInMarkdownAndOnATerminal(t *testing.T) {
	table := awkwardTable(t)
	markdown, _, _ := strings.Cut(written(t, table, "markdown"), "\n\n")
	lines := strings.Split(markdown, "\n")
	for _, line := range lines {
		if bars := strings.Count(line, "|") - strings.Count(line, `\|`); bars != strings.Count(lines[0], "|") {
			t.Errorf("%d bars in %s", bars, line)
		}
	}
	if len(lines) != len(awkward)+3 || !strings.Contains(markdown, `\<script\>`) || !strings.Contains(markdown, "\\*c\\* \\`d\\` \\[e\\](f)") {
		t.Error(markdown)
	}
	if text := written(t, table, "text"); strings.Contains(text, "\x1b") || !utf8.ValidString(text) {
		t.Errorf("%q", text)
	}
}

func TestLaTeXCompilesAloneAndInAPaper(t *testing.T) {
	if _, err := exec.LookPath("pdflatex"); err != nil && os.Getenv("CI") == "" {
		t.Skip("pdflatex is not on PATH")
	}
	compileLaTeX(t, written(t, awkwardTable(t), "latex"), "", "table")
	var cells []*Cell
	for _, lower := range []string{"first-fit", "america+america+america+europe+europe+europe+asia+asia+asia"} {
		for i, load := range []string{"poisson:100", "poisson:200", "poisson:400", "poisson:800", "poisson:1600"} {
			cells = append(cells, served(t, lower+"\t"+load, 1001, 1002, 1003, 1004, 1005, float64(1006+i)))
		}
	}
	pivoted := tableOf(t, View{Pivot: "workload", Columns: []string{"meals", "p99"}}, cells...)
	compileLaTeX(t, written(t, pivoted, "latex"), "", "table")
	compileLaTeX(t, written(t, pivoted, "latex-wide"), "", "table*")
}

func TestLaTeXPrintsGreek(t *testing.T) {
	if got := escapeLaTeX("φ-Δ ά"); got != `$\varphi$-{}$\Delta$ $\acute{\alpha}$` {
		t.Error(got)
	}
	if got := escapeLaTeX(greek); strings.Contains(got, "U+") {
		t.Error(got)
	}
}

const greek = "αβγδεζηθικλμνξοπρςστυφχψω ΑΒΓΔΕΖΗΘΙΚΛΜΝΞΟΠΡΣΤΥΦΧΨΩ"

// compileLaTeX compiles a source alone, and in a float of a two-column paper, where nothing may stick out.
func compileLaTeX(t *testing.T, source, preamble, float string) {
	t.Helper()
	dir := t.TempDir()
	for _, file := range [][2]string{
		{"table.tex", source},
		{"paper.tex", `\documentclass[twocolumn]{article}` + preamble + `\begin{document}\begin{` + float + `}\input{table}\caption{A}\end{` + float + `}\typeout{still going}\end{document}`},
	} {
		if err := os.WriteFile(filepath.Join(dir, file[0]), []byte(file[1]), 0o666); err != nil {
			t.Fatal(err)
		}
		latex := exec.Command("pdflatex", "-halt-on-error", "-interaction=nonstopmode", file[0])
		latex.Dir = dir
		out, err := latex.CombinedOutput()
		if err != nil || !bytes.Contains(out, []byte("Output written")) || bytes.Contains(out, []byte(`Overfull \hbox`)) || file[0] == "paper.tex" && !bytes.Contains(out, []byte("still going")) {
			t.Errorf("%s: %v\n%s", file[0], err, out)
		}
	}
}

func TestTextFitsATerminalAndLosesNoColumn(t *testing.T) {
	table := tableOf(t, View{Width: 50, Show: []string{"range"}}, served(t, "decrement", 100, 200))
	text := written(t, table, "text")
	for line := range strings.SplitSeq(text, "\n") {
		if utf8.RuneCountInString(line) > 50 {
			t.Errorf("too wide: %s", line)
		}
	}
	for _, heading := range table.grid().Headings[1:] {
		if strings.Count(text, heading) != 1 {
			t.Errorf("%s is not there once:\n%s", heading, text)
		}
	}
}

func TestReportKeepsNamesTextAndItsChartsAreXML(t *testing.T) {
	r, err := awkwardTable(t).Report()
	if err != nil {
		t.Fatal(err)
	}
	if bytes.Contains(r.HTML, []byte("<script")) || !bytes.Contains(r.HTML, []byte("&lt;script&gt;g")) {
		t.Error("a name became markup, or is missing")
	}
	checkCharts(t, r)
}

func checkCharts(t *testing.T, r *page.Page) {
	t.Helper()
	if len(r.Charts) == 0 {
		t.Error("no charts")
	}
	for _, chart := range r.Charts {
		var err error
		for decoder := xml.NewDecoder(strings.NewReader(string(chart.SVG))); err == nil; {
			_, err = decoder.Token()
		}
		if !errors.Is(err, io.EOF) || strings.Contains(string(chart.SVG), "NaN") || strings.Contains(string(chart.SVG), "Inf") {
			t.Errorf("%s: %v\n%s", chart.Name, err, chart.SVG)
		}
	}
}

func TestReportHoldsTheTableInEveryFormat(t *testing.T) {
	table := awkwardTable(t)
	r, err := table.Report()
	if err != nil {
		t.Fatal(err)
	}
	text := html.UnescapeString(string(r.HTML))
	for _, f := range Formats() {
		if !strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(written(t, table, f.Name)))) {
			t.Errorf("no %s", f.Name)
		}
	}
}

func TestReportOfTheLargestComparisonStaysSmall(t *testing.T) {
	one := served(t, "x", 10, 30, 50, 70, 90, 110, 130, 150, 170, 190, 210, 230, 250, 270, 290, 310, 330, 350, 370, 390)
	var cells []*Cell
	for i := range 1000 {
		cells = append(cells, &Cell{Values: []string{"a", number(i).plain()}, runs: one.runs, tally: one.tally, waits: one.waits})
	}
	r, err := tableOf(t, View{}, cells...).Report()
	if err != nil || len(r.HTML) > 5e6 || !bytes.Contains(r.HTML, []byte("are not drawn")) || !bytes.Contains(r.HTML, []byte("--format json")) || !bytes.Contains(r.HTML, []byte(">999</td>")) {
		t.Errorf("%d bytes, %v", len(r.HTML), err)
	}
}
