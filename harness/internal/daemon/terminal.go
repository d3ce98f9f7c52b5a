package daemon

import (
	"bytes"
	"errors"
	"io"
	"os"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/dining-chaos/chaos/analysis/logs"
)

// lookEvery is how often a quiet terminal is looked at. It bounds how much too early a term is taken to end.
const lookEvery = 4 * time.Millisecond

// longestLine is how much of a line is matched. The log gets all of it.
const longestLine = 64 << 10

// terminal takes a daemon's output. Most runtimes write each line to a terminal at once, and keep it back from a pipe.
type terminal struct {
	ours, theirs *os.File
	fd           int
	log          io.Writer
	patterns     *logs.Patterns // nil if the lines are only logged
	buffer       []byte
	pending      []byte // read, and not yet matched
	state        State
}

func openTerminal(log io.Writer, patterns *logs.Patterns) (*terminal, error) {
	ours, theirs, err := pty.Open()
	if err != nil {
		return nil, err
	}
	t := &terminal{ours: ours, theirs: theirs, fd: int(ours.Fd()), log: log, patterns: patterns, buffer: make([]byte, 4<<10)}
	_, rawErr := term.MakeRaw(int(theirs.Fd()))
	// Some loggers wrap their lines at the terminal's width.
	return t, errors.Join(rawErr, pty.Setsize(ours, &pty.Winsize{Rows: 50, Cols: 4000}), unix.SetNonblock(t.fd, true))
}

// wait returns once there is output, or the next look is due.
func (t *terminal) wait(longest time.Duration) {
	var readable unix.FdSet
	readable.Set(t.fd)
	_, _ = unix.Select(t.fd+1, &readable, nil, nil, new(unix.NsecToTimeval(int64(longest))))
}

// look reads all that has been written, and returns the state that this leaves. If the daemon stopped leading
// meanwhile, it reports that first. The error is io.EOF once every process has closed the terminal.
func (t *terminal) look() (State, error) {
	for {
		if t.matchLines() {
			return Follows, nil
		}
		n, err := unix.Read(t.fd, t.buffer)
		switch {
		case errors.Is(err, unix.EINTR):
		case errors.Is(err, unix.EAGAIN):
			return t.state, nil
		case n <= 0:
			return Silent, io.EOF
		default:
			_, _ = t.log.Write(t.buffer[:n])
			t.pending = append(t.pending, t.buffer[:n]...)
		}
	}
}

// matchLines goes through the whole lines that were read, as far as one that ends a term.
func (t *terminal) matchLines() (stopped bool) {
	for t.patterns != nil {
		line, rest, whole := bytes.Cut(t.pending, []byte("\n"))
		if !whole {
			t.pending = line[:min(len(line), longestLine)]
			return false
		}
		t.pending = rest
		edge := t.patterns.Match(line).Edge
		switch {
		case edge == logs.Begins:
			t.state = Leads
		case edge == logs.Ends && t.state == Leads:
			t.state = Follows
			return true
		}
	}
	t.pending = t.pending[:0]
	return false
}
