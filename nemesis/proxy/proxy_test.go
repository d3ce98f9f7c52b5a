package proxy

import (
	"bytes"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"os"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/dining-chaos/chaos/analysis/clock"
	"github.com/dining-chaos/chaos/analysis/history"
)

const (
	patience = 30 * time.Second      // for what must happen
	glance   = 40 * time.Millisecond // for what must not
)

var stalled = State{Stalled: true}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func listen(t testing.TB) *net.TCPListener {
	l := must(net.Listen("tcp", "127.0.0.1:0")).(*net.TCPListener)
	t.Cleanup(func() { l.Close() })
	return l
}

func adopt(t testing.TB, c net.Conn) *net.TCPConn {
	t.Cleanup(func() { c.Close() })
	_ = c.SetDeadline(time.Now().Add(patience))
	return c.(*net.TCPConn)
}

func dial(t testing.TB, addr string) *net.TCPConn { return adopt(t, must(net.Dial("tcp", addr))) }

func everywhere(latency time.Duration) func(_, _ history.Node) time.Duration {
	return func(_, _ history.Node) time.Duration { return latency }
}

// start also checks that the proxy takes nothing in the test for a failure of its own.
func start(t *testing.T, latency time.Duration) *Proxy {
	p := New(everywhere(latency), 1)
	t.Cleanup(func() {
		p.Close()
		if p.Err() != nil {
			t.Error(p.Err())
		}
	})
	return p
}

func connect(t *testing.T, p *Proxy, from, to history.Node) (client, server *net.TCPConn) {
	l := listen(t)
	client = dial(t, must(p.Route(from, to, l.Addr().String())))
	return client, adopt(t, must(l.Accept()))
}

func say(c net.Conn, text string) { must(io.WriteString(c, text)) }

func hear(t *testing.T, c net.Conn, want string) {
	t.Helper()
	got := make([]byte, len(want))
	if _, err := io.ReadFull(c, got); err != nil || string(got) != want {
		t.Fatalf("read %q, %v; want %q", got, err, want)
	}
}

func hearError(t *testing.T, c net.Conn, want error) {
	t.Helper()
	if n, err := c.Read(make([]byte, 1)); !errors.Is(err, want) {
		t.Fatalf("read %d bytes, %v; want %v", n, err, want)
	}
}

func hearNothing(t *testing.T, c net.Conn) {
	t.Helper()
	_ = c.SetReadDeadline(time.Now().Add(glance))
	hearError(t, c, os.ErrDeadlineExceeded)
	_ = c.SetReadDeadline(time.Now().Add(patience))
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never came true that %s", what)
		}
	}
}

// held counts what waits on its way from 0 to 1.
func held(p *Proxy) (total int) {
	for _, pipe := range p.pipes(0, 1) {
		pipe.mu.Lock()
		total += pipe.held
		pipe.mu.Unlock()
	}
	return total
}

func TestStallFollowsTheBytesWhoeverDialled(t *testing.T) {
	p := start(t, 0)
	early0, early1 := connect(t, p, 0, 1)
	p.Set(0, 1, stalled)
	p.Set(0, 1, stalled)
	late1, late0 := connect(t, p, 1, 0)
	other0, other2 := connect(t, p, 0, 2)
	for _, c := range []net.Conn{early0, early1, late0, late1, other0} {
		say(c, "hello")
	}
	for _, c := range []net.Conn{early0, late0, other2} {
		hear(t, c, "hello")
	}
	hearNothing(t, early1)
	hearNothing(t, late1)
	p.Set(0, 1, State{})
	hear(t, early1, "hello")
	hear(t, late1, "hello")
}

func TestTrafficCountsEachDirection(t *testing.T) {
	p := start(t, 0)
	client, server := connect(t, p, 0, 1)
	say(client, "one")
	hear(t, server, "one")
	p.Set(0, 1, stalled)
	say(client, "held")
	eventually(t, "the bytes are held", func() bool { return p.Traffic(0, 1) == Traffic{Arrived: 7, Pending: 4, Connections: 1} })
	if back, other := p.Traffic(1, 0), p.Traffic(0, 2); back != (Traffic{Connections: 1}) || other != (Traffic{}) {
		t.Error(back, other)
	}
}

