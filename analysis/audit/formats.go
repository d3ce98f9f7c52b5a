package audit

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/internal/page"
	"github.com/dining-chaos/chaos/analysis/table"
)

// Advised lists the rows that leave the reader something to do. An accepted failure does not.
func (a *Audit) Advised() []Row {
	return lists.Filter(a.Rows, func(r Row) bool { return r.Advice != "" && r.Counts() == r.Verdict })
}

// WriteMarkdown writes the audit for a pull request.
func (a *Audit) WriteMarkdown(w io.Writer) error {
	var out strings.Builder
	fmt.Fprintf(&out, "### %s: %s\n\n%s. Of the rows, %s.\n\n", strings.ToUpper(string(a.Verdict)), table.EscapeMarkdown(a.Name), table.EscapeMarkdown("It is "+a.Describe()), a.Tally())
	rows := table.Plain{Headings: []string{"Scenario", "Verdict", "Why"}, Rows: lists.Map(a.Rows, func(r Row) []string { return []string{r.Title, r.Word(), r.Reason} })}
	if err := rows.WriteMarkdown(&out); err != nil {
		return err
	}
	for _, note := range a.Notes {
		fmt.Fprintf(&out, "\n> %s\n", table.EscapeMarkdown(note))
	}
	for _, r := range a.Advised() {
		fmt.Fprintf(&out, "\n**%s: %s.** %s\n\n    %s\n", table.EscapeMarkdown(r.Title), r.Word(), table.EscapeMarkdown(r.Advice), table.Visible(r.Repeat))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

//go:embed page.html
var source string

// Page makes the audit's page, which has no script. It links to each row's report, by the name that this has in its run folder.
func (a *Audit) Page(reportFile string) ([]byte, error) {
	p, err := page.New(source, template.FuncMap{
		"rounded": rounded,
		"report":  func(r Row) string { return "./" + url.PathEscape(r.Run) + "/" + reportFile },
	}, a, nil)
	return p.HTML, err
}

// SideBySide makes a table with a column for each audit.
func SideBySide(audits []*Audit) table.Plain {
	across := func(title string, cell func(*Audit) string) []string {
		return append([]string{title}, lists.Map(audits, cell)...)
	}
	yesOrNo := func(fact *bool) string { return either(fact, "yes", "no") }
	t := table.Plain{Headings: across("", func(a *Audit) string { return a.Name }), Rows: [][]string{
		across("promise", func(a *Audit) string { return a.Promise }),
		across("holder replaced after", func(a *Audit) string { return a.leaseInBrief() }),
		across("renews", func(a *Audit) string { return yesOrNo(a.Renews) }),
		across("fair", func(a *Audit) string { return yesOrNo(a.Fair) }),
		across("fences", func(a *Audit) string { return yesOrNo(a.Fences) }),
	}}
	for _, row := range allRows(audits) {
		t.Rows = append(t.Rows, across(row.Title, func(a *Audit) string {
			if i := slices.IndexFunc(a.Rows, row.same); i >= 0 {
				return a.Rows[i].Word()
			}
			return Row{Verdict: Skipped}.Word()
		}))
	}
	return t
}

func (l Lock) leaseInBrief() string {
	switch {
	case l.Lease > 0:
		return rounded(l.Lease)
	case l.Outlived > 0:
		return "over " + rounded(l.Outlived)
	}
	return ""
}

func (r Row) same(other Row) bool { return r.Name == other.Name }

// allRows has each row once, in the order that the audits give them.
func allRows(audits []*Audit) (all []Row) {
	for _, a := range slices.SortedStableFunc(slices.Values(audits), func(a, b *Audit) int { return len(b.Rows) - len(a.Rows) }) {
		for _, r := range a.Rows {
			if !slices.ContainsFunc(all, r.same) {
				all = append(all, r)
			}
		}
	}
	return all
}
