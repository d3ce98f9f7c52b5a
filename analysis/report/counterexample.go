package report

import (
	"fmt"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/internal/page"
)

// moves is a counterexample as the page lists it.
type moves struct {
	Length, Caveat string
	First, Cycle   []move
	Omitted        int
}

type move struct {
	Number int
	Text   string
}

func (s *builder) moves() *moves {
	const most = 2000
	c := s.Counterexample
	m, count := &moves{Length: c.Length, Caveat: c.Caveat}, 0
	list := func(texts []string) (listed []move) {
		for _, text := range texts {
			count++
			if count > most {
				m.Omitted++
			} else {
				listed = append(listed, move{count, page.Display(text, page.LongestDetail)})
			}
		}
		return listed
	}
	m.First = list(c.Moves)
	m.Cycle = list(c.Cycle)
	return m
}

func (s *builder) searchTable() table {
	t := table{Title: "The search"}
	t.add(nil, "bounds", page.Display(s.Counterexample.Bounds, page.LongestCell))
	t.add(nil, "size", page.Display(s.Counterexample.Search, page.LongestCell))
	return t
}

// cycleWindows has each turn of the cycle in which the history ends, if it has one.
func (s *builder) cycleWindows() []window {
	c, turns := s.History.Cycle, []window{}
	for from := c.From; c.Length > 0 && from < s.timeline.End && len(turns) < mostWindows; from += c.Length {
		label := fmt.Sprint("turn ", len(turns)+1)
		turns = append(turns, window{place: s.place(analysis.Span{From: from, To: min(from+c.Length, s.timeline.End)}), Label: label, Detail: label + " of a cycle that repeats for ever"})
	}
	return turns
}
