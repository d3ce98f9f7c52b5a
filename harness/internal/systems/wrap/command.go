package wrap

import (
	"cmp"
	"io"
	"os"
	"syscall"
)

// script is the command. A shell starts several times faster than this executable does. It talks through named
// pipes, since a wrapper may pass on neither its descriptors nor its environment.
//
// On a signal it closes its output, which says lost, and ends only once that is on record. So a wrapper that
// waits for it before it frees the lock is never blamed for an overlap.
const script = `#!/bin/sh
exec <"$0` + releaseSuffix + `" >"$0` + runningSuffix + `"
trap 'trap "" HUP INT QUIT TERM; exec >&-; read -r _; exit 1' HUP INT QUIT TERM
echo
read -r _
exit 0
`

const (
	runningSuffix = ".running"
	releaseSuffix = ".release"
)

// command is the node's end of one run of the script. Each has a path of its
// own, so that one which starts late cannot be taken for the next.
type command struct {
	path    string
	running *os.File // gives a byte when the command starts, and ends when it stops
	writer  *os.File // keeps running from ending before the command has opened it
	release *os.File // the command exits when this is closed
}

func newCommand(scriptPath, path string) (*command, error) {
	c := &command{path: path}
	err := cmp.Or(os.Symlink(scriptPath, path), syscall.Mkfifo(path+runningSuffix, 0o600), syscall.Mkfifo(path+releaseSuffix, 0o600))
	// To open a pipe one way blocks until it is open the other way too.
	if err == nil {
		c.release, err = os.OpenFile(path+releaseSuffix, os.O_RDWR, 0)
	}
	if err == nil {
		c.writer, err = os.OpenFile(path+runningSuffix, os.O_RDWR, 0)
	}
	if err == nil {
		c.running, err = os.Open(path + runningSuffix)
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

// awaitStart reports false if the command had not started by the time of stopWaiting.
func (c *command) awaitStart() bool {
	n, _ := c.running.Read(make([]byte, 1))
	c.stopWaiting()
	return n > 0
}

// stopWaiting does nothing to a command that has started.
func (c *command) stopWaiting() { _ = c.writer.Close() }

// awaitStop returns once a command that has started has ended, or has had a signal to.
func (c *command) awaitStop() { _, _ = io.Copy(io.Discard, c.running) }

// tellToExit removes the pipes first, or a wrapper that runs the command again would wait for ever to open them.
func (c *command) tellToExit() {
	_ = os.Remove(c.path + releaseSuffix)
	_ = os.Remove(c.path + runningSuffix)
	_ = c.release.Close()
}

func (c *command) close() {
	c.tellToExit()
	c.stopWaiting()
	_ = c.running.Close()
	_ = os.Remove(c.path)
}
