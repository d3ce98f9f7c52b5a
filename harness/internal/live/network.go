package live

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"slices"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/nemesis"
	"github.com/dining-chaos/chaos/nemesis/proxy"
)

// network is a run's sockets. The harness holds each node's listener, so no
// port can clash, and a restarted node is where the old one was.
type network struct {
	proxy     *proxy.Proxy
	proxied   bool // a proxy with nothing to do would only add to the waits
	group     uint64
	listeners [][]*os.File              // by node
	addrs     [][]string                // of the listeners, if the system has sockets of its own
	direct    []string                  // of each node's first listener
	peers     []map[history.Node]string // where each node dials each peer
}

func (n *network) open(t *trial.Trial) error {
	n.proxy, n.group = proxy.New(*t.Plan.Latency, *t.Plan.Seed), rand.Uint64()
	addrs := make([][]string, len(t.Names))
	n.listeners = make([][]*os.File, len(t.Names))
	for id := range t.Names {
		n.peers = append(n.peers, map[history.Node]string{})
		for range max(t.System.Sockets, 1) {
			file, addr, err := listen()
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
	n.proxied = *t.Plan.Latency > 0 || slices.ContainsFunc(t.Plan.Faults, nemesis.Fault.Network)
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

func (n *network) close() {
	n.proxy.Close()
	closeAll(slices.Concat(n.listeners...)...)
}

func listen() (_ *os.File, addr string, _ error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, "", err
	}
	defer listener.Close()
	file, err := listener.File()
	return file, listener.Addr().String(), err
}
