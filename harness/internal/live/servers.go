package live

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness/internal/placeholder"
	"github.com/dining-chaos/chaos/harness/internal/proc"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/harness/system"
)

// servers is a run's servers, their folders, and the ways to them.
type servers struct {
	trial   *trial.Trial
	reaper  *proc.Reaper
	list    []*server
	daemons []*server // by node, if the nodes run daemons
	shared  string    // the folder that those share
	ports   proc.Ports
	denied  bool // some server has said that it does not lead
	// droppedMessage is set once a message to a daemon was dropped since its sender is not known.
	droppedMessage atomic.Bool
	// The folders that hold the data folders, made when first needed.
	scratch, nobodysScratch string
}

// open gives each server its ports and its routes. It starts none.
func (all *servers) open(t *trial.Trial, n *network, reaper *proc.Reaper, shared string) error {
	all.trial, all.reaper, all.shared = t, reaper, shared
	for id := history.Node(0); int(id) < t.Plan.Nodes && t.Plan.IsDaemon(); id++ {
		all.daemons = append(all.daemons, &server{Server: system.Server{Server: t.Plan.Daemon()}, id: id})
		all.daemons[id].Name = t.Names[id]
	}
	for i, spec := range t.System.Servers {
		all.list = append(all.list, &server{Server: spec, id: history.Node(t.Plan.Nodes + i)})
	}
	for _, s := range all.withDaemons() {
		if err := all.route(s, n); err != nil {
			return err
		}
	}
	return nil
}

func (all *servers) withDaemons() []*server { return slices.Concat(all.daemons, all.list) }

// isDaemon goes by number, since the nodes come before the servers.
func (all *servers) isDaemon(s *server) bool { return int(s.id) < len(all.daemons) }

func (all *servers) route(s *server, n *network) (err error) {
	if s.port, err = all.ports.Claim(); err != nil {
		return err
	}
	for node := range history.Node(all.trial.Plan.Nodes) {
		addr := n.addr(s.id, s.port)
		if n.proxy != nil && !all.isDaemon(s) && (n.proxied || all.trial.System.PlanServers) {
			if addr, err = n.proxy.Route(node, s.id, addr); err != nil {
				return err
			}
		}
		s.addrs = append(s.addrs, addr)
	}
	if trial.Uses(s.Server.Server, trial.PlacePeerPort, "") {
		if s.peerPort, err = all.ports.Claim(); err != nil {
			return err
		}
	}
	// Members of a cluster must agree on each other's addresses, so they share one route.
	addr := n.addr(s.id, cmp.Or(s.peerPort, s.port))
	if n.proxied && proc.FindsDiallers {
		dialler := func(conn net.Conn) (history.Node, error) { return all.dialler(conn, s, n) }
		if addr, err = n.proxy.RouteShared(s.id, addr, dialler); err != nil {
			return err
		}
	}
	_, s.sharedPort, err = net.SplitHostPort(addr)
	return err
}

// dialler says whose connection to s this is. One that was closed as soon as it had its message is nobody's any more.
// While no link of s has a fault, it does not matter whose it was, and it goes through as if s had dialled itself.
func (all *servers) dialler(conn net.Conn, s *server, n *network) (history.Node, error) {
	hosts := all.withDaemons()
	families := make([]*proc.Child, len(hosts))
	for i, s := range hosts {
		families[i] = s.process.Load()
	}
	i, err := proc.Dialler(conn, families)
	switch {
	case !errors.Is(err, proc.ErrHungUp):
		return hosts[i].id, err
	case !n.hasFaultyLink(s.id):
		return s.id, nil
	}
	if size, _ := conn.Read(make([]byte, 1)); size > 0 && all.isDaemon(s) {
		all.droppedMessage.Store(true)
	}
	return s.id, err
}

