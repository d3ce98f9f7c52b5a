package explore

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/harness/plan"
	"github.com/dining-chaos/chaos/impl/guarded"
	"github.com/dining-chaos/chaos/nemesis"
)

// liveDraw draws the plans of a live search, one after another. The graph stays as it was given, since a program may be made for it.
type liveDraw struct {
	base     plan.Plan
	trial    *trial.Trial // of base
	timeouts []time.Duration
	kinds    [][]combination // by the kind that was asked for
	drawn    map[*combination]int
	crashes  int // of nodes, as many as --nemesis names
	runs     uint64
	r        *rand.Rand
}

func newLiveDraw(base plan.Plan) (*liveDraw, error) {
	t, err := trial.New(base)
	if err != nil {
		return nil, err
	}
	d := &liveDraw{base: base, trial: t, timeouts: timeouts(t), drawn: map[*combination]int{}}
	for _, asked := range d.askedFor() {
		if asked.Is(nemesis.Crash) && !t.Cluster.IsServer(asked.Target) {
			d.crashes++
		}
		var list []combination
		for _, a := range aims(t, asked) {
			for _, l := range lengths(asked.Kind, d.timeouts) {
				c := combination{asked, l}
				if c.fault.Target, c.fault.When, c.fault.Step = a.target, a.when, a.step; d.allowed(c) {
					list = append(list, c)
				}
			}
		}
		if list != nil {
			d.kinds = append(d.kinds, list)
		}
	}
	return d, nil
}

func (d *liveDraw) askedFor() []nemesis.Fault {
	if d.base.Faults != nil {
		return nil
	}
	asked, _ := nemesis.Parse(cmp.Or(d.base.Nemesis, "all+lose-reply+loss")) // the trial has checked it
	return slices.DeleteFunc(asked, func(f nemesis.Fault) bool {
		return d.base.Nemesis == "" && f.Network() && d.trial.System.Targets.NoNetwork
	})
}

// namedKinds lists the kinds of fault that a single run with the given --nemesis would have. A search must try no fewer.
func (d *liveDraw) namedKinds() (kinds []string) {
	if d.base.Nemesis == "" || d.base.Faults != nil {
		return nil
	}
	for _, f := range d.trial.Plan.Faults {
		kinds = append(kinds, f.Kind)
	}
	return slices.Compact(slices.Sorted(slices.Values(kinds)))
}

// allowed reports whether the system takes such a fault, and the duration, if one was given, has room for it.
func (d *liveDraw) allowed(c combination) bool {
	p := d.base
	d.r = guarded.Stream(0, "try", history.Nobody)
	p.Nemesis, p.Faults, p.Duration = "", []nemesis.Fault{d.fill(c)}, d.span()
	_, err := trial.New(p)
	return err == nil
}

// span is the time in which a run's faults come. It is long beside the calm tail that each run needs.
func (d *liveDraw) span() time.Duration { return cmp.Or(d.base.Duration, 8*d.longestTimeout()) }

func (d *liveDraw) longestTimeout() time.Duration { return d.timeouts[len(d.timeouts)-1] }

// next returns the plan of the next seed. It is base itself if the system refuses all that is drawn.
func (d *liveDraw) next() plan.Plan {
	base := d.base
	base.Seed = new(*d.trial.Plan.Seed + d.runs)
	if d.runs++; d.runs == 1 && wasRun(base) {
		return base
	}
	d.r = guarded.Stream(*base.Seed, "explore live", history.Nobody)
	for _, change := range []func(*plan.Plan){d.drawFaults, d.drawLoad} {
		for range redraws {
			p := base
			change(&p)
			if _, err := trial.New(p); err == nil {
				base = p
				break
			}
		}
	}
	return base
}

// wasRun reports whether a plan is one that a run has saved. A search then begins with that very run, so that it can be shrunk.
func wasRun(p plan.Plan) bool {
	return p.Lower != "" && p.Heartbeat != 0 && p.StartTimeout != 0 && p.Latency != nil
}

