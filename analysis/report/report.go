// Package report shows a judged run as one HTML page that works offline.
//
// It draws meals, leaders, servers, faults and suspicions. Any other kind of event, check or
// figure is shown by its name, so a new system needs nothing here.
package report

import (
	"bytes"
	"embed"
	"html/template"
	"sync"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
)

// Run is the input of a report.
type Run struct {
	History *history.History
	Results *analysis.Results // of that history

	// The rest is empty for a history that came without a plan.
	Title  string // what was tested
	Setup  string // how, in a line
	Plan   string // the plan's file
	Repeat string // the command that repeats the run
	// Untimed says that the history's times give only an order, as in a counterexample. The page then has no rates or waits.
	Untimed bool
}

// Report is a run's page, and the page's charts as files of their own.
type Report struct {
	HTML   []byte
	Charts []Chart
}

// Chart is one figure of a report.
type Chart struct {
	Name string // fit for a file's name
	SVG  []byte
}

//go:embed assets
var assets embed.FS

// templates are parsed on first use, because every node runs this executable too, and should start quickly.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"number": number,
		"format": check.Format,
		"json":   func(p *place) string { return string(encode(p)) },
		"detail": func(text string) string { return display(text, longestDetail) },
		"reason": func(text string) string { return display(text, longestReason) },
		"style":  asset[template.CSS],
		"script": asset[template.JS],
	}).ParseFS(assets, "assets/*.html"))
})

func asset[T template.CSS | template.JS](name string) (T, error) {
	data, err := assets.ReadFile("assets/" + name)
	return T(data), err
}

// New makes the report of a run. The same run gives the same bytes, except
// within Porcupine's view, which lists orders of equal length as a map yields them.
func New(run Run) (*Report, error) {
	p := newBuilder(run).page()
	charts := p.Charts
	for _, w := range p.Whys {
		if w.Diagram != nil {
			charts = append(charts, *w.Diagram)
		}
	}
	return render("page.html", p, charts)
}

func render[P *page | *comparisonPage](file string, p P, charts []figure) (*Report, error) {
	var html bytes.Buffer
	if err := templates().ExecuteTemplate(&html, file, p); err != nil {
		return nil, err
	}
	return &Report{html.Bytes(), lists.Map(charts, func(f figure) Chart { return Chart{f.Name, []byte(f.SVG)} })}, nil
}
