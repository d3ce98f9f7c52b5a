package guarded

import "time"

// Port joins a client to a lock. The client asks and releases; the lock's
// guards see that, and its statements answer. Neither ever blocks.
type Port struct {
	// Client hears the lock's answers.
	Client Client
	// Height is set by a lock that ranks its clients. Such a lock answers a
	// release at once, after it has lowered the height and before it lets go.
	Height func() int64
	// Request says what the client's latest Acquire asks for.
	Request Request
	// OnLost is set by a client that stops when it hears that the lock is lost.
	OnLost func(stopped time.Duration)
	// OnCancel is set by a lock that can abandon an open acquire or release. It answers that call as usual, or an acquire with [Port.Fail].
	OnCancel func()
	phase    phase
}

// Request is what an acquire asks for, besides the lock. Only a system that opts in sees one that is not zero.
type Request struct {
	Shared bool // as a reader
	// Timeout, if above zero, asks the lock to call [Port.Fail] if it has granted nothing for that long.
	Timeout time.Duration

	// Thread counts from 0, and is the same for all the requests of a port. Key is empty for the lock that has no name.
	Thread int    `verify:"-"`
	Key    string `verify:"-"`
	// Nested says that the thread holds the key already, through another port.
	Nested bool `verify:"-"`
}

// Client is the side of a [Port] that wants the lock.
type Client interface {
	Granted(Grant)
	// Failed ends a request without the lock. The client may ask again.
	Failed()
	// Released answers a release or a withdrawal.
	Released()
}

// Grant comes with the lock.
type Grant struct {
	Fence  int64 // rises with each holder, if Fenced
	Fenced bool
}

type phase uint8

const (
	idle phase = iota
	asked
	held
	releasing
	withdrawing
)

// Acquire asks for the lock. The port must be idle.
func (p *Port) Acquire() { p.move(idle, asked) }

// Release gives back a granted lock.
func (p *Port) Release() { p.move(held, releasing) }

// Withdraw gives up a request that has had no answer.
func (p *Port) Withdraw() { p.move(asked, withdrawing) }

// Idle holds when no request is open and the lock is not held.
func (p *Port) Idle() bool { return p.phase == idle }

// Asked holds from Acquire until Grant, Fail or Withdraw.
func (p *Port) Asked() bool { return p.phase == asked }

// Held holds from Grant until Release.
func (p *Port) Held() bool { return p.phase == held }

// Releasing holds from Release until Done.
func (p *Port) Releasing() bool { return p.phase == releasing }

// Withdrawing holds from Withdraw until Done.
func (p *Port) Withdrawing() bool { return p.phase == withdrawing }

// Grant hands the client the lock that it asked for.
func (p *Port) Grant(g Grant) {
	p.move(asked, held)
	p.Client.Granted(g)
}

// Fail refuses the open request.
func (p *Port) Fail() {
	p.move(asked, idle)
	p.Client.Failed()
}

// Lose tells the client that its lease is in doubt, so that it stops and releases. It does nothing unless the lock is held.
func (p *Port) Lose() { p.LoseAt(Never) }

// LoseAt is Lose for a holder that stopped at that time of [Env.Now], before the news of it came.
// The client hears of it during a release too, since the holder may have stopped before that began.
func (p *Port) LoseAt(stopped time.Duration) {
	if (p.phase == held || p.phase == releasing && stopped != Never) && p.OnLost != nil {
		p.OnLost(stopped)
	}
}

// Done answers a release or a withdrawal.
func (p *Port) Done() {
	if p.phase == withdrawing {
		p.phase = releasing
	}
	p.move(releasing, idle)
	p.Client.Released()
}

func (p *Port) move(from, to phase) {
	if p.phase != from {
		panic("guarded: a port was used out of turn")
	}
	p.phase = to
}
