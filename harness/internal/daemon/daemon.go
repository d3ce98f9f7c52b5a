package daemon

import (
	"cmp"
	"errors"
	"io"
	"os/exec"
	"sync/atomic"
	"time"

	"github.com/dining-chaos/chaos/analysis/clock"
	"github.com/dining-chaos/chaos/analysis/logs"
	"github.com/dining-chaos/chaos/harness/internal/proc"
)

// Spec is one node's copy of a daemon, with its placeholders filled in.
type Spec struct {
	Job proc.Job
	// It has either Leads and Stops, or a Probe.
	Leads, Stops, Probe string
}

// Daemon is a daemon's process, and the samples that are taken of it.
type Daemon struct {
	cmd      *exec.Cmd
	terminal *terminal
	probe    string
	exited   chan struct{}

	answered atomic.Bool
	reply    atomic.Pointer[string]
}

// Compile returns nil for a daemon that has no patterns, since it is asked.
func Compile(leads, stops string) (*logs.Patterns, error) {
	if leads == "" {
		return nil, nil
	}
	begins, leadsErr := logs.Compile(leads)
	ends, stopsErr := logs.Compile(stops)
	return &logs.Patterns{Begins: begins, Ends: ends}, cmp.Or(leadsErr, stopsErr)
}

// Start prepares the daemon's folder, and starts it. Log gets its output.
func Start(spec Spec, log io.Writer) (*Daemon, error) {
	patterns, err := Compile(spec.Leads, spec.Stops)
	if err != nil {
		return nil, err
	}
	if err := spec.Job.Prepare(); err != nil {
		return nil, err
	}
	cmd, err := spec.Job.Cmd(spec.Job.Command)
	if err != nil {
		return nil, err
	}
	t, err := openTerminal(log, patterns)
	user := spec.Job.User
	if err == nil && user != nil { // it may open /dev/stdout
		err = t.theirs.Chown(int(user.Uid), int(user.Gid))
	}
	if err != nil {
		return nil, proc.Trouble(err)
	}
	defer t.theirs.Close()
	cmd.Stdout, cmd.Stderr, cmd.Env = t.theirs, t.theirs, append(cmd.Env, "TERM=dumb", "NO_COLOR=1")
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, t.ours.Close())
	}
	d := &Daemon{cmd: cmd, terminal: t, probe: spec.Probe, exited: make(chan struct{})}
	d.reply.Store(new("none yet"))
	go func() {
		_ = cmd.Wait()
		close(d.exited)
	}()
	return d, nil
}

// Pid is that of the daemon's main process.
func (d *Daemon) Pid() int { return d.cmd.Process.Pid }

// Reply says whether the probe has ever been answered, and how it went last.
func (d *Daemon) Reply() (answered bool, last string) { return d.answered.Load(), *d.reply.Load() }

// Watch takes samples until the daemon has ended, and says how it did. Their times are those of [clock.Now].
// Take returns true if it wants the next at once.
func (d *Daemon) Watch(take func(Sample) (again bool)) (how string) {
	defer d.terminal.ours.Close()
	if d.probe == "" {
		d.follow(lookEvery, take)
	} else {
		logged := make(chan struct{})
		go func() {
			defer close(logged)
			d.follow(askEvery, func(Sample) bool { return false })
		}()
		d.poll(take)
		<-logged
	}
	<-d.exited
	return d.cmd.ProcessState.String()
}

func (d *Daemon) hasExited() bool {
	select {
	case <-d.exited:
		return true
	default:
		return false
	}
}

func (d *Daemon) follow(every time.Duration, take func(Sample) bool) {
	for {
		asked, exited := clock.Now(), d.hasExited()
		state, err := d.terminal.look()
		if err != nil {
			return
		}
		// Its children may keep the terminal open, but a process that has ended does not lead.
		if state == Leads && exited {
			return
		}
		again := take(Sample{asked, clock.Now(), state})
		if exited {
			return
		}
		if !again {
			d.terminal.wait(every)
		}
	}
}

func (d *Daemon) poll(take func(Sample) bool) {
	for !d.hasExited() {
		asked := clock.Now()
		state, answered, reply := ask(d.probe)
		d.reply.Store(&reply)
		d.answered.CompareAndSwap(false, answered)
		if !take(Sample{asked, clock.Now(), state}) {
			select {
			case <-d.exited:
			case <-time.After(askEvery):
			}
		}
	}
	take(Sample{clock.Now(), clock.Now(), Follows})
}
