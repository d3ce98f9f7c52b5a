package live

import (
	"cmp"
	"net"
	"os"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness/internal/proc"
	"github.com/dining-chaos/chaos/harness/internal/trial"
)

// servers is a run's servers, and the ways to them.
type servers struct {
	list    []*server
	ports   ports
	scratch string
	peers   []string // pairs of a placeholder and its port
}

// open gives each server its ports and its routes. It starts none.
func (all *servers) open(t *trial.Trial, n *network, reaper *proc.Reaper) error {
	for i, spec := range t.System.Servers {
		all.list = append(all.list, &server{Server: spec, id: history.Node(t.Plan.Nodes + i)})
	}
	for _, s := range all.list {
		if err := all.route(s, t, n); err != nil {
			return err
		}
	}
	return all.makeScratch(reaper)
}

func (all *servers) route(s *server, t *trial.Trial, n *network) (err error) {
	if s.port, err = all.ports.claim(); err != nil {
		return err
	}
	for node := range history.Node(t.Plan.Nodes) {
		addr := loopback(s.port)
		if n.proxied || t.System.PlanServers {
			if addr, err = n.proxy.Route(node, s.id, addr); err != nil {
				return err
			}
		}
		s.addrs = append(s.addrs, addr)
	}
	if trial.Uses(s.Server, trial.PlacePeerPort) {
		if s.peerPort, err = all.ports.claim(); err != nil {
			return err
		}
	}
	// Members of a cluster must agree on each other's addresses, so they share one route.
	addr := loopback(cmp.Or(s.peerPort, s.port))
	if n.proxied && proc.FindsDiallers {
		if addr, err = n.proxy.RouteShared(s.id, addr, all.dialler); err != nil {
			return err
		}
	}
	_, port, err := net.SplitHostPort(addr)
	all.peers = append(all.peers, trial.PlacePeer(s.Name), port)
	return err
}

func (all *servers) dialler(conn net.Conn) (history.Node, error) {
	families := make([]*proc.Child, len(all.list))
	for i, s := range all.list {
		families[i] = s.process.Load()
	}
	i, err := proc.Dialler(conn, families)
	return all.list[i].id, err
}

func (all *servers) makeScratch(reaper *proc.Reaper) (err error) {
	if !slices.ContainsFunc(all.list, func(s *server) bool { return s.user() != nil }) {
		all.scratch, err = reaper.TempDir()
		return err
	}
	// Root's own temporary folder may be closed to nobody.
	if all.scratch, err = reaper.TempDirIn("/tmp"); err != nil {
		return err
	}
	return os.Chmod(all.scratch, 0o711)
}

// places are the pairs of a placeholder and its value for one server.
func (all *servers) places(s *server, data string) []string {
	return append([]string{
		trial.PlaceName, s.Name, trial.PlaceDir, data,
		trial.PlacePort, strconv.Itoa(s.port), trial.PlacePeerPort, strconv.Itoa(s.peerPort),
	}, all.peers...)
}

// addrs says where a node dials each server.
func (all *servers) addrs(node history.Node) (list []string) {
	for _, s := range all.list {
		list = append(list, s.addrs[node])
	}
	return list
}

func (all *servers) close() {
	var killing sync.WaitGroup
	for _, s := range all.list {
		killing.Go(s.kill)
	}
	killing.Wait()
	all.ports.close()
}

// user is nil for the harness's own.
func (s *server) user() *syscall.Credential {
	const nobody = 65534
	if !s.Unprivileged || os.Geteuid() != 0 {
		return nil
	}
	return &syscall.Credential{Uid: nobody, Gid: nobody}
}
