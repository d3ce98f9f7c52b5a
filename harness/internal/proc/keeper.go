package proc

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

var keeperRole = NewRole("keeper", keep)

// Job is one run of a server, from its setup to its end, on one data folder.
type Job struct {
	Setup, Command []string
	Workdir        string
	// Data is made anew, with Files in it and Setup run on it, unless that was once done to its end.
	Data  string
	Files []File
	Env   []string // on top of the harness's
	// User, if set, runs the commands and owns Data.
	User *syscall.Credential
}

// File is a file of a job, by its path in the data folder.
type File struct{ Path, Text string }

// StartJob runs a job under a keeper: a parent that adopts its
// orphans, and ends when the last of them has. So a server that forks into the
// background is still within reach, and a killed one leaves no zombie whose
// pid file would keep the next from starting.
func (r *Reaper) StartJob(job Job, log *os.File) (*Child, error) {
	spec, err := json.Marshal(job)
	if err != nil {
		return nil, err
	}
	cmd, err := keeperRole.Command(filepath.Base(job.Data))
	if err != nil {
		return nil, err
	}
	cmd.Stdin, cmd.Stderr, cmd.Env = bytes.NewReader(spec), log, append(os.Environ(), job.Env...)
	return r.StartFamily(cmd)
}

// KillJob is Kill for a child from [Reaper.StartJob].
func (c *Child) KillJob() {
	c.whileAlive(func() {
		_ = syscall.Kill(-c.pid, syscall.SIGSTOP)
		kept := freeze(c.pid, func(relative) bool { return true })
		signalAll(kept, syscall.SIGKILL)
		if len(kept) == 0 {
			_ = syscall.Kill(c.pid, syscall.SIGKILL)
		}
		_ = syscall.Kill(c.pid, syscall.SIGCONT) // the keeper reaps them, and ends
	})
	select {
	case <-c.done:
	case <-time.After(time.Second): // it was between its two commands
		c.Kill()
	}
}

// TerminateJob sends SIGTERM to a job's command, or to what that has left in the background.
func (c *Child) TerminateJob() {
	c.whileAlive(func() {
		for _, p := range descendantsIn(processes(), c.pid) {
			if p.parent == c.pid {
				_ = syscall.Kill(p.pid, syscall.SIGTERM)
			}
		}
	})
}

func keep() error {
	var job Job
	if err := json.NewDecoder(os.Stdin).Decode(&job); err != nil {
		return err
	}
	Adopt()
	err := job.Prepare()
	if err == nil {
		err = job.run(job.Command)
	}
	if err != nil {
		KillDescendants()
	}
	for reaped := error(nil); !errors.Is(reaped, syscall.ECHILD); {
		_, reaped = syscall.Wait4(-1, nil, 0, nil)
	}
	return err
}

// Prepare moves this process to the job's Workdir, and makes the data folder unless that was done before.
func (j Job) Prepare() error {
	// The commands inherit the folder, since their user may not be allowed to enter it.
	if err := os.Chdir(cmp.Or(j.Workdir, ".")); err != nil {
		return err
	}
	mark := j.Data + ".ready"
	if _, err := os.Stat(mark); err == nil {
		return nil
	}
	err := errors.Join(os.RemoveAll(j.Data), os.Mkdir(j.Data, 0o700))
	for _, f := range j.Files {
		path := filepath.Join(j.Data, f.Path)
		err = cmp.Or(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(f.Text), 0o700)) // it may be a script
	}
	if err == nil && j.User != nil {
		err = filepath.WalkDir(j.Data, func(path string, _ fs.DirEntry, err error) error {
			return cmp.Or(err, os.Chown(path, int(j.User.Uid), int(j.User.Gid)))
		})
	}
	if err == nil && j.Setup != nil {
		err = j.run(j.Setup)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(mark, nil, 0o600)
}

// Cmd makes one of the job's commands, for after [Job.Prepare]. Its output goes to this process's stderr.
func (j Job) Cmd(words []string) (*exec.Cmd, error) {
	cmd, err := Command(words, ".")
	if err == nil {
		cmd.Env, cmd.Dir = cmd.Environ(), ""
		cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = os.Stderr, os.Stderr, &syscall.SysProcAttr{Credential: j.User}
	}
	return cmd, err
}

func (j Job) run(words []string) error {
	cmd, err := j.Cmd(words)
	if err == nil {
		err = cmd.Run()
	}
	if err != nil {
		return fmt.Errorf("%s: %w", filepath.Base(words[0]), err)
	}
	return nil
}

// Command finds a user's command, which is to run in workdir.
func Command(words []string, workdir string) (*exec.Cmd, error) {
	workdir, err := filepath.Abs(workdir)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(workdir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("there is no folder %s to run %q in", workdir, words[0])
	}
	path, local := words[0], filepath.Join(workdir, words[0])
	if strings.Contains(path, "/") && !filepath.IsAbs(path) {
		path = local
	}
	found, err := exec.LookPath(path)
	if lookup, ok := errors.AsType[*exec.Error](err); ok {
		err = fmt.Errorf("cannot run %q: %w", words[0], lookup.Err)
		if _, missing := os.Stat(local); missing == nil && !strings.Contains(path, "/") {
			err = fmt.Errorf("%w; write ./%s for the file of that name", err, path)
		}
	}
	return &exec.Cmd{Path: found, Args: words, Dir: workdir}, err
}
