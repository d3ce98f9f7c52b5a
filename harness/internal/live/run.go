// Package live runs a trial on real processes, which talk over loopback TCP or from network namespaces of their own.
package live

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/dining-chaos/chaos/analysis/clock"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness/internal/counter"
	"github.com/dining-chaos/chaos/harness/internal/daemon"
	"github.com/dining-chaos/chaos/harness/internal/parts"
	"github.com/dining-chaos/chaos/harness/internal/proc"
	"github.com/dining-chaos/chaos/harness/internal/secret"
	"github.com/dining-chaos/chaos/harness/internal/stall"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/impl/host"
)

// run is the harness's side of a live run, and a trial.Runtime. One goroutine
// does all its work; the others post calls to it.
type run struct {
	trial       *trial.Trial
	coordinator *trial.Coordinator // nil until all nodes are ready
	logs        string
	secrets     secret.Set
	shared      string // the folder that the nodes share
	reaper      *proc.Reaper
	network     *network
	nodes       []*child // nil while down
	machines    map[history.Node]*machine
	servers     servers
	services    services
	events      *os.File
	store       *counter.Store
	encoder     *history.Encoder

	logOrigin atomic.Int64 // the origin as other goroutines see it; 0 until the run has begun

	origin  time.Duration
	timers  []timer // in order
	calls   chan func()
	done    chan struct{}
	workers sync.WaitGroup
	over    bool
	err     error
}

// Run is a trial.RunFunc.
func Run(ctx context.Context, t *trial.Trial, space trial.Workspace) (*history.History, error) {
	if err := CheckMachine(t.Plan.Faults); err != nil {
		return nil, err
	}
	reaper, err := proc.StartReaper()
	if err != nil {
		return nil, err
	}
	defer reaper.Close()
	if space.Logs == "" {
		if space.Logs, err = reaper.TempDir(); err != nil {
			return nil, err
		}
	}
	if t.Cluster.Packets {
		err = conductIsolated(ctx, t, space, reaper)
	} else {
		err = conduct(ctx, t, space, reaper)
	}
	if err != nil {
		return nil, err
	}
	return parts.Read(space.Logs)
}

// conduct carries out the run, and leaves the parts of its history in space.Logs.
func conduct(ctx context.Context, t *trial.Trial, space trial.Workspace, reaper *proc.Reaper) (err error) {
	r := &run{
		trial: t, secrets: secret.In(t.Plan.Plan), logs: space.Logs, reaper: reaper, nodes: make([]*child, len(t.Names)), encoder: history.NewEncoder(t.Header),
		calls: make(chan func(), 64), done: make(chan struct{}), store: counter.NewStore(t.Plan.Fencing),
	}
	if r.shared, err = reaper.TempDir(); err != nil {
		return err
	}
	if r.network, err = newNetwork(t); err != nil {
		return err
	}
	defer r.network.close()
	if r.events, err = parts.CreateOwn(r.logs); err != nil {
		return err
	}
	defer parts.CloseOwn(r.events)
	r.play(ctx, space.Progress)
	if space.Data != "" {
		r.fail(r.servers.keepData(space.Data))
	}
	return r.err
}

func (r *run) play(ctx context.Context, progress func(trial.Progress)) {
	r.openMachines()
	defer r.tearDown()
	r.origin = clock.Now()
	r.fail(r.checkDisk())
	r.fail(r.network.open())
	header := r.trial.Header
	header.Programs = versions(ctx, r.trial.System.Servers)
	r.write(r.encoder.AppendHeader(nil, header))
	r.startServers(ctx)
	if !r.over {
		r.fail(r.startServices())
	}
	if r.trial.Plan.IsDaemon() { // two may lead before all are ready, so the history begins here
		r.setOrigin(clock.Now())
	}
	for id := 0; id < len(r.nodes) && !r.over; id++ {
		r.fail(r.launchFirst(history.Node(id)))
	}
	r.every(trial.ProgressEvery, r.blameUnready) // a daemon that is started again as nobody has its time anew
	r.serve(ctx, func() bool { return !slices.ContainsFunc(r.nodes, func(c *child) bool { return c != nil && !c.ready }) })
	if r.over {
		return
	}
	r.begin(progress)
	defer r.coordinator.Close()
	r.serve(ctx, func() bool { return false })
	r.fail(r.checkStops())
	r.recordDroppedMessages()
}

func (r *run) setOrigin(origin time.Duration) {
	r.origin = origin
	r.logOrigin.Store(int64(origin))
}

// begin starts the run's clock a little ahead, so that every node hears of it in time.
func (r *run) begin(progress func(trial.Progress)) {
	r.timers = nil
	if !r.trial.Plan.IsDaemon() {
		r.setOrigin(clock.Now() + 2*time.Millisecond + time.Duration(len(r.nodes))*100*time.Microsecond)
	}
	for _, c := range r.nodes {
		if c != nil {
			c.send(toNode{Start: &start{r.origin}})
		}
	}
	r.coordinator = r.trial.Coordinate(r)
	r.tellClaims()
	r.every(trial.ProgressEvery, func() {
		if dropped := r.network.Overflowed(); dropped > 0 {
			r.Record(history.Event{T: r.Now(), Kind: history.Overflow}.WithValue(dropped), history.Note{})
		}
		r.fail(r.network.Err())
		if progress != nil {
			progress(r.coordinator.Progress())
		}
	})
	r.workers.Go(r.stopWhenFull)
	r.workers.Go(func() {
		stall.Watch(r.done, func(span time.Duration, cause string) {
			r.post(func() {
				r.Record(history.Event{T: r.Now(), Kind: history.Stall}.WithValue(int64(span)), history.Note{Cause: cause})
			})
		})
	})
}