// job also settles the server's data folder.
func (all *servers) job(s *server) (proc.Job, error) {
	scratch, err := all.scratchFor(s)
	s.data = filepath.Join(scratch, fmt.Sprint(s.Name, ".", s.wipes))
	if all.isDaemon(s) { // a node's name may be any text
		s.data = filepath.Join(scratch, fmt.Sprint(s.id))
	}
	spec := s.Server.Server
	if s.wasReplaced() {
		spec = *s.Wiped
	}
	job := proc.Job{
		Setup: all.fill(s, spec.Setup), Command: all.fill(s, spec.Command), Workdir: spec.Workdir,
		Data: s.data, User: s.user(), Env: environment(all.trial, s.id),
	}
	for _, f := range spec.Files {
		job.Files = append(job.Files, proc.File{Path: f.Path, Text: all.fill(s, []string{f.Text})[0]})
	}
	return job, err
}

func (s *server) wasReplaced() bool { return s.wipes > 0 && s.Wiped != nil }

func (all *servers) scratchFor(s *server) (_ string, err error) {
	if s.user() == nil {
		if all.scratch == "" {
			all.scratch, err = all.reaper.TempDir()
		}
		return all.scratch, err
	}
	if all.nobodysScratch == "" { // root's own temporary folder may be closed to nobody
		if all.nobodysScratch, err = all.reaper.TempDirIn("/tmp"); err == nil {
			err = os.Chmod(all.nobodysScratch, 0o711)
		}
	}
	return all.nobodysScratch, err
}

// fill gives the placeholders their values at one server.
func (all *servers) fill(s *server, words []string) []string {
	return placeholder.FillAll(words, func(p placeholder.Placeholder) (string, bool) {
		if p.Arg == "" {
			switch p.Name {
			case trial.PlaceName:
				return s.Name, true
			case trial.PlaceNumber:
				return strconv.Itoa(max(slices.Index(all.list, s), slices.Index(all.daemons, s)) + 1), true
			case trial.PlaceShared:
				return all.shared, all.isDaemon(s)
			case trial.PlaceDir:
				return s.data, true
			case trial.PlacePort:
				return strconv.Itoa(s.port), true
			case trial.PlacePeerPort:
				return strconv.Itoa(s.peerPort), true
			case trial.PlacePeer:
				return s.sharedPort, true
			}
		}
		hosts := all.withDaemons()
		switch other := slices.IndexFunc(hosts, func(o *server) bool { return o.Name == p.Arg }); {
		case other >= 0 && p.Name == trial.PlacePeer:
			return hosts[other].sharedPort, true
		case other >= 0 && p.Name == trial.PlaceServer && all.isDaemon(s):
			return hosts[other].addrs[s.id], true
		case other >= 0 && p.Name == trial.PlacePort && s.wasReplaced():
			return strconv.Itoa(hosts[other].port), true
		}
		return trial.FillHost(all.trial.Plan, all.trial.Cluster.Names, s.id, p)
	})
}

// addrs says where a node dials each server.
func (all *servers) addrs(node history.Node) (list []string) {
	for _, s := range all.list {
		if int(node) < len(s.addrs) { // a bystander has no way to it
			list = append(list, s.addrs[node])
		}
	}
	return list
}

func (all *servers) close() {
	var killing sync.WaitGroup
	for _, s := range all.list {
		killing.Go(s.kill)
	}
	killing.Wait()
	all.ports.Close()
}

// keepData moves the latest data folder of each server into dir, under the server's name.
func (all *servers) keepData(dir string) error {
	for _, s := range all.withDaemons() {
		if _, err := os.Stat(s.data); err != nil { // it never started
			continue
		}
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return err
		}
		// Unlike os.Rename, mv works across file systems.
		if out, err := exec.Command("mv", "--", s.data, filepath.Join(dir, url.PathEscape(s.Name))).CombinedOutput(); err != nil {
			return fmt.Errorf("keep the data of %s: %w: %s", s.Name, err, out)
		}
	}
	return nil
}

// user is nil for the harness's own.
func (s *server) user() *syscall.Credential {
	const nobody = 65534
	if !s.Unprivileged || os.Geteuid() != 0 {
		return nil
	}
	return &syscall.Credential{Uid: nobody, Gid: nobody}
}
