package replicas

import (
	"fmt"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/impl/guarded"
)

// The labels of the thesis's actions.
const (
	Create = "RP1 create servers"
	Raise  = "RP2 raise thresholds"
)

// MaxCap bounds [Limits.Cap].
const MaxCap = 256

// After a server is lost before it was up, RP1 backs off, twice as long each time,
// so that a command that cannot start does not spin the machine.
const (
	shortestBackoff = 10 * time.Millisecond
	longestBackoff  = time.Second
)

// Server numbers a replicator's servers from 1, and is never used again.
type Server int64

// Limits are the thresholds, and the most that RP2 may raise Max to.
type Limits struct{ Min, Max, Cap int }

// DefaultLimits keep a server through three crashes at once.
var DefaultLimits = Limits{Min: 3, Max: 4, Cap: 16}

// Check says what is wrong with the limits.
func (l Limits) Check() error {
	switch {
	case l.Min < 2:
		return fmt.Errorf("min is %d, but must be 2 or more, so that a dip is seen while a server is left", l.Min)
	case l.Max <= l.Min:
		return fmt.Errorf("max (%d) must be above min (%d)", l.Max, l.Min)
	case l.Cap < l.Max || l.Cap > MaxCap:
		return fmt.Errorf("cap (%d) must be from max (%d) to %d", l.Cap, l.Max, MaxCap)
	}
	return nil
}

// Config sets up a replicator.
type Config struct {
	// Limits must pass [Limits.Check].
	Limits
	// Fixed leaves out RP2, so the thresholds never rise.
	Fixed bool
	// Start begins to start a server. It must not block.
	Start func(Server)
}

// Replicator keeps enough servers running.
type Replicator struct {
	*guarded.Component
	limits        Limits
	start         func(Server)
	live, pending []Server
	last          Server
	turn          int  // the index in live of the server that was picked last
	dipped        bool // RP2 has already run for this shortage of servers; true at start-up, which must not raise the thresholds
	lost, raises  int

	backoff     *guarded.Timer
	nextBackoff time.Duration
}

// New makes c a replicator with no servers yet.
func New(c *guarded.Component, config Config) *Replicator {
	r := &Replicator{Component: c, limits: config.Limits, start: config.Start, dipped: true, backoff: c.Timer(), nextBackoff: shortestBackoff}
	c.Record(history.Event{Kind: history.ServerCap}.WithValue(int64(config.Cap)))
	r.recordThresholds()
	c.Async(Create, r.short, r.fill)
	c.Async("end backoff", r.backoff.Due, r.backoff.Stop)
	if !config.Fixed {
		c.Async(Raise, func() bool { return r.low() && !r.dipped }, r.raise)
		c.Async("end dip", func() bool { return !r.low() && r.dipped }, func() { r.dipped = false })
	}
	return r
}

// Up says that a server takes calls. It changes nothing once the server is lost.
func (r *Replicator) Up(s Server) {
	if take(&r.pending, s) {
		r.live, r.nextBackoff = append(r.live, s), shortestBackoff
	}
}

// Lost says that a server has died, is given up, or never came up. Saying so
// twice is harmless. Stopping what is left of it is the caller's job.
func (r *Replicator) Lost(s Server) {
	switch {
	case take(&r.live, s):
		r.lost++
	case take(&r.pending, s):
		r.lost++
		if !r.backingOff() {
			r.backoff.After(r.nextBackoff)
			r.nextBackoff = min(2*r.nextBackoff, longestBackoff)
		}
	}
}

// Pick returns the live servers in turn, skipping those that a call has tried.
func (r *Replicator) Pick(tried []Server) (Server, bool) {
	for range r.live {
		r.turn = (r.turn + 1) % len(r.live)
		if s := r.live[r.turn]; !slices.Contains(tried, s) {
			return s, true
		}
	}
	return 0, false
}

// Sufficient reports whether more than half of Min servers are live.
func (r *Replicator) Sufficient() bool { return !r.low() }

// Status is a replicator's figures.
type Status struct {
	Limits        // as RP2 has raised them
	Live, Pending int
	Started, Lost int
	Raises        int
}

// Status returns the figures as they are now.
func (r *Replicator) Status() Status {
	return Status{r.limits, len(r.live), len(r.pending), int(r.last), r.lost, r.raises}
}

func (r *Replicator) low() bool        { return len(r.live) <= r.limits.Min/2 }
func (r *Replicator) backingOff() bool { return r.backoff.At() != guarded.Never }
func (r *Replicator) missing() int     { return r.limits.Max - len(r.live) - len(r.pending) }

func (r *Replicator) short() bool {
	return len(r.live) <= r.limits.Min && r.missing() > 0 && !r.backingOff()
}

func (r *Replicator) fill() {
	for range r.missing() {
		r.create()
	}
}

func (r *Replicator) create() {
	r.last++
	r.pending = append(r.pending, r.last)
	r.Record(history.Event{Kind: history.Spawn}.WithValue(int64(r.last)))
	r.start(r.last)
}

func (r *Replicator) raise() {
	r.dipped = true
	if l := &r.limits; l.Min+1 < l.Cap {
		l.Min++
		l.Max = min(max(l.Max, l.Min+1, (3*l.Min+1)/2), l.Cap)
		r.raises++
		r.recordThresholds()
	}
}

func (r *Replicator) recordThresholds() {
	r.Record(history.Event{Kind: history.Thresholds}.WithValue(int64(r.limits.Min)).WithAux(int64(r.limits.Max)))
}

func take(list *[]Server, s Server) bool {
	i := slices.Index(*list, s)
	if i >= 0 {
		*list = slices.Delete(*list, i, i+1)
	}
	return i >= 0
}
