package host

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/clock"
	"github.com/dining-chaos/chaos/impl/guarded"
)

// A connection opens with the magic, which ends in the wire version, then the
// group and the dialler's id. Frames follow, one way only.
const (
	magic        = "chaos\x01"
	preambleSize = len(magic) + 8 + 4
	preambleWait = 10 * time.Second
)

func preamble(group uint64, from guarded.Peer) []byte {
	return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64([]byte(magic), group), uint32(from))
}

func (l *Loop) accept() {
	for {
		conn, err := l.network.Listener.Accept()
		if err == nil {
			l.workers.Go(func() { l.serve(conn) })
		} else if !clock.Sleep(l.ctx, longestBackoff) {
			return
		}
	}
}

func (l *Loop) serve(conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(l.ctx, func() { _ = conn.Close() })()
	from, ok := l.identify(conn)
	if !ok {
		return
	}
	buf := make([]byte, 0, 4<<10)
	for {
		if len(buf) == cap(buf) {
			buf = slices.Grow(buf, len(buf)) // Receive refuses a frame past the limit
		}
		n, err := conn.Read(buf[len(buf):cap(buf)])
		if err != nil {
			return
		}
		buf = buf[:len(buf)+n]
		var used int
		stopped := l.input(func(now time.Duration) {
			l.ticks = 0
			used, err = l.node.Receive(now, from, buf)
		})
		if err != nil || stopped != nil {
			return
		}
		buf = buf[:copy(buf, buf[used:])]
	}
}

func (l *Loop) identify(conn net.Conn) (from guarded.Peer, ok bool) {
	got := make([]byte, preambleSize)
	_ = conn.SetReadDeadline(time.Now().Add(preambleWait))
	if _, err := io.ReadFull(conn, got); err != nil {
		return 0, false
	}
	_ = conn.SetReadDeadline(time.Time{})
	from = guarded.Peer(binary.LittleEndian.Uint32(got[preambleSize-4:]))
	return from, from != l.node.config.Self && slices.Equal(got, preamble(l.network.Group, from))
}
