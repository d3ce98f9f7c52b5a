package report

import (
	"cmp"
	"fmt"
	"html/template"
	"slices"
	"strings"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/explain"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/internal/lock"
	"github.com/dining-chaos/chaos/analysis/internal/page"
	"github.com/dining-chaos/chaos/analysis/names"
)

// content is what assets/page.html shows.
type content struct {
	Title, Setup, Plan, Repeat string

	Verdict analysis.Status
	Summary string
	Whys    []why
	Moves   *moves            // of a counterexample
	Tiles   []analysis.Figure // those with a note
	Checks  []checkRow

	Drawing   template.JS
	Omissions []string
	Routine   bool   // some routine events are marked
	Porcupine string // a page of its own

	Incidents, Figures []table
	Charts             []page.Figure
}

func (s *builder) content() *content {
	p := &content{
		Title: page.Display(cmp.Or(s.Title, "A recorded history"), page.LongestDetail), Setup: page.Display(s.Setup, page.LongestReason),
		Plan: page.Display(s.Plan, page.LongestPlan), Repeat: s.Repeat,
		Verdict: s.Results.Verdict, Summary: s.summary(), Whys: s.whys(), Checks: s.checkRows(),
		Tiles:   lists.Filter(s.Results.Figures(), func(f analysis.Figure) bool { return f.Note != "" }),
		Drawing: template.JS(encode(s.drawing())), Porcupine: s.porcupine(),
		Incidents: s.incidents(), Figures: withRows(s.runTable(), s.waitTable(), s.callTable()), Charts: s.charts(),
	}
	if s.Counterexample != nil {
		p.Moves, p.Tiles, p.Figures, p.Charts = s.moves(), nil, []table{s.searchTable()}, nil
	}
	if strings.HasSuffix(p.Plan, "…") {
		p.Plan += "\n# The rest is in the plan's own file."
	}
	p.Omissions, p.Routine = s.omissions, s.routine
	return p
}

func (s *builder) checksWith(status analysis.Status) []string {
	return lists.Filter(s.Results.CheckNames(), func(name string) bool { return s.Results.Checks[name].Status == status })
}

func (s *builder) summary() string {
	r := s.Results
	failed, unknown := s.checksWith(analysis.Fail), s.checksWith(analysis.Unknown)
	var sentences []string
	say := func(when bool, format string, args ...any) {
		if when {
			sentences = append(sentences, fmt.Sprintf(format, args...))
		}
	}
	say(len(s.checks) == 0, "No check judged this run.")
	say(r.Verdict == analysis.Pass, "Every check passed.")
	say(len(failed) > 0, "The run failed on %s.", inWords(failed))
	say(len(unknown) > 0, "It holds too little evidence to judge %s.", inWords(unknown))
	say(len(r.Skipped) > 0 && s.Counterexample == nil, "Left out on request: %s.", inWords(r.Skipped))
	expected := r.Outcome() == analysis.Pass
	say(len(r.ExpectFail) > 0 && expected, "A failure of %s was expected.", inWords(r.ExpectFail))
	say(len(r.ExpectFail) > 0 && !expected, "What was expected is a failure of %s, and of no other check.", inWords(r.ExpectFail))
	return page.Display(strings.Join(sentences, " "), page.LongestReason)
}

func (s *builder) checkRows() []checkRow {
	rows := slices.Clone(s.checks)
	for i, c := range rows {
		rows[i].Cited = lists.Map(c.Events, func(e check.Event) string {
			return page.Display(explain.Clock(e.T)+" "+explain.PhraseCited(s.run, e), page.LongestDetail)
		})
		if c.Span != nil {
			rows[i].Place = s.placeOf(c)
		}
	}
	for _, name := range s.Results.Skipped {
		if s.Counterexample == nil { // a counterexample is judged by the one check that it fails
			rows = append(rows, checkRow{Entry: names.Entry{Name: page.Display(name, page.LongestName)}, Check: analysis.Check{Status: "skipped", Reason: "left out on request"}})
		}
	}
	return rows
}

func (s *builder) placeOf(c checkRow) *place {
	at := s.place(*c.Span, c.nodes...)
	at.Note = c.Name + ": " + c.Reason
	return at
}

// porcupine returns Porcupine's own page if the check linearizable failed, and otherwise nothing.
func (s *builder) porcupine() string {
	var view strings.Builder
	c := s.Results.Checks[string(analysis.CheckLinearizable)]
	if c.Status != analysis.Fail || lock.WritePorcupineView(s.run.On(s.timeline.OfKey(c.Key)), &view, c) != nil {
		return ""
	}
	return strings.Replace(view.String(), porcupineStart, lateStart, 1)
}

// Porcupine's page measures its labels as it loads, which is before a frame has a size. It is also wider than
// the frame, so it is scrolled to the step that no order allows.
const (
	porcupineStart = "render(data)\n    </script>"
	lateStart      = `new ResizeObserver((_, observer) => {
  if (innerWidth === 0) return
  observer.disconnect()
  render(data)
  const step = [...document.querySelectorAll('.linearization-invalid.linearization-point')].find(e => !e.closest('.hidden'))
  if (step) scrollBy(step.getBoundingClientRect().x - innerWidth * 0.7, 0)
}).observe(document.documentElement)
</script><style>#legend svg { overflow: visible; font-size: 13px } html { background: #fff }</style>`
)

func inWords(items []string) string { return check.InWords(items, 8) }
