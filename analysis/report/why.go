package report

import (
	"encoding/base64"
	"fmt"
	"html/template"
	"strings"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/explain"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/internal/page"
)

// why is an explanation as the page shows it.
type why struct {
	Title, Summary string
	Place          *place
	Steps          []stepRow
	Logs           []row
	// The page shows one of the two diagrams, by the width of the screen.
	Diagram, Narrow *page.Figure
}

type stepRow struct {
	At, Text string
	Place    *place
	InCycle  bool
}

// Download is the diagram as the target of a link, so that saving it needs no script.
func (w why) Download() template.URL {
	return template.URL("data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString([]byte(w.Diagram.SVG)))
}

// explanations are those of the results. Results that were stored without any are explained now.
func (s *builder) explanations() []analysis.Explanation {
	if r := s.Results; r.Explanations == nil {
		return explain.All(s.run, r.CheckNames(), r.Checks, r.Starved)
	}
	return s.Results.Explanations
}

func (s *builder) whys() (whys []why) {
	const mostWhys, mostDiagrams = 8, 3
	for i, e := range lists.Head(s.whyFailed, mostWhys) {
		if len(e.Checks) == 0 {
			continue
		}
		nodes, c := s.find(e.Nodes), s.Results.Checks[e.Checks[0]]
		w := why{Title: page.Display(e.Title(), page.LongestDetail), Summary: page.Display(e.Summary, page.LongestReason), Place: s.place(e.Span, nodes...)}
		if w.Summary == "" {
			w.Summary = page.Display(strings.SplitN(c.Reason, "\n", 2)[0], page.LongestReason)
		}
		w.Place.Note = w.Summary
		for _, x := range lists.Head(e.Steps, mostRows) {
			text, inCycle := strings.CutPrefix(x.Text, explain.InCycle)
			at := s.place(analysis.Span{From: x.At, To: x.At}, nodes...)
			at.Note = page.Display(text, page.LongestReason)
			w.Steps = append(w.Steps, stepRow{explain.Clock(x.At), at.Note, at, inCycle})
		}
		for _, line := range lists.Head(e.Logs, mostRows) {
			w.Logs = append(w.Logs, row{Cells: []string{explain.Clock(line.At), page.Display(line.Source, page.LongestName), page.Display(check.Excerpt(line.Text), page.LongestReason)}})
		}
		if i < mostDiagrams {
			s.addDiagrams(&w, explain.SequenceOf(s.run, e.Checks[0], c, s.Results.Starved), i+1)
		}
		whys = append(whys, w)
	}
	return whys
}

func (s *builder) addDiagrams(w *why, q explain.Sequence, number int) {
	if len(q.Rows) == 0 {
		return
	}
	name := "messages"
	if number > 1 {
		name = fmt.Sprint("messages-", number)
	}
	w.Diagram, w.Narrow = s.diagram(q, onADesk, name, w.Summary), s.diagram(q, onAPhone, name, w.Summary)
}

// chainOf says whom a starved node waits for. It is empty for a node that no explanation follows.
func (s *builder) chainOf(name string) string {
	for _, e := range s.whyFailed {
		for _, c := range e.Chains {
			if len(c.Nodes) > 0 && c.Nodes[0] == name {
				return page.Display(c.Text, page.LongestReason)
			}
		}
	}
	return ""
}
