package explore

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/impl/protocols"
	"github.com/dining-chaos/chaos/nemesis"
)

// scales are the spans of a plan against which a fault is short or long.
type scales struct{ hop, meal, heartbeat, timeout time.Duration }

func scalesOf(t *trial.Trial) scales {
	p := t.Plan
	timeout, _ := protocols.FirstTimeout(p.Detector, p.Heartbeat) // the trial has checked it
	return scales{p.LongestLatency(), t.Load.LongestMeal, p.Heartbeat, timeout}
}

func rising(spans ...time.Duration) []time.Duration {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(spans))), func(d time.Duration) bool { return d == 0 })
}

// drawSchedule draws the faults of one simulated run. Now and then it keeps the trial's own, and always
// under a lease, where only faults that take turns find a holder.
func drawSchedule(r *rand.Rand, t *trial.Trial) []nemesis.Fault {
	asked, _ := t.Asked() // the trial has checked it
	if len(asked) == 0 || t.Plan.Lease > 0 {
		return nil
	}
	s, duration := scalesOf(t), t.Plan.Duration
	var faults []nemesis.Fault
	var calm time.Duration               // before the first fault
	if _, ok := loneFrom(asked, t); ok { // the nodes must first show that they are kept apart
		calm = min(10*(s.meal+s.hop+t.Load.MeanThink), duration/3).Truncate(time.Millisecond)
	}
	if calm == 0 && r.IntN(5) == 0 {
		faults = slices.Clone(t.Plan.Faults)
	} else {
		search := drawSearch(r, t)
		faults = nemesis.Drawer{Asked: asked, Cluster: t.Cluster, Duration: duration - calm, Search: search}.Draw(r.Uint64())
	}
	for i := range faults {
		faults[i].At, faults[i].Optional = faults[i].At+calm, true
	}
	aimAtTraffic(r, faults, asked, t)
	return faults
}

// aimAtTraffic aims the first network fault of each kind where it is sure to find traffic, unless it is aimed already.
func aimAtTraffic(r *rand.Rand, faults, asked []nemesis.Fault, t *trial.Trial) {
	for _, a := range asked {
		i := slices.IndexFunc(faults, func(f nemesis.Fault) bool { return f.Kind == a.Kind })
		if i < 0 || !a.OnLinks() || faults[i].Target != nemesis.Random {
			continue
		}
		f := &faults[i]
		steerable := len(t.Cluster.Conflicts) > 0 && !t.Cluster.HolderNeverReleases
		if !t.System.Suspicions && steerable && f.When == "" && a.Shape == "" { // with no heartbeats, a link is idle until a node asks
			f.When, f.Shape = nemesis.Acquire, ""
		}
		if t.System.Mesh { // the first two nodes are as good as any, and a later one may have yet to join, or have left
			f.Target = anyOf(r, t.Names[:2])
		}
	}
}

func drawSearch(r *rand.Rand, t *trial.Trial) *nemesis.Search {
	s, duration := scalesOf(t), t.Plan.Duration
	search := &nemesis.Search{
		Timeouts: rising(s.meal, s.heartbeat, s.timeout), Reactions: []time.Duration{s.hop, s.hop, s.meal, s.heartbeat},
		Bursts: []int{1, 2, 3, 5, 8}, Gap: duration / anyOf(r, []time.Duration{2, 4, 8, 16}),
		Longest: (duration / 5).Truncate(time.Millisecond), Within: (duration / 24).Truncate(time.Millisecond), Opens: true, Overlaps: true,
	}
	if t.System.Suspicions && r.IntN(3) == 0 { // a wrong suspicion excuses an overlap, so some runs should have none
		search.Longest = min(search.Longest, max((s.timeout-s.heartbeat)/2, s.heartbeat+time.Millisecond))
	}
	return search
}

// loneFrom returns the time of the crash that leaves a single node, if the faults have one.
func loneFrom(faults []nemesis.Fault, t *trial.Trial) (_ time.Duration, ok bool) {
	live := t.Plan.Nodes
	for _, f := range faults {
		if f.Does(history.Permanent) {
			live--
		}
		if live == 1 {
			return f.At, true
		}
	}
	return 0, false
}
