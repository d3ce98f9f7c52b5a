package live

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"github.com/google/renameio/v2"

	"github.com/dining-chaos/chaos/analysis/clock"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness/internal/daemon"
	"github.com/dining-chaos/chaos/harness/internal/proc"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/harness/system"
)

// A daemon cannot be told to take a lock, so its node has no client. It only watches, and records each term as a hold.
// It does so from the daemon's start, which is before the node is ready. A pause spares the node itself.

// daemonSetup is the part of a node's setup that is for a daemon.
type daemonSetup struct {
	daemon.Spec
	Ready  []string
	Listen string        // where it listens, if it has a {port}
	Origin time.Duration // the reading of clock.Now that is time 0
}

const daemonEnded = "its daemon ended: "

// watcher is a daemon's node.
type watcher struct {
	*process
	*daemonSetup
	daemon  *daemon.Daemon
	encoder *history.Encoder
	holding func()        // set while a scenario waits for this node to lead; it belongs to the node's loop
	began   chan struct{} // gets a value as a term begins
	ended   chan struct{}
	err     error // why, once it has

	mu         sync.Mutex
	term       daemon.Term
	terms      int
	seen       daemon.Sample // the last that was answered
	longestGap time.Duration
}

// connectDaemon is the Connect of a plan whose program is a daemon.
func (p *process) connectDaemon(t *trial.Trial, s *daemonSetup) (func(*system.Node) error, error) {
	proc.Adopt()
	d, err := daemon.Start(s.Spec, os.Stderr)
	if err != nil {
		return nil, err
	}
	w := &watcher{process: p, daemonSetup: s, daemon: d, encoder: history.NewEncoder(t.Header), began: make(chan struct{}, 1), ended: make(chan struct{})}
	w.record(history.Event{Kind: history.Hungry}, clock.Now())
	go func() {
		w.err = errors.New(daemonEnded + d.Watch(w.take))
		close(w.ended)
	}()
	p.self.Terminating = func() (int, <-chan struct{}) { return d.Pid(), w.ended }
	return w.build, w.awaitReady()
}

func (w *watcher) build(n *system.Node) error {
	n.Client = system.Client{Hold: w.hold, Unhold: func() { w.hold(nil) }, Meals: w.meals}
	c, err := n.Program.Add("daemon", 0)
	if err != nil {
		return err
	}
	n.Loop.Go(func(ctx context.Context) {
		for {
			select {
			case <-w.began:
				_ = n.Loop.Do(func() { w.hold(w.holding) })
			case <-w.ended:
				_ = n.Loop.Do(func() { c.Fail(w.err) })
				return
			case <-ctx.Done():
				return
			}
		}
	})
	return nil
}

// hold has the node say when it leads.
func (w *watcher) hold(holding func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.holding = holding
	if holding != nil && w.term.Open {
		holding()
	}
}

func (w *watcher) meals() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.terms
}

// record writes at once, and not through the node's program, which does not run until the daemon is ready.
func (w *watcher) record(e history.Event, reading time.Duration) {
	e.T, e.Node = reading-w.Origin, w.self.Self
	if _, err := w.events.Write(w.encoder.Append(nil, e, history.Note{})); err != nil {
		w.send(fromNode{Broke: "record events: " + err.Error()})
	}
}

func (w *watcher) take(s daemon.Sample) (again bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	before := w.seen
	switch w.term.Add(s) {
	case daemon.Began:
		w.terms++
		w.record(history.Event{Kind: history.Eat}, w.term.From)
		w.noteFirstTerm()
		select {
		case w.began <- struct{}{}:
		default:
		}
	case daemon.Ended:
		if s.State != daemon.Silent {
			w.record(history.Event{Kind: history.Lost}, w.term.To)
			w.send(fromNode{Report: trial.Report{Kind: trial.Lost, Value: int(w.term.To - w.term.From)}})
		}
		w.record(history.Event{Kind: history.Exit}, w.term.To)
		w.record(history.Event{Kind: history.Hungry}, w.term.To)
	}
	// No line is missed, so there only the gaps around a change can hide an overlap.
	if before.Asked > 0 && (w.Probe != "" || s.State != before.State) {
		w.recordGap(before, s)
	}
	if s.State != daemon.Silent {
		w.seen = s
	}
	return w.term.AwaitsSecondYes()
}

// recordGap records the time between two samples, if a term ended in it or it is the longest so far.
func (w *watcher) recordGap(before, s daemon.Sample) {
	gap := s.Answered - before.Asked
	e := history.Event{Kind: history.Unobserved}.WithValue(int64(gap))
	answered, _ := w.daemon.Reply()
	switch {
	case before.State == daemon.Leads && s.State == daemon.Silent:
		e.Flags |= history.Failed
	case before.State == daemon.Leads && s.State == daemon.Follows:
	case gap <= w.longestGap, w.Probe != "" && !answered:
		return
	case gap < time.Second: // a longer one may be a pause, which does not count, and must not hide later ones
		w.longestGap = gap
	}
	w.record(e, s.Answered)
}

// firstTermFile holds how long the run's daemons took from their start to their first leader.
func (w *watcher) firstTermFile() string { return filepath.Join(w.self.Dir, ".chaos-first-term") }

func (w *watcher) noteFirstTerm() {
	if _, err := os.Stat(w.firstTermFile()); err != nil {
		_ = renameio.WriteFile(w.firstTermFile(), []byte((w.term.From - w.Origin).String()), 0o600)
	}
}

// awaitReady returns once some node has led, and this one's daemon has started.
func (w *watcher) awaitReady() error {
	began, told := clock.Now(), ""
	for rest := 10 * time.Millisecond; ; rest = min(rest+rest/4, 250*time.Millisecond) {
		missing := w.missing(clock.Now() - began)
		if missing == "" {
			return nil
		}
		if missing != told {
			told = missing
			w.self.Await(missing)
		}
		select {
		case <-w.ended:
			return w.err
		case <-time.After(rest):
		}
	}
}

// missing says why the daemon is not ready, after it has had that long.
func (w *watcher) missing(waited time.Duration) string {
	text, _ := os.ReadFile(w.firstTermFile())
	firstTerm, nobodyLed := time.ParseDuration(string(text))
	// A `ready` command may describe only the first state of a cluster, and a daemon may listen only while it leads.
	longestWait := w.self.Plan.StartTimeout / 2
	answered, reply := w.daemon.Reply()
	switch {
	case w.self.Restarted && waited > longestWait:
	case w.Probe != "" && !answered:
		return fmt.Sprintf("--probe %s had never been answered (last: %s)", w.Probe, reply)
	case nobodyLed != nil && w.Probe != "":
		return fmt.Sprintf("no node had answered --probe with a 2xx (last, at %s: %s)", w.Probe, reply)
	case nobodyLed != nil:
		return fmt.Sprintf("no node had printed a line that matches --leads %q and not --stops %q", w.Leads, w.Stops)
	case w.Ready != nil:
		return w.askReady()
	case w.Probe == "" && !w.listens() && waited < min(2*firstTerm, longestWait):
		return "its daemon was still starting"
	}
	return ""
}

func (w *watcher) listens() bool {
	if w.Listen == "" {
		return false
	}
	conn, err := net.DialTimeout("tcp4", w.Listen, time.Second)
	return err == nil && conn.Close() == nil
}

func (w *watcher) askReady() string {
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, w.Ready[0], w.Ready[1:]...)
	cmd.WaitDelay = time.Second
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Sprintf("its `ready` command still failed (%v; it printed %.200q)", err, output)
	}
	return ""
}
