package proc

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

var reaperRole = NewRole("reaper", reap)

// Reaper is a small process in a session of its own. When its pipe from the
// harness closes, it kills the process groups and removes the folders that it
// was told of. Pdeathsig would miss grandchildren, and a paused child never
// sees a pipe close.
type Reaper struct {
	cmd  *exec.Cmd
	mu   sync.Mutex
	pipe io.WriteCloser
}

type duty struct {
	Watch, Forget int  // process groups
	Family        bool // of the group to watch
	Remove        string
}

// StartReaper starts a reaper, which the caller must Close.
func StartReaper() (*Reaper, error) {
	cmd, err := reaperRole.Command()
	if err != nil {
		return nil, err
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	pipe, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("start the reaper: %w", err)
	}
	return &Reaper{cmd: cmd, pipe: pipe}, nil
}

// TempDir makes a folder that lasts as long as the reaper.
func (r *Reaper) TempDir() (string, error) { return r.TempDirIn("") }

// TempDirIn is TempDir in a folder other than the default.
func (r *Reaper) TempDirIn(parent string) (string, error) {
	dir, err := os.MkdirTemp(parent, "chaos-")
	if err != nil {
		return "", err
	}
	if err := r.tell(duty{Remove: dir}); err != nil {
		return "", errors.Join(err, os.Remove(dir))
	}
	return dir, nil
}

// Close kills the children that are left, and returns when that is done.
func (r *Reaper) Close() {
	_ = r.pipe.Close()
	_ = r.cmd.Wait()
}

func (r *Reaper) tell(d duty) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := json.NewEncoder(r.pipe).Encode(d); err != nil {
		return fmt.Errorf("the reaper is gone: %w", err)
	}
	return nil
}

func reap() error {
	signal.Ignore(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	groups, dirs := map[int]bool{}, []string{}
	for in := json.NewDecoder(bufio.NewReader(os.Stdin)); ; {
		var d duty
		if in.Decode(&d) != nil {
			break
		}
		switch {
		case d.Watch > 1:
			groups[d.Watch] = d.Family
		case d.Remove != "":
			dirs = append(dirs, d.Remove)
		default:
			delete(groups, d.Forget)
		}
	}
	// All stop before any dies: a death frees locks, and a survivor would record that.
	for group := range groups {
		signalGroup(group, false, syscall.SIGSTOP)
	}
	for group, family := range groups {
		signalGroup(group, family, syscall.SIGKILL)
	}
	var failed error
	for _, dir := range dirs {
		if os.RemoveAll(dir) != nil { // a dying process may have written once more
			time.Sleep(100 * time.Millisecond)
			failed = errors.Join(failed, os.RemoveAll(dir))
		}
	}
	return failed
}