func TestStallHoldsWhatHasArrived(t *testing.T) {
	p := start(t, 0)
	client, server := connect(t, p, 0, 1)
	p.Set(0, 1, State{Delay: time.Hour})
	say(client, "late")
	eventually(t, "the bytes arrive", func() bool { return held(p) > 0 })
	p.Set(0, 1, stalled)
	hearNothing(t, server)
	p.Set(0, 1, State{})
	hear(t, server, "late")
}

func TestHealingFreesHeldBytesButKeepsTheLatency(t *testing.T) {
	const latency = 30 * time.Millisecond
	for _, fault := range []State{stalled, {Delay: time.Hour}, {Delay: math.MaxInt64, Jitter: math.MaxInt64}} {
		p := start(t, latency)
		client, server := connect(t, p, 0, 1)
		p.Set(0, 1, fault)
		sent := time.Now()
		say(client, "x")
		eventually(t, "the byte arrives", func() bool { return held(p) > 0 })
		p.Set(0, 1, State{})
		hear(t, server, "x")
		if time.Since(sent) < latency {
			t.Errorf("after %+v, a byte took only %v", fault, time.Since(sent))
		}
	}
}

func TestNothingArrivesEarly(t *testing.T) {
	p := start(t, 2*time.Millisecond)
	client, server := connect(t, p, 0, 1)
	p.Set(0, 1, State{Delay: 3 * time.Millisecond, Jitter: 10 * time.Millisecond})
	draws := New(everywhere(0), 1)
	defer draws.Close()
	for range 10 {
		least := 5*time.Millisecond + time.Duration(draws.direction(0, 1).draw()*float64(10*time.Millisecond))
		sent := time.Now()
		say(client, "x")
		hear(t, server, "x")
		if time.Since(sent) < least {
			t.Errorf("a byte took %v, less than %v", time.Since(sent), least)
		}
	}
}

func TestDelaysDoNotAddUp(t *testing.T) {
	p := start(t, 0)
	client, server := connect(t, p, 0, 1)
	const chunks = 200
	p.Set(0, 1, stalled)
	for i := range chunks {
		say(client, "x")
		eventually(t, "the byte arrives", func() bool { return held(p) == (i+1)*(1+chunkCost) })
	}
	p.Set(0, 1, State{Delay: 2 * patience / chunks})
	hear(t, server, string(bytes.Repeat([]byte("x"), chunks)))
}

func TestStallHidesHowAnEndWent(t *testing.T) {
	for name, c := range map[string]struct {
		end  func(*net.TCPConn)
		want error
	}{
		"half-close": {func(c *net.TCPConn) { _ = c.CloseWrite() }, io.EOF},
		"close":      {func(c *net.TCPConn) { closeSocket(c, hangUp) }, io.EOF},
		"reset":      {func(c *net.TCPConn) { closeSocket(c, abort) }, syscall.ECONNRESET},
	} {
		t.Run(name, func(t *testing.T) {
			p := start(t, 0)
			client, server := connect(t, p, 0, 1)
			p.Set(0, 1, stalled)
			c.end(client)
			hearNothing(t, server)
			p.Set(0, 1, State{})
			hearError(t, server, c.want)
		})
	}
}

func TestWritingToTheDeadTellsNothingThroughAStall(t *testing.T) {
	p := start(t, 0)
	client, server := connect(t, p, 0, 1)
	p.Set(1, 0, stalled)
	say(server, "last words")
	server.Close()
	for range 3 {
		say(client, "anyone?")
		hearNothing(t, client)
	}
	p.Set(1, 0, State{})
	hear(t, client, "last words")
	eventually(t, "a write fails", func() bool { _, err := client.Write([]byte("x")); return err != nil })
	eventually(t, "the connection is forgotten", func() bool { return len(p.pipes(0, 1)) == 0 })
}

