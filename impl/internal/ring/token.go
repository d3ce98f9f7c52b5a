package ring

import "github.com/dining-chaos/chaos/impl/guarded"

// The labels of the actions that serve calls.
const (
	// Serve is the one unsafe action: it grants the lock.
	Serve    = "serve"
	release  = "release"
	takeIdle = "take an idle token"
)

// token is the state of Dijkstra's ring within one epoch.
type token struct {
	cur, in uint64 // this node's counter, and the last one received from its predecessor
	// busy says that another lap will follow this one. A follower that passed
	// the token on without it must ask the leader for the next.
	busy bool
}

func (r *Ring) addToken() {
	r.Async(Serve, func() bool { return r.port.Asked() && r.privileged() && r.proven() }, r.serve)
	r.Async(release, r.port.Releasing, r.release)
	r.Async("withdraw", r.port.Withdrawing, r.port.Done)
	r.Async("pass", func() bool { return r.mustPass() && !r.holding && (!r.port.Asked() || !r.proven()) }, r.advance)
	r.Sync(takeIdle, r.current(idleTokenMessage), r.take)
	r.Sync("take a busy token", r.current(busyTokenMessage), r.take)

	r.Async("want", func() bool { return r.port.Asked() && !r.busy && r.inEpoch() && !r.leads() && !r.privileged() }, func() {
		r.busy = true
		r.send(r.epoch.leader, wantMessage, message{epoch: r.epoch})
	})
	r.Sync("hear want", r.current(wantMessage), func(guarded.Message) { r.busy = true })
}

func (r *Ring) privileged() bool {
	if r.leads() {
		return r.inEpoch() && len(r.awaited) == 0 && r.cur == r.in
	}
	return r.cur != r.in
}

// proven holds once the token has been all the way round. Acceptances alone
// would not do: if X accepts epoch a and then b, and Y accepts b and then a, both
// epochs are accepted by all, and X and Y each get a token. But only one of the
// two can complete a lap.
func (r *Ring) proven() bool { return r.in > 1 || (r.in == 1 && r.leads()) }

// mustPass lets the leader keep the token while no lap is called for.
func (r *Ring) mustPass() bool { return r.privileged() && (r.busy || !r.leads()) }

func (r *Ring) take(m guarded.Message) {
	r.in = decode(m).value
	r.busy = m.Is(busyTokenMessage) || (r.busy && r.leads())
}

func (r *Ring) serve() {
	r.holding = true
	r.busy = r.busy || !r.leads()
	r.port.Grant(guarded.Grant{})
}

// release passes the token at once, or a client that asks again at once would keep it.
func (r *Ring) release() {
	r.holding = false
	r.port.Done()
	if r.mustPass() {
		r.advance()
	}
}

func (r *Ring) advance() {
	if r.leads() {
		r.cur++
		r.busy = r.cur == 1 // the first lap serves nobody, so a second must follow
	} else {
		r.cur = r.in
	}
	switch m := (message{r.epoch, r.cur}); {
	case r.successor == r.Self():
		r.in = r.cur
	case r.busy:
		r.send(r.successor, busyTokenMessage, m)
	default:
		r.send(r.successor, idleTokenMessage, m)
	}
}
