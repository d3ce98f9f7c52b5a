// Package proxy is a TCP proxy on loopback that stalls, delays and cuts the
// traffic between numbered endpoints.
//
// It shows only faults that TCP can show: bytes arrive late or the connection
// ends, but none goes missing from the middle of a stream. A fault applies to
// the direction in which bytes flow, whichever end dialled. A close, a reset
// or a refused connection is delayed like a byte, so a partition hides it.
package proxy

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dining-chaos/chaos/analysis/clock"
	"github.com/dining-chaos/chaos/analysis/history"
)

// State is the fault on one direction. The zero State is no fault.
type State struct {
	Stalled bool // nothing is delivered
	// Deaf, on both directions of a link that is Stalled, drops its packets, so that TCP's keepalives and timeouts run out
	// at both ends. After the heal, TCP may stay silent for as long again. See [KeepalivesRunOut].
	Deaf   bool
	Delay  time.Duration // on top of the steady latency
	Jitter time.Duration // the most that is drawn, uniformly, on top of Delay
	Loss   float64       // the chance that a packet is dropped; a proxy carries no packets, and ignores it
}

// Traffic is the state of one direction. As in TCP, the end of a stream counts as one byte, and so does a packet that [State.Deaf] drops.
// A network that carries packets counts those in place of bytes.
type Traffic struct {
	Arrived     int64 // bytes that the sender has sent so far
	Pending     int64 // those of them that are still on their way
	Lost        int64 // those of them that [State.Loss] has dropped
	Connections int   // that are open now
}

// Proxy carries any number of routes. Its methods are safe for concurrent use.
type Proxy struct {
	latency func(from, to history.Node) time.Duration
	seed    uint64
	timers  timers

	held        atomic.Int64 // bytes, in all pipes
	maxInFlight int64

	ctx     context.Context // done once closed
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu         sync.Mutex
	directions map[[2]history.Node]*direction
	listeners  []*net.TCPListener
	err        error
}

// direction is all that flows from one endpoint to another.
type direction struct {
	latency time.Duration
	state   atomic.Pointer[State]
	arrived atomic.Int64
	pipes   map[*pipe]bool // guarded by Proxy.mu

	mu     sync.Mutex
	jitter *rand.Rand
}

func (d *direction) draw() float64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.jitter.Float64()
}

// New returns a proxy that holds every byte for the latency of its direction, and draws jitter from seed.
func New(latency func(from, to history.Node) time.Duration, seed uint64) *Proxy {
	p := &Proxy{latency: latency, seed: seed, maxInFlight: maxInFlight, directions: map[[2]history.Node]*direction{}}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	var err error
	if p.timers.alarm, err = clock.NewAlarm(); err != nil {
		p.fail(err)
		p.cancel()
		return p
	}
	p.running.Go(p.timers.run)
	return p
}

// Set puts s in force on the bytes that flow from one endpoint to the other,
// on present and later connections. Bytes that are held now are due as if s had
// been in force when they arrived. Set never waits for a connection.
func (p *Proxy) Set(from, to history.Node, s State) {
	p.mu.Lock()
	p.direction(from, to).state.Store(&s)
	p.mu.Unlock()
	for _, pipe := range p.pipes(from, to) {
		pipe.conn.followDeafness()
		pipe.wake()
	}
}

// Reset cuts every connection between a and b with an RST to both ends, stalled
// or not, and discards what is held. It returns how many it cut.
func (p *Proxy) Reset(a, b history.Node) (cut int) {
	for _, pipe := range p.pipes(a, b) { // a connection has a pipe in each direction
		if pipe.conn.close(abort) {
			cut++
		}
	}
	return cut
}

// Traffic counts what flows from one endpoint to the other.
func (p *Proxy) Traffic(from, to history.Node) Traffic {
	var t Traffic
	p.mu.Lock()
	arrived := &p.direction(from, to).arrived
	p.mu.Unlock()
	pipes := p.pipes(from, to)
	for _, pipe := range pipes {
		t.Pending += pipe.unheard() // which also adds them to arrived
	}
	t.Arrived = arrived.Load()
	for _, pipe := range pipes {
		t.Pending += pipe.pending()
		t.Connections++
	}
	return t
}

// Err returns the first failure of the proxy itself, such as running out of
// file descriptors. After one, the endpoints have met a fault that nobody planned.
func (p *Proxy) Err() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.err
}

// Close cuts every connection, and returns when no socket or goroutine is left.
// It is safe to call twice.
func (p *Proxy) Close() {
	p.mu.Lock()
	p.cancel()
	listeners := p.listeners
	var pipes []*pipe
	for _, d := range p.directions {
		pipes = slices.AppendSeq(pipes, maps.Keys(d.pipes))
	}
	p.mu.Unlock()
	for _, listener := range listeners {
		_ = listener.Close()
	}
	for _, pipe := range pipes {
		pipe.conn.close(abort)
	}
	if p.timers.alarm != nil {
		p.timers.alarm.Close()
	}
	p.running.Wait()
}

func (p *Proxy) fail(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.err == nil {
		p.err = fmt.Errorf("the proxy failed: %w", err)
	}
}

func (p *Proxy) pipes(from, to history.Node) []*pipe {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Keys(p.direction(from, to).pipes))
}

// direction needs p.mu.
func (p *Proxy) direction(from, to history.Node) *direction {
	key := [2]history.Node{from, to}
	if p.directions[key] == nil {
		d := &direction{latency: p.latency(from, to), pipes: map[*pipe]bool{}, jitter: rand.New(rand.NewPCG(p.seed, uint64(from)<<32|uint64(uint32(to))))}
		d.state.Store(&State{})
		p.directions[key] = d
	}
	return p.directions[key]
}