func TestConnectionIsForgottenWhenBothEndsDieInAStall(t *testing.T) {
	p := start(t, 0)
	client, server := connect(t, p, 0, 1)
	p.Set(0, 1, stalled)
	p.Set(1, 0, stalled)
	say(client, "x")
	say(server, "y")
	eventually(t, "the byte arrives", func() bool { return held(p) > 0 })
	closeSocket(client, abort)
	closeSocket(server, abort)
	eventually(t, "the reset arrives", func() bool { return held(p) > 2*chunkCost })
	p.Set(0, 1, State{})
	eventually(t, "the write to the dead fails", func() bool { return held(p) == 0 })
	p.Set(1, 0, State{})
	eventually(t, "the connection is forgotten", func() bool { return len(p.pipes(0, 1)) == 0 })
}

func TestHalfCloseLeavesTheWayBackOpen(t *testing.T) {
	p := start(t, 0)
	client, server := connect(t, p, 0, 1)
	say(client, "question")
	_ = client.CloseWrite()
	hear(t, server, "question")
	hearError(t, server, io.EOF)
	say(server, "answer")
	server.Close()
	hear(t, client, "answer")
	hearError(t, client, io.EOF)
	eventually(t, "the connection is forgotten", func() bool { return len(p.pipes(0, 1)) == 0 })
}

func TestResetCutsOnePairAndDiscards(t *testing.T) {
	p := start(t, 0)
	a0, a1 := connect(t, p, 0, 1)
	b1, b0 := connect(t, p, 1, 0)
	c0, c2 := connect(t, p, 0, 2)
	say(a1, "up")
	hear(t, a0, "up")
	say(b1, "up")
	hear(t, b0, "up")
	p.Set(0, 1, stalled)
	say(a0, "lost")
	if first, second := p.Reset(1, 0), p.Reset(0, 1); first != 2 || second != 0 {
		t.Errorf("cut %d and then %d connections, want 2 and 0", first, second)
	}
	p.Set(0, 1, State{})
	for _, c := range []net.Conn{a0, a1, b0, b1} {
		hearError(t, c, syscall.ECONNRESET)
	}
	say(c0, "spared")
	hear(t, c2, "spared")
}

func TestRefusalClosesTheClientUnlessStalled(t *testing.T) {
	p := start(t, 0)
	// A connected socket keeps its port from other tests, and does not listen.
	deaf, _ := connect(t, p, 2, 3)
	addr := must(p.Route(0, 1, deaf.LocalAddr().String()))
	hearError(t, dial(t, addr), io.EOF)
	p.Set(1, 0, stalled)
	client := dial(t, addr)
	hearNothing(t, client)
	p.Set(1, 0, State{})
	hearError(t, client, io.EOF)
}

func TestSharedRouteFaultsByDialler(t *testing.T) {
	p, l := start(t, 0), listen(t)
	addr := must(p.RouteShared(9, l.Addr().String(), func(c net.Conn) (history.Node, error) {
		var who [1]byte
		_, err := c.Read(who[:])
		return history.Node(who[0] - '0'), err
	}))
	p.Set(1, 9, stalled)
	say(dial(t, addr), "1one")
	one := adopt(t, must(l.Accept()))
	say(dial(t, addr), "2two")
	hear(t, adopt(t, must(l.Accept())), "two")
	hearNothing(t, one)

	nameless := dial(t, addr)
	_ = nameless.CloseWrite()
	hearError(t, nameless, syscall.ECONNRESET)
	dial(t, addr) // Close must not wait for this one's callback
}

func TestFullBufferPushesBackAndLosesNothing(t *testing.T) {
	p := start(t, 0)
	client, server := connect(t, p, 0, 1)
	p.Set(0, 1, stalled)
	block, sent := make([]byte, 1<<20), 0
	for blocked := false; !blocked || held(p) < maxHeld; {
		_ = client.SetWriteDeadline(time.Now().Add(glance))
		n, err := client.Write(block)
		sent, blocked = sent+n, err != nil
		if held(p) > maxHeld+largestRead+chunkCost || (blocked && !errors.Is(err, os.ErrDeadlineExceeded)) {
			t.Fatalf("the proxy holds %d bytes; %v", held(p), err)
		}
	}
	client.Close()
	p.Set(0, 1, State{})
	if got, err := io.Copy(io.Discard, server); err != nil || got != int64(sent) {
		t.Errorf("got %d of %d bytes, %v", got, sent, err)
	}
}

