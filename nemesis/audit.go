package nemesis

import (
	"cmp"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/names"
)

// Row is one line of an audit: a question about a lock, and the runs that answer it. Its About is its title.
type Row struct {
	names.Entry
	// Advice says what to do about a failure whose history suggests nothing better.
	Advice string
	// StuckAdvice takes its place for a lock that was left stuck, if that needs another.
	StuckAdvice string
	// Unsized says that its runs do not depend on the lease, so they can be made while that is measured.
	Unsized bool
	// Stage returns its runs for that lock, or says why it cannot be tried. A run that its plan
	// would refuse, for want of a server or of a feature, needs no test here.
	Stage func(Lock) ([]Staging, error)

	place int // in the audit
}

// The parts of an audit, in order. A row's place is one of them, plus less than 100.
const (
	withNoFault = 100 * iota
	ofAHolder
	ofAWaiter
	ofTheNetwork
	ofAServer
	ofTheMachines // their deploys, clocks and disks
)

// Lock is what an audit has measured. Its Lease is 0 if the lock did not expire.
type Lock struct {
	Cluster
	// Renews says that a holder can keep the lock past its lease.
	Renews bool
}

// leaseOr2s sizes the faults of a lock that has no lease as if it had a short one.
func (l Lock) leaseOr2s() time.Duration { return cmp.Or(l.Lease, 2*time.Second) }

// Staging is one run of a row. It stops early, unless it asks for the calm tail.
type Staging struct {
	// Faults count their At from when the load has warmed up. With one that is aimed at any server, the run is made for each kind of server.
	Faults []Fault
	// Settings are laid over the user's plan.
	Settings []Setting
	// Load is how long the load runs at least.
	Load     time.Duration
	CalmTail bool
}

// Setting is a plan's setting, as a flag would give it.
type Setting struct{ Name, Text string }

// oneRunEach returns a run for each fault.
func oneRunEach(faults ...Fault) (runs []Staging, _ error) {
	for _, f := range faults {
		runs = append(runs, Staging{Faults: []Fault{f}})
	}
	return runs, nil
}

var rows []Row

func addRow(r Row) { rows = append(rows, r) }

// Rows lists the rows of an audit, in order.
func Rows() []Row {
	return slices.SortedStableFunc(slices.Values(rows), func(a, b Row) int { return cmp.Compare(a.place, b.place) })
}
