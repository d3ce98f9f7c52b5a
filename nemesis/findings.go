package nemesis

import (
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
)

// Findings are what the scenarios of a run have found out about its lock so far.
type Findings struct {
	// Kept is how long the lock has stayed with the first holder that a scenario kept silent, or kept at work. It is 0 until there is one.
	Kept time.Duration
	// PassedOn says that another node has since got the lock, or that a holder at work has said that it lost it.
	PassedOn bool
	// Stopped says that it was the latter.
	Stopped bool
	// Talked says that some node has used the harness's links.
	Talked bool
	// Supports is what the lock has said that it supports.
	Supports []history.Feature
}

// timedHold is the hold that Findings describe.
type timedHold struct {
	script         *script
	from, until    time.Duration
	passedOn, lost bool
	stopped        bool // the lock has passed on, or the script has stopped waiting for that
}

// Findings may be called at any time.
func (in *Injector) Findings() Findings {
	h := &in.timed
	if h.script != nil && !h.stopped {
		h.until = in.runtime.Now()
	}
	return Findings{Kept: h.until - h.from, PassedOn: h.passedOn, Stopped: h.lost, Talked: in.someNodeTalked(), Supports: in.cluster.Supports}
}

// stopTiming is called before the holder is let go, since a lock that then passes on has not expired.
func (s *script) stopTiming() {
	h := &s.in.timed
	if h.script == s && !h.stopped {
		h.until, h.stopped = s.now(), true
	}
}

// timeHold starts to time the actor's hold, if it is the run's first to be timed. It returns over, made to stop that clock.
func (s *script) timeHold(over func() bool) func() bool {
	h := &s.in.timed
	if h.script != nil {
		return over
	}
	*h = timedHold{script: s, from: s.now(), until: s.now()}
	return func() bool {
		isOver := over()
		if isOver && !h.stopped {
			h.passedOn, h.lost = true, s.lost(s.actor)
			s.stopTiming()
		}
		return isOver
	}
}
