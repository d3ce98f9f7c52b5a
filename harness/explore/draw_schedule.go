package explore

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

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

// near draws a span that is well under, just under, just over or several times one of those given.
func near(r *rand.Rand, spans ...time.Duration) time.Duration {
	factors := anyOf(r, [][2]float64{{0.1, 0.6}, {0.75, 1}, {1, 1.25}, {2, 4}})
	d := time.Duration(float64(anyOf(r, spans)) * (factors[0] + r.Float64()*(factors[1]-factors[0])))
	return max(d.Truncate(time.Millisecond), time.Millisecond)
}

// upTo draws whole milliseconds, so that a plan reads well.
func upTo(r *rand.Rand, most time.Duration) time.Duration {
	return time.Duration(r.Float64() * float64(most)).Truncate(time.Millisecond)
}

// scheduler draws the faults of one simulated run.
type scheduler struct {
	scales
	r        *rand.Rand
	cluster  nemesis.Cluster
	duration time.Duration
	// longest bounds a fault's length and its delay.
	longest time.Duration
	faults  []nemesis.Fault
}

// drawSchedule draws faults of the kinds that the trial asks for. It returns nil to keep
// the trial's own: now and then, and under a lease, where faults must take turns.
func drawSchedule(r *rand.Rand, t *trial.Trial) []nemesis.Fault {
	asked, _ := nemesis.Parse(t.Plan.Nemesis) // the trial has checked it
	if len(asked) == 0 || t.Plan.Lease > 0 || r.IntN(5) == 0 {
		return nil
	}
	s := scheduler{scales: scalesOf(t), r: r, cluster: t.Cluster, duration: t.Plan.Duration, longest: t.Plan.Duration / 5}
	if r.IntN(3) == 0 { // a wrong suspicion excuses an overlap, so some runs should have none
		s.longest = min(s.longest, max((s.timeout-s.heartbeat)/2, s.heartbeat))
	}
	isCrash := func(f nemesis.Fault) bool { return f.Is(nemesis.Crash) }
	passing := slices.DeleteFunc(slices.Clone(asked), isCrash)
	silence := s.heartbeat
	if !t.System.Suspicions { // with no heartbeats, a link may be quiet for long
		silence = s.duration / 6
	}
	opened := s.addOneOfEach(passing, silence)
	if len(passing) > 0 {
		for range anyOf(r, []int{1, 2, 4, 8}) {
			s.addBurst(passing, opened+upTo(r, s.duration-opened))
		}
	}
	for _, f := range asked {
		if isCrash(f) {
			s.addCrash(f, opened)
		}
	}
	slices.SortStableFunc(s.faults, func(a, b nemesis.Fault) int { return cmp.Compare(a.At, b.At) })
	return s.faults
}

// addOneOfEach opens the run with faults that come one at a time and outlast a link's silence,
// since a kind that never had an effect leaves the verdict unknown. It returns when they are over.
func (s *scheduler) addOneOfEach(asked []nemesis.Fault, silence time.Duration) (end time.Duration) {
	for _, i := range s.r.Perm(len(asked)) {
		turn := s.duration / time.Duration(2*len(asked))
		f := asked[i]
		f.At, f.For = end+upTo(s.r, turn/4), min(max(s.length(), silence+time.Millisecond), turn*3/4)
		end = s.add(f)
	}
	return end
}

// addBurst adds faults in quick succession, so that each meets a system that is still
// getting over the last. Many of them hit one node.
func (s *scheduler) addBurst(asked []nemesis.Fault, at time.Duration) {
	// Shrinking drops the last nodes, which it cannot do while a fault names one.
	node := s.cluster.Names[s.r.IntN(min(s.cluster.Nodes, 3))]
	for range anyOf(s.r, []int{1, 2, 3, 5, 8}) {
		f := anyOf(s.r, asked)
		f.At, f.For = at, s.length()
		f.Target = cmp.Or(f.Target, anyOf(s.r, []string{node, node, nemesis.Random, nemesis.Random, nemesis.Eater}))
		// The patience, and so the run, grows with the longest time under faults.
		if f.At+f.For > s.duration || nemesis.LongestStretch(append(s.faults, f), s.duration) > s.duration/4 {
			return
		}
		end := s.add(f)
		at = anyOf(s.r, []time.Duration{at, at + upTo(s.r, f.For), end, end + s.moment(), end + s.moment()})
	}
}

func (s *scheduler) addCrash(f nemesis.Fault, earliest time.Duration) {
	f.At = earliest + upTo(s.r, (s.duration-earliest)*5/6)
	if len(s.faults) > 0 && s.r.IntN(2) == 0 {
		other := anyOf(s.r, s.faults)
		f.At = min(max(other.At+other.For+s.moment(), earliest), s.duration)
	}
	s.faults = append(s.faults, f)
}

// add fills in what only the fault's kind has, and returns when the fault ends.
func (s *scheduler) add(f nemesis.Fault) time.Duration {
	switch {
	case f.Is(nemesis.Delay):
		f.Delay = min(near(s.r, s.meal, s.heartbeat, s.timeout), s.longest)
		f.Jitter = anyOf(s.r, []time.Duration{0, upTo(s.r, f.Delay)})
	case f.Is(nemesis.Partition) && f.Shape == "":
		shapes := []string{"isolate", "halves", "one-way", "edge"}
		if s.cluster.Nodes > 2 {
			shapes = append(shapes, "bridge")
		}
		f.Shape = anyOf(s.r, shapes)
	case f.Is(nemesis.Restart) && s.r.IntN(2) == 0: // back within a meal, with the old process's messages still on their way
		f.For = min(f.For, near(s.r, s.hop, s.meal/2))
	}
	s.faults = append(s.faults, f)
	return f.At + f.For
}

func (s *scheduler) length() time.Duration {
	return min(near(s.r, s.meal, s.heartbeat, s.timeout, s.timeout), s.longest)
}

// moment is about as long as a system takes to answer a fault or its end.
func (s *scheduler) moment() time.Duration { return near(s.r, s.hop, s.hop, s.meal, s.heartbeat) }
