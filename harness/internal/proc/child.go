package proc

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
)

// Child is a process with a process group of its own. Signals go to the group.
type Child struct {
	pid    int
	done   chan struct{}
	state  *os.ProcessState // once done
	family bool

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

// Signal signals the group, if the process has not ended.
func (c *Child) Signal(sig syscall.Signal) {
	c.whileAlive(func() { signalGroup(c.pid, c.family, sig) })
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

// Tail returns the last few lines of a log, or "" if it has none to show.
// If a Go program crashed, they are the first of its stack trace, since those give the cause.
func Tail(path string) string {
	const mostBytes, mostLines, longestTrace = 2000, 8, 64 << 10
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	size, _ := file.Seek(0, io.SeekEnd)
	buf := make([]byte, longestTrace)
	n, err := file.ReadAt(buf, max(size-longestTrace, 0))
	if err != nil && !errors.Is(err, io.EOF) {
		return ""
	}
	split := func(text []byte) []string {
		return strings.Split(strings.TrimSpace(strings.ToValidUTF8(string(text), "?")), "\n")
	}
	if crashes := goCrash.FindAllIndex(buf[:n], -1); crashes != nil {
		trace := buf[crashes[len(crashes)-1][0]:n]
		lines := split(trace[:min(len(trace), mostBytes)])
		return strings.Join(lines[:min(len(lines), mostLines)], "\n")
	}
	lines := split(buf[max(n-mostBytes, 0):n])
	return strings.Join(lines[max(len(lines)-mostLines, 0):], "\n")
}

var goCrash = regexp.MustCompile(`(?m)^(panic|fatal error): `)
