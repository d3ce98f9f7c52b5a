package external

import (
	"io"
	"sync"
)

// inbox holds the lines that the program has yet to read, so that the node never waits for it.
type inbox struct {
	mu      sync.Mutex
	lines   []byte
	writing int // bytes that have left lines, but not yet the node
	wake    chan struct{}
}

// put reports false if that passes the limit.
func (b *inbox) put(line []byte) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.lines)+b.writing > MaxBacklog {
		return false
	}
	b.lines = append(b.lines, line...)
	select {
	case b.wake <- struct{}{}:
	default:
	}
	return true
}

// feed ignores errors: a program that has gone is known by the end of its output.
func (b *inbox) feed(stdin io.Writer, stopped <-chan struct{}) {
	for {
		if lines := b.take(); len(lines) > 0 {
			_, _ = stdin.Write(lines)
			continue
		}
		select {
		case <-b.wake:
		case <-stopped:
			return
		}
	}
}

func (b *inbox) take() (lines []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	lines, b.lines, b.writing = b.lines, nil, len(b.lines)
	return lines
}