// flood writes a known stream until the connection is closed.
func flood(c net.Conn) {
	source, block := rand.NewChaCha8([32]byte{}), make([]byte, 64<<10)
	for err := error(nil); err == nil; {
		_, _ = source.Read(block)
		_, err = c.Write(block)
	}
}

func TestADelayHoldsAsMuchAsIsSentWithinTheBoundOfAllConnections(t *testing.T) {
	const bound, slack = 8 * maxHeld, 2 * (maxHeld + largestRead + chunkCost)
	p := start(t, 0)
	p.maxInFlight = bound
	p.Set(0, 1, State{Delay: time.Hour})
	var servers []net.Conn
	for range 2 {
		client, server := connect(t, p, 0, 1)
		servers = append(servers, server)
		go flood(client)
	}
	eventually(t, "the bound is reached", func() bool { return held(p) >= bound })
	hearNothing(t, servers[0])
	if held(p) > bound+slack {
		t.Errorf("the proxy holds %d bytes", held(p))
	}

	p.Set(0, 1, State{})
	want, got := make([]byte, 2*bound), make([]byte, 2*bound)
	_, _ = rand.NewChaCha8([32]byte{}).Read(want)
	for _, server := range servers {
		_ = server.SetReadDeadline(time.Time{})
		if _, err := io.ReadFull(server, got); err != nil || !bytes.Equal(got, want) {
			t.Errorf("the stream came out otherwise than it went in: %v", err)
		}
	}
	p.Close()
	if left := p.held.Load(); left != 0 {
		t.Errorf("%d bytes still count against the bound", left)
	}
}

func TestBytesThatAreDueForASlowReceiverPushBack(t *testing.T) {
	p := New(everywhere(time.Hour), 1)
	defer p.Close()
	for age, want := range map[time.Duration]bool{time.Minute: true, 2 * time.Hour: false} {
		blocked := &pipe{conn: &conn{proxy: p}, direction: p.direction(0, 1), writing: true}
		for range 5 {
			blocked.hold(chunk{data: make([]byte, largestRead), arrived: clock.Now() - age})
		}
		if got := blocked.hasRoom(); got != want {
			t.Errorf("with bytes that came %v ago, it has room: %v", age, got)
		}
	}
}

func TestStreamsSurviveChangingFaults(t *testing.T) {
	p := start(t, 0)
	want := make([]byte, 8<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(want)
	var streams sync.WaitGroup
	for seed := range uint64(2) {
		client, server := connect(t, p, 0, 1)
		for _, c := range []*net.TCPConn{client, server} {
			streams.Go(func() {
				rng := rand.New(rand.NewPCG(seed, 0))
				for rest := want; len(rest) > 0; {
					rest = rest[must(c.Write(rest[:min(len(rest), 1<<rng.IntN(19))])):]
				}
				_ = c.CloseWrite()
			})
			streams.Go(func() {
				if got, err := io.ReadAll(c); err != nil || !bytes.Equal(got, want) {
					t.Errorf("got %d bytes that differ from the %d sent, %v", len(got), len(want), err)
				}
			})
		}
	}
	done := make(chan struct{})
	go func() { streams.Wait(); close(done) }()
	faults := []State{{}, {}, stalled, {Delay: time.Millisecond}, {Jitter: 3 * time.Millisecond}, {Delay: time.Hour}}
	for rng := rand.New(rand.NewPCG(1, 1)); ; {
		select {
		case <-done:
			return
		case <-time.After(200 * time.Microsecond):
			from := history.Node(rng.IntN(2))
			p.Set(from, 1-from, faults[rng.IntN(len(faults))])
		}
	}
}