func (d *liveDraw) drawLoad(p *plan.Plan) {
	if !trial.Dines(d.trial.System) || d.trial.Promise.Is(history.Leader) {
		return
	}
	long := fmt.Sprint("long-holds:", d.longestTimeout()*5/4)
	p.Workload = cmp.Or(p.Workload, anyOf(d.r, []string{"uniform", "uniform", "uniform", "crowds", long}))
	p.Eat = cmp.Or(p.Eat, new(anyOf(d.r, []time.Duration{2, 5, 20})*time.Millisecond))
	p.Think = cmp.Or(p.Think, new(anyOf(d.r, []time.Duration{1, 10, 50})*time.Millisecond))
}

// drawFaults fills a run with faults of one or two kinds. With more, one of them would too often have no effect, and leave the run unknown.
func (d *liveDraw) drawFaults(p *plan.Plan) {
	if len(d.kinds) == 0 {
		return
	}
	kinds := slices.Clone(d.kinds)
	d.r.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
	slices.SortStableFunc(kinds, func(a, b []combination) int { return cmp.Compare(d.coverage(a), d.coverage(b)) })
	kinds = kinds[:min(len(kinds), 2)]

	var faults []nemesis.Fault
	var last *combination
	at, end := d.between(200*time.Millisecond, 600*time.Millisecond), time.Duration(0)
	for quick := false; len(faults) < nemesis.MaxFaults; {
		fits := func(c *combination) bool { return d.fits(c, faults, at, quick) }
		if !quick || last == nil || !fits(last) || d.r.IntN(2) == 0 { // otherwise the same again, at once
			last = d.leastDrawn(kinds, fits)
		}
		if last == nil && quick {
			at, quick = end+d.between(0, d.longestTimeout()/4), false
			continue
		} else if last == nil {
			break
		}
		d.drawn[last]++
		f := d.fill(*last)
		f.At = at
		faults = append(faults, d.rolling(f, last.length)...)
		f = faults[len(faults)-1]
		at, end = f.At, f.At+f.Within+f.For
		// The next fault may meet a system that is still getting over this one. After a kill it would find no holder for a lease.
		killed := (f.Is(nemesis.Crash) || f.Is(nemesis.Restart)) && !d.trial.Cluster.IsServer(f.Target)
		if quick = !killed && d.r.IntN(3) == 0; quick {
			at += f.For + d.between(20*time.Millisecond, 200*time.Millisecond)
		} else if at = end + d.between(10*time.Millisecond, d.longestTimeout()/4); killed {
			at += d.trial.Plan.Lease
		}
	}
	if faults != nil {
		p.Nemesis, p.Faults = "", faults
		p.Duration = cmp.Or(p.Duration, max(min(end, d.span()), d.trial.Plan.Duration/3))
	}
}

// rolling turns a short fault on one of several servers into one on each of a majority in turn, all within one hold.
func (d *liveDraw) rolling(f nemesis.Fault, l length) (series []nemesis.Fault) {
	cluster := d.trial.Cluster
	servers := slices.Clone(cluster.Names[cluster.Nodes:])
	if f.Target != nemesis.AnyServer || f.When != nemesis.Held || l.side != wellUnder || len(servers) < 3 {
		return []nemesis.Fault{f}
	}
	d.r.Shuffle(len(servers), func(i, j int) { servers[i], servers[j] = servers[j], servers[i] })
	for _, f.Target = range servers[:len(servers)/2+1] {
		series = append(series, f)
		if f.At += f.For + d.between(l.timeout/10, l.timeout/2); f.At+f.For > d.span() {
			break
		}
	}
	return series
}

// coverage is how often each combination of a kind has been drawn, on average.
func (d *liveDraw) coverage(kind []combination) (mean float64) {
	for i := range kind {
		mean += float64(d.drawn[&kind[i]]) / float64(len(kind))
	}
	return mean
}

func (d *liveDraw) leastDrawn(kinds [][]combination, fits func(*combination) bool) (best *combination) {
	var least float64
	for _, kind := range kinds {
		for i := range kind {
			c := &kind[i]
			if score := float64(d.drawn[c]) + d.r.Float64()*c.cost()/3; fits(c) && (best == nil || score < least) {
				best, least = c, score
			}
		}
	}
	return best
}

