package proxy

import (
	"bytes"
	"errors"
	"io"
	"sort"
	"sync"
	"time"

	"github.com/dining-chaos/chaos/analysis/clock"
)

const (
	// maxHeld is the bytes that a pipe holds for a stall or a slow receiver, before it stops reading.
	maxHeld = 1 << 20
	// maxInFlight is the bytes that all pipes together may hold so that a delay does not cap their rate.
	maxInFlight = 256 << 20
	// chunkCost is counted for each chunk, to bound a stream of tiny writes too.
	chunkCost = 64
)

// chunk is what one read brought: bytes, or the end of the stream.
type chunk struct {
	data        []byte
	end         ending
	arrived     time.Duration
	through     int64   // the cost of all the chunks that the pipe has queued, up to and with this one
	jitterShare float64 // from 0 to 1: how much of State.Jitter is added to its delay
}

// pipe is one direction of one connection. Its reader forwards bytes itself
// while nothing holds them up. Otherwise it queues them, and a writer runs for
// as long as the head of the queue is due.
type pipe struct {
	conn      *conn
	back      *pipe
	direction *direction
	src, dst  socket
	timer     timer

	// These are guarded by conn.mu.
	deaf                 bool  // src hears nothing
	dropped, droppedEver int64 // src's packets: since it went deaf, and in all

	mu        sync.Mutex
	room      sync.Cond
	queue     []chunk // the head stays until it is written
	held      int
	queued    int64 // the cost of all chunks so far
	writing   bool
	ended     bool // src has sent the end of its stream
	srcGone   bool // a write to src has failed, so it is closed in both directions
	discarded bool // nothing can reach dst any more
}

func (p *pipe) init(c *conn, back *pipe) {
	p.conn, p.back, p.room.L, p.timer.ring = c, back, &p.mu, p.wake
}

func (p *pipe) read() {
	for {
		switch err := p.src.receive(p.forward); {
		case errors.Is(err, io.EOF):
			p.end(halfClose)
			return
		case err != nil:
			p.conn.proxy.checkSocketError(err)
			p.end(abort)
			return
		}
		p.awaitRoom()
	}
}

func (p *pipe) forward(b *buffer) {
	data := b.data
	p.direction.arrived.Add(int64(len(data)))
	if p.unobstructed() {
		data = p.send(data)
	}
	if len(data) > 0 {
		arrived := b.arrived()
		p.mu.Lock()
		defer p.mu.Unlock()
		p.hold(chunk{data: bytes.Clone(data), arrived: arrived})
	}
}

func (p *pipe) unobstructed() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.queue) == 0 && !p.discarded && p.direction.latency == 0 && *p.direction.state.Load() == State{}
}

func (p *pipe) pending() (bytes int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.queue {
		bytes += int64(max(len(c.data), 1))
	}
	return bytes
}

func (p *pipe) awaitRoom() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for !p.hasRoom() {
		p.room.Wait()
	}
}

// hasRoom does not count against maxHeld the bytes that only wait for their delay, which a network would have on the wire.
// It needs p.mu.
func (p *pipe) hasRoom() bool {
	if p.held < maxHeld {
		return true
	}
	state, proxy := p.direction.state.Load(), p.conn.proxy
	if state.Stalled || proxy.held.Load() >= proxy.maxInFlight {
		return false
	}
	written := p.queued - int64(p.held)
	first := sort.Search(len(p.queue), func(i int) bool { return p.queue[i].through-written >= maxHeld })
	return float64(clock.Now()-p.queue[first].arrived) < p.delay(state, 1)
}

// delay is a float, so that one meant as "for ever" cannot overflow.
func (p *pipe) delay(state *State, jitterShare float64) float64 {
	return float64(p.direction.latency) + float64(state.Delay) + jitterShare*float64(state.Jitter)
}

// count adds to the bytes that are held. It needs p.mu.
func (p *pipe) count(bytes int) {
	p.held += bytes
	p.conn.proxy.held.Add(int64(bytes))
}

// send writes data to dst, and returns the part that a stall kept it from writing.
func (p *pipe) send(data []byte) []byte {
	rest, err := p.dst.send(data, p.direction)
	if err == nil {
		return rest
	}
	// Closing src now would tell it that dst has died, even during a stall. So the close is queued in the pipe back to src.
	p.conn.proxy.checkSocketError(err)
	p.discard()
	if !p.back.loseSource() {
		p.conn.close(abort)
	}
	return nil
}

func (p *pipe) end(how ending) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.srcGone && how == halfClose {
		how = hangUp
	}
	p.ended = true
	p.direction.arrived.Add(1)
	p.hold(chunk{end: how, arrived: clock.Now()})
}

// loseSource ends the whole connection, once all that src sent has been passed on.
// It returns false if it cannot, as dst is gone too.
func (p *pipe) loseSource() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.srcGone = true
	if p.ended {
		p.hold(chunk{end: hangUp, arrived: clock.Now()})
	}
	return !p.discarded
}

// hold queues c. It needs p.mu.
func (p *pipe) hold(c chunk) {
	if p.discarded {
		return
	}
	p.count(len(c.data) + chunkCost)
	p.queued += int64(len(c.data) + chunkCost)
	c.through, c.jitterShare = p.queued, p.direction.draw()
	p.queue = append(p.queue, c)
	if len(p.queue) == 1 {
		p.startWriter()
	}
}

func (p *pipe) discard() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.discarded, p.queue = true, nil
	p.count(-p.held)
	p.conn.proxy.timers.stop(&p.timer)
	p.room.Signal()
}

// wake looks at the queue again, since the time or the fault has changed.
func (p *pipe) wake() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.startWriter()
	p.room.Signal()
}

// startWriter starts a writer if the head of the queue is due and none runs. It needs p.mu.
func (p *pipe) startWriter() {
	if !p.writing && p.headDue() {
		p.writing = true
		p.conn.proxy.running.Go(p.write)
	}
}

// headDue reports whether the head of the queue may be sent now. If it is only delayed, headDue sets the timer.
// It needs p.mu.
func (p *pipe) headDue() bool {
	if len(p.queue) == 0 {
		return false
	}
	head, state := p.queue[0], p.direction.state.Load()
	if state.Stalled {
		return false
	}
	now := clock.Now()
	if wait := p.delay(state, head.jitterShare) - float64(now-head.arrived); wait > 0 {
		p.conn.proxy.timers.set(&p.timer, now+time.Duration(min(wait, float64(time.Hour))))
		return false
	}
	return true
}

func (p *pipe) write() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.headDue() {
		head := p.queue[0]
		p.mu.Unlock()
		rest := p.deliver(head)
		p.mu.Lock()
		if !p.discarded {
			p.advance(rest)
		}
	}
	p.writing = false
}

func (p *pipe) deliver(c chunk) (rest []byte) {
	if c.end != notEnded {
		p.conn.pass(c.end, p.dst)
		return nil
	}
	return p.send(c.data)
}

// advance drops the part of the head chunk that was written, and keeps rest. It needs p.mu.
func (p *pipe) advance(rest []byte) {
	p.count(len(rest) - len(p.queue[0].data))
	p.queue[0].data = rest
	if len(rest) == 0 {
		p.queue[0], p.queue = chunk{}, p.queue[1:]
		p.count(-chunkCost)
	}
	p.room.Signal()
}
