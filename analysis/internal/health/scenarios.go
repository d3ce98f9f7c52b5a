package health

import (
	"cmp"
	"time"

	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
)

// Scenario is a scenario as results.json holds it.
type Scenario struct {
	Name   string          `json:"name"`
	Fault  string          `json:"fault"`
	Staged bool            `json:"staged"`
	Cause  string          `json:"cause,omitempty"`
	At     time.Duration   `json:"at_ns"`
	For    time.Duration   `json:"for_ns"`
	Roles  []timeline.Role `json:"roles"`
}

// Scenarios lists the first scenarios of a run, each with its first roles.
func Scenarios(t *timeline.Timeline) []Scenario {
	const mostRoles = 20
	clip := func(name string) string { return check.Clip(name, check.LongestName) }
	return lists.Map(lists.Head(t.Scenarios, MostFaults), func(s timeline.Scenario) Scenario {
		roles := lists.Map(lists.Head(s.Roles, mostRoles), func(r timeline.Role) timeline.Role {
			return timeline.Role{Name: clip(r.Name), Node: clip(r.Node), At: r.At}
		})
		return Scenario{clip(s.Name), clip(s.Fault), s.Staged, check.Clip(s.Cause, check.LongestCause), s.From, s.Length(), roles}
	})
}

// unstagedScenario is unknown if a scenario never reached its end with some kind of fault, since the system was then not tested against that.
func unstagedScenario(t *check.Run) check.Check {
	type pair struct{ name, fault string }
	staged, stagedFault := map[pair]bool{}, map[string]bool{}
	for _, s := range t.Scenarios {
		if s.Staged {
			staged[pair{s.Name, s.Fault}], stagedFault[s.Fault] = true, true
		}
	}
	for _, s := range t.Scenarios {
		if staged[pair{s.Name, s.Fault}] || s.Optional && stagedFault[s.Fault] {
			continue
		}
		what := check.Quote(t.ScenarioName(s.Name))
		if s.Fault != "" {
			what += " with the fault " + check.Quote(s.Fault)
		}
		return t.Place(check.Unknown("the scenario %s, begun at %s, did not reach its end, so the run says nothing about it: %s",
			what, check.Instant(s.From), cmp.Or(check.Excerpt(s.Cause), "the history gives no cause")), s.Span)
	}
	return check.Check{}
}
