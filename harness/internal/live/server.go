package live

import (
	"context"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness/internal/proc"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/harness/system"
)

// server is one server's state, which lasts across its restarts.
type server struct {
	system.Server
	id             history.Node
	port, peerPort int
	addrs          []string // where each node dials it
	wipes          int
	ready          bool
	process        atomic.Pointer[proc.Child] // nil while down
}

// server is nil for a node.
func (r *run) server(n history.Node) *server {
	if int(n) < len(r.nodes) {
		return nil
	}
	return r.servers.list[int(n)-len(r.nodes)]
}

// startServers returns once all their ports accept, or the run is over.
func (r *run) startServers(ctx context.Context) {
	if r.over || len(r.trial.System.Servers) == 0 {
		return
	}
	r.fail(r.servers.open(r.trial, &r.network, r.reaper))
	for _, s := range r.servers.list {
		if !r.over {
			r.fail(r.launchServer(s, false))
		}
	}
	unready := func() int { return slices.IndexFunc(r.servers.list, func(s *server) bool { return !s.ready }) }
	r.At(r.Now()+r.trial.Plan.StartTimeout, func() {
		s := r.servers.list[unready()]
		r.serverDied(s, fmt.Sprintf("nothing listened on %s after %v", loopback(s.port), r.trial.Plan.StartTimeout))
	})
	r.serve(ctx, func() bool { return unready() < 0 })
	r.timers = nil
}

func (r *run) launchServer(s *server, wipe bool) error {
	if wipe {
		s.wipes++
	}
	log, err := proc.OpenLog(r.serverLog(s))
	if err != nil {
		return err
	}
	defer log.Close()
	job := r.servers.job(s)
	c, err := r.reaper.StartJob(job, log)
	if err != nil {
		return fmt.Errorf("start server %s: %w", s.Name, err)
	}
	s.process.Store(c)
	r.workers.Go(func() {
		if accepts(s.port, c.Done()) {
			if s.Started != nil {
				s.Started(job.Data)
			}
			r.post(func() { s.ready = true })
		}
		<-c.Done()
		r.post(func() {
			if s.process.Load() == c {
				r.serverDied(s, "its process ended")
			}
		})
	})
	return nil
}

func (all *servers) job(s *server) proc.Job {
	spec := s.Server.Server
	data := filepath.Join(all.scratch, fmt.Sprint(s.Name, ".", s.wipes))
	pairs := all.places(s, data)
	if s.wipes > 0 && s.Wiped != nil {
		spec = *s.Wiped
		for _, other := range all.list {
			pairs = append(pairs, trial.PlacePortOf(other.Name), fmt.Sprint(other.port))
		}
	}
	places := strings.NewReplacer(pairs...)
	fill := func(words []string) (filled []string) {
		for _, word := range words {
			filled = append(filled, places.Replace(word))
		}
		return filled
	}
	return proc.Job{Setup: fill(spec.Setup), Command: fill(spec.Command), Workdir: spec.Workdir, Data: data, User: s.user()}
}

// accepts reports whether the port takes a connection before its server ends.
func accepts(port int, ended <-chan struct{}) bool {
	for {
		if conn, err := net.DialTimeout("tcp4", loopback(port), time.Second); err == nil {
			_ = conn.Close()
			return true
		}
		select {
		case <-ended:
			return false
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// serverDied blames the plan for a server that never came up, and the system for a later death.
func (r *run) serverDied(s *server, cause string) {
	cause = withTail(cause, r.serverLog(s))
	s.kill()
	if r.coordinator == nil {
		r.fail(trial.Input(fmt.Errorf("server %s did not start: %s", s.Name, cause)))
		return
	}
	r.coordinator.ServerDied(s.id, cause)
}

func (s *server) kill() {
	if c := s.process.Swap(nil); c != nil {
		c.KillJob()
	}
}

func (r *run) serverLog(s *server) string { return filepath.Join(r.logs, "server-"+s.Name+".log") }

func versions(ctx context.Context, servers []system.Server) (list []history.Program) {
	for _, s := range servers {
		if s.Version == nil {
			continue
		}
		ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
		out, err := exec.CommandContext(ctx, s.Version[0], s.Version[1:]...).Output()
		cancel()
		version, _, _ := strings.Cut(string(out), "\n")
		if err != nil {
			version = "unknown: " + err.Error()
		}
		list = append(list, history.Program{Name: s.Name, Version: version})
	}
	return list
}