// mostEvents leaves room for what the nodes record between two counts.
var mostEvents = history.MaxEvents * 96 / 100

// stopWhenFull ends the run while its history can still be read. What came until then can show a breach, and can never pass.
func (r *run) stopWhenFull() {
	for tally := (parts.Tally{Logs: r.logs}); tally.Events() < mostEvents; {
		select {
		case <-r.done:
			return
		case <-time.After(time.Second):
		}
	}
	r.post(func() {
		r.stop(history.Interrupted, fmt.Sprintf("its history was near the limit of %d million events", history.MaxEvents/1_000_000))
	})
}

// blameUnready counts as dead the nodes that have used up their time to start. One that
// was restarted and still has time at the end leaves starvation unknown.
func (r *run) blameUnready() {
	timeout := r.trial.Plan.StartTimeout
	for id, c := range r.nodes {
		if c != nil && !c.ready && !r.over && r.Now()-c.launched >= timeout {
			r.died(history.Node(id), fmt.Sprintf("%s after %v (if it is only slow, raise --start-timeout)%s", c.missing, timeout, r.loopbackHint()))
		}
	}
}

// loopbackHint names the likeliest reason why hosts do not find each other.
func (r *run) loopbackHint() string {
	if !r.trial.Cluster.Packets {
		return ""
	}
	return "; note that under --network packets each node and server has a 127.0.0.1 of its own, and reaches the others only at {host:NAME}"
}

func (r *run) died(id history.Node, cause string) {
	var why history.Note
	if !r.nodes[id].ready {
		why.Kind = history.FailedStart
	}
	log := r.nodes[id].log
	r.Kill(id)
	log.Wait()
	why.Cause = withTail(cause, r.logPath(id))
	r.fail(r.checkDisk())
	switch {
	case int(id) >= len(r.trial.Header.Nodes):
		r.fail(fmt.Errorf("%s failed: %s", r.trial.Names[id], why.Cause))
	case r.coordinator != nil:
		if !strings.HasPrefix(cause, daemonEnded+"exit status") { // death by a signal is never by design
			r.coordinator.Died(id, why)
		} else if r.coordinator.DaemonExited(id, why) {
			return
		}
		// With no node left there is nothing to wait for.
		r.over = r.over || !slices.ContainsFunc(r.nodes[:r.trial.Plan.Nodes], func(c *child) bool { return c != nil })
	case r.daemon(id) != nil && r.dropsRoot(r.daemon(id), r.logPath(id)):
		r.fail(os.Truncate(parts.NodeEvents(r.logs, id), 0))
		r.fail(r.launch(id, host.First))
	case r.trial.System.Connect == nil: // until the run begins, such a node runs only the harness's code
		r.fail(fmt.Errorf("node %s did not start: %s", r.trial.Names[id], why.Cause))
	case strings.HasPrefix(cause, daemonEnded+"exit status 0"):
		r.fail(trial.Input(fmt.Errorf("node %s did not start; if it goes to the background, give it the flag that keeps it in the foreground: %s", r.trial.Names[id], why.Cause)))
	default: // nobody has asked for the lock yet, so there is no verdict on it
		r.fail(trial.Input(fmt.Errorf("node %s did not start: %s", r.trial.Names[id], why.Cause)))
	}
}

// checkDisk fails if the folder of the nodes' and servers' files is full. What they did then says nothing about the lock.
func (r *run) checkDisk() error {
	probe := filepath.Join(r.shared, ".chaos-probe")
	defer os.Remove(probe)
	if err := os.WriteFile(probe, make([]byte, 4<<10), 0o600); proc.Exhausted(err) {
		return fmt.Errorf("the temporary folder cannot be written; make room there, or set TMPDIR: %w", err)
	}
	return nil
}

func withTail(cause, log string) string {
	// A node's last line is the cause itself.
	if tail := strings.TrimSpace(strings.TrimSuffix(proc.Tail(log), cause)); tail != "" {
		cause += "; its last lines of stderr:\n" + tail
	}
	return cause
}

func (r *run) End() {
	r.fail(r.checkDisk())
	r.blameUnready()
	r.stop(history.End, "")
}

func (r *run) stop(kind history.Kind, cause string) {
	if r.over { // nothing may follow the first such event
		return
	}
	for _, s := range r.servers.list {
		r.sampleServer(s, daemon.Sample{})
	}
	e := history.Event{Kind: kind}
	if r.coordinator != nil {
		e.T = r.Now()
	}
	r.Record(e, history.Note{Cause: cause})
	r.over = true
}

func (r *run) fail(err error) {
	if err != nil {
		r.err, r.over = cmp.Or(r.err, err), true
	}
}

func (r *run) write(line []byte) {
	_, err := r.events.Write(line)
	r.fail(err)
}

func (r *run) tearDown() {
	close(r.done)
	for _, c := range r.nodes {
		if c != nil {
			c.Signal(syscall.SIGKILL)
		}
	}
	r.servers.close()
	r.fail(r.services.close())
	r.workers.Wait()
	r.closeMachines()
	r.fail(r.network.Err())
}
