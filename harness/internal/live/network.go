package live

import (
	"errors"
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
	listeners []*os.File
	peers     []map[history.Node]string // where each node dials each peer
}

func (n *network) open(t *trial.Trial) error {
	n.proxy, n.group = proxy.New(*t.Plan.Latency, *t.Plan.Seed), rand.Uint64()
	var addrs []string
	for range t.Plan.Nodes {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return err
		}
		file, err := listener.File()
		n.listeners, addrs = append(n.listeners, file), append(addrs, listener.Addr().String())
		n.peers = append(n.peers, map[history.Node]string{})
		if err := errors.Join(err, listener.Close()); err != nil {
			return err
		}
	}
	n.proxied = *t.Plan.Latency > 0 || slices.ContainsFunc(t.Plan.Faults, nemesis.Fault.Network)
	for _, link := range t.Cast.Links {
		if int(max(link[0], link[1])) >= t.Plan.Nodes {
			continue // a server's
		}
		for _, d := range [2]history.Edge{link, {link[1], link[0]}} {
			from, to := d[0], d[1]
			addr := addrs[to]
			if n.proxied {
				var err error
				if addr, err = n.proxy.Route(from, to, addr); err != nil {
					return fmt.Errorf("start the proxy: %w", err)
				}
			}
			n.peers[from][to] = addr
		}
	}
	return nil
}

func (n *network) close() {
	n.proxy.Close()
	closeAll(n.listeners...)
}
