package nemesis

import (
	"math/rand/v2"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
)

// lasting says whether a kind of fault takes a duration, Fault.For.
type lasting uint8

const (
	always lasting = iota
	maybe
	never
)

type kind struct {
	names.Entry
	target  string // the default
	lasts   lasting
	network bool
	// extra keeps the kind out of "all", which means the same in every release and on every network.
	extra, needsPackets bool
	// holdAfter keeps the victim eating this long after the fault, for a fault that does its harm as it ends.
	holdAfter time.Duration
	// draw, if set, fills in the fields that only this kind has. nth counts the earlier faults of the kind.
	draw func(f *Fault, nth int, cluster Cluster, r *rand.Rand)
	// inject applies the fault to victim, and reports false if it would have no effect there.
	inject func(in *Injector, f *activeFault, victim history.Node) bool
}

// skipped says why inject may find nothing to act on.
func (k kind) skipped() string {
	switch {
	case k.network:
		return "there was no link between two live nodes for it to act on"
	case k.lasts == always:
		return "its target was down"
	}
	return "its target was down, or was the last live node"
}

const none, all = "none", "all"

// usualTimeout is the default detector's timeout. The lengths of faults are drawn from it, and not from the plan's
// timeout, so that plans which differ only in their detector meet the same faults.
const usualTimeout = 250 * time.Millisecond

var kinds = []kind{
	{
		Entry:  names.Entry{Name: string(Crash), Param: "TARGET", About: "SIGKILL for good, by default of a node that holds the lock"},
		target: Eater, lasts: never, inject: (*Injector).crash,
	},
	{
		Entry:  names.Entry{Name: string(Restart), Param: "TARGET", About: "SIGKILL, and later a new process that remembers nothing"},
		target: Eater, lasts: maybe, inject: (*Injector).restart,
		draw: func(f *Fault, nth int, cluster Cluster, r *rand.Rand) {
			if f.Wipe && f.When == "" && len(cluster.Conflicts) > 0 { // only a holder can show what the server has lost
				f.When = Held
			}
			if (nth%2 == 1) != (cluster.leasedServer(f.Target) || f.Wipe) { // back before anyone suspects it, or before the holder's lease runs out
				f.For = min(f.For, between(r, time.Millisecond, usualTimeout/2))
			}
		},
	},
	{
		Entry:  names.Entry{Name: string(Pause), Param: "TARGET", About: "SIGSTOP and SIGCONT, by default of a node that holds the lock"},
		target: Eater, inject: (*Injector).pause,
	},
	{
		Entry:  names.Entry{Name: string(Partition), Param: "SHAPE", About: "stalls the links across a cut; a shape is drawn unless given"},
		target: Random, network: true, inject: (*Injector).partition, draw: drawShape,
	},
	{
		Entry:  names.Entry{Name: string(Delay), Param: "TARGET", About: "spikes with jitter on one node's links, some above the detector's timeout"},
		target: Random, network: true, inject: (*Injector).delay,
		draw: func(f *Fault, nth int, _ Cluster, r *rand.Rand) {
			f.Delay = between(r, usualTimeout*3/2, usualTimeout*3)
			if nth%2 == 1 {
				f.Delay = between(r, usualTimeout/10, usualTimeout/2)
			}
			f.Jitter = (f.Delay / 4).Round(time.Millisecond)
		},
	},
	{
		Entry:  names.Entry{Name: string(Reset), Param: "TARGET", About: "cuts one node's connections while bytes are in flight"},
		target: Random, lasts: maybe, network: true, holdAfter: usualTimeout, inject: (*Injector).reset,
		draw: func(f *Fault, _ int, _ Cluster, r *rand.Rand) {
			f.For = min(f.For, between(r, 10*time.Millisecond, 60*time.Millisecond))
		},
	},
	{
		Entry:  names.Entry{Name: string(Clog), Param: "TARGET", About: "stalls links near one node one by one, and frees them in another order"},
		target: Random, network: true, inject: (*Injector).clog,
	},
	{
		Entry:  names.Entry{Name: string(Loss), Param: "TARGET", About: "drops some of one node's packets; needs --network packets"},
		target: Random, network: true, extra: true, needsPackets: true, inject: (*Injector).loss,
		draw: func(f *Fault, _ int, _ Cluster, r *rand.Rand) { f.Loss = float64(10+r.IntN(41)) / 100 },
	},
	{
		Entry:  names.Entry{Name: string(LoseReply), Param: "TARGET", About: "cuts a node's connections once a request has been acted on, before the reply arrives"},
		target: Random, lasts: maybe, network: true, extra: true, inject: (*Injector).loseReply,
		draw: func(f *Fault, nth int, cluster Cluster, _ *rand.Rand) {
			if f.For = min(f.For, time.Millisecond); f.When == "" && !cluster.Kept {
				f.When = []Moment{Grant, Release, Acquire}[nth%3]
			}
		},
	},
}

// List describes what the nemesis setting takes.
func List() []names.Entry {
	list := []names.Entry{{Name: none, About: "no faults"}}
	for _, k := range kinds {
		list = append(list, k.Entry)
		if Kind(k.Name) == Partition {
			for _, s := range shapes {
				list = append(list, names.Entry{Name: "partition:" + s.Name, Param: "TARGET", About: s.About})
			}
		}
	}
	return append(list, names.Entry{Name: all, About: "one fault of every kind but loss and lose-reply"})
}
