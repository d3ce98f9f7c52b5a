// Package report shows a judged run as one HTML page that works offline.
package report

import (
	"bytes"
	"html/template"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/history"
)

// Run is what a report tells of.
type Run struct {
	History *history.History
	Results *analysis.Results

	// The rest is empty for a history that came without a plan.
	Title  string // what was tested
	Setup  string // how, in a line
	Plan   string // the plan's file
	Repeat string // the command that repeats the run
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

const plain = `<!doctype html><meta charset="utf-8"><title>{{.Title}}</title><h1>{{.Title}}: {{.Results.Verdict}}</h1><p>{{.Setup}}</p>
{{range $name, $c := .Results.Checks}}<p><b>{{$name}}: {{$c.Status}}</b> {{$c.Reason}}</p>{{end}}<pre>{{.Repeat}}</pre><pre>{{.Plan}}</pre>`

// New makes the report of a run. The same run gives the same bytes.
func New(run Run) (*Report, error) {
	var html bytes.Buffer
	err := template.Must(template.New("report").Parse(plain)).Execute(&html, run)
	return &Report{HTML: html.Bytes()}, err
}
