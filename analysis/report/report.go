// Package report shows a judged run as one HTML page that works offline.
//
// It draws meals, leaders, servers, faults and suspicions. Any other kind of event, check or
// figure is shown by its name, so a new system needs nothing here.
package report

import (
	"embed"
	"html/template"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/page"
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
	// Counterexample is set if a search of all states found the history. Its times then give only an order, so the page has no rates or waits.
	Counterexample *Counterexample
}

// Counterexample is what the search says of the failure that it found.
type Counterexample struct {
	Length string // how many moves it takes, in a sentence
	// Moves lead to the failure, or to the moves of Cycle, which then repeat for ever.
	Moves, Cycle []string
	Caveat       string // why a run may not show the failure
	Bounds       string
	Search       string // its size
}

var (
	//go:embed assets/page.html
	source string
	//go:embed assets/*.js
	scripts embed.FS
)

var functions = template.FuncMap{
	"format": check.Format,
	"json":   func(p *place) string { return string(encode(p)) },
	"script": func(name string) (template.JS, error) {
		data, err := scripts.ReadFile("assets/" + name)
		return template.JS(data), err
	},
}

// New makes the report of a run. The same run gives the same bytes, except
// within Porcupine's view, which lists orders of equal length as a map yields them.
func New(run Run) (*page.Page, error) {
	c := newBuilder(run).content()
	charts := c.Charts
	for _, w := range c.Whys {
		if w.Diagram != nil {
			charts = append(charts, *w.Diagram)
		}
	}
	return page.New(source, functions, c, charts)
}
