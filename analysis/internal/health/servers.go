package health

import (
	"slices"
	"strings"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/names"
)

// Servers checks that no server of a lock service died by itself.
func Servers(t *check.Run) check.Check {
	c := check.First(t.Unfinished(), check.Pass("no server died by itself"))
	if i := slices.IndexFunc(t.History.Events, func(e history.Event) bool { return e.Kind == history.ServerDied }); i >= 0 {
		e := t.History.Events[i]
		note := t.History.NoteOf(e)
		c = t.Cite(check.Fail("%s died at %s, though no nemesis killed it: %s", check.Quote(strings.Join(note.Nodes, ", ")), check.Instant(e.T), check.Excerpt(note.Cause)), e)
	}
	c.Rows = leaderRows(t)
	return c
}

// leaderRows says which server led when.
func leaderRows(t *check.Run) []check.Row {
	var terms []string
	var last string
	for e := range t.EventsOf(history.ServerLeads) {
		if name := check.Quote(strings.Join(t.History.NoteOf(*e).Nodes, ", ")); name != last {
			last, terms = name, append(terms, name+" from "+names.Short(e.T))
		}
	}
	if terms == nil {
		return nil
	}
	return []check.Row{check.With(check.NewRow("leading server", "%s", check.InWords(terms, 6)),
		check.Figure{Name: "failovers", Value: float64(len(terms) - 1), Optional: true})}
}
