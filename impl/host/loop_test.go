package host

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"sync"
	"testing"

	"github.com/dining-chaos/chaos/impl/guarded"
)

// pair is two loops on loopback, whose connections a test can cut.
type pair struct {
	listeners [2]net.Listener
	mu        sync.Mutex
	conns     []*net.TCPConn
}

func newPair(t *testing.T) *pair {
	t.Helper()
	p := &pair{}
	for i := range p.listeners {
		var err error
		if p.listeners[i], err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			t.Fatal(err)
		}
	}
	return p
}

func (p *pair) start(t *testing.T, self guarded.Peer, commit func() error, setup func(*guarded.Component)) *Loop {
	t.Helper()
	node := NewNode(Config{Self: self, Incarnation: First})
	loop, err := Start(node, Network{Listener: p.listeners[self], Dial: p.dial, Group: 7, Commit: commit}, func(*Loop) error {
		c, err := node.Program().Add("c", 0)
		setup(c)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(loop.Close)
	return loop
}

func (p *pair) dial(ctx context.Context, peer guarded.Peer) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", p.listeners[peer].Addr().String())
	if err == nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.conns = append(p.conns, conn.(*net.TCPConn))
	}
	return conn, err
}

func (p *pair) reset() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.conns {
		_ = conn.SetLinger(0)
		_ = conn.Close()
	}
}

func anyMessage(guarded.Message) bool { return true }

// It sends more than a link's queue holds, so the sender must be pushed back too.
func TestABulkTransferSurvivesResets(t *testing.T) {
	const count, size = 400, 64 << 10
	p, done := newPair(t), make(chan struct{})
	var sent, got uint32
	p.start(t, 1, nil, func(c *guarded.Component) {
		c.Sync("count", anyMessage, func(m guarded.Message) {
			if n := binary.LittleEndian.Uint32(m.Body); n != got || len(m.Body) != size {
				t.Errorf("message %d came in place of %d, with %d bytes", n, got, len(m.Body))
			}
			if got++; got == count {
				close(done)
			} else if got%50 == 0 {
				go p.reset()
			}
		})
	})
	p.start(t, 0, nil, func(c *guarded.Component) {
		body := make([]byte, size)
		c.Async("send", func() bool { return sent < count && c.Room(1) }, func() {
			binary.LittleEndian.PutUint32(body, sent)
			c.Send(1, body)
			sent++
		})
	})
	<-done
}

func TestStrayConnectionsChangeNothing(t *testing.T) {
	p, got := newPair(t), make(chan string, 10)
	receiver := p.start(t, 1, nil, func(c *guarded.Component) {
		c.Sync("keep", anyMessage, func(m guarded.Message) { got <- string(m.Body) })
	})
	stranger := NewNode(Config{Incarnation: 99})
	c, _ := stranger.Program().Add("c", 0)
	c.Beat(1, []byte("of another group"))
	for _, junk := range [][]byte{
		[]byte("GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"),
		stranger.peer(1).Flush(preamble(8, 0)),
		append(preamble(7, 0), 0xff, 0xff, 0xff, 0xff),
	} {
		conn, err := net.Dial("tcp", p.listeners[1].Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		_, _ = conn.Write(junk)
		_, _ = io.Copy(io.Discard, conn) // until the node hangs up
		_ = conn.Close()
	}
	p.start(t, 0, nil, func(c *guarded.Component) { c.Send(1, []byte("real")) })
	if first := <-got; first != "real" || receiver.Err() != nil {
		t.Errorf("got %q first; the loop's error is %v", first, receiver.Err())
	}
}

func TestNothingLeavesUntilItsEventsAreStored(t *testing.T) {
	p, diskFull := newPair(t), errors.New("disk full")
	var failure error
	var sender *guarded.Component
	loop := p.start(t, 0, func() error { return failure }, func(c *guarded.Component) { sender = c })
	worked := false
	err := loop.Do(func() {
		failure = diskFull
		sender.Send(1, []byte("fork"))
		loop.Go(func(context.Context) { worked = true })
	})
	loop.Close()
	if !errors.Is(err, diskFull) || worked || len(p.conns) > 0 {
		t.Errorf("error %v; work ran: %v; %d connections", err, worked, len(p.conns))
	}
}
