package analysis

import (
	"slices"
	"strconv"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
)

// installation follows the resources' own view of a run.
type installation struct {
	*trial
	Installation
	resources map[int64]*resource
	late      map[int64]bool // consumers, by whether they first asked once it was in force
	ordered   []history.Event
	done      int // of ordered
	handovers int // from one consumer to another, in force
	mistaken  union
	troubled  union

	unexplained []Check
	lost        []Check
}

type resource struct {
	exclusive, late, down bool
	uses                  []history.Event // under way
	last                  int64           // the consumer of the last use in force, plus 1
}

func checkInstallation(t *trial) Check {
	in := &installation{trial: t, resources: map[int64]*resource{}, late: map[int64]bool{}}
	var mistakes []Span
	for _, m := range t.Mistakes {
		mistakes = append(mistakes, m.Span)
	}
	in.mistaken, in.troubled = t.withPatience(mistakes), t.withPatience(t.disturbances())
	for _, e := range t.History.Events {
		in.follow(e)
	}
	t.results.Installation = &in.Installation
	// The nodes' meals are at different resources, so only the resources can count overlaps.
	t.results.Overlaps = OverlapCounts{Total: in.OverlapsBefore + in.OverlapsAfter, Unexplained: len(in.unexplained), AfterConvergence: t.results.Overlaps.AfterConvergence}
	return in.verdict()
}

func (t *Timeline) withPatience(spans []Span) union {
	for i := range spans {
		spans[i].To += t.History.Patience
	}
	return unionOf(spans)
}

func (in *installation) resource(e history.Event) *resource {
	if in.resources[e.Value] == nil {
		// One that was never announced is held to the stricter promise.
		in.resources[e.Value] = &resource{exclusive: true}
	}
	return in.resources[e.Value]
}

func (in *installation) follow(e history.Event) {
	switch e.Kind {
	case history.Installing:
		in.ordered = append(in.ordered, e)
	case history.Install:
		if in.done++; in.InForce == nil {
			in.InForce = &e.T
		}
	case history.Hungry:
		if _, seen := in.late[int64(e.Node)]; !seen {
			in.late[int64(e.Node)] = in.InForce != nil
		}
	case history.ResourceUp:
		r := in.resource(e)
		r.exclusive, r.late, r.down = in.History.NoteOf(e).Kind == history.ExclusiveResource, in.InForce != nil, false
	case history.ResourceDown:
		in.resource(e).down = true
	case history.Use:
		in.use(e, in.resource(e))
	case history.Used:
		r := in.resource(e)
		if i := slices.IndexFunc(r.uses, func(u history.Event) bool { return u.Aux == e.Aux }); i >= 0 {
			r.uses = slices.Delete(r.uses, i, i+1)
		}
	case history.CallLost:
		in.lose(e)
	}
}

func (in *installation) use(e history.Event, r *resource) {
	overlaps := len(r.uses) > 0
	switch {
	case in.InForce == nil:
		if overlaps && r.exclusive {
			in.OverlapsBefore++
		}
	case !r.exclusive:
		if overlaps {
			in.ParallelUses++
		}
	default:
		in.useInForce(e, r)
	}
	r.uses = append(r.uses, e)
}

func (in *installation) useInForce(e history.Event, r *resource) {
	if in.UsesAfter++; r.late || in.late[e.Aux] {
		in.LateJoinerUses++
	}
	if r.last != 0 && r.last != e.Aux+1 {
		in.handovers++
	}
	if r.last = e.Aux + 1; len(r.uses) == 0 {
		return
	}
	if in.OverlapsAfter++; e.T >= in.Converged {
		in.results.Overlaps.AfterConvergence++
	}
	if i := slices.IndexFunc(r.uses, func(earlier history.Event) bool { return !in.excuses(earlier, e) }); i >= 0 {
		earlier := r.uses[i]
		c := fail("%s and %s used resource %d together at %s, though the lock was in force from %s",
			in.consumer(earlier), in.consumer(e), e.Value, instant(e.T), instant(*in.InForce))
		in.unexplained = append(in.unexplained, in.place(c, Span{earlier.T, e.T}, earlier, e))
	}
}

// excuses holds for eventual exclusion after a mistake, and for a call that outlived its sidecar.
func (in *installation) excuses(earlier, later history.Event) bool {
	orphaned := func(use history.Event) bool {
		return in.isNode(use) && slices.ContainsFunc(in.Lanes[use.Aux].Down, func(o Outage) bool {
			// It may have been on its way to the resource at the crash.
			return o.From <= later.T && (earlier.T <= o.From || (o.From <= use.T && use.T <= o.To))
		})
	}
	return in.History.Exclusion == history.Eventual && (in.mistaken.touches(Span{later.T, later.T}) || orphaned(earlier) || orphaned(later))
}

func (in *installation) isNode(use history.Event) bool {
	return use.Has(history.HasAux) && use.Aux >= 0 && use.Aux < int64(len(in.Lanes))
}

func (in *installation) consumer(use history.Event) string {
	if !in.isNode(use) {
		return "an unknown consumer"
	}
	return in.name(history.Node(use.Aux))
}

// lose blames the install for a failed call, unless a fault or the resource's leaving explains it.
func (in *installation) lose(e history.Event) {
	in.FailedCalls++
	span := Span{e.T - time.Duration(max(e.Aux, 0)), e.T}
	if !in.resource(e).down && !in.troubled.touches(span) {
		c := fail("a call of %s to resource %d failed at %s, with no fault to explain it: %s",
			in.name(e.Node), e.Value, instant(e.T), strconv.Quote(clip(in.History.NoteOf(e).Cause, longestCause)))
		in.lost = append(in.lost, in.place(c, span, e))
	}
}

func (in *installation) verdict() Check {
	for _, failures := range [][]Check{in.unexplained, in.lost} {
		if len(failures) > 0 {
			failures[0].Reason += others(len(failures))
			return failures[0]
		}
	}
	if c, unsettled := in.unsettled(); unsettled {
		return c
	}
	switch {
	case in.handovers == 0:
		return unknown("no two consumers used an exclusive resource once the lock was in force, so nothing was kept apart")
	case in.ParallelUses == 0:
		return unknown("no resource outside the template was used in parallel once the lock was in force, so it may have been locked too")
	}
	after := "none"
	if in.OverlapsAfter > 0 {
		after = strconv.Itoa(in.OverlapsAfter) + ", each explained,"
	}
	return pass("%s before the lock was in force at %s, and %s in %s since (%d with late joiners); other resources still ran in parallel",
		count(in.OverlapsBefore, "overlap"), short(*in.InForce), after, count(in.UsesAfter, "use"), in.LateJoinerUses)
}

// unsettled judges a run in which something that was ordered, or needed, never came into force.
func (in *installation) unsettled() (Check, bool) {
	switch {
	case in.done < len(in.ordered):
		order := in.ordered[in.done]
		what := quote(in.History.NoteOf(order).Component)
		if in.longEnough() && in.End-order.T >= in.History.Patience {
			return in.place(fail("%s was ordered at %s, and never came into force", what, instant(order.T)), Span{order.T, in.End}, order), true
		}
		return unknown("%s was not yet in force when the run stopped", what), true
	case in.InForce != nil:
		return Check{}, false
	case in.OverlapsBefore > 0 && in.Ended:
		in.results.Overlaps.Unexplained = in.OverlapsBefore
		return in.place(fail("nothing was installed, and exclusive resources saw %s", count(in.OverlapsBefore, "overlap")), Span{0, in.End}), true
	}
	return unknown("nothing was installed"), true
}
