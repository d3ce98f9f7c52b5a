package nemesis

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/impl/guarded"
)

// Parse reads a nemesis such as "crash+partition:halves+reset@grant" into faults that have
// no times yet. Commas serve as plus signs.
func Parse(spec string) ([]Fault, error) {
	choices := append(names.Entries(kinds), names.Entry{Name: all}, names.Entry{Name: none})
	var asked []Fault
	for term := range strings.SplitSeq(strings.ReplaceAll(spec, ",", "+"), "+") {
		term, when, err := cutMoment(term)
		if err != nil {
			return nil, err
		}
		entry, param, err := names.Pick("nemesis", term, choices)
		if err != nil {
			return nil, err
		}
		switch entry.Name {
		case none:
		case all:
			for _, k := range kinds {
				if !k.extra {
					asked = append(asked, Fault{Kind: k.Name, When: when})
				}
			}
		case string(Partition):
			f, err := parsePartition(param)
			if err != nil {
				return nil, err
			}
			f.When = when
			asked = append(asked, f)
		default:
			asked = append(asked, Fault{Kind: entry.Name, Target: param, When: when})
		}
	}
	return asked, nil
}

func parsePartition(param string) (Fault, error) {
	if param == "" || (Cluster{}).drawn(param) {
		return Fault{Kind: string(Partition), Target: param}, nil
	}
	s, target, err := names.Pick("partition shape", param, shapes)
	return Fault{Kind: string(Partition), Shape: s.Name, Target: target}, err
}

// Draw gives times to the faults that Parse returned. The schedule starts in the first third of duration and is
// healed by its end. If duration allows, each fault lasts longer than the default detector's timeout and the
// lease.
func Draw(asked []Fault, cluster Cluster, duration, lease time.Duration, seed uint64) []Fault {
	if len(asked) > 1 && lease > 0 && duration >= Room(asked, lease) {
		return drawInTurns(asked, cluster, duration, lease, seed)
	}
	const tries = 3000 // after which the run will say which kind had no effect
	fewest, redraws := cluster.fewestToUnlink(), stream(seed, "redraw")
	schedule := drawFreely(asked, cluster, duration, lease, seed)
	for try := 0; try < tries && fewest > 0 && !cluster.everyKindStrikes(schedule, duration, fewest); try++ {
		schedule = drawFreely(asked, cluster, duration, lease, redraws.Uint64())
	}
	return schedule
}

// drawFreely draws each kind's faults without regard to the others, so they may overlap.
func drawFreely(asked []Fault, cluster Cluster, duration, lease time.Duration, seed uint64) []Fault {
	schedule := []Fault{}
	least := max(duration/12, 2*usualTimeout)
	most := 2 * least
	if lease*3/2 > least {
		least, most = lease*3/2, lease*7/4
	}
	// Many kinds get one fault each, spread out; a few get several.
	manyKinds := len(asked) > 2
	first := stream(seed, "opener").IntN(max(len(asked), 1))
	repeats := map[string]int{}
	for i, f := range asked {
		k := f.kind()
		repeats[k.Name]++
		r := stream(seed, fmt.Sprint("draw ", k.Name, repeats[k.Name]))
		last := max(duration-most, duration/12)
		if !manyKinds || i == first {
			last = min(last, duration/3)
		}
		f.Target, f.At = f.target(), between(r, duration/12, last)
		for nth := 0; ; nth++ {
			g := f
			g.cutOffHolder(asked[i], nth, lease)
			if k.lasts != never {
				g.For = min(between(r, least, most), duration-f.At)
			}
			if k.draw != nil {
				k.draw(&g, nth, cluster, r)
			}
			schedule = append(schedule, g)
			f.At = g.latest(duration) + g.For + between(r, duration/24, duration/6)
			if manyKinds || k.lasts == never || f.At+least > duration {
				break
			}
		}
	}
	slices.SortStableFunc(schedule, byTime)
	return schedule
}

// cutOffHolder aims the first of the partitions that were asked for with no target at a holder, if there is a lease. That is the
// partition that tests a lease, and a lock must not pass by being missed.
func (f *Fault) cutOffHolder(asked Fault, nth int, lease time.Duration) {
	switch {
	case !asked.Is(Partition):
	case asked.When != "" || asked.Target == Waiter || asked.Target == Idle: // most other shapes could spare the node that it is aimed at
		f.Shape = cmp.Or(f.Shape, "isolate")
	case lease > 0 && nth == 0 && asked.Target == "":
		f.Target, f.Shape = Eater, cmp.Or(f.Shape, "isolate")
	}
}

// Room is the shortest duration in which the faults can come one after another, and each outlast the lease.
func Room(asked []Fault, lease time.Duration) time.Duration {
	return time.Duration(max(len(asked), 1)) * max(3*lease, 4*usualTimeout)
}

// drawInTurns draws faults that do not overlap, since one can hide another. After a holder's crash nobody eats
// until its lease ends, so a pause would find no holder. During a partition, nobody could take over a paused
// holder's lock.
func drawInTurns(asked []Fault, cluster Cluster, duration, lease time.Duration, seed uint64) (schedule []Fault) {
	const maxRounds = 4
	r := stream(seed, "turns")
	rounds := int(min(duration/Room(asked, lease), maxRounds))
	turn := duration / time.Duration(rounds*len(asked))
	var start time.Duration
	for nth := range rounds {
		for _, i := range r.Perm(len(asked)) {
			f, k := asked[i], asked[i].kind()
			f.Target, f.At = f.target(), start+between(r, turn/12, turn/3)
			f.cutOffHolder(asked[i], nth, lease)
			if k.lasts != never {
				f.For = between(r, turn/2, turn*7/12)
			}
			if k.draw != nil {
				k.draw(&f, nth, cluster, r)
			}
			if start += turn.Truncate(time.Millisecond); nth == 0 || k.lasts != never {
				schedule = append(schedule, f)
			}
		}
	}
	return schedule
}

// CheckRoom refuses a duration in which no drawn fault could outlast the lease. Such a run would pass without ever
// testing what happens when a lease expires.
func CheckRoom(asked []Fault, duration, lease time.Duration) error {
	least := (lease * 5 / 3).Round(time.Millisecond) // 1.5 leases, after the first twelfth
	if duration < least && slices.ContainsFunc(asked, func(f Fault) bool { return f.kind().lasts == always }) {
		return fmt.Errorf("%v has no room for a fault that outlasts the lease of %v; give at least %v, or a shorter --lease", duration, lease, least)
	}
	return nil
}

// CheckAsked refuses a schedule that lacks one of the faults asked for, since the run would claim to pass a fault
// that never happened. It accepts an empty schedule, whose run gets the verdict unknown.
func CheckAsked(asked, schedule []Fault) error {
	for _, want := range asked {
		if len(schedule) > 0 && !slices.ContainsFunc(schedule, func(f Fault) bool {
			return f.Is(Kind(want.Kind)) && (want.Shape == "" || strings.EqualFold(want.Shape, cmp.Or(f.Shape, "isolate")))
		}) {
			return fmt.Errorf("it asks for %s, and the list of faults has none: remove the key nemesis to run that list, or the key faults to draw a new one",
				strings.TrimSuffix(want.Kind+":"+want.Shape, ":"))
		}
	}
	return nil
}

// between draws a whole number of milliseconds, so that a plan reads well.
func between(r *rand.Rand, least, most time.Duration) time.Duration {
	return (least + time.Duration(r.Int64N(int64(max(most-least, 1))))).Truncate(time.Millisecond)
}

func stream(seed uint64, purpose string) *rand.Rand {
	return guarded.Stream(seed, purpose, 0)
}
