package external

import (
	"context"
	"fmt"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/impl/guarded"
	"github.com/dining-chaos/chaos/impl/host"
)

// A program may go between suspect and trust maxChanges times, plus maxChangesPerSecond for each second of the run.
const maxChanges, maxChangesPerSecond = 50_000, 1000

// lock serves the ports of a node from a running program. All but relay and post run on the loop.
type lock struct {
	*Program
	c        *guarded.Component
	calls    []*call
	loop     *host.Loop
	suspects []bool
	changes  int
	errors   int
	hasHeld  bool
	refused  bool          // some acquire has been refused for now
	sent     chan struct{} // closed once the latest request is in the inbox
}

// Serve makes the program the lock behind the ports. Call it on the loop that runs c.
func (p *Program) Serve(c *guarded.Component, ports []*guarded.Port, loop *host.Loop) {
	l := &lock{Program: p, c: c, loop: loop, suspects: make([]bool, len(p.config.Names)), sent: make(chan struct{})}
	close(l.sent)
	c.Describe = describe
	for _, port := range ports {
		l.addCall(port)
	}
	c.Sync("receive", func(m guarded.Message) bool { return m.Hello == 0 }, func(m guarded.Message) {
		if int(m.From) < len(p.config.Names) {
			l.check(l.deliver(p.config.Names[m.From], m.Body))
		} else {
			l.check(l.hearService(m.Body))
		}
	})
	loop.Go(func(ctx context.Context) {
		context.AfterFunc(ctx, func() { close(p.stopped) })
		go l.relay() // not through loop.Go, or closing the loop would wait for a blocked read
	})
}

func (l *lock) check(err error) {
	if err != nil {
		l.c.Fail(l.blame(err))
	}
}

// send writes a request once the recorded events are stored, so an exit is stored before the lock is freed. Requests keep their order.
func (l *lock) send(line []byte) {
	earlier, sent := l.sent, make(chan struct{})
	l.sent = sent
	l.loop.Go(func(context.Context) {
		<-earlier
		taken := l.inbox.put(line)
		close(sent)
		if !taken {
			_ = l.loop.Do(func() { l.check(errBacklog(l.client)) })
		}
	})
}

func (p *Program) deliver(from string, body []byte) error {
	if !p.inbox.put(envelope{from, p.name, body}.line()) {
		return errBacklog(from)
	}
	return nil
}

func errBacklog(last string) error {
	return fmt.Errorf("has stopped reading, or is being flooded: over %d MB of messages wait for it, the last from %s", MaxBacklog>>20, last)
}

// relay hands the program's output to the loop, for as long as that runs.
func (l *lock) relay() {
	var err error
	for i := 0; i < len(l.early) && err == nil; i++ {
		err = l.post(l.early[i])
	}
	for l.early = nil; err == nil; {
		var e envelope
		if e, err = l.readUntil(nil); err == nil {
			err = l.post(e)
		}
	}
	_ = l.loop.Do(func() { l.check(err) })
}

// post waits while the link is full, which in turn holds up the program's writes.
func (l *lock) post(e envelope) error {
	const retryAfter = 5 * time.Millisecond
	for waited := time.Duration(0); waited <= l.config.Patience; waited += retryAfter {
		var taken bool
		if err := l.loop.Do(func() { taken = l.take(e) }); taken || err != nil {
			return err
		}
		time.Sleep(retryAfter)
	}
	return fmt.Errorf("has filled its link to %s, which took nothing for %v", e.Dest, l.config.Patience)
}

func (l *lock) take(e envelope) bool {
	to, message := l.ids[e.Dest], []byte(e.Body)
	if s, ok := l.service(e.Dest); ok {
		to, message = l.config.ServicesPeer, forService(s, e.Body)
	}
	switch {
	case e.Dest == l.client:
		l.check(l.hear(e))
	case e.Dest == l.name:
		l.check(l.deliver(l.name, e.Body))
	case !l.c.Room(to):
		return false
	default:
		l.c.Mail(to, message)
	}
	return true
}

func (l *lock) hear(e envelope) error {
	r, err := l.replyIn(e)
	if err != nil {
		return err
	}
	if r.isSuspicion() {
		return l.suspect(r)
	}
	if r.Type == "lost" && l.hasHeld { // one that comes after a release is harmless
		return l.lose(r)
	}
	if l.answersIgnoredTopology(r) {
		return ErrLateTopology
	}
	return l.callAnsweredBy(r).hear(r, e)
}

// suspect records only changes, so a program may repeat itself.
func (l *lock) suspect(r reply) error {
	peer, known := l.ids[r.Peer]
	suspected := r.Type == "suspect"
	switch {
	case !l.config.Suspicions:
		return nil
	case !known:
		return fmt.Errorf("sent %s for the unknown peer %.64q", r.Type, r.Peer)
	case peer == l.config.Self || l.suspects[peer] == suspected:
		return nil
	case l.changes > maxChanges+int(l.c.Now().Seconds()*maxChangesPerSecond):
		return fmt.Errorf("went between suspect and trust %d times, past the limit of %d a second", l.changes, maxChangesPerSecond)
	}
	l.suspects[peer] = suspected
	l.changes++
	e := history.Event{Kind: history.Trust, Peer: peer}
	if suspected {
		e.Kind = history.Suspect
	}
	l.c.Record(e)
	return nil
}
