package report

import (
	"cmp"
	"maps"
	"slices"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/internal/page"
)

const mostKeys = 1000

// chooseKeys names the keys that the timeline can be filtered by: those in a finding, and then the busiest.
func (s *builder) chooseKeys() []string {
	if !s.timeline.HasKeys() {
		return nil
	}
	requests, cited := map[history.Key]int{}, map[string]int{}
	for e := range s.timeline.EventsOf(history.Hungry) {
		requests[e.Key()]++
	}
	for _, f := range s.findings {
		if f.Key != nil {
			cited[*f.Key] = 1
		}
		for _, e := range f.Events {
			cited[e.Key] = 1
		}
	}
	keys := lists.Head(slices.SortedFunc(maps.Keys(requests), func(a, b history.Key) int {
		return cmp.Or(cited[s.History.KeyName(b)]-cited[s.History.KeyName(a)], requests[b]-requests[a], int(a-b))
	}), mostKeys)
	s.omit(len(keys), len(requests), "keys are in the filter: those in a failure, and the busiest")
	s.keys = map[history.Key]int{}
	for i, k := range keys {
		s.keys[k] = i + 1
	}
	return lists.Map(keys, func(k history.Key) string { return page.Display(s.History.KeyName(k), page.LongestName) })
}
