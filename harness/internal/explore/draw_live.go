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
	base   plan.Plan
	trial  *trial.Trial // of base
	drawer nemesis.Drawer
	r      *rand.Rand
	runs   uint64
	// sinceSized counts the runs that have been drawn with the present lease.
	sinceSized int
	// ends is when the search is to start no more runs. It is zero if only their number is given.
	ends time.Time
	learned
}

// undeclaredTimeout stands for the timeouts of a lock whose lease is not known.
const undeclaredTimeout = 2 * time.Second

func newLiveDraw(base plan.Plan) (*liveDraw, error) {
	t, err := trial.New(base)
	if err != nil {
		return nil, err
	}
	p := t.Plan
	timeouts := []time.Duration{cmp.Or(p.Lease, undeclaredTimeout)}
	if p.Lease == 0 || t.System.Suspicions {
		timeouts = rising(timeouts[0], scalesOf(t).timeout)
	}
	timeout := slices.Max(timeouts)
	search := &nemesis.Search{
		Timeouts: timeouts, Reactions: []time.Duration{80 * time.Millisecond}, Bursts: []int{1, 1, 1, 2, 3}, Gap: timeout / 4,
		Within:   max(500*time.Millisecond, p.Lease/4) + 20*p.LongestLatency() + time.Duration(p.Nodes)*p.Eat,
		Recovers: len(t.Cluster.Conflicts) > 0,
	}
	// The duration is long beside the time that a run takes to start and to end.
	d := &liveDraw{base: base, trial: t, drawer: nemesis.Drawer{Cluster: t.Cluster, Duration: cmp.Or(base.Duration, 8*timeout), Search: search}}
	d.drawer.Asked = d.askedFor()
	d.usesLinks = !t.Cluster.External || d.hasServers() || d.namesKinds() && slices.ContainsFunc(d.drawer.Asked, nemesis.Fault.NeedsLinks)
	return d, nil
}

// askedFor lists the faults that --nemesis names, or else those of each kind that the system accepts.
func (d *liveDraw) askedFor() []nemesis.Fault {
	if d.base.Faults != nil {
		return nil
	}
	if d.base.Nemesis != "" {
		asked, _ := d.trial.Asked() // the trial has checked it
		return asked
	}
	every, _ := nemesis.Parse(nemesis.All, d.trial.Cluster)
	return slices.DeleteFunc(every, func(f nemesis.Fault) bool {
		p := d.base
		p.Nemesis, p.Duration = f.Kind, 0
		_, err := trial.New(p)
		return err != nil
	})
}

func (d *liveDraw) hasServers() bool { return len(d.trial.Cluster.Names) > d.trial.Cluster.Nodes }

func (d *liveDraw) namesKinds() bool {
	return d.base.Nemesis != "" && !nemesis.NamesAll(d.base.Nemesis)
}

// namedKinds lists the kinds of fault that a single run with the given --nemesis would have. A search must try no fewer.
func (d *liveDraw) namedKinds() []string {
	if d.base.Nemesis == "" || d.base.Faults != nil {
		return nil
	}
	return kindsOf(d.trial.Plan.Faults)
}

// cannotAct lists the kinds that are left out since the nodes do not use the harness's links. One that was named is drawn all the same.
func (d *liveDraw) cannotAct() []string {
	if d.usesLinks || d.namesKinds() {
		return nil
	}
	asked := d.drawer.Asked
	if cluster := d.trial.Cluster; cluster.NoNetwork && d.base.Faults == nil { // `all` has left them out already
		cluster.NoNetwork = false
		asked, _ = nemesis.Parse(nemesis.All, cluster)
	}
	return kindsOf(slices.DeleteFunc(slices.Clone(asked), func(f nemesis.Fault) bool { return !f.NeedsLinks() }))
}

// canAct lists the faults that are drawn.
func (d *liveDraw) canAct() []nemesis.Fault {
	leftOut := d.cannotAct()
	return slices.DeleteFunc(slices.Clone(d.drawer.Asked), func(f nemesis.Fault) bool { return slices.Contains(leftOut, f.Kind) })
}

