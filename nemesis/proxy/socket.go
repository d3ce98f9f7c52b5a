package proxy

import (
	"cmp"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
)

type buffer [256 << 10]byte

var buffers = sync.Pool{New: func() any { return new(buffer) }}

// socket reads and writes through the raw descriptor. So a reader that waits
// holds no buffer, and a writer that waits can notice a stall.
type socket struct {
	*net.TCPConn
	raw syscall.RawConn
}

func newSocket(c *net.TCPConn) socket {
	raw, _ := c.SyscallConn() // fails only for a nil connection
	return socket{c, raw}
}

// receive waits for bytes, and lends them to use.
func (s socket) receive(use func([]byte)) error {
	var buf *buffer
	var n int
	var readErr error
	err := s.raw.Read(func(fd uintptr) (done bool) {
		buf = buffers.Get().(*buffer)
		if n, readErr = uninterrupted(syscall.Read, fd, buf[:]); n <= 0 {
			buffers.Put(buf)
		}
		return !errors.Is(readErr, syscall.EAGAIN)
	})
	if n <= 0 {
		return cmp.Or(err, os.NewSyscallError("read", readErr), io.EOF)
	}
	use(buf[:n])
	buffers.Put(buf)
	return nil
}

// send writes data until its direction is stalled, and returns what is left.
func (s socket) send(data []byte, d *direction) (rest []byte, _ error) {
	var writeErr error
	err := s.raw.Write(func(fd uintptr) (done bool) {
		for len(data) > 0 && writeErr == nil && !d.state.Load().Stalled {
			n, err := uninterrupted(syscall.Write, fd, data)
			if errors.Is(err, syscall.EAGAIN) {
				return false
			}
			data, writeErr = data[max(n, 0):], err
		}
		return true
	})
	return data, cmp.Or(err, os.NewSyscallError("write", writeErr))
}

func uninterrupted(call func(int, []byte) (int, error), fd uintptr, data []byte) (int, error) {
	for {
		if n, err := call(int(fd), data); !errors.Is(err, syscall.EINTR) {
			return n, err
		}
	}
}

func closeSocket(c *net.TCPConn, how ending) {
	if how == abort {
		_ = c.SetLinger(0)
	}
	_ = c.Close()
}
