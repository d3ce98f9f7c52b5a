package impl_test

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dining-chaos/chaos/impl"
)

// path joins strict diners, so that no stall of the machine can excuse an overlap.
func path(t *testing.T, names ...string) (impl.Graph, []*impl.Diner) {
	t.Helper()
	graph := impl.Graph{Addrs: map[string]string{}}
	var listeners []net.Listener
	for i, name := range names {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		listeners, graph.Addrs[name] = append(listeners, listener), listener.Addr().String()
		if i > 0 {
			graph.Edges = append(graph.Edges, [2]string{names[i-1], name})
		}
	}
	var diners []*impl.Diner
	for i, name := range names {
		d, err := impl.Join(graph, impl.Config{Name: name, Listener: listeners[i], Strict: true})
		must(t, err)
		t.Cleanup(d.Close)
		diners = append(diners, d)
	}
	return graph, diners
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func within(t *testing.T, d *impl.Diner, patience time.Duration) error {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	return d.Acquire(ctx)
}

func TestNeighboursTakeTurnsWhileSomeGiveUp(t *testing.T) {
	_, diners := path(t, "a", "b")
	var inside atomic.Int32
	var callers sync.WaitGroup
	for caller := range 4 {
		d := diners[caller%2]
		callers.Go(func() {
			for i := range 200 {
				patience := time.Minute
				if i%2 == 0 {
					patience = time.Duration(i) * time.Microsecond
				}
				if err := within(t, d, patience); err != nil {
					if i%2 != 0 {
						t.Error(err)
					}
					continue
				}
				if inside.Add(1) != 1 {
					t.Error("two hold the lock")
				}
				time.Sleep(10 * time.Microsecond)
				inside.Add(-1)
				if err := d.Release(); err != nil {
					t.Error(err)
				}
			}
		})
	}
	callers.Wait()
}

func TestCancellingStrandsNoFork(t *testing.T) {
	_, diners := path(t, "a", "b", "c")
	a, b, c := diners[0], diners[1], diners[2]
	must(t, within(t, c, time.Minute))
	if err := within(t, b, 50*time.Millisecond); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("b beside the eating c: %v", err)
	}
	must(t, within(t, a, time.Minute)) // b outranks a, but no longer wants the fork
	if b.Release() == nil {
		t.Error("b released a lock that it never got")
	}
	must(t, errors.Join(a.Release(), c.Release(), within(t, b, time.Minute)))
}

func TestADinerThatJoinsAgainWaitsForTheHolder(t *testing.T) {
	graph, diners := path(t, "a", "b")
	must(t, within(t, diners[0], time.Minute))
	diners[1].Close()
	if err := diners[1].Acquire(t.Context()); !errors.Is(err, impl.ErrClosed) {
		t.Errorf("Acquire after Close: %v", err)
	}
	b, err := impl.Join(graph, impl.Config{Name: "b", Strict: true})
	must(t, err)
	defer b.Close()
	if within(t, b, 200*time.Millisecond) == nil {
		t.Fatal("both hold the lock")
	}
	must(t, errors.Join(diners[0].Release(), within(t, b, time.Minute)))
}

func TestADeadHolderBlocksNobody(t *testing.T) {
	graph, diners := path(t, "a", "b")
	must(t, within(t, diners[0], time.Minute))
	diners[0].Close()
	diners[1].Close()
	b, err := impl.Join(graph, impl.Config{Name: "b"})
	must(t, err)
	defer b.Close()
	must(t, within(t, b, time.Minute))
}

func TestBadConfigsAreRefused(t *testing.T) {
	addrs := map[string]string{"east": "127.0.0.1:0", "west": "127.0.0.1:0"}
	for want, test := range map[string]struct {
		edge   [2]string
		config impl.Config
	}{
		`did you mean "east"`:      {[2]string{"east", "west"}, impl.Config{Name: "eats"}},
		`did you mean "west"`:      {[2]string{"east", "wet"}, impl.Config{Name: "east"}},
		"an edge to itself":        {[2]string{"east", "east"}, impl.Config{Name: "east"}},
		`did you mean "decrement"`: {[2]string{"east", "west"}, impl.Config{Name: "east", Lower: "dec"}},
	} {
		_, err := impl.Join(impl.Graph{Addrs: addrs, Edges: [][2]string{test.edge}}, test.config)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
