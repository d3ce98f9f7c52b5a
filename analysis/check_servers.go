package analysis

import (
	"strings"

	"github.com/dining-chaos/chaos/analysis/history"
)

func checkServers(t *trial) Check {
	for _, e := range t.History.Events {
		if e.Kind == history.ServerDied {
			note := t.History.NoteOf(e)
			c := fail("%s died at %s, though no nemesis killed it: %s", quote(strings.Join(note.Nodes, ", ")), instant(e.T), excerpt(note.Cause))
			return t.place(c, Span{e.T, e.T}, e)
		}
	}
	if !t.Ended {
		return t.unfinished()
	}
	return pass("no server died by itself")
}
