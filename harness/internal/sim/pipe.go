package sim

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/impl/guarded"
	"github.com/dining-chaos/chaos/nemesis/proxy"
)

const (
	// Even at latency 0 a hop takes time, or a token could circle for ever at one instant.
	shortestHop = time.Microsecond
	// pipeSize stands for the buffers of the sockets and the proxy.
	pipeSize = 1 << 20
)

// pipe is the bytes on their way from one node to another. It delivers them as
// the proxy does: in order, each at its arrival plus the delay.
type pipe struct {
	world      *world
	from, to   *node
	receiver   history.Node
	wake       time.Duration
	latency    time.Duration
	bytes      []byte  // from read on, not yet delivered
	chunks     []chunk // from head on, not yet delivered
	read, head int
	written    int64
	state      proxy.State
	rand       *rand.Rand

	// Most pipes never hold more than fits here, and so lie in one piece of memory.
	firstChunks [2]chunk
	firstBytes  [64]byte
}

func newPipe(from, to *node) *pipe {
	p := &pipe{world: from.world, from: from, to: to, receiver: to.id, latency: max(from.world.trial.Latency(from.id, to.id), shortestHop), wake: guarded.Never}
	p.bytes, p.chunks = p.firstBytes[:0], p.firstChunks[:0]
	return p
}

type chunk struct {
	arrived, due time.Duration
	size         int
}

func (p *pipe) full() bool { return len(p.bytes)-p.read >= pipeSize }

// ready holds while bytes only wait for their delay, as in the proxy. A link bounds what it has unacknowledged.
func (p *pipe) ready() bool { return !p.full() || p.flowing() }

func (p *pipe) write(bytes []byte) {
	if p.read == len(p.bytes) {
		p.bytes, p.read, p.chunks, p.head = p.bytes[:0], 0, p.chunks[:0], 0
	} else if p.read > len(p.bytes)/2 {
		p.bytes, p.read = p.bytes[:copy(p.bytes, p.bytes[p.read:])], 0
		p.chunks, p.head = p.chunks[:copy(p.chunks, p.chunks[p.head:])], 0
	}
	now := p.world.now
	p.bytes, p.written = append(p.bytes, bytes...), p.written+int64(len(bytes))
	p.chunks = append(p.chunks, chunk{now, now + p.delay(), len(bytes)})
	p.schedule()
}

func (p *pipe) delay() time.Duration {
	d := p.latency + p.state.Delay
	if p.state.Jitter > 0 {
		if p.rand == nil {
			p.rand = guarded.Stream(p.world.trial.Plan.Seed, fmt.Sprint("jitter to ", p.to.id), p.from.id)
		}
		d += time.Duration(p.rand.Int64N(int64(p.state.Jitter)))
	}
	return d
}

// shape frees at once the bytes that a lifted fault was holding.
func (p *pipe) shape(s proxy.State) {
	p.state = s
	longest := p.latency + s.Delay + s.Jitter
	for i := p.head; i < len(p.chunks); i++ {
		p.chunks[i].due = min(p.chunks[i].due, p.chunks[i].arrived+longest)
	}
	p.schedule()
}

func (p *pipe) cut() {
	p.bytes, p.read, p.chunks, p.head = p.bytes[:0], 0, p.chunks[:0], 0
	p.from.broken(p.to.id)
}

func (p *pipe) flowing() bool { return p.head < len(p.chunks) && !p.state.Stalled && !p.to.paused }

func (p *pipe) schedule() {
	if !p.flowing() {
		return
	}
	w := p.world
	due := max(p.chunks[p.head].due, w.now)
	if due >= p.wake {
		return
	}
	p.wake = due
	if w.sweep != nil {
		w.sweep.add(p.receiver, due, p)
	} else {
		w.agenda.addDelivery(due, p)
	}
}

func (p *pipe) run() {
	now := p.world.now
	if p.wake != now {
		return
	}
	p.wake = guarded.Never
	defer p.schedule() // even if the receiver panics
	if p.full() {
		p.from.wakeBy(now + p.world.lookahead())
	}
	for p.flowing() && p.chunks[p.head].due <= now {
		size := p.chunks[p.head].size
		p.head, p.read = p.head+1, p.read+size
		p.to.receive(p.from.id, p.bytes[p.read-size:p.read])
	}
}
