package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/renderer"
	"github.com/olekukonko/tablewriter/tw"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/names"
)

// summarize prints results on one screen: the checks, the figures, then what
// did not pass, in full.
func (a *app) summarize(r *analysis.Results) error {
	var rows [][]string
	var stories []string
	for _, entry := range analysis.Checks() {
		check, ok := r.Checks[entry.Name]
		if !ok {
			continue
		}
		reason := printable(check.Reason)
		if check.Status != analysis.Pass {
			stories = append(stories, a.paint(check.Status, entry.Name+": ")+reason)
			reason = "see below"
		}
		rows = append(rows, []string{entry.Name, a.paint(check.Status, string(check.Status)), reason})
	}
	for _, name := range r.Skipped {
		rows = append(rows, []string{name, "skipped", ""})
	}
	for _, table := range [][][]string{rows, figures(r)} {
		if err := a.plainTable(table); err != nil {
			return err
		}
		a.printf("\n")
	}
	for _, story := range stories {
		a.printf("%s\n\n", story)
	}
	a.printf("Verdict: %s%s\n", a.paint(r.Verdict, strings.ToUpper(string(r.Verdict))), expectation(r))
	return nil
}

// plainTable prints columns with no rules, and wraps the last to the terminal.
func (a *app) plainTable(rows [][]string) error {
	width := cmp.Or(terminalWidth(a.out.w), 120) - 26
	var text strings.Builder
	table := tablewriter.NewTable(&text,
		tablewriter.WithRenderer(renderer.NewBlueprint(tw.Rendition{
			Borders:  tw.BorderNone,
			Settings: tw.Settings{Separators: tw.SeparatorsNone, Lines: tw.LinesNone},
		})),
		tablewriter.WithPadding(tw.Padding{Right: "  ", Overwrite: true}),
		tablewriter.WithRowAutoWrap(tw.WrapNormal),
		tablewriter.WithRowMaxWidth(width),
	)
	if err := table.Bulk(rows); err != nil {
		return err
	}
	err := table.Render()
	for line := range strings.Lines(text.String()) {
		a.printf("%s\n", strings.TrimRight(line, " \n"))
	}
	return err
}

func expectation(r *analysis.Results) string {
	if len(r.ExpectFail) == 0 {
		return ""
	}
	expected := strings.Join(r.ExpectFail, " and ")
	switch r.Outcome() {
	case analysis.Pass:
		return ", as expected of " + expected
	case analysis.Unknown:
		return ", and the run shows too little to say that " + expected + " would fail, and no other check"
	}
	return ", but what was expected is a failure of " + expected + ", and of no other check"
}

// moreFigures add the rows of figures that only some systems have.
var moreFigures = []func(r *analysis.Results, add func(name, format string, args ...any)){
	counterFigures, installationFigures, swapFigures, electionFigures, availabilityFigures, pollingFigures,
}

func figures(r *analysis.Results) (rows [][]string) {
	add := func(name, format string, args ...any) {
		rows = append(rows, []string{name, printable(fmt.Sprintf(format, args...))})
	}
	if r.Wait.Count > 0 {
		add("meals", "%d, %.1f a second; fairness %.3f; at most %s%s", r.Meals, r.MealsPerSecond, r.Fairness, plural(r.MaxOvertakes, "overtake"), messages(r))
		add("wait", "%s", percentiles(r.Wait))
		if r.WaitDuringFaults.Count > 0 {
			add("wait, faults", "%s (calm: p99 %s)", percentiles(r.WaitDuringFaults), names.Short(r.WaitCalm.P99))
		}
		add("overlaps", "%d; %d unexplained%s", r.Overlaps.Total, r.Overlaps.Unexplained, afterConvergence(r))
	}
	if r.Detector != nil {
		add("detector", "%s%s; right %.2f%% of the time", mistakes(r.Mistakes), detection(r.Detector.Detection), 100*r.Detector.Accuracy)
	}
	if r.Recovery.Count > 0 {
		add("recovery", "a neighbour ate again at most %s after a holder's crash", names.Short(r.Recovery.Max))
	}
	for _, more := range moreFigures {
		more(r, add)
	}
	if r.Stalls.Count > 0 {
		worst := r.Stalls.Items[0]
		add("host", "this machine held the run up for %s in all; the longest was %s from %s: %s",
			names.Short(r.Stalls.Total), names.Short(worst.Length()), names.Short(worst.From), worst.Cause)
	}
	for _, p := range r.Programs {
		add("server", "%s: %s", p.Name, p.Version)
	}
	return rows
}

// afterConvergence says nothing of a run that had nothing to converge from, as a strict one has not.
func afterConvergence(r *analysis.Results) string {
	if r.Converged == 0 {
		return ""
	}
	return fmt.Sprintf(", %d after convergence at %s", r.Overlaps.AfterConvergence, names.Short(r.Converged))
}

func percentiles(w analysis.Waits) string {
	return fmt.Sprintf("p50 %s, p90 %s, p99 %s, p99.9 %s, max %s",
		names.Short(w.P50), names.Short(w.P90), names.Short(w.P99), names.Short(w.P999), names.Short(w.Max))
}

func messages(r *analysis.Results) string {
	if r.MessagesPerMeal == nil {
		return ""
	}
	return fmt.Sprintf("; %.1f messages a meal", *r.MessagesPerMeal)
}

func mistakes(m analysis.MistakeSummary) string {
	if m.Count == 0 {
		return "no mistakes"
	}
	return fmt.Sprintf("%s, the longest %s", plural(m.Count, "mistake"), names.Short(m.Max))
}

func detection(d analysis.Delays) string {
	if d.Count == 0 {
		return ""
	}
	return "; crashes detected in " + names.Short(d.Max)
}
