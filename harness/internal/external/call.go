package external

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/clock"
	"github.com/dining-chaos/chaos/impl/guarded"
)

// call serves one port, which has one request open at a time.
type call struct {
	*lock
	port    *guarded.Port
	open    request       // its Type is empty once it is answered
	askedAt time.Duration // of the latest acquire

	releaseAgain  *guarded.Timer // set while a release that failed waits to be sent again
	maybeReleased bool           // an earlier try at the present release may have freed the lock
	cancelDue     bool           // the client has cancelled, and the program has yet to be told
	cancelled     int64          // the msg_id of the last request that was cancelled
}

func (l *lock) addCall(port *guarded.Port) {
	c := &call{lock: l, port: port, releaseAgain: l.c.Timer()}
	l.calls = append(l.calls, c)
	port.OnCancel = func() { c.cancelDue = true }
	l.c.Async(fmt.Sprint("acquire ", len(l.calls)), func() bool { return port.Asked() && c.open.Type == "" && !l.terminating.Load() }, c.acquire)
	l.c.Async(fmt.Sprint("release ", len(l.calls)), c.mustRelease, c.release)
	l.c.Async(fmt.Sprint("cancel ", len(l.calls)), func() bool { return c.cancelDue && c.open.Type != "" }, c.cancel)
}

// body names the thread and the key, if the run has several.
func (c *call) body(kind string) request {
	r := request{Type: kind, Key: c.port.Request.Key}
	if c.config.Threads > 0 {
		r.Thread = &c.port.Request.Thread
	}
	return r
}

func (c *call) acquire() {
	asked, r := c.port.Request, c.body("acquire")
	c.askedAt, r.Timeout = c.c.Now(), (asked.Timeout + time.Millisecond - 1).Milliseconds()
	if asked.Shared {
		r.Mode = "shared"
	} else if c.config.Promise.Spec().ReadersShare {
		r.Mode = "exclusive"
	}
	c.send(c.ask(&c.open, r))
}

func (c *call) mustRelease() bool {
	return c.port.Releasing() && c.open.Type == "" && (c.releaseAgain.At() == guarded.Never || c.releaseAgain.Due())
}

func (c *call) release() {
	c.releaseAgain.Stop()
	c.send(c.ask(&c.open, c.body("release")))
}

// cancel leaves alone the release that cleans up after an acquire.
func (c *call) cancel() {
	c.cancelDue = false
	if c.port.Releasing() || c.open.Type == "acquire" {
		c.cancelled = c.open.ID
		c.send(c.lineOf(c.body("cancel")))
	}
}

// released ends the client's release, or the acquire whose indefinite error called for one.
func (c *call) released() {
	c.maybeReleased, c.cancelDue = false, false
	if c.port.Asked() {
		c.port.Fail()
	} else {
		c.port.Done()
	}
}

// callAnsweredBy finds the call that a reply is to. If there is none, it returns one against which to word the complaint.
func (l *lock) callAnsweredBy(r reply) *call {
	id, _ := integer(r.InReplyTo)
	i := slices.IndexFunc(l.calls, func(c *call) bool { return c.open.Type != "" && c.open.ID == id })
	if i < 0 {
		i = slices.IndexFunc(l.calls, func(c *call) bool { return c.open.Type != "" })
	}
	return l.calls[max(i, 0)]
}

func (c *call) hear(r reply, e envelope) error {
	asked := c.open.Type
	if err := answer(&c.open, r, e); err != nil {
		return err
	}
	fence, fenced := integer(r.Fence)
	switch {
	case r.Type == "error" && asked == "acquire":
		return c.acquireFailed(r.code(), e.Body)
	case r.Type == "error":
		return c.releaseFailed(r.code(), e.Body)
	case r.Type == "release_ok":
		c.released()
	case given(r.Fence) && !fenced:
		return fmt.Errorf("gave a fence that is not an integer of 64 bits: %s", excerpt(r.Fence))
	default:
		c.hasHeld = true
		c.port.Grant(guarded.Grant{Fence: fence, Fenced: fenced})
	}
	return nil
}

// lose ends the holds that a message lost names. It refuses a time from another clock, or in another unit, which could hide an overlap.
func (l *lock) lose(r reply) error {
	holds, err := l.holdsNamedBy(r)
	if err != nil || len(holds) == 0 {
		return err
	}
	stopped := guarded.Never
	if given(r.At) {
		reading, ok := integer(r.At)
		stopped = l.loop.TimeOf(clock.FromMonotonic(time.Duration(reading)))
		earliest := holds[0].askedAt
		if l.config.Threads > 0 && !given(r.Thread) { // the hold that it meant may be over
			earliest = 0
		}
		if !ok || stopped < earliest || stopped > l.c.Now() {
			return fmt.Errorf("sent lost with the at_ns %s, which is not a reading of CLOCK_MONOTONIC, in nanoseconds, between its acquire and now", excerpt(r.At))
		}
	}
	for _, c := range holds {
		if stopped < c.askedAt {
			c.port.Lose()
		} else {
			c.port.LoseAt(stopped)
		}
	}
	return nil
}

// holdsNamedBy lists a thread's holds in the order in which it took them. A message with no thread or no key means any.
func (l *lock) holdsNamedBy(r reply) (holds []*call, _ error) {
	var key string
	thread, isNumber := integer(r.Thread)
	byThread, byKey := l.config.Threads > 0 && given(r.Thread), l.calls[0].port.Request.Key != "" && given(r.Key)
	if byThread && (!isNumber || thread < 0 || thread >= int64(l.config.Threads)) {
		return nil, fmt.Errorf("sent lost for the thread %s, and has only the threads 0 to %d", excerpt(r.Thread), l.config.Threads-1)
	}
	if byKey && json.Unmarshal(r.Key, &key) != nil {
		return nil, fmt.Errorf("sent lost for the key %s, which is not a string", excerpt(r.Key))
	}
	for _, c := range l.calls {
		asked, granted := c.port.Request, c.port.Held() || c.port.Releasing()
		if granted && (!byThread || int64(asked.Thread) == thread) && (!byKey || asked.Key == key) {
			holds = append(holds, c)
		}
	}
	return holds, nil
}
