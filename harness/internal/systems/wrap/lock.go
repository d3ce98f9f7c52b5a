package wrap

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/dining-chaos/chaos/harness/internal/proc"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/harness/system"
)

// lock is one node's handle on the wrapper's lock.
type lock struct {
	node   *system.Process
	script string   // the path of this node's copy
	log    *os.File // takes what the wrapper prints
	calls  int

	// starting is held while a wrapper is started, and for good once the node is being terminated.
	starting sync.Mutex

	// These belong to the latest acquire.
	wrapper *exec.Cmd
	command *command
	exited  chan struct{} // the wrapper has ended
	stopped chan struct{} // the command has stopped
	over    chan struct{} // both have, and the end of any hold is on record
}

// ownDir is the part of the shared folder that is not the wrapper's.
func ownDir(p *system.Process) string { return filepath.Join(p.Dir, ".chaos") }

func open(p *system.Process) (system.Lock, error) {
	l := &lock{node: p, log: os.Stderr}
	if err := l.writeScript(); err != nil {
		return system.Lock{}, proc.Trouble(err)
	}
	// A command whose wrapper has died stays a descendant, which pauses and kills reach.
	proc.Adopt()
	var err error
	// A restarted node must get hungry even if the lock is out of reach.
	if p.Self == 0 && !p.Restarted {
		err = l.tryAlone()
	}
	p.Terminating = l.terminating
	release := func(context.Context) error { return l.release() }
	return system.Lock{
		Acquire: func(context.Context) error { return l.acquire(exclusive) }, Release: release,
		AcquireShared: func(context.Context) error { return l.acquire(shared) }, ReleaseShared: release,
		Lost:     func() <-chan struct{} { return l.stopped },
		Supports: []system.Feature{system.Terminate}, // the command shows when it has stopped
	}, err
}

func (l *lock) writeScript() error {
	// The wrapper may run in another folder.
	own, err := filepath.Abs(ownDir(l.node))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(own, 0o700); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(own, "")
	if err != nil {
		return err
	}
	l.script = filepath.Join(dir, "command")
	return os.WriteFile(l.script, []byte(script), 0o700)
}

// acquire returns nil once the wrapper has started the command.
func (l *lock) acquire(m mode) error {
	l.calls++
	c, err := newCommand(l.script, l.script+strconv.Itoa(l.calls))
	if err != nil {
		return proc.Trouble(err)
	}
	l.starting.Lock()
	wrapper, err := l.startWrapper(append(fill(l.node, m), c.path))
	if err != nil {
		l.starting.Unlock()
		c.close()
		if proc.Exhausted(err) {
			return proc.Trouble(err)
		}
		return trial.Input(err)
	}
	exited, stopped := make(chan struct{}), make(chan struct{})
	l.wrapper, l.command, l.exited, l.stopped, l.over = wrapper, c, exited, stopped, make(chan struct{})
	l.starting.Unlock()
	go func() {
		_ = wrapper.Wait()
		c.stopWaiting()
		close(exited)
	}()
	if !c.awaitStart() {
		l.finish()
		return fmt.Errorf("%s ended without running its command: %v", l.name(), wrapper.ProcessState)
	}
	go func() {
		c.awaitStop()
		close(stopped)
	}()
	return nil
}

// terminating names the wrapper, unless the node is between two. A command that outlives it works on, as it would outside a container.
func (l *lock) terminating() (pid int, ended <-chan struct{}) {
	l.starting.Lock()
	if l.wrapper == nil || proc.Exiting(l.wrapper.Process.Pid) {
		return 0, nil
	}
	return l.wrapper.Process.Pid, l.over
}

func (l *lock) startWrapper(words []string) (*exec.Cmd, error) {
	cmd, err := trial.UsersCommand(l.node, words)
	if err != nil {
		return nil, err
	}
	cmd.Stdout, cmd.Stderr = l.log, l.log
	return cmd, cmd.Start()
}

// release returns once the command and the wrapper have both ended.
func (l *lock) release() error {
	l.command.tellToExit()
	<-l.stopped
	l.finish()
	if !l.wrapper.ProcessState.Success() {
		return fmt.Errorf("%s ended with %v", l.name(), l.wrapper.ProcessState)
	}
	return nil
}

func (l *lock) finish() {
	<-l.exited
	l.command.close()
	proc.ReapOrphans()
	close(l.over)
}

func (l *lock) name() string { return filepath.Base(l.node.Plan.Program[0]) }
