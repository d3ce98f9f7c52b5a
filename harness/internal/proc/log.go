package proc

import (
	"io"
	"os"
	"time"
)

// A log that reaches its limit keeps its start and its end, and loses its middle.
const (
	LogLimit = 4 << 20
	logHead  = 1 << 20
	logTail  = 64 << 10
)

// OpenLog opens a log to append to.
func OpenLog(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o666)
}

// Drain copies what children write into a log from [OpenLog], within [LogLimit].
type Drain struct {
	// In is for the children. Close it once they have started.
	In   *os.File
	done chan struct{}
}

// NewDrain starts a drain into log.
func NewDrain(log *os.File) (*Drain, error) {
	out, in, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	d := &Drain{in, make(chan struct{})}
	go func() {
		defer close(d.done)
		defer out.Close()
		_, _ = io.Copy(boundedLog{log}, out)
	}()
	return d, nil
}

// Wait waits briefly for the last output of children that have ended to reach the log.
func (d *Drain) Wait() {
	select {
	case <-d.done:
	case <-time.After(time.Second):
	}
}

type boundedLog struct{ file *os.File }

// Write never fails: a full disk must not break the child's pipe.
func (l boundedLog) Write(p []byte) (int, error) {
	if size, _ := l.file.Seek(0, io.SeekEnd); size+int64(len(p)) > LogLimit {
		tail := make([]byte, logTail)
		n, _ := l.file.ReadAt(tail, size-logTail)
		_ = l.file.Truncate(logHead)
		_, _ = l.file.Write(append([]byte("\n[chaos: the log reached its limit, and its middle was dropped here]\n"), tail[:n]...))
	}
	_, _ = l.file.Write(p)
	return len(p), nil
}
