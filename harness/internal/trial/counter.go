package trial

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dining-chaos/chaos/analysis/history"
)

// Resources numbers what a node needs to itself, in rising order: one thing an
// edge, or one in all on a clique. Each has a lock at a service, and a counter.
func (t *Trial) Resources(self history.Node) (ids []int) {
	if n := len(t.Graph.Names); len(t.Graph.Edges) == n*(n-1)/2 {
		return []int{0}
	}
	for i, e := range t.Graph.Edges {
		if e[0] == self || e[1] == self {
			ids = append(ids, i)
		}
	}
	if ids == nil { // a node without edges has a thing of its own
		ids = []int{len(t.Graph.Edges) + int(self)}
	}
	return ids
}

// Counts reports whether meals update the counter.
func (t *Trial) Counts() bool { return t.Plan.Counter || t.Plan.Fencing }

func (t *Trial) checkCounter() error {
	p, setting := t.Plan, "counter"
	if p.Fencing {
		setting = "fencing"
	}
	switch {
	case !t.Counts():
		return nil
	case p.Fencing && !t.System.Fences:
		return p.Blame(setting, fmt.Errorf("%s gives no fence with its lock; etcd does, and a program may", t.System.Name))
	case t.System.Lockless || t.System.Run != nil:
		return p.Blame(setting, fmt.Errorf("%s has no meals in which to count", t.System.Name))
	case p.Sim:
		return p.Blame(setting, errors.New("the counter needs real processes"))
	}
	return nil
}

// counterChecks judges a fenced lock by the counter alone: its overlaps do no harm.
func (t *Trial) counterChecks(checks []string) []string {
	if t.Counts() {
		checks = append(checks, "register")
	}
	if t.Plan.Fencing {
		checks = slices.DeleteFunc(append(checks, "fences"), func(c string) bool { return c == "exclusion" || c == "linearizable" })
	}
	return checks
}
