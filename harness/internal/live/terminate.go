package live

import (
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/dining-chaos/chaos/analysis/clock"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness/internal/proc"
	"github.com/dining-chaos/chaos/harness/system"
	"github.com/dining-chaos/chaos/impl/host"
)

// SIGTERM goes to the main process alone, as it does in a container. A node may only be running a user's
// program, so the harness first asks it which process that is. The node ends once that process has.

// signalTarget is a node's answer.
type signalTarget struct {
	Pid int // 0 for the node's own
	// Graceful says that its lock supports terminate, so that a hold goes on after the signal.
	Graceful bool
	// Otherwise any hold has ended at this time, from which the node records nothing.
	SilentFrom time.Duration
}

// termination is the harness's note that a node has been asked to stop.
type termination struct {
	seenWorking atomic.Int64 // the latest time at which that is known of it; 0 unless it is watched
}

func (r *run) Terminate(n history.Node) {
	if s := r.server(n); s != nil {
		s.terminating = true
		r.process(n).TerminateJob()
		return
	}
	r.nodes[n].termination = &termination{}
	r.nodes[n].send(toNode{Terminate: true})
}

func (r *run) signalNode(id history.Node, c *child, target signalTarget) {
	if !target.Graceful {
		r.coordinator.StoppedWorking(id, target.SilentFrom)
	}
	pid := c.Pid()
	if slices.Contains(proc.Descendants(pid), target.Pid) {
		pid = target.Pid
	} else if pid == 0 || target.Pid != 0 { // it has ended meanwhile
		return
	}
	isWrapper := r.trial.Plan.Wrap && target.Pid != 0 // its command does the work, and the node records when that stops
	if target.Graceful && !isWrapper {
		r.watchWork(id, c, proc.SharingOutput(pid))
	}
	_ = syscall.Kill(pid, syscall.SIGTERM)
}

// watchWork ends a hold at the last time at which the processes were seen alive. An exit is heard of only after
// the kernel has closed the process's files, and by then another node may rightly have the lock.
func (r *run) watchWork(id history.Node, c *child, pids []int) {
	const lookEvery = time.Millisecond
	c.termination.seenWorking.Store(int64(r.Now()))
	r.workers.Go(func() {
		for now := r.Now(); !slices.ContainsFunc(pids, proc.Exiting); now = r.Now() {
			c.termination.seenWorking.Store(int64(now))
			select {
			case <-time.After(lookEvery):
			case <-r.done:
				return
			}
		}
		r.post(func() { r.endWork(id, c) })
	})
}

func (r *run) endWork(id history.Node, c *child) {
	if at := c.termination.seenWorking.Load(); at > 0 && r.nodes[id] == c {
		r.coordinator.StoppedWorking(id, time.Duration(at))
	}
}

// prepareForSignal is the node's part. Unless its lock supports terminate, the history has heard the last of it.
func (p *process) prepareForSignal(loop *host.Loop) {
	target := signalTarget{Graceful: slices.Contains(p.self.Supports, system.Terminate)}
	var ended <-chan struct{}
	if p.self.Terminating != nil {
		target.Pid, ended = p.self.Terminating()
	}
	if target.Pid != 0 {
		p.programEnded.Store(&ended)
		go func() {
			<-ended
			loop.Close()
		}()
	}
	_ = loop.Do(func() {
		target.SilentFrom = loop.TimeOf(clock.Now())
		p.silent.Store(!target.Graceful)
		p.send(fromNode{Signal: &target})
		if target.Pid == 0 && !target.Graceful { // its own protocol must take no step that is not recorded
			select {}
		}
	})
}

// awaitProgram gives a program all of its grace, even if it has closed its output.
func (p *process) awaitProgram() {
	if ended := p.programEnded.Load(); ended != nil {
		<-*ended
	}
}
