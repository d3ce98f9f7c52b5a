package explain

import (
	"slices"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
	"github.com/dining-chaos/chaos/analysis/names"
)

// Diagnosis names a well-known way in which a lock breaks, and what mends it.
type Diagnosis struct{ Cause, Advice string }

const stopInTime = "Have the holder stop by its own clock before the lease runs out, counted from when the last renewal that succeeded was sent."

// Diagnose returns the zero Diagnosis unless the history shows one of the well-known causes of that overlap.
func Diagnose(t *check.Run, o timeline.Overlap) Diagnosis {
	d := &draft{Run: t}
	holds := d.holdsIn(o)
	earlier, joiner := holds[:len(holds)-1], holds[len(holds)-1]
	begun := lists.Filter(t.Faults, func(f timeline.Fault) bool { return f.From <= o.From && !d.touchedNothing(f) })
	if cause := d.terminationBehind(holds, begun); cause != "" {
		return Diagnosis{cause, "On SIGTERM, a holder must stop its work before it releases the lock, and a waiter must start none."}
	}
	if cause := d.clockBehind(holds, begun); cause != "" {
		return Diagnosis{Cause: cause} // the advice depends on whose clock it was
	}
	for _, h := range earlier {
		if found := d.diagnoseHolder(h, o); found.Cause != "" {
			return found
		}
	}
	// A sound client also releases late, to no effect. So that is the cause only if no fault took the lock from its holder.
	if _, isLate := d.lateRelease(holds, timeline.Between(earlier[0].From, o.From)); isLate {
		return Diagnosis{"a holder that had lost the lock released it late, and that freed the next holder's",
			"Release only if the lock still carries this holder's token, and test that in the same atomic step."}
	}
	lease := t.History.Lease
	outlastedLease := func(f timeline.Fault) bool {
		return d.silenced(f, joiner.node) != "" && f.Overlaps(joiner.Wait().Span) && f.Length() >= lease
	}
	switch {
	case lease > 0 && slices.ContainsFunc(t.Faults, outlastedLease):
		return Diagnosis{"a waiter that had been silent for a whole lease took the lock for its own", "After a long wait, check that the session and the grant are still good before starting work."}
	case slices.ContainsFunc(t.Disturbances(), func(s timeline.Span) bool { return s.From <= o.From }):
		return Diagnosis{}
	case lease > 0 && o.From-earlier[0].From >= lease*3/4:
		return Diagnosis{"the lease ran out under a holder that was still at work", "Renew the lease while the work goes on, or stop before it runs out."}
	case d.innerRelease(earlier[0], o.From):
		return Diagnosis{"the release of an inner hold freed the lock", "Count the holds of each thread, and let the lock go only with the last release."}
	case slices.ContainsFunc(earlier, func(h hold) bool { return d.ProcessOf(h.node) == d.ProcessOf(joiner.node) }):
		return Diagnosis{"it let in a second thread of a process that held it", "Make the owner of the lock a thread, or a hold, and not the process or its session."}
	case len(t.Recorded.Keys) > 1:
		return Diagnosis{"it let in a holder too many, with no fault",
			"If the lock is sound with one key, look at what its keys share: keep an owner, a token and a renewal for each, and have every node make the same name from a key."}
	}
	return Diagnosis{"it let in a holder too many, with no fault", "Test the lock and take it in one atomic step, and check that all nodes use the same lock."}
}

// diagnoseHolder looks at the faults that came between a holder's request and the overlap.
func (d *draft) diagnoseHolder(h hold, o timeline.Overlap) Diagnosis {
	lease, name := d.History.Lease, d.ProcessOf(h.node)
	faults := lists.Filter(d.Faults, func(f timeline.Fault) bool { return f.From <= o.From && f.To >= h.From })
	for _, f := range slices.Backward(faults) {
		onServer := len(f.Nodes) > 0 && d.IsServer(f.Nodes[0])
		switch {
		case f.Freezes(name) && (f.Length() < lease/2 || o.From < d.MustRememberUntil(h.Span)): // it cannot have cost it the lock yet
		case f.Freezes(name) && h.Lost && d.History.Exclusion != history.Lease:
			return Diagnosis{"the lock passed on while its holder was paused", "No lease can prevent that. Use a fence, and judge the lock by --exclusion lease."}
		case f.Freezes(name):
			return Diagnosis{"the lock passed on while its holder was paused, and the holder worked on after it woke",
				"Have the holder check its lease before each step and stop once that has run out. A renewal must never take an expired lock again."}
		case onServer && f.Traits.Has(history.Kills) && (lease == 0 || o.From < h.From+lease*9/10):
			return Diagnosis{"the server forgot its holder", "Have the server store each grant before it answers, or refuse all grants for one lease after it starts. Otherwise only a fence makes this safe."}
		case len(f.Sides) == 2 && slices.ContainsFunc(f.Sides[0], d.IsServer) && slices.ContainsFunc(f.Sides[1], d.IsServer) && !h.Lost && f.To >= o.From:
			return Diagnosis{"the servers were split, and each side had a holder",
				"If the holder's renewals failed, have it stop by its own clock. If they succeeded, a server must renew only once a majority has stored that, or you need a fence from elsewhere."}
		case f.Traits.Has(history.Cuts) && slices.Contains(f.Nodes, name) && f.From >= h.From:
			return Diagnosis{"the lock was freed when its holder's connection broke, and the holder " + workedOn(h, o),
				"Do the work on the connection that holds the lock, so that both fail together, or use a lease and a fence."}
		case lease > 0 && f.Traits.Has(history.Slows) && slices.Contains(f.Nodes, name) && o.From >= h.From+lease/2:
			return Diagnosis{"the lease ran out while the holder's messages were slow, and the holder " + workedOn(h, o), "Renew early enough for several round trips. " + stopInTime}
		case lease > 0 && (d.silenced(f, h.node) != "" || onServer && f.Traits.Has(history.Kills, history.Freezes)):
			return Diagnosis{"the lease ran out while the holder could not renew it, and the holder " + workedOn(h, o), stopInTime}
		}
	}
	return Diagnosis{}
}

func workedOn(h hold, o timeline.Overlap) string {
	if h.Lost {
		return "stopped " + names.Short(h.To-o.From) + " too late"
	}
	return "worked on"
}
