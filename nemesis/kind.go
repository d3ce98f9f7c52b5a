package nemesis

import (
	"errors"
	"math/rand/v2"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
)

// kind is all that there is to say about one kind of fault. Only Entry, traits, target and inject are needed.
type kind struct {
	names.Entry
	traits history.Traits
	target string // the default
	// inject applies the fault to victim, records it, and returns what undoes it. It returns nil if the fault would have no effect there.
	inject func(f *injection, victim history.Node) (undo func())

	// notInAll keeps it out of "all". A sound lock need not survive it, or may give it nothing to act on.
	notInAll bool
	// needs says why the kind cannot act on a cluster.
	needs func(c Cluster) error
	// feature, if set, is what the lock must support, or the run is refused.
	feature history.Feature
	// ownKeys names the keys of a plan that only this kind takes, and hasOwnKeys reports whether a fault has one.
	ownKeys    string
	hasOwnKeys func(f Fault) bool
	// check says what is wrong with a fault of this kind.
	check func(f Fault, c Cluster) error
	// parse reads what follows the kind's name and a colon, if that is more than a target.
	parse func(param string) (Fault, error)
	// standsFor lists the faults that a term of the nemesis setting asks for, if that is not just the one that it names.
	standsFor func(f Fault, c Cluster) []Fault
	// variants follow the kind in `chaos list`.
	variants []names.Entry
	// draw fills in the kind's own keys once the fault has a length, which it may shorten.
	draw func(f *Fault, d drawing)

	// moment is the one that a fault waits for if the plan names none.
	moment func(f Fault, c Cluster) Moment
	// scenario, if set, stages every fault of the kind.
	scenario *scenario
	// hitsReplies says that the kind waits for a reply, and is skipped if none comes.
	hitsReplies bool
	// aftermath is how long a node stays at its moment after the heal, for a kind that does its harm as it ends.
	aftermath func(c Cluster) time.Duration
}

// drawing is what a kind knows when it draws its own keys.
type drawing struct {
	*rand.Rand
	cluster Cluster
	nth     int  // how many faults of the kind came before
	search  bool // a search has chosen the fault's length and its moment
}

// kinds is filled by the files kind_*.go, in the order of their names.
var kinds []kind

func addKind(k kind) { kinds = append(kinds, k) }

func (f Fault) kind() kind {
	k, _, _ := names.Pick("fault", f.Kind, kinds)
	return k
}

// Feature is what the lock must support for the fault to be tried. It is empty for most kinds.
func (f Fault) Feature() history.Feature { return f.kind().feature }

// lasts reports whether the kind does its harm by going on for a time, and not by one act such as a kill.
func (k kind) lasts() bool { return !k.traits.Has(history.Kills, history.Cuts) }

// errNoNetwork refuses a fault that needs traffic, on a cluster that has none.
func (c Cluster) errNoNetwork() error {
	if c.Simulated {
		return errors.New("it needs traffic to act on, and this system's nodes send each other nothing")
	}
	return errors.New("it needs traffic to act on, and none of this system's passes the harness; if it has a server, list that in the plan")
}

func (k kind) unavailable(c Cluster) error {
	switch {
	case c.NoNetwork && k.traits.OnLinks():
		return c.errNoNetwork()
	case k.needs == nil:
		return nil
	}
	return k.needs(c)
}

// whySkipped says why inject may find nothing to act on.
func (k kind) whySkipped() string {
	switch {
	case k.traits.OnLinks():
		return "there was no link between two live nodes for it to act on"
	case k.traits.Has(history.Terminates):
		return "its target was down, stopping or starting, or was the last live node"
	case k.traits.Has(history.Kills):
		return "its target was down, or was the last live node"
	}
	return "its target was down"
}

// usualTimeout is the default detector's timeout. The lengths of faults are drawn from it, and not from the plan's
// timeout, so that plans which differ only in their detector meet the same faults.
const usualTimeout = 250 * time.Millisecond
