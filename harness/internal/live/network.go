package live

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"sync"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness/internal/packets"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/nemesis"
	"github.com/dining-chaos/chaos/nemesis/proxy"
)

// medium is where a run's processes live, and what carries their traffic: loopback and
// the proxy, or namespaces and the packets between them. Nothing else in a run differs.
type medium interface {
	// In calls f where the sockets that it opens and the processes that it starts are those of that host.
	In(host history.Node, f func() error) error
	Set(from, to history.Node, s proxy.State)
	Reset(a, b history.Node) (cut int)
	Traffic(from, to history.Node) proxy.Traffic
	// Overflowed counts the packets that no fault dropped, since the last call.
	Overflowed() int64
	Err() error
	Close()
}

// sharedLoopback is the medium in which all hosts are the machine itself.
type sharedLoopback struct{ *proxy.Proxy }

func (sharedLoopback) In(_ history.Node, f func() error) error { return f() }
func (sharedLoopback) Overflowed() int64                       { return 0 }

// network is a run's sockets. The harness holds each node's listener, so no
// port can clash, and a restarted node is where the old one was.
type network struct {
	medium
	proxy     *proxy.Proxy     // nil under packets
	packets   *packets.Network // nil otherwise
	proxied   bool             // a proxy with nothing to do would only add to the waits
	trial     *trial.Trial
	group     uint64
	listeners [][]*os.File              // by node
	addrs     [][]string                // of the listeners, if the system has sockets of its own
	direct    []string                  // of each node's first listener
	peers     []map[history.Node]string // where each node dials each peer

	mu     sync.Mutex
	faulty map[history.Edge]bool // the links that are now cut or slowed, by their two ends in order
}

func newNetwork(t *trial.Trial) (*network, error) {
	p, n := t.Plan, &network{trial: t, group: rand.Uint64(), faulty: map[history.Edge]bool{}}
	if !t.Cluster.Packets {
		n.proxy = proxy.New(t.Latency, p.Seed)
		lagsHolders := func(f nemesis.Fault) bool { return f.Does(history.MovesClock) && t.Cluster.IsServer(f.Target) }
		n.proxied = p.LongestLatency() > 0 || slices.ContainsFunc(p.Faults, nemesis.Fault.NeedsLinks) || slices.ContainsFunc(p.Faults, lagsHolders)
		n.medium = sharedLoopback{n.proxy}
		return n, nil
	}
	hosts := len(t.Names) + len(t.System.Servers)
	if t.Cluster.Services {
		hosts++
	}
	var err error
	n.packets, err = packets.New(hosts, t.Latency, p.Seed)
	n.medium = n.packets
	return n, err
}

// open makes the nodes' listeners, and their ways to each other.
func (n *network) open() error {
	t := n.trial
	addrs := make([][]string, len(t.Names))
	n.listeners = make([][]*os.File, len(t.Names))
	for id := range history.Node(len(t.Names)) {
		n.peers = append(n.peers, map[history.Node]string{})
		for range max(t.System.Sockets, 1) {
			file, addr, err := n.listenerFile(id)
			if err != nil {
				return err
			}
			n.listeners[id], addrs[id] = append(n.listeners[id], file), append(addrs[id], addr)
		}
		n.direct = append(n.direct, addrs[id][0])
	}
	if t.System.Sockets > 0 {
		n.addrs = addrs
	}
	for _, link := range t.Cluster.Links {
		if int(max(link[0], link[1])) >= t.Plan.Nodes {
			continue // a server's
		}
		for _, d := range [2]history.Edge{link, {link[1], link[0]}} {
			from, to := d[0], d[1]
			addr, err := n.route(from, to, n.direct[to])
			if err != nil {
				return err
			}
			n.peers[from][to] = addr
		}
	}
	return nil
}

// route returns what from dials to reach to, which listens at addr.
func (n *network) route(from, to history.Node, addr string) (string, error) {
	if !n.proxied {
		return addr, nil
	}
	addr, err := n.proxy.Route(from, to, addr)
	if err != nil {
		return "", fmt.Errorf("start the proxy: %w", err)
	}
	return addr, nil
}

func (n *network) shape(from, to history.Node, s proxy.State) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.faulty[history.Edge{from, to}] = s != proxy.State{}
	n.Set(from, to, s)
}

func (n *network) hasFaultyLink(host history.Node) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	for link, faulty := range n.faulty {
		if faulty && slices.Contains(link[:], host) {
			return true
		}
	}
	return false
}

func (n *network) addr(host history.Node, port int) string {
	return net.JoinHostPort(trial.Host(n.trial.Plan, host), fmt.Sprint(port))
}

func (n *network) listen(host history.Node) (listener net.Listener, err error) {
	err = n.In(host, func() (err error) {
		listener, err = net.Listen("tcp4", n.addr(host, 0))
		return err
	})
	return listener, err
}

func (n *network) listenerFile(host history.Node) (_ *os.File, addr string, _ error) {
	listener, err := n.listen(host)
	if err != nil {
		return nil, "", err
	}
	defer listener.Close()
	file, err := listener.(*net.TCPListener).File()
	return file, listener.Addr().String(), err
}

func (n *network) dial(ctx context.Context, from history.Node, addr string) (conn net.Conn, err error) {
	err = n.In(from, func() (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, "tcp4", addr)
		return err
	})
	return conn, err
}

func (n *network) close() {
	n.Close()
	closeAll(slices.Concat(n.listeners...)...)
}
