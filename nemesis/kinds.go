package nemesis

import (
	"math/rand/v2"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
)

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
	// lingers keeps an eater at the table afterwards, for a fault that bites as it ends.
	lingers time.Duration
	// draw, if set, finishes a drawn fault: the nth of its kind.
	draw func(f *Fault, nth int, cast Cast, r *rand.Rand)
	// strike reports whether the fault could take hold on that victim.
	strike func(c *Conductor, b *blow, victim history.Node) bool
}

const none, all = "none", "all"

// Spans are drawn against the default detector's timeout, not the plan's, so
// that plans which differ in their detector meet the same faults.
const usualTimeout = 250 * time.Millisecond

var kinds = []kind{
	{
		Entry:  names.Entry{Name: "crash", Param: "TARGET", About: "SIGKILL for good, by default of a diner that is eating"},
		target: Eater, lasts: never, strike: (*Conductor).crash,
	},
	{
		Entry:  names.Entry{Name: "restart", Param: "TARGET", About: "SIGKILL, and later a new process that remembers nothing"},
		target: Eater, lasts: maybe, strike: (*Conductor).restart,
		draw: func(f *Fault, nth int, _ Cast, r *rand.Rand) {
			if nth%2 == 1 { // back before anyone suspects it
				f.For = min(f.For, between(r, time.Millisecond, usualTimeout/2))
			}
		},
	},
	{
		Entry:  names.Entry{Name: "pause", Param: "TARGET", About: "SIGSTOP and SIGCONT, by default of a diner that is eating"},
		target: Eater, strike: (*Conductor).pause,
	},
	{
		Entry:  names.Entry{Name: "partition", Param: "SHAPE", About: "stalls the links across a cut; a shape is drawn unless given"},
		target: Random, network: true, strike: (*Conductor).partition, draw: drawShape,
	},
	{
		Entry:  names.Entry{Name: "delay", Param: "TARGET", About: "spikes with jitter on one node's links, some above the detector's timeout"},
		target: Random, network: true, strike: (*Conductor).delay,
		draw: func(f *Fault, nth int, _ Cast, r *rand.Rand) {
			f.Delay = between(r, usualTimeout*3/2, usualTimeout*3)
			if nth%2 == 1 {
				f.Delay = between(r, usualTimeout/10, usualTimeout/2)
			}
			f.Jitter = (f.Delay / 4).Round(time.Millisecond)
		},
	},
	{
		Entry:  names.Entry{Name: "reset", Param: "TARGET", About: "cuts one node's connections while bytes are in flight"},
		target: Random, lasts: maybe, network: true, lingers: usualTimeout, strike: (*Conductor).reset,
		draw: func(f *Fault, _ int, _ Cast, r *rand.Rand) {
			f.For = min(f.For, between(r, 10*time.Millisecond, 60*time.Millisecond))
		},
	},
	{
		Entry:  names.Entry{Name: "clog", Param: "TARGET", About: "stalls links near one node one by one, and frees them in another order"},
		target: Random, network: true, strike: (*Conductor).clog,
	},
}

// List describes what the nemesis setting takes.
func List() []names.Entry {
	list := []names.Entry{{Name: none, About: "no faults"}}
	for _, k := range kinds {
		list = append(list, k.Entry)
		if k.Name == "partition" {
			for _, s := range shapes {
				list = append(list, names.Entry{Name: "partition:" + s.Name, Param: "TARGET", About: s.About})
			}
		}
	}
	return append(list, names.Entry{Name: all, About: "one fault of every kind"})
}
