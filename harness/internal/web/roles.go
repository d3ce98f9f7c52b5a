package web

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/dining-chaos/chaos/analysis/clock"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness/internal/proc"
	"github.com/dining-chaos/chaos/harness/internal/web/consumer"
	"github.com/dining-chaos/chaos/harness/internal/web/resource"
	"github.com/dining-chaos/chaos/impl/guarded"
	"github.com/dining-chaos/chaos/impl/mdmc"
)

const (
	consumerRole = "http-consumer"
	resourceRole = "http-resource"
	sidecarRole  = "http-sidecar"
)

// A process inherits its part of the history, then its listeners.
const (
	eventsFD = 3 + iota
	firstListenerFD
)

// setup is the first line on a process's stdin. The second is the origin of the
// run's clock. Each later one asks a consumer for a slow use.
type setup struct {
	Number    int
	Names     []string // of the nodes
	Seed      uint64
	Pace      time.Duration // a consumer's mean think time, or the length of a use
	Resources []consumer.Resource

	Name, StateDir, PeerListen, Detector, Mutant string
	Proxies                                      []mdmc.Proxy
	Peers                                        []string
	Listeners                                    []string          // the addresses of those inherited
	Routes                                       map[string]string // where to dial a peer, if not at its address
	Nodes                                        []string          // the peer addresses of the nodes' sidecars
}

// What a process says on stdout.
const (
	readyNews  = "ready"
	insideNews = "inside"
)

// process is a child as it sees itself.
type process struct {
	setup
	orders *json.Decoder
	events *os.File
	origin time.Duration
}

// Roles are the mains of the processes.
func Roles() []proc.Role {
	return []proc.Role{role(consumerRole, (*process).consume), role(resourceRole, (*process).serve), role(sidecarRole, (*process).guard)}
}

func role(name string, main func(*process, context.Context) error) proc.Role {
	return proc.Role{Name: name, Main: func() error {
		ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
		defer stop()
		p := &process{orders: json.NewDecoder(bufio.NewReader(os.Stdin)), events: os.NewFile(eventsFD, "events")}
		if err := p.orders.Decode(&p.setup); err != nil {
			return err
		}
		fmt.Println(readyNews)
		if err := p.orders.Decode(&p.origin); err != nil {
			return err
		}
		time.Sleep(p.origin - clock.Now())
		return main(p, ctx)
	}}
}

func (p *process) now() time.Duration { return max(clock.Now()-p.origin, 0) }

func (p *process) listen(address string) (net.Listener, error) {
	file := os.NewFile(uintptr(firstListenerFD+slices.Index(p.Listeners, address)), address)
	defer file.Close()
	return net.FileListener(file)
}

func (p *process) consume(ctx context.Context) error {
	slow := make(chan time.Duration, 1)
	go func() {
		for work := time.Duration(0); p.orders.Decode(&work) == nil; {
			slow <- work
		}
	}()
	c := consumer.Consumer{
		Name: p.Names[p.Number], Number: p.Number, Resources: p.Resources, Think: p.Pace, Now: p.now, Log: p.events,
		Rand: guarded.Stream(p.Seed, "calls", history.Node(p.Number)), Slow: slow, Inside: func() { fmt.Println(insideNews) },
	}
	return c.Run(ctx)
}

func (p *process) serve(ctx context.Context) error {
	listener, err := p.listen(p.Listeners[0])
	if err != nil {
		return err
	}
	server := http.Server{Handler: &resource.Resource{Number: p.Number, Work: p.Pace, Now: p.now, Log: p.events}}
	go func() { _ = server.Serve(listener) }()
	<-ctx.Done()
	return server.Shutdown(context.Background())
}

func (p *process) guard(ctx context.Context) error {
	record := p.recordSuspicions()
	sidecar, err := mdmc.Start(mdmc.Config{
		Name: p.Name, Proxies: p.Proxies, PeerListen: p.PeerListen, Peers: p.Peers, StateDir: p.StateDir,
		Detector: p.Detector, Mutant: p.Mutant, Listen: p.listen, Dial: p.dial, Suspicion: record,
	})
	if err != nil {
		return err
	}
	select {
	case <-sidecar.Done():
		return sidecar.Err()
	case <-ctx.Done():
	}
	err = sidecar.Leave(context.Background())
	for _, node := range p.Nodes {
		if node != p.PeerListen {
			record(node, false) // or what it suspected last would excuse overlaps to the end
		}
	}
	return err
}

func (p *process) dial(ctx context.Context, address string) (net.Conn, error) {
	if route, ok := p.Routes[address]; ok {
		address = route
	}
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

// recordSuspicions keeps those among the consumers' sidecars, which alone share locks.
func (p *process) recordSuspicions() func(string, bool) {
	encoder, self := history.NewEncoder(p.Names), slices.Index(p.Nodes, p.PeerListen)
	return func(address string, suspected bool) {
		e := history.Event{T: p.now(), Kind: history.Trust, Node: history.Node(self), Peer: history.Node(slices.Index(p.Nodes, address))}
		if suspected {
			e.Kind = history.Suspect
		}
		if e.Node >= 0 && e.Peer >= 0 {
			_, _ = p.events.Write(encoder.Append(nil, e, history.Note{})) // one that is missing excuses nothing
		}
	}
}
