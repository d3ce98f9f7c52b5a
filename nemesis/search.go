package nemesis

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
)

// Search says how a search varies its faults, and remembers what it has drawn. A live search can
// make only some hundred faults, so the combinations of kind, aim and length that it has not tried come first.
type Search struct {
	// Timeouts are the spans against which a fault is short or long, in rising order.
	Timeouts []time.Duration
	// Reactions are about as long as the system takes to answer a fault. Within a burst, the next one follows after such a span.
	Reactions []time.Duration
	// Bursts are the numbers of faults that a burst may have, and Gap is the most time from one burst to the next.
	Bursts []int
	Gap    time.Duration
	// Longest bounds a fault, and any unbroken time under faults. The patience, and so the run, grows with that.
	Longest time.Duration
	// Within is how long a fault may wait for its moment.
	Within time.Duration

	// Opens begins the schedule with a turn for each fault, so that each kind has an effect however the bursts go.
	Opens bool
	// Overlaps lets the faults of a burst overlap, and pile up on one node.
	Overlaps bool
	// Recovers has each burst wait until the lock has recovered from the last, in place of a Gap.
	Recovers bool
	// Replaces has a new process take the place of each crashed node before the next burst. It needs Recovers.
	Replaces bool

	drawn map[combination]float64
}

// Coverage is how often the search has drawn each combination of that fault, on average.
func (d Drawer) Coverage(asked Fault) (mean float64) {
	list := d.combinations(asked)
	for _, c := range list {
		mean += d.Search.drawn[c] / float64(len(list))
	}
	return mean
}

// inBursts fills the rest of the duration with faults in quick succession, so that each meets a system that is still getting over the last.
func (d Drawer) inBursts(r *rand.Rand, opening []Fault) []Fault {
	if len(d.Asked) == 0 {
		return opening
	}
	b := burster{Drawer: d, r: r, schedule: opening, here: map[combination]float64{}}
	for _, f := range d.Asked {
		b.choices = append(b.choices, d.combinations(f))
	}
	if d.Search.drawn == nil {
		d.Search.drawn = map[combination]float64{}
	}
	if d.Search.Recovers {
		return b.backToBack()
	}
	start := (d.Duration / 24).Truncate(time.Millisecond)
	for _, f := range opening {
		start = max(start, f.At+f.For)
	}
	// A long gap may pass over the whole duration, so there are more passes while something that was asked for is missing.
	for pass := 0; pass == 0 || pass < 8 && b.lacksAsked(); pass++ {
		at := start + between(r, 0, d.Search.Gap)
		for at < d.Duration && len(b.schedule) < MaxFaults/2 {
			at = b.addBurst(at) + between(r, 10*time.Millisecond, d.Search.Gap)
		}
	}
	return b.schedule
}

type burster struct {
	Drawer
	r        *rand.Rand
	choices  [][]combination // for each fault that was asked for
	schedule []Fault
	bursts   int                     // that waited for a recovery
	first    int                     // the place in the schedule of the first fault since the last recovery
	here     map[combination]float64 // what this schedule counts for, beyond Search.drawn
}

// backToBack leaves no time between the bursts, since the wait for a recovery is no part of a schedule's times.
func (b *burster) backToBack() []Fault {
	const step = 10 * time.Millisecond // so that no two faults are due at once
	at, left := step, b.Duration
	if f, ok := b.unawareRestart(); ok {
		f.At, at = at, at+f.For+step
		b.schedule = append(b.schedule, f)
	}
	for ; left > 0 && len(b.schedule) < MaxFaults/2; b.bursts++ {
		b.first = len(b.schedule)
		b.addBurst(at)
		if len(b.schedule) == b.first {
			break
		}
		first := &b.schedule[b.first]
		first.AfterRecovery = true
		if !first.When.ofAMessage() && first.Target != Leader { // no other fault is in the way, so a holder or a waiter is sure to come
			first.Within = 0
		}
		last := b.schedule[len(b.schedule)-1]
		// Even a fault that is over at once takes time to recover from.
		left -= max(last.At+last.For-at, slices.Max(b.Search.Timeouts))
		at = last.At + last.For + step
	}
	return b.schedule
}

func (b *burster) lacksAsked() bool {
	return b.Search.Opens && crashes(b.schedule, b.Cluster, false) < crashes(b.Asked, b.Cluster, false) || len(b.schedule) == 0
}

// addBurst returns the time at which the burst is over.
func (b *burster) addBurst(at time.Duration) (end time.Duration) {
	// Shrinking drops the last nodes, which it cannot do while a fault names one.
	focus := b.Cluster.Names[b.r.IntN(min(b.Cluster.Nodes, 3))]
	end = at
	for range anyOf(b.r, b.Search.Bursts...) {
		f, c, ok := b.next(at, focus)
		if !ok {
			break
		}
		b.schedule = append(b.schedule, b.rolling(f, c.length)...)
		if b.Search.Recovers && f.Does(history.Permanent) {
			b.addOtherCrashes(focus)
			return at
		}
		f = b.schedule[len(b.schedule)-1]
		healed := f.At + f.For
		end = max(end, healed+f.Within)
		if f.Does(history.Kills) && !b.Cluster.IsServer(f.Target) && b.Cluster.Lease > 0 { // the next fault would find no holder
			return end + b.Cluster.Lease
		}
		at = healed + Near(b.r, b.Search.Reactions...)
		if b.Search.Overlaps {
			at = anyOf(b.r, f.At, between(b.r, f.At, healed), healed, at, at)
		}
	}
	return end
}

