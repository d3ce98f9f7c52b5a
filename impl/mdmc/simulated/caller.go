package simulated

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"time"

	"github.com/dining-chaos/chaos/impl/guarded"
	"github.com/dining-chaos/chaos/impl/mdmc/internal/agreement"
	"github.com/dining-chaos/chaos/impl/mdmc/internal/route"
)

// caller turns each request at the port into calls through the sidecar. A named client that has sessions and
// keys sometimes takes two keys, in any order, so that clients can deadlock. It uses the second.
type caller struct {
	sidecar *Sidecar
	port    *guarded.Port
	rand    *rand.Rand
	giveUp  *guarded.Timer
	served  *guarded.Timer // the use lasts at least until then
	client

	keys      []int           // that it has yet to acquire, after the one that it wants
	key       int             // of the call
	call      *agreement.Call // held or in flight
	decided   bool            // the sidecar has let the call through or refused it, and the caller has yet to act on that
	failed    bool            // an acquire was refused, so it releases what it has, and then tries again with one key
	releasing bool            // the call is a release
	use       *use
}

func (s *Sidecar) addCaller(port *guarded.Port) {
	c, cl := s.c, &s.caller
	*cl = caller{sidecar: s, port: port, rand: c.Rand("calls"), giveUp: c.Timer(), served: c.Timer(), client: client{wants: -1}}
	if s.named {
		cl.name = fmt.Sprint("client-", len(s.clients))
		s.clients = append(s.clients, &cl.client)
	}
	c.Async("call", func() bool { return port.Asked() && cl.call == nil }, cl.acquire)
	c.Async("give up", cl.giveUp.Due, func() {
		cl.giveUp.Stop()
		cl.call.GiveUp(agreement.HungUp)
	})
	c.Async("use the service", func() bool { return port.Asked() && cl.decided && !cl.releasing }, cl.enter)
	c.Async("finish the use", func() bool {
		return port.Releasing() && (cl.use != nil && cl.served.Due() || cl.use == nil && cl.call == nil)
	}, cl.release)
	c.Async("end the session", func() bool { return cl.releasing && cl.decided }, func() {
		cl.finish()
		cl.holds = cl.holds[1:]
		cl.releaseNext()
	})
}

func (cl *caller) busy() bool { return cl.call != nil || cl.use != nil }

// Decided is for [agreement.Watcher].
func (cl *caller) Decided() {
	cl.decided, cl.wants = true, -1
	cl.giveUp.Stop()
}

// Locked is for [agreement.Watcher].
func (*caller) Locked(time.Duration) {}

func (cl *caller) send(verb string, key int) {
	s, path := cl.sidecar, "/"+verb
	if s.keys > 0 {
		path = fmt.Sprint("/", key, path)
	}
	cl.key, cl.call = key, new(agreement.Call)
	s.proxy.Admit(cl.call, route.NewAddress("POST", &url.URL{Path: path}, nil), cl.name, cl)
	_, held := cl.call.Held()
	cl.decided = !held
	if held {
		s.await(&cl.client, key)
	}
}

func (cl *caller) finish() {
	switch refusal := cl.call.Refusal(); refusal.Reason {
	case "":
		cl.call.Finish(agreement.Outcome{Sent: true, Accepted: true})
	case agreement.Deadlock:
		cl.sidecar.c.Fail(cl.refusedForDeadlock(refusal.Text))
	}
	cl.call, cl.decided = nil, false
}

func (cl *caller) acquire() {
	s := cl.sidecar
	if s.node == nil || s.leaving { // the client is busy elsewhere, and does not use the service
		cl.port.Grant(guarded.Grant{})
		return
	}
	count := 1
	if s.named && s.sessions && s.keys > 0 && !cl.failed && cl.rand.IntN(3) == 0 {
		count = 2
	}
	cl.keys, cl.failed = cl.rand.Perm(max(s.keys, 1))[:count], false
	cl.acquireNext()
}

func (cl *caller) acquireNext() {
	cl.send("acquire", cl.keys[0])
	cl.keys = cl.keys[1:]
	if !cl.decided && cl.rand.IntN(20) == 0 {
		cl.giveUp.After(time.Duration(cl.rand.Int64N(int64(Hold / 10))))
	}
}

func (cl *caller) enter() {
	s := cl.sidecar
	if cl.call.Refusal().Reason != "" {
		cl.finish()
		cl.failed = true
		cl.releaseNext()
		return
	}
	fence, _ := cl.call.Fence()
	cl.decided = false
	if s.sessions {
		cl.finish()
		cl.holds = append(cl.holds, cl.key)
	}
	if len(cl.keys) > 0 {
		cl.acquireNext()
		return
	}
	cl.use = s.beginUse(s.c, cl.key, fence)
	cl.served.After(s.leastUse(fence))
	cl.port.Grant(guarded.Grant{})
}

func (cl *caller) release() {
	s := cl.sidecar
	s.endUse(s.c, cl.use)
	if cl.use != nil && !s.sessions {
		cl.finish()
	}
	cl.use, cl.failed = nil, false
	cl.releaseNext()
}

// releaseNext ends the next session, or tells the port that none is left.
func (cl *caller) releaseNext() {
	cl.releasing = len(cl.holds) > 0
	switch {
	case cl.releasing:
		cl.send("release", cl.holds[0])
	case cl.failed:
		cl.port.Fail()
	default:
		cl.port.Done()
	}
}
