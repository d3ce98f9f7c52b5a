package explore

import (
	"cmp"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/impl/protocols"
	"github.com/dining-chaos/chaos/nemesis"
)

// A live search can make only some hundred faults. So it lists the combinations of kind, aim and length, and works through them.

// combination is a fault with no times yet.
type combination struct {
	fault  nemesis.Fault
	length length
}

// cost, from 1 to 3, puts off the combinations that are less likely to show anything. A silence does its harm by
// outlasting a timeout, and a restart by being over before one, while what the old process held is still in force.
func (c combination) cost() float64 {
	switch s := c.length.side; {
	case s == justUnder:
		return 3
	case (s == wellUnder) != c.fault.Is(nemesis.Restart):
		return 2
	}
	return 1
}

// aim is whom a fault hits, and when.
type aim struct {
	target string
	when   nemesis.Moment
	step   int
}

// laterStep stands for a step of an acquire that is drawn, after its first request.
const laterStep = 3

var (
	atNodes = []aim{
		{nemesis.Eater, "", 0}, {nemesis.Waiter, "", 0}, {nemesis.Waiter, nemesis.Held, 0}, {nemesis.Idle, "", 0}, {nemesis.Random, "", 0},
		{nemesis.Random, nemesis.Acquire, 0}, {nemesis.Random, nemesis.Acquire, laterStep}, {nemesis.Random, nemesis.Grant, 0},
		{nemesis.Random, nemesis.Renewal, 0}, {nemesis.Random, nemesis.Renewal, 2}, {nemesis.Random, nemesis.Release, 0}, {nemesis.Random, nemesis.Release, 2},
	}
	atServers = []aim{{nemesis.AnyServer, nemesis.Held, 0}, {nemesis.Leader, nemesis.Held, 0}, {nemesis.AnyServer, nemesis.Grant, 0}, {nemesis.AnyServer, "", 0}}
)

// aims lists the ways to aim a fault that keep what was asked of it. A server is killed for good
// only on request, since few locks promise to outlive that.
func aims(t *trial.Trial, asked nemesis.Fault) (list []aim) {
	all := atNodes
	switch target := asked.Target; {
	case t.Cluster.IsServer(target):
		all = atServers
	case target == nemesis.Eater || target == nemesis.Leader:
		all = []aim{{target, "", 0}, {target, nemesis.Renewal, 0}, {target, nemesis.Renewal, 2}}
	case target == "" && !asked.Is(nemesis.Crash) && !asked.Is(nemesis.LoseReply):
		all = slices.Concat(atNodes, atServers)
	}
	for _, a := range all {
		onTheWay := a.when != "" && a.when != nemesis.Held
		unfit := a.target == nemesis.Leader && asked.Target == "" && !t.Cluster.ServersElect ||
			onTheWay && t.System.Targets.NoNetwork ||
			a.when == nemesis.Renewal && t.Plan.Lease == 0 ||
			asked.Is(nemesis.LoseReply) && (!onTheWay || a.step == 2) ||
			asked.When != "" && a.when != asked.When
		if a.target = cmp.Or(asked.Target, a.target); !unfit && !slices.Contains(list, a) {
			list = append(list, a)
		}
	}
	if list == nil {
		return []aim{{asked.Target, asked.When, 0}}
	}
	return list
}

// length is a range of times, set against a timeout. The zero length is that of a fault which has none to vary.
type length struct {
	timeout time.Duration
	side
}

type side struct {
	name        string
	least, most float64 // times the timeout
}

var (
	wellUnder   = side{"well under", 0.02, 0.2}
	justUnder   = side{"just under", 0.8, 0.95}
	justOver    = side{"just over", 1.15, 1.5}
	severalOver = side{"several times", 2.5, 3.2}
	sides       = []side{wellUnder, justUnder, justOver, severalOver}
)

func (l length) String() string {
	if l.timeout == 0 {
		return ""
	}
	return l.name + " " + names.Short(l.timeout)
}

// undeclaredTimeout stands for the timeouts of a lock whose plan gives no lease.
const undeclaredTimeout = 2 * time.Second

// timeouts lists those that the plan knows, the longest last.
func timeouts(t *trial.Trial) []time.Duration {
	list := []time.Duration{cmp.Or(t.Plan.Lease, undeclaredTimeout)}
	if t.Plan.Lease == 0 || t.System.Suspicions {
		detector, _ := protocols.FirstTimeout(t.Plan.Detector, t.Plan.Heartbeat) // the trial has checked it
		list = append(list, detector)
	}
	slices.Sort(list)
	return slices.Compact(list)
}

func hasLength(kind string) bool {
	f := nemesis.Fault{Kind: kind}
	return !f.Is(nemesis.Crash) && !f.Is(nemesis.Reset) && !f.Is(nemesis.LoseReply)
}

// lengths leaves out "several times" for all but the longest timeout, since "well under" the next is much the same.
func lengths(kind string, timeouts []time.Duration) (list []length) {
	if !hasLength(kind) {
		return []length{{}}
	}
	for i, timeout := range timeouts {
		for _, s := range sides {
			if s != severalOver || i == len(timeouts)-1 {
				list = append(list, length{timeout, s})
			}
		}
	}
	return list
}

// lengthOf is the inverse of drawing from one of [lengths].
func lengthOf(kind string, d time.Duration, timeouts []time.Duration) length {
	if !hasLength(kind) {
		return length{}
	}
	for _, timeout := range timeouts {
		for _, s := range sides[:len(sides)-1] {
			if float64(d) < float64(timeout)*(s.most+0.04) { // a busy machine heals a fault late
				return length{timeout, s}
			}
		}
	}
	return length{timeouts[len(timeouts)-1], severalOver}
}
