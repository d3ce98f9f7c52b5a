package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/health"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/internal/page"
	"github.com/dining-chaos/chaos/analysis/names"
)

// stalls divides the host's stalls into those in which it stood still, and those in which it was busy.
// The harness records a busy machine second by second, so those that follow each other are joined.
func (s *builder) stalls() (stopped, busy []analysis.Stall) {
	const seam = 100 * time.Millisecond
	latest := map[string]int{} // by cause, the place in busy
	for _, x := range s.timeline.Stalls {
		switch i, known := latest[x.Cause]; {
		case health.StoodStill(s.timeline, x):
			stopped = append(stopped, x)
		case known && x.From <= busy[i].To+seam:
			busy[i].To = max(busy[i].To, x.To)
		default:
			latest[x.Cause], busy = len(busy), append(busy, x)
		}
	}
	return stopped, busy
}

// meanwhile says what the run did during a stall.
func (s *builder) meanwhile(x analysis.Stall) string {
	if s.Results.Meals == 0 {
		return ""
	}
	count := s.timeline.MealsBegunFrom(x.From) - s.timeline.MealsBegunFrom(x.To)
	return names.Count(count, s.run.Say("meal", "grant"))
}

func (s *builder) stallWindows(all []analysis.Stall, label string) []window {
	some := thin(all, mostWindows, func(x analysis.Stall) bool { return s.cited(history.Nobody, x.Span) })
	s.omit(len(some), len(all), "times at which "+label+" are drawn")
	return lists.Map(some, func(x analysis.Stall) window {
		return window{place: s.place(x.Span), Label: label, Detail: page.Display(x.Cause, page.LongestDetail)}
	})
}

func (s *builder) stallTable(title, about string, stalls []analysis.Stall) table {
	t := table{Title: title, About: about + " The longest come first.", Head: []string{"at", "lasted", "sign", "meanwhile"}}
	slices.SortStableFunc(stalls, func(a, b analysis.Stall) int { return cmp.Compare(b.Length(), a.Length()) })
	for _, x := range lists.Head(stalls, mostRows) {
		t.add(s.place(x.Span), check.Instant(x.From), names.Short(x.Length()), page.Display(x.Cause, page.LongestDetail), cmp.Or(s.meanwhile(x), "-"))
	}
	return t.cut(len(stalls))
}