func kindsOf(faults []nemesis.Fault) (kinds []string) {
	for _, f := range faults {
		kinds = append(kinds, f.Kind)
	}
	return slices.Compact(slices.Sorted(slices.Values(kinds)))
}

func (d *liveDraw) longestTimeout() time.Duration { return slices.Max(d.drawer.Search.Timeouts) }

// next returns the plan of the next seed. It is base itself if the system refuses all that is drawn.
func (d *liveDraw) next() plan.Plan {
	base := d.base
	base.Seed = new(d.trial.Plan.Seed + d.runs)
	d.runs++
	d.sinceSized++
	if d.runs == 1 && wasRun(base) {
		return base
	}
	d.r = guarded.Stream(*base.Seed, "explore live", history.Nobody)
	for _, change := range append(d.changes(), d.allowForLongWaits, d.trustStops) {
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

// changes says what the next run is for. Some have no fault, since a fault excuses a long wait or a lost lock, and
// since a run with faults is mostly steered, which leaves the load little time.
func (d *liveDraw) changes() []func(*plan.Plan) {
	const round, longHoldEvery = 6, 4 * 6
	cluster, faultless := d.trial.Cluster, len(d.drawer.Asked) == 0
	// The runs with faults come first, since they show the most.
	place := d.sinceSized + 1
	if faultless {
		place = d.sinceSized + round - 2
	}
	switch {
	case d.base.Faults != nil:
		return []func(*plan.Plan){d.drawLoad, d.drawFeatures}
	case d.runs == 1 && cluster.Expires && cluster.Lease == 0 && slices.ContainsFunc(d.canAct(), nemesis.Fault.Silences):
		return []func(*plan.Plan){d.findLease}
	case place%longHoldEvery == round && cluster.Lease > 0 && len(cluster.Conflicts) > 0 && d.base.Duration == 0 && d.longHold() >= 2*cluster.Lease:
		return []func(*plan.Plan){noFaults, d.holdForDozensOfLeases, d.addSmallLatency}
	case place%(2*round) == round+1 && len(cluster.Conflicts) > 0:
		return []func(*plan.Plan){noFaults, d.drawLongHolds, d.drawLoad}
	case faultless || place%(2*round) == 0 && len(cluster.Conflicts) > 0:
		return []func(*plan.Plan){noFaults, d.drawLoad, d.drawFeatures}
	}
	return []func(*plan.Plan){d.drawFaults, d.drawLoad, d.drawFeatures}
}

// wasRun reports whether a plan is one that a run has saved. A search then begins with that very run, so that it can be shrunk.
func wasRun(p plan.Plan) bool {
	return p.Lower != "" && p.Heartbeat != 0 && p.StartTimeout != 0 && p.Latency != nil
}

// findLease keeps one holder silent until the lock passes on.
func (d *liveDraw) findLease(p *plan.Plan) {
	drawer := nemesis.Drawer{Cluster: d.trial.Cluster, Duration: cmp.Or(p.Duration, time.Second)}
	drawer.Asked = []nemesis.Fault{anyOf(d.r, slices.DeleteFunc(d.canAct(), func(f nemesis.Fault) bool { return !f.Silences() }))}
	p.Nemesis, p.Faults, p.Duration, p.StopEarly = "", drawer.Draw(d.r.Uint64())[:1], drawer.Duration, true
}

// noFaults keeps the calm tail, which is the only time in which a lock can be seen to starve a node under load.
func noFaults(p *plan.Plan) {
	p.Nemesis, p.Duration = nemesis.None, cmp.Or(p.Duration, time.Second)
}

// longHold is long enough to show renewals that each fall a little further behind, if the search has the time.
func (d *liveDraw) longHold() time.Duration {
	const leases = 30
	if d.ends.IsZero() {
		return leases * d.trial.Plan.Lease
	}
	return min(leases*d.trial.Plan.Lease, time.Until(d.ends).Truncate(time.Second))
}

func (d *liveDraw) holdForDozensOfLeases(p *plan.Plan) {
	p.Duration, p.LongHold, p.StopEarly = 100*time.Millisecond, cmp.Or(p.LongHold, d.longHold()), true
}

// addSmallLatency is no more than that within a country, so that no sound setting of a server's timeouts is too short for it.
func (d *liveDraw) addSmallLatency(p *plan.Plan) {
	if d.usesLinks && p.Get("latency-matrix") == "" {
		p.Latency = cmp.Or(p.Latency, new(min(d.trial.Plan.Lease/100, 20*time.Millisecond).Round(time.Millisecond)))
	}
}

func (d *liveDraw) releases() bool {
	return d.trial.System.ServesLock() && !d.trial.Promise.Spec().HolderNeverReleases
}

// drawLongHolds gives a load that has its long holds before the duration ends.
func (d *liveDraw) drawLongHolds(p *plan.Plan) {
	if long := d.longestTimeout() * 5 / 4; d.releases() && p.Workload == "" {
		p.Workload, p.Duration = fmt.Sprint("long-holds:", long), cmp.Or(d.base.Duration, 2*long)
	}
}

func (d *liveDraw) drawLoad(p *plan.Plan) {
	if !d.releases() {
		return
	}
	p.Workload = cmp.Or(p.Workload, anyOf(d.r, []string{"uniform", "uniform", "crowds"}))
	p.Eat = cmp.Or(p.Eat, new(anyOf(d.r, []time.Duration{2, 5, 20})*time.Millisecond))
	p.Think = cmp.Or(p.Think, new(anyOf(d.r, []time.Duration{1, 10, 50})*time.Millisecond))
}

func (d *liveDraw) drawFeatures(p *plan.Plan) { drawFeatures(d.r, d.supports, d.base, p) }

// drawFaults fills a run with faults of the one or two kinds that have been tried least. With more,
// one of them would too often have no effect, and leave the run unknown.
func (d *liveDraw) drawFaults(p *plan.Plan) {
	drawer, asked := d.drawer, d.canAct()
	drawer.Cluster.NoNetwork = drawer.Cluster.NoNetwork || !d.usesLinks && !slices.ContainsFunc(asked, nemesis.Fault.NeedsLinks)
	// Nodes that keep the lock among themselves may rightly count on a dead one to stay dead.
	clients := d.hasServers() || d.seen && !d.usesLinks
	drawer.Search.Replaces = drawer.Search.Recovers && (clients || slices.ContainsFunc(asked, nemesis.Fault.Restarts))
	d.r.Shuffle(len(asked), func(i, j int) { asked[i], asked[j] = asked[j], asked[i] })
	slices.SortStableFunc(asked, func(a, b nemesis.Fault) int { return cmp.Compare(drawer.Coverage(a), drawer.Coverage(b)) })
	var kinds []string
	drawer.Asked = slices.DeleteFunc(asked, func(f nemesis.Fault) bool {
		if len(kinds) < 2 && !slices.Contains(kinds, f.Kind) {
			kinds = append(kinds, f.Kind)
		}
		return !slices.Contains(kinds, f.Kind)
	})
	// The time to see a node starve grows with a run's longest time under faults, so only one run in three has the longest ones.
	drawer.Search.Longest = 2 * d.longestTimeout()
	if d.runs%3 == 0 {
		drawer.Search.Longest *= 2
	}
	faults := drawer.Draw(d.r.Uint64())
	if len(faults) == 0 {
		return
	}
	var end time.Duration
	for _, f := range faults {
		end = max(end, f.At+f.Within+f.For)
	}
	p.Nemesis, p.Faults = "", faults
	p.Duration = cmp.Or(p.Duration, max(min(end, drawer.Duration), time.Second))
	// Now and then a run keeps its calm tail, for a node that gets its turn when the others rest, but starves once they ask.
	p.StopEarly = p.StopEarly || drawer.Search.Recovers && d.runs%10 != 0
}
