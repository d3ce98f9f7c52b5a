package locks

import (
	"context"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/impl/guarded"
	"github.com/dining-chaos/chaos/nemesis/proxy"
)

// patience only ends a test that would otherwise hang.
const patience = 30 * time.Second

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func freeAddr() string {
	listener := must(net.Listen("tcp4", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().String()
}

// startServer skips the test if the server is not installed, except under CI.
func startServer(t *testing.T, command string) {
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

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatal("it never happened that ", what)
		}
	}
}

// links are the routes from all clients to each server.
type links struct {
	*proxy.Proxy
	addrs []string
}

func newLinks(t *testing.T, servers ...string) links {
	l := links{Proxy: proxy.New(0, 1)}
	t.Cleanup(l.Close)
	for i, server := range servers {
		l.addrs = append(l.addrs, must(l.Route(0, history.Node(i+1), server)))
	}
	return l
}

func (l links) stall(server int, stalled bool) {
	l.Set(0, history.Node(server+1), proxy.State{Stalled: stalled})
	l.Set(history.Node(server+1), 0, proxy.State{Stalled: stalled})
}

func connect(t *testing.T, dial func(Config) (Client, error), l links, lease time.Duration) Client {
	t.Helper()
	client := must(dial(Config{Servers: l.addrs, Locks: []int{0}, Lease: lease}))
	eventually(t, "the servers answered", func() bool { return client.Ping(t.Context()) == nil })
	return client
}

// meal calls Hold until it is granted, as a diner does.
type meal struct {
	*testing.T
	granted, ended atomic.Bool
	done           chan struct{}
}

func startMeal(t *testing.T, client Client) *meal {
	m := &meal{T: t, done: make(chan struct{})}
	go func(ctx context.Context) {
		defer m.ended.Store(true)
		for !m.granted.Load() && ctx.Err() == nil {
			_ = client.Hold(ctx, func(guarded.Grant) { m.granted.Store(true) }, m.done)
		}
	}(t.Context())
	return m
}

func (m *meal) awaitGrant() *meal {
	m.Helper()
	eventually(m.T, "the lock was granted", m.granted.Load)
	return m
}

func (m *meal) release() {
	m.Helper()
	close(m.done)
	eventually(m.T, "the release ended", m.ended.Load)
}

func TestPostgresIgnoresTheEnvironment(t *testing.T) {
	for name, value := range map[string]string{
		"PGSSLROOTCERT": "system", "PGSERVICE": "absent", "PGTARGETSESSIONATTRS": "standby", "PGOPTIONS": "-c port=1", "PGPASSWORD": "theirs",
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(name, value)
			client, err := Postgres(Config{Servers: []string{"127.0.0.1:1"}})
			if err != nil {
				t.Fatal(err)
			}
			if c := client.(*postgres).config; c.TLSConfig != nil || c.ValidateConnect != nil || len(c.RuntimeParams) > 0 || c.Password == value {
				t.Error("it reached the client's settings")
			}
			if os.Getenv(name) != value {
				t.Error("it was not put back")
			}
		})
	}
}
