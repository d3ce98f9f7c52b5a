package tuning

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"strconv"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
	"github.com/dining-chaos/chaos/analysis/names"
)

// rounding allows for the nanoseconds that are lost between a drifting clock and the history's.
const rounding = 10 * time.Nanosecond

// watch is what one node's detector has shown about one peer.
type watch struct {
	suspected, trusted *history.Event // the last of each
	fooledBy           time.Duration  // the longest silence that ended a suspicion
}

type timeouts struct {
	*check.Run
	// steadyUntil is the time up to which every heartbeat came on time.
	steadyUntil time.Duration
}

// Timeouts fails a node that suspected a peer after a shorter silence than its detector allows, or in the
// simulator after a longer one. Otherwise it is the zero Check.
func Timeouts(t *check.Run) check.Check {
	if !t.Has(history.Suspect) {
		return check.Check{}
	}
	c, detectors, watches := timeouts{t, t.End}, Detector(t), map[history.Edge]watch{}
	for i := range t.History.Events {
		e := &t.History.Events[i]
		detectors.Follow(e)
		switch pair := (history.Edge{e.Node, e.Peer}); e.Kind {
		case history.ScenarioBegan, history.Fault, history.Crash:
			c.steadyUntil = min(c.steadyUntil, e.T)
		case history.Suspect:
			w := watches[pair]
			if failure := c.judge(e, w, detectors.InForce[e.Node]); failure.Status != "" {
				return failure
			}
			w.suspected = e
			watches[pair] = w
		case history.Trust:
			w := watches[pair]
			if w.suspected != nil {
				w.fooledBy = max(w.fooledBy, time.Duration(w.suspected.Value)+c.onItsClock(e.Node, e.T-w.suspected.T))
			}
			w.trusted = e
			watches[pair] = w
		}
	}
	return check.Check{}
}

func (c timeouts) onItsClock(n history.Node, span time.Duration) time.Duration {
	if c.History.Drifts == nil {
		return span
	}
	return time.Duration(float64(span) * (1 + c.History.Drifts[c.ClientOf(n).Node]))
}

func (c timeouts) judge(suspect *history.Event, w watch, detector Choice) check.Check {
	silence, exact := time.Duration(suspect.Value), suspect.Has(history.HasValue)
	if !exact {
		if w.trusted == nil || detector.Swap == nil { // the detector may be the system's own
			return check.Check{}
		}
		// It was no longer than this.
		silence = c.onItsClock(suspect.Node, suspect.T-w.trusted.T)
	}
	least, most := c.allowed(detector, w, suspect.T-silence)
	limit, how := least, "at least"
	if silence >= least-rounding {
		simulated := c.History.Tuning.Heartbeat > 0 // a real timer may be late
		if !exact || !simulated || silence-rounding <= most || c.mayBeLate(suspect, detector) {
			return check.Check{}
		}
		limit, how = most, "at most"
	}
	return c.Cite(check.Fail("%s suspected %s at %s, %s after hearing from it, though its detector %s was to wait %s %s",
		c.Name(suspect.Node), c.Name(suspect.Peer), check.Instant(suspect.T), names.Short(silence), detector, how, names.Short(limit)), detector.evidence(suspect)...)
}

// mayBeLate holds as a node wakes from a pause, or swaps to a detector whose timeout may be over already.
func (c timeouts) mayBeLate(suspect *history.Event, detector Choice) bool {
	return detector.Swap != nil && detector.Swap.T == suspect.T || slices.ContainsFunc(c.Faults, func(f timeline.Fault) bool {
		return f.To == suspect.T && f.Freezes(c.History.Nodes[suspect.Node])
	})
}

// allowed bounds the silence that makes a detector suspect a peer, which it last heard at the given time.
func (c timeouts) allowed(detector Choice, w watch, heard time.Duration) (least, most time.Duration) {
	heartbeat := c.History.Tuning.Heartbeat
	timeout, badTimeout := time.ParseDuration(cmp.Or(detector.Param, "250ms"))
	threshold, badThreshold := strconv.ParseFloat(cmp.Or(detector.Param, "8"), 64)
	switch {
	case detector.Kind == "fixed" && badTimeout == nil:
		return timeout, timeout
	case detector.Kind == "adaptive" && badTimeout == nil:
		return timeout, max(timeout, w.fooledBy+heartbeat)
	case detector.Kind == "phi" && badThreshold == nil && heartbeat > 0 && heard <= c.steadyUntil && c.History.Drifts == nil:
		timeout = steadyPhiTimeout(threshold, heartbeat)
		return timeout - heartbeat/100, timeout + heartbeat/100
	}
	return 0, math.MaxInt64
}

// steadyPhiTimeout is when phi reaches a threshold, if each earlier silence lasted one heartbeat. That is then
// their mean, and their deviation is at its floor.
func steadyPhiTimeout(threshold float64, heartbeat time.Duration) time.Duration {
	const floor = 0.8 // in heartbeats
	return time.Duration(sort.Search(int(20*heartbeat), func(silence int) bool {
		y := (float64(silence)/float64(heartbeat) - 1) / floor
		return math.Log10(1+math.Exp(y*(1.5976+0.070566*y*y))) >= threshold
	}))
}
