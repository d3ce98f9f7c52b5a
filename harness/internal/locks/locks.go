// Package locks puts a lock that is written in Go behind a node's port: a user's own, or a client of etcd, Redis or PostgreSQL.
//
// A failure must be the service's, never the client's. So each built-in client:
//   - takes its locks in one order, and renews those it has while it waits for the rest;
//   - makes sure, just before a meal, that half a lease or more is left on all of them;
//   - never reuses a lease, token or session after a request whose outcome it does not
//     know, so that a request which arrives late cannot undo a later lock;
//   - says that it has lost its locks once their lease is in doubt, and before that can have run out;
//   - leaves a lock that it could not release to expire, and goes on.
package locks

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"time"

	"github.com/dining-chaos/chaos/analysis/clock"
	"github.com/dining-chaos/chaos/harness/internal/proc"
	"github.com/dining-chaos/chaos/impl/guarded"
	"github.com/dining-chaos/chaos/impl/host"
)

// Config says what one diner locks, and where.
type Config struct {
	Servers []string // as host:port
	Locks   []int    // in rising order
	Lease   time.Duration
	Latency time.Duration // one way, which timeouts must allow for
	Threads int           // of the process, or 0
	Elect   bool          // use the service's election, if it has one, in place of its lock
}

// Client is one diner's connection to a service.
type Client interface {
	// Ping succeeds once the service could grant a lock.
	Ping(ctx context.Context) error
	// Hold takes the locks, calls Granted, keeps them until Done is closed, and
	// lets them go. Whatever the error, it may be called again.
	Hold(context.Context, Call) error
}

// ErrUnusable matches the error of a Hold that must not be called again. It stops the node.
var ErrUnusable = errors.New("the lock cannot be used")

// Service is a client whose process may have several holds under way.
type Service interface {
	Client
	// Another returns a client for one more of them. It shares the connections that the service lets holds share.
	Another() Client
}

// Serve puts a client behind each port. Call it on the loop that runs c.
func Serve(c *guarded.Component, ports []*guarded.Port, loop *host.Loop, first Service) {
	for i, port := range ports {
		a := &adapter{c: c, port: port, loop: loop, client: first, threads: ports[len(ports)-1].Request.Thread + 1}
		if i > 0 {
			a.client = first.Another()
		}
		port.OnCancel = a.cancellation.request
		c.Async(fmt.Sprint("acquire ", i), func() bool { return port.Asked() && !a.busy }, a.acquire)
		c.Async(fmt.Sprint("release ", i), func() bool { return port.Releasing() && a.done != nil }, a.release)
	}
}

type adapter struct {
	c            *guarded.Component
	port         *guarded.Port
	loop         *host.Loop
	client       Client
	busy         bool
	done         chan struct{}
	complaint    string
	threads      int
	cancellation cancellation
}

func (a *adapter) acquire() {
	done := make(chan struct{})
	a.busy, a.done = true, done
	call := Call{Request: a.port.Request, Done: done, Cancellable: a.cancellation.begin}
	ended := false // belongs to the loop
	call.Lost = func() {
		stopped := a.loop.TimeOf(clock.Now())
		_ = a.loop.Do(func() {
			if !ended { // a late call must not end the next meal
				a.port.LoseAt(stopped)
			}
		})
	}
	a.loop.Go(func(ctx context.Context) {
		answer := a.port.Fail
		call.Granted = func(g guarded.Grant) {
			answer = a.port.Done
			_ = a.loop.Do(func() {
				a.cancellation.forget()
				a.port.Grant(g)
			})
		}
		err := a.client.Hold(ctx, call)
		if errors.Is(err, proc.ErrHarness) || errors.Is(err, ErrUnusable) {
			answer = func() { a.c.Fail(err) }
		} else if err != nil && !errors.Is(err, ErrCancelled) && (call.Timeout == 0 || !errors.Is(err, context.DeadlineExceeded)) {
			a.complain(err)
			Config{Threads: a.threads}.Rest()
		}
		_ = a.loop.Do(func() {
			a.busy, ended = false, true
			a.cancellation.forget()
			answer()
		})
	})
}

// release waits for the loop to store the exit, before the locks go.
func (a *adapter) release() {
	done := a.done
	a.done = nil
	a.loop.Go(func(context.Context) { close(done) })
}

// complain leaves out repeats, of which a server that is down makes hundreds a second.
func (a *adapter) complain(err error) {
	const longest = 48 // what follows is apt to hold a port that changes
	text := err.Error()
	if gist := text[:min(len(text), longest)]; gist != a.complaint {
		a.complaint = gist
		log.Print(text)
	}
}

// Rest waits between polls. Libraries' defaults of 50 ms and more would starve a waiter. On slow links it varies by
// two round trips, or pollers would stay in step. A process polls about as often however many threads it has.
func (c Config) Rest() {
	time.Sleep(time.Millisecond + rand.N(4*(time.Millisecond*time.Duration(max(c.Threads, 1))+c.Latency)))
}
