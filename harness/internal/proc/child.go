package proc

import (
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"syscall"
)

// Child is a process with a process group of its own. Signals go to the group.
type Child struct {
	pid    int
	done   chan struct{}
	state  *os.ProcessState // once done
	family bool
	// diallers are those of its descendants that [Dialler] has found before.
	diallers atomic.Pointer[[]int]

	mu     sync.Mutex
	reaped bool // so its id may be another's by now
}

// Start starts cmd under the reaper's watch. When the process ends, the rest of
// its group is killed.
func (r *Reaper) Start(cmd *exec.Cmd) (*Child, error) { return r.start(cmd, false) }

// StartFamily is Start for a process whose descendants may leave its group.
// Signals reach those too, at the cost of reading the process table.
func (r *Reaper) StartFamily(cmd *exec.Cmd) (*Child, error) { return r.start(cmd, true) }

func (r *Reaper) start(cmd *exec.Cmd, family bool) (*Child, error) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	// In the harness's session, a paused group would get SIGHUP from the kernel when the
	// harness dies. That kills its leader, through which the reaper finds the family.
	cmd.SysProcAttr.Setsid = true
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	c := &Child{pid: cmd.Process.Pid, done: make(chan struct{}), family: family}
	err := r.tell(duty{Watch: c.pid, Family: family})
	go func() {
		_ = cmd.Wait()
		c.mu.Lock()
		_ = syscall.Kill(-c.pid, syscall.SIGKILL)
		c.reaped, c.state = true, cmd.ProcessState
		c.mu.Unlock()
		_ = r.tell(duty{Forget: c.pid})
		close(c.done)
	}()
	if err != nil {
		c.Kill()
		return nil, err
	}
	return c, nil
}

// Pid is the process's id, or 0 once it has ended.
func (c *Child) Pid() (pid int) {
	c.whileAlive(func() { pid = c.pid })
	return pid
}

// Signal signals the group, if the process has not ended.
func (c *Child) Signal(sig syscall.Signal) {
	c.whileAlive(func() { signalGroup(c.pid, c.family, sig) })
}

// SignalDescendants is Signal for all but the process itself.
func (c *Child) SignalDescendants(sig syscall.Signal) {
	c.whileAlive(func() { signalAll(freeze(c.pid, func(relative) bool { return true }), sig) })
}

func (c *Child) whileAlive(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.reaped {
		f()
	}
}

// Kill sends SIGKILL, and waits for the process to end.
func (c *Child) Kill() {
	c.Signal(syscall.SIGKILL)
	<-c.done
}

// Done is closed when the process has ended.
func (c *Child) Done() <-chan struct{} { return c.done }

// Exit waits for the end of the process, and says how it came.
func (c *Child) Exit() *os.ProcessState {
	<-c.done
	return c.state
}
