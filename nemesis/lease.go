package nemesis

import (
	"fmt"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
)

// LongestLease bounds the wait for a lease to run out. It covers the usual defaults, of which etcd's 60 s is the longest.
const LongestLease = 65 * time.Second

// ShortestLease sizes the faults of a lock that passes on at once, which would leave its scenarios no time.
const ShortestLease = 500 * time.Millisecond

// leaseFinding is what the run has found out about the lock's lease.
type leaseFinding struct {
	measured time.Duration // the longest that the lock has outlived a silent holder
	// stuck says that nobody got the lock for LongestLease after a fault, so there is no point in waiting again.
	stuck        bool
	lostAfter    time.Duration // the longest hold that was lost with no fault aimed at it
	waiting      int           // how many scripts are waiting for a lease
	waitingSince time.Duration
}

// lease is the lock's as far as it is known, or 0.
func (s *script) lease() time.Duration { return max(s.in.cluster.Lease, s.in.lease.measured) }

// noteLease notes that the lock has just passed from a holder that has been silent since the fault struck.
func (s *script) noteLease() {
	if s.fault.Silences() {
		s.foundLease = new(max(s.now()-s.struckAt, 1))
		s.in.lease.measured = max(s.in.lease.measured, *s.foundLease, ShortestLease)
	}
}

// awaitLease waits for something that happens once a lease has run out, and reports whether it did.
func (s *script) awaitLease(happened func() bool) bool {
	finding := &s.in.lease
	if finding.waiting == 0 {
		finding.waitingSince = s.now()
	}
	finding.waiting++
	defer func() { finding.waiting-- }()
	s.stopClock()
	return s.until(s.now()+LongestLease, happened)
}

// Waiting says what the run has been waiting for, if that is a lease and has taken long enough to be noticed.
func (in *Injector) Waiting() string {
	if in.lease.waiting == 0 || in.runtime.Now()-in.lease.waitingSince < time.Second {
		return ""
	}
	if in.cluster.Lease > 0 {
		return fmt.Sprintf("the lock has outlasted its --lease of %v; waiting up to %.0fs for it to expire. If it never does, --lease none skips this wait", in.cluster.Lease, LongestLease.Seconds())
	}
	return fmt.Sprintf("waiting up to %.0fs for the lock's lease to run out. If the lock never expires, --lease none skips this wait", LongestLease.Seconds())
}

// awaitBackoff lets the open calls finish after a cut that went on for much longer than planned. TCP may stay silent
// for as long again as it has tried in vain, and the patience allows only for the planned length.
func (s *script) awaitBackoff() {
	lasted := s.healedAt - s.struckAt
	if !s.fault.Does(history.Blocks) || lasted < s.fault.For+time.Second {
		return
	}
	nodes := slices.DeleteFunc(s.drawLive(false), func(n history.Node) bool { return s.in.cluster.HolderNeverReleases && !s.lost(n) })
	s.stopClock()
	s.steer(rest, nodes...)
	s.until(s.now()+lasted, s.allObeyed(nodes...))
}

// awaitGrant waits until the lock is granted again, if its lease is unknown. Any fault may have left it with a node
// that is dead or has forgotten it, and until that lease runs out, later faults would find no holder and the waiters would seem to starve.
func (s *script) awaitGrant() {
	in := s.in
	mayOutlast := in.cluster.leaseUnknown() || in.cluster.Expires && s.fault.Does(history.MovesClock) // a jump adds its size to a lease
	if !mayOutlast || in.lease.stuck || slices.ContainsFunc(in.scripts, s.besides) || s.victim == history.Nobody {
		return
	}
	near := s.victim
	if in.cluster.isServer(near) {
		near = max(s.actor, 0)
	}
	nodes := s.rivals(near)
	if in.available(near) {
		nodes = append(nodes, near)
	}
	granted := s.askAll(nodes)
	s.stopClock()
	if in.cluster.Lease > 0 && s.until(s.now()+in.cluster.Lease, granted) { // a wait of one lease is nothing to remark on
		return
	}
	if !s.awaitLease(granted) {
		in.lease.stuck, s.foundLease = true, new(time.Duration(0))
	}
}
