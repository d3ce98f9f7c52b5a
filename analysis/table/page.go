package table

import (
	"bytes"
	"html/template"

	"github.com/dining-chaos/chaos/analysis/report"
)

// Report makes the comparison's page.
func (t *Table) Report() (*report.Report, error) {
	var text, html bytes.Buffer
	if err := t.writeText(&text); err != nil {
		return nil, err
	}
	err := template.Must(template.New("").Parse(`<!doctype html><meta charset="utf-8"><pre>{{.}}</pre>`)).Execute(&html, text.String())
	return &report.Report{HTML: html.Bytes()}, err
}
