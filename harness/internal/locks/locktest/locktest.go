// Package locktest is what the tests of the lock services' clients share.
package locktest

import (
	"context"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness/internal/locks"
	"github.com/dining-chaos/chaos/harness/internal/proc"
	"github.com/dining-chaos/chaos/impl/guarded"
	"github.com/dining-chaos/chaos/nemesis/proxy"
)

// Patience only ends a test that would otherwise hang.
const Patience = 30 * time.Second

// Endless is a lease whose request timeout outlasts Patience, so a client that waits for one hangs.
const Endless = time.Hour

// Must panics on an error.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// FreePort returns a port on loopback that no other test or run is given before this test ends.
func FreePort(t *testing.T) string {
	var ports proc.Ports
	t.Cleanup(ports.Close)
	return strconv.Itoa(Must(ports.Claim()))
}

// StartServer skips the test if the server is not installed, except under CI.
func StartServer(t *testing.T, command string) {
	words := strings.Fields(command)
	cmd := exec.CommandContext(t.Context(), words[0], words[1:]...)
	cmd.Dir = t.TempDir()
	if cmd.Err != nil && os.Getenv("CI") == "" {
		t.Skip(cmd.Err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
}

// Eventually fails the test unless holds comes true.
func Eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > Patience {
			t.Fatal("it never happened that ", what)
		}
	}
}

// Links are the routes from all clients to each server.
type Links struct {
	*proxy.Proxy
	addrs []string
}

// NewLinks puts a proxy before each server.
func NewLinks(t *testing.T, servers ...string) Links {
	l := Links{Proxy: proxy.New(func(_, _ history.Node) time.Duration { return 0 }, 1)}
	t.Cleanup(l.Close)
	for i, server := range servers {
		l.addrs = append(l.addrs, Must(l.Route(0, history.Node(i+1), server)))
	}
	return l
}

// Stall cuts or heals the link to one server.
func (l Links) Stall(server int, stalled bool) {
	l.Set(0, history.Node(server+1), proxy.State{Stalled: stalled})
	l.Set(history.Node(server+1), 0, proxy.State{Stalled: stalled})
}

// Connect returns a client once its servers answer.
func Connect(t *testing.T, dial func(locks.Config) (locks.Service, error), l Links, lease time.Duration) locks.Client {
	t.Helper()
	client := Must(dial(locks.Config{Servers: l.addrs, Locks: []int{0}, Lease: lease}))
	Eventually(t, "the servers answered", func() bool { return client.Ping(t.Context()) == nil })
	return client
}

// Meal calls Hold until it is granted, as a diner does.
type Meal struct {
	*testing.T
	Granted, ended atomic.Bool
	done           chan struct{}
}

// StartMeal asks for the lock, and does not wait for it.
func StartMeal(t *testing.T, client locks.Client) *Meal {
	m := &Meal{T: t, done: make(chan struct{})}
	go func(ctx context.Context) {
		defer m.ended.Store(true)
		for !m.Granted.Load() && ctx.Err() == nil {
			_ = client.Hold(ctx, locks.Call{Granted: func(guarded.Grant) { m.Granted.Store(true) }, Lost: func() {}, Done: m.done})
		}
	}(t.Context())
	return m
}

// AwaitGrant returns once the lock is held.
func (m *Meal) AwaitGrant() *Meal {
	m.Helper()
	Eventually(m.T, "the lock was granted", m.Granted.Load)
	return m
}

// Release returns once the lock is given back.
func (m *Meal) Release() {
	m.Helper()
	close(m.done)
	Eventually(m.T, "the release ended", m.ended.Load)
}
