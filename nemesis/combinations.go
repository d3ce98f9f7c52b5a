package nemesis

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
)

// combination is one way in which a search can draw a fault.
type combination struct {
	kind, shape string
	aim
	length length
}

// laterStep stands for a step of an acquire that is drawn, after its first request.
const laterStep = 3

// cost, from 1 to 3, puts off the combinations that are less likely to show anything. A silence does its harm by
// outlasting a timeout, and a restart by being over before one, while what the old process held is still in force.
func (c combination) cost() float64 {
	switch {
	case c.length.side == justUnder:
		return 3
	case (c.length.side == wellUnder) != Fault{Kind: c.kind}.Restarts():
		return 2
	}
	return 1
}

// rank, from 0 to 1, orders the combinations of a live search, in which each takes seconds. A lock's promise is about its holder, and
// after that its waiters. A fault that is left to chance meets one of those only sometimes. Of two lengths that do alike, the shorter comes first.
func (c combination) rank() float64 {
	rank := c.cost() / 6
	if c.length.side == severalOver {
		rank += 0.1
	}
	switch {
	case c.target == Eater || c.when == Held:
	case c.when != "" || c.target == Waiter:
		rank += 0.2
	default:
		rank += 0.4
	}
	return rank
}

func (d Drawer) combinations(asked Fault) (list []combination) {
	for _, a := range d.aims(asked) {
		for _, l := range lengths(asked, d.Search.Timeouts) {
			list = append(list, combination{asked.Kind, asked.Shape, a, l})
		}
	}
	return list
}

// aims lists the ways to aim a fault that keep what was asked of it.
func (d Drawer) aims(asked Fault) (list []aim) {
	for _, s := range scenarios {
		for _, a := range s.aims {
			if !d.suits(asked, s, a) {
				continue
			}
			a.target = cmp.Or(asked.Target, a.target)
			f := asked
			f.Target, f.When, f.Step = a.target, a.when, a.step
			if cmp.Or(d.Cluster.checkTarget(f.Target), f.checkScenario(d.Cluster)) == nil && !slices.Contains(list, a) {
				list = append(list, a)
			}
		}
	}
	if list == nil {
		return []aim{{asked.Target, asked.When, 0}}
	}
	return list
}

// suits reports whether a fault that was asked for may be aimed so. A server is killed for good only on request, since few locks promise to outlive that.
func (d Drawer) suits(asked Fault, s *scenario, a aim) bool {
	cluster, atServer := d.Cluster, a.target == AnyServer || a.target == Leader
	switch {
	case asked.When != "" && a.when != asked.When,
		s.ofAMessage && cluster.NoNetwork,
		a.when == Renewal && cluster.Lease == 0,
		a.target == Leader && !cluster.ServersElect,
		asked.kind().hitsReplies && (!s.ofAMessage || a.step == 2):
		return false
	case asked.Target == "":
		return !atServer || !asked.Does(history.Permanent) && !asked.kind().hitsReplies
	case cluster.IsServer(asked.Target):
		return atServer
	case asked.Target == Eater || asked.Target == Leader:
		return !atServer && s.ofAHolder
	}
	return !atServer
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

func (l length) draw(r *rand.Rand) time.Duration {
	if l == (length{}) {
		return 0
	}
	return max(between(r, time.Duration(float64(l.timeout)*l.least), time.Duration(float64(l.timeout)*l.most)), time.Millisecond)
}

// lengths leaves out "several times" for all but the longest timeout, since "well under" the next is much the same.
func lengths(f Fault, timeouts []time.Duration) (list []length) {
	if f.Does(history.Permanent, history.Cuts, history.Terminates) {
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

// Length sets the time for which a fault of that kind lasted against the timeouts, as in "just over 2s". It is empty for a kind with no length to vary.
func (s *Search) Length(kind string, lasted time.Duration) string {
	list := lengths(Fault{Kind: kind}, s.Timeouts)
	l := list[len(list)-1]
	// A busy machine heals a fault late.
	if i := slices.IndexFunc(list, func(l length) bool { return float64(lasted) < float64(l.timeout)*(l.most+0.04) }); i >= 0 {
		l = list[i]
	}
	if l == (length{}) {
		return ""
	}
	return l.name + " " + names.Short(l.timeout)
}
