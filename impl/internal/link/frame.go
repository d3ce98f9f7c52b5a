package link

import (
	"encoding/binary"
	"errors"
)

// MaxBody is the most that one message may carry.
const MaxBody = 4 << 20

const maxFrame = MaxBody + 64

type frameKind byte

const (
	bare frameKind = iota + 1 // a hello or an acknowledgement: the header says it all
	data
	beat
)

// Address names a protocol instance at either end of a link.
type Address struct {
	Instance uint64
	Epoch    uint64
}

// Frame is the unit on the wire: a 4-byte length, the kind, then from, to and
// ack as varints. Data and beats go on with seq, epoch, the instance in 8
// bytes, and the body.
type Frame struct {
	Address
	Body     []byte
	kind     frameKind
	from, to uint64 // incarnations: the sender's, and the receiver's as the sender knows it
	ack, seq uint64
}

// Reliable tells a message from a beat.
func (f *Frame) Reliable() bool { return f.kind == data }

func (f *Frame) appendTo(buf []byte) []byte {
	start := len(buf)
	buf = append(buf, 0, 0, 0, 0, byte(f.kind))
	buf = binary.AppendUvarint(buf, f.from)
	buf = binary.AppendUvarint(buf, f.to)
	buf = binary.AppendUvarint(buf, f.ack)
	if f.kind != bare {
		buf = binary.AppendUvarint(buf, f.seq)
		buf = binary.AppendUvarint(buf, f.Epoch)
		buf = binary.LittleEndian.AppendUint64(buf, f.Instance)
		buf = append(buf, f.Body...)
	}
	binary.LittleEndian.PutUint32(buf[start:], uint32(len(buf)-start-4))
	return buf
}

var errMalformed = errors.New("malformed frame")

// Decode reads the first frame of buf into f, whose Body then points into buf.
// It returns the bytes used: 0 if the frame is not all there yet.
func (f *Frame) Decode(buf []byte) (int, error) {
	if len(buf) < 4 {
		return 0, nil
	}
	size := binary.LittleEndian.Uint32(buf)
	if size == 0 || size > maxFrame {
		return 0, errMalformed
	}
	end := 4 + int(size)
	if len(buf) < end {
		return 0, nil
	}
	r := reader{rest: buf[5:end]}
	*f = Frame{kind: frameKind(buf[4]), from: r.varint(), to: r.varint(), ack: r.varint()}
	if f.kind != bare {
		f.seq, f.Epoch, f.Instance = r.varint(), r.varint(), r.fixed()
		f.Body = r.rest
	}
	if r.short || f.from == 0 || f.kind < bare || f.kind > beat {
		return 0, errMalformed
	}
	return end, nil
}

type reader struct {
	rest  []byte
	short bool
}

func (r *reader) varint() uint64 {
	v, n := binary.Uvarint(r.rest)
	if n <= 0 {
		r.short = true
		return 0
	}
	r.rest = r.rest[n:]
	return v
}

func (r *reader) fixed() uint64 {
	if len(r.rest) < 8 {
		r.short = true
		return 0
	}
	v := binary.LittleEndian.Uint64(r.rest)
	r.rest = r.rest[8:]
	return v
}
