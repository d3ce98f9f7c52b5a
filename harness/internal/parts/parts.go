// Package parts keeps the history of a run on real processes while it goes on.
//
// Each process appends its events to a part of its own: SIGKILL would tear the
// lines of a shared file, and a pipe would die with the harness. Files go by
// number, since a node's name may be any text.
package parts

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/dining-chaos/chaos/analysis/history"
)

const partSuffix = ".events"

func harnessEvents(logs string) string { return filepath.Join(logs, "harness"+partSuffix) }

// NodeEvents is the path of a node's part.
func NodeEvents(logs string, id history.Node) string {
	return filepath.Join(logs, fmt.Sprint("node-", id, partSuffix))
}

// NodeLog is the path of what a node printed.
func NodeLog(logs string, id history.Node) string {
	return filepath.Join(logs, fmt.Sprint("node-", id, ".log"))
}

// ServerLog is the path of what a server printed.
func ServerLog(logs, name string) string { return filepath.Join(logs, "server-"+name+".log") }

// Servers names the servers that have a log. The logs of their commands `ready` and `leader` do not count.
func Servers(logs string) (names []string) {
	entries, _ := os.ReadDir(logs)
	for _, entry := range entries {
		name, isServers := strings.CutPrefix(entry.Name(), "server-")
		if name, isLog := strings.CutSuffix(name, ".log"); isServers && isLog && !strings.Contains(name, ".") {
			names = append(names, name)
		}
	}
	return names
}

// Open opens a part to append to, without the line that a crash tore. Parts are
// numbered from 0, with no gap.
func Open(logs string, id history.Node) (*os.File, error) {
	file, err := os.OpenFile(NodeEvents(logs, id), os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	size, err := file.Seek(0, io.SeekEnd)
	tail := make([]byte, min(size, 64<<10))
	if err == nil && size > 0 {
		if _, err = file.ReadAt(tail, size-int64(len(tail))); err == nil {
			err = file.Truncate(size - int64(len(tail)-1-bytes.LastIndexByte(tail, '\n')))
		}
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// CreateOwn creates the harness's part, locked for as long as it is open.
func CreateOwn(logs string) (*os.File, error) {
	return openOwnEvents(logs, os.O_RDWR|os.O_APPEND|os.O_CREATE|os.O_EXCL)
}

func openOwnEvents(logs string, flag int) (*os.File, error) {
	file, err := os.OpenFile(harnessEvents(logs), flag, 0o666)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, errors.Join(errors.New("the run is still going on"), file.Close())
	}
	return file, nil
}

// CloseOwn closes the harness's part. It unlocks it first, since a child that is being started may have a copy of the descriptor.
func CloseOwn(file *os.File) {
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
	_ = file.Close()
}

// Read merges the parts in logs, which a harness that has ended or was killed has left.
func Read(logs string) (*history.History, error) {
	own, err := openOwnEvents(logs, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer CloseOwn(own)
	return Peek(logs)
}

// Peek is Read for a run that may be going on. Its last events may then lack some that came before them.
func Peek(logs string) (*history.History, error) {
	own, err := os.Open(harnessEvents(logs))
	if err != nil {
		return nil, err
	}
	defer own.Close()
	var parts []io.Reader
	for id := history.Node(0); ; id++ {
		part, err := os.Open(NodeEvents(logs, id))
		if errors.Is(err, fs.ErrNotExist) {
			return history.Merge(own, parts)
		} else if err != nil {
			return nil, err
		}
		defer part.Close()
		parts = append(parts, part)
	}
}

// Tally counts the events in the parts of a run while they grow.
type Tally struct {
	Logs   string
	events int
	read   map[string]int64 // bytes, by path
}

// Events reads only what was added since the last call.
func (t *Tally) Events() int {
	if t.read == nil {
		t.read = map[string]int64{}
	}
	buffer := make([]byte, 64<<10)
	t.add(harnessEvents(t.Logs), buffer)
	for id := history.Node(0); t.add(NodeEvents(t.Logs, id), buffer); {
		id++
	}
	return t.events
}

func (t *Tally) add(path string, buffer []byte) (exists bool) {
	part, err := os.Open(path)
	if err != nil {
		return false
	}
	defer part.Close()
	for err == nil {
		var n int
		n, err = part.ReadAt(buffer, t.read[path])
		t.read[path] += int64(n)
		t.events += bytes.Count(buffer[:n], []byte{'\n'})
	}
	return true
}

// Remove removes the parts in logs, once their history is safely stored.
func Remove(logs string) {
	_ = os.Remove(harnessEvents(logs))
	for id := history.Node(0); os.Remove(NodeEvents(logs, id)) == nil; {
		id++
	}
}
