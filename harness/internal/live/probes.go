package live

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/dining-chaos/chaos/analysis/clock"
	"github.com/dining-chaos/chaos/harness/internal/daemon"
	"github.com/dining-chaos/chaos/harness/internal/proc"
	"github.com/dining-chaos/chaos/harness/internal/trial"
)

// The harness learns about a server by connecting to its port, and by running its commands `ready` and `leader`.
// It does both on the server's own host, so that no fault is in the way. All this runs off the run's goroutine.

// probeTimeout bounds one run of a command, which a paused server would hold up.
const probeTimeout = 5 * time.Second

// probe is a command that says yes by exiting with 0.
type probe struct {
	server *server
	words  []string
	log    string // holds what it printed last
}

func (r *run) newProbe(s *server, name string, words []string) probe {
	return probe{s, r.servers.fill(s, words), filepath.Join(r.logs, fmt.Sprint("server-", s.Name, ".", name, ".log"))}
}

// answer is how one run of a probe ended.
type answer struct {
	yes, timedOut bool
	how           string
	// rest is the time until the next run. It keeps a costly command to a tenth of a processor.
	rest time.Duration
}

func (r *run) ask(ctx context.Context, p probe) answer {
	const leastRest = 100 * time.Millisecond
	path := p.log + ".new"
	log, err := r.openLog(path)
	if err != nil {
		return answer{how: err.Error(), rest: leastRest}
	}
	defer func() {
		log.Wait()
		select {
		case <-r.done: // its server is being killed, and what it says of that would mislead
			_ = os.Remove(path)
		default:
			_ = os.Rename(path, p.log)
		}
	}()
	child, err := r.startProbe(p, log.In)
	closeAll(log.In)
	if err != nil {
		return answer{how: err.Error(), rest: leastRest}
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	select {
	case <-child.Done():
		exit := child.Exit()
		return answer{yes: exit.Success(), how: exit.String(), rest: max(leastRest, 10*(exit.UserTime()+exit.SystemTime()))}
	case <-ctx.Done():
		child.Kill()
		return answer{timedOut: true, how: fmt.Sprint("no answer within ", probeTimeout)}
	}
}

func (r *run) startProbe(p probe, log *os.File) (child *proc.Child, err error) {
	cmd, err := proc.Command(p.words, p.server.Workdir)
	if err != nil {
		return nil, err
	}
	cmd.Env, cmd.Stdout, cmd.Stderr = append(cmd.Environ(), environment(r.trial, p.server.id)...), log, log
	err = r.network.In(p.server.id, func() (err error) {
		child, err = r.reaper.Start(cmd)
		return err
	})
	return child, err
}

// awaitListening returns false if ctx ends first.
func (r *run) awaitListening(ctx context.Context, s *server, unreachable func(cause string)) bool {
	const grace = 2 * time.Second // in which a server that listens on loopback may yet listen on its address too
	listening := func() bool { return r.accepts(ctx, s, r.network.addr(s.id, s.port)) }
	if !trial.HasPort(s.Server.Server) {
		listening = func() bool { return s.Ready != nil || r.network.packets.Listening(s.id) }
	}
	for look := clock.Now() + grace; !listening(); {
		if r.network.packets != nil && clock.Now() > look {
			look += grace
			if r.accepts(ctx, s, proc.Loopback(s.port)) && clock.Sleep(ctx, grace) && !listening() {
				unreachable("it listens only on 127.0.0.1, which under --network packets no other node or server can reach; write {host} in its place")
			}
		}
		if !clock.Sleep(ctx, 10*time.Millisecond) {
			return false
		}
	}
	return true
}

func (r *run) accepts(ctx context.Context, s *server, addr string) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	conn, err := r.network.dial(ctx, s.id, addr)
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}

// awaitReady runs the command `ready` until it says yes. It returns false if ctx ends first.
func (r *run) awaitReady(ctx context.Context, ready probe, missing func(string)) bool {
	const mostRest = time.Second // nothing is measured yet, so the command may take its share of the machine
	missing("its `ready` command had not ended")
	for {
		a := r.ask(ctx, ready)
		if a.yes || ctx.Err() != nil {
			return a.yes
		}
		missing(fmt.Sprintf("its `ready` command still failed (%s; it printed %q)", a.how, proc.Tail(ready.log)))
		clock.Sleep(ctx, min(a.rest, mostRest))
	}
}

// awaitReadyAgain is awaitReady after a restart. A `ready` command may describe only the cluster's first state, such as who
// is the primary. So a server that listens counts as ready once it has had all the time that it may take to start.
func (r *run) awaitReadyAgain(ctx context.Context, ready probe) {
	ctx, cancel := context.WithTimeout(ctx, r.trial.Plan.StartTimeout)
	defer cancel()
	if len(ready.words) > 0 {
		r.awaitReady(ctx, ready, func(string) {})
	}
}

// followLeader runs the command `leader` until ctx ends.
func (r *run) followLeader(ctx context.Context, leader probe, take func(daemon.Sample)) {
	for a := (answer{}); clock.Sleep(ctx, a.rest); {
		sample := daemon.Sample{Asked: clock.Now()}
		a = r.ask(ctx, leader)
		sample.Answered = clock.Now()
		if a.timedOut {
			sample.State = daemon.Silent
		} else if a.yes {
			sample.State = daemon.Leads
		}
		take(sample)
	}
}