// addOtherCrashes follows a crash with the others that were asked for, so that all those nodes are down at once.
func (b *burster) addOtherCrashes(focus string) {
	for i, asked := range b.Asked {
		last := b.schedule[len(b.schedule)-1]
		f := b.fill(asked, anyOf(b.r, b.choices[i]...), focus)
		f.At = last.At + last.Within + b.Cluster.Lease + time.Millisecond
		if f.Does(history.Permanent) && b.mayCrash(f) && b.fits(f) {
			b.schedule = append(b.schedule, f)
		}
	}
}

// next draws one of the faults that were asked for, in the least tried of its combinations that fit at that time.
func (b *burster) next(at time.Duration, focus string) (Fault, combination, bool) {
	for _, i := range b.r.Perm(len(b.Asked)) {
		scores := map[combination]float64{}
		for _, c := range b.choices[i] {
			scores[c] = b.Search.drawn[c] + b.here[c] + b.r.Float64()*c.cost()/3
			if b.Search.Recovers {
				scores[c] += c.rank()
			}
		}
		for _, c := range slices.SortedStableFunc(slices.Values(b.choices[i]), func(x, y combination) int { return cmp.Compare(scores[x], scores[y]) }) {
			f := b.fill(b.Asked[i], c, focus)
			f.At = at
			if f.Does(history.Permanent) && !b.mayCrash(f) {
				break
			}
			if b.fits(f) {
				b.count(c, f)
				return f, c, true
			}
		}
	}
	return Fault{}, combination{}, false
}

// count notes that a combination was drawn. In a live search a long fault counts for more, since it takes the time of several.
func (b *burster) count(c combination, f Fault) {
	weight := 1.0
	if b.Search.Recovers {
		weight = max(weight, float64(f.For)/float64(slices.Max(b.Search.Timeouts)))
	}
	// What comes late in a run is tried late, or never if the run fails first. So it may still open another run.
	shared := weight / float64(1+4*b.bursts)
	b.Search.drawn[c] += shared
	b.here[c] += weight - shared
}

func (b *burster) fits(f Fault) bool {
	if f.At+f.For > b.Duration || f.For > b.Search.Longest {
		return false
	}
	burst := b.schedule[b.first:]
	return LongestStretch(append(slices.Clip(burst), f), b.Duration) <= max(b.Search.Longest, LongestStretch(burst, b.Duration))
}

// mayCrash has no more nodes or servers down at once than were asked for, and kills none twice.
func (b *burster) mayCrash(f Fault) bool {
	onServer, earlier := b.Cluster.IsServer(f.Target), b.schedule
	if f.Replaced {
		earlier = earlier[b.first:]
	}
	again := func(g Fault) bool { return g.Does(history.Permanent) && g.Target == f.Target }
	return crashes(earlier, b.Cluster, onServer) < crashes(b.Asked, b.Cluster, onServer) && (b.Cluster.drawn(f.Target) || !slices.ContainsFunc(earlier, again))
}

func crashes(faults []Fault, cluster Cluster, ofServers bool) (count int) {
	for _, f := range faults {
		if f.Does(history.Permanent) && cluster.IsServer(f.Target) == ofServers {
			count++
		}
	}
	return count
}

// fill draws all that a combination leaves open, but for its time.
func (b *burster) fill(asked Fault, c combination, focus string) Fault {
	f := asked
	f.Target, f.When, f.Step = c.target, c.when, c.step
	if f.Step == laterStep {
		f.Step = anyOf(b.r, 2, 3, 3, 4, 5)
	}
	// Steering takes time, so faults that are to pile up go without it.
	mayGoUnaimed := asked.Target == "" && asked.moment(b.Cluster) == ""
	switch {
	case !b.Search.Overlaps || !mayGoUnaimed:
	case f.Does(history.Permanent):
		f.Target, f.When, f.Step = anyOf(b.r, Random, Eater, Eater), "", 0
	case b.r.IntN(4) > 0:
		f.Target, f.When, f.Step = anyOf(b.r, focus, focus, Random, Random, Eater), "", 0
	}
	if !f.Does(history.Permanent) {
		f.For = cmp.Or(c.length.draw(b.r), b.Search.Longest)
	}
	f = f.completed(drawing{Rand: b.r, cluster: b.Cluster, search: true})
	f.Replaced = b.Search.Replaces && f.Does(history.Permanent) && !b.Cluster.IsServer(f.Target)
	// A crash that was asked for has no other to make up for it, so it waits for as long as it takes.
	onlyCrash := b.Search.Opens && f.Does(history.Permanent)
	if (f.scenario(b.Cluster).steers || f.Target == Leader) && !onlyCrash {
		f.Within = b.Search.Within
	}
	if f.When == Renewal {
		f.Within += b.Cluster.Lease / 2
	}
	return f
}

// rolling turns a short fault on one of several servers into one on each of a majority in turn, all within one hold.
func (b *burster) rolling(f Fault, l length) (series []Fault) {
	servers := slices.Clone(b.Cluster.Names[b.Cluster.Nodes:])
	if f.Target != AnyServer || f.When != Held || l.side != wellUnder || len(servers) < 3 {
		return []Fault{f}
	}
	b.r.Shuffle(len(servers), func(i, j int) { servers[i], servers[j] = servers[j], servers[i] })
	for _, server := range servers[:len(servers)/2+1] {
		if f.At+f.For <= b.Duration {
			f.Target = server
			series = append(series, f)
		}
		f.At += f.For + between(b.r, l.timeout/10, l.timeout/2)
	}
	return series
}

// Near draws a span that is well under, just under, just over or several times one of those given.
func Near(r *rand.Rand, spans ...time.Duration) time.Duration {
	return length{anyOf(r, spans...), anyOf(r, sides...)}.draw(r)
}