// fits reports whether a combination may come next. A run's calm tail grows with its longest time under
// faults, so only one run in three has the longest ones, and those that come in quick succession are short.
func (d *liveDraw) fits(c *combination, earlier []nemesis.Fault, at time.Duration, quick bool) bool {
	longest := time.Duration(float64(c.length.timeout)*c.length.most) + 60*time.Millisecond
	switch {
	case at+longest > d.span(), c.length.side == severalOver && d.runs%3 != 2:
		return false
	case c.fault.Is(nemesis.Crash):
		return d.mayCrash(c.fault, earlier)
	case quick:
		f := c.fault
		f.At, f.For = at, longest
		f.Within = d.patienceFor(f)
		return nemesis.LongestStretch(append(slices.Clip(earlier), f), d.span()) <= max(2*d.longestTimeout(), nemesis.LongestStretch(earlier, d.span()))
	}
	return true
}

// mayCrash kills no second server. It leaves enough nodes to fill the lock and wait for it, unless --nemesis names more crashes.
func (d *liveDraw) mayCrash(f nemesis.Fault, earlier []nemesis.Fault) bool {
	cluster, crashes := d.trial.Cluster, 0
	for _, g := range earlier {
		if g.Is(nemesis.Crash) && cluster.IsServer(g.Target) == cluster.IsServer(f.Target) {
			crashes++
		}
	}
	switch {
	case crashes == 0:
		return true
	case cluster.IsServer(f.Target):
		return false
	case slices.Contains(cluster.Names, f.Target):
		return crashes < d.crashes && !slices.ContainsFunc(earlier, func(g nemesis.Fault) bool { return g.Is(nemesis.Crash) && g.Target == f.Target })
	}
	return crashes < d.crashes || cluster.Nodes-crashes > d.trial.Promise.Holders()+1
}

// fill draws all that a combination leaves open, but for its time.
func (d *liveDraw) fill(c combination) nemesis.Fault {
	f, l := c.fault, c.length
	f.For = d.between(time.Duration(float64(l.timeout)*l.least), time.Duration(float64(l.timeout)*l.most))
	if f.Step == laterStep {
		f.Step = anyOf(d.r, []int{2, 3, 3, 4, 5})
	}
	switch {
	case f.Is(nemesis.Crash):
		f.For = 0
	case f.Is(nemesis.Delay):
		f.Delay = f.For
	case f.Is(nemesis.Loss):
		f.Loss = anyOf(d.r, []float64{0.1, 0.3, 0.5})
	case f.Is(nemesis.Reset):
		f.For = d.between(time.Millisecond, 50*time.Millisecond)
	case f.Is(nemesis.Partition) && f.Shape == "":
		shapes := []string{"isolate", "isolate", "isolate", "one-way"}
		if f.Target == nemesis.Random && f.When == "" || d.trial.Cluster.IsServer(f.Target) {
			shapes = []string{"isolate", "one-way", "halves", "bridge", "edge"}
		} else if f.When == nemesis.Grant || f.Step == 2 { // what a node sends is all that one-way cuts
			shapes = shapes[:1]
		}
		f.Shape = anyOf(d.r, shapes)
	}
	f.Within = d.patienceFor(f)
	return f
}

// patienceFor is how long a fault may wait for its moment.
func (d *liveDraw) patienceFor(f nemesis.Fault) time.Duration {
	p := d.trial.Plan
	wait := max(500*time.Millisecond, p.Lease/4) + 20*p.LongestLatency() + time.Duration(p.Nodes)**p.Eat
	switch {
	case f.When == nemesis.Renewal:
		return wait + p.Lease/2
	case f.When != "" || f.Target == nemesis.Eater || f.Target == nemesis.Waiter || f.Target == nemesis.Idle || f.Target == nemesis.Leader:
		return wait
	}
	return 0
}

// between draws whole milliseconds, so that a plan reads well.
func (d *liveDraw) between(least, most time.Duration) time.Duration {
	return max(least.Truncate(time.Millisecond)+upTo(d.r, most-least), time.Millisecond)
}
