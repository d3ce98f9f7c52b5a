package history

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
)

// Write writes h as JSON Lines. Equal histories give equal bytes. One that
// [Read] would refuse for its size is an error.
func Write(w io.Writer, h *History) error {
	if len(h.Events) > MaxEvents {
		return fmt.Errorf("the history has %w", errTooManyEvents)
	}
	out, enc := bufio.NewWriterSize(w, bufferSize), NewEncoder(h.Nodes)
	line := enc.AppendHeader(nil, h.Header)
	for i := 0; ; i++ {
		if len(line) > MaxLine {
			return fmt.Errorf("line %d is %w", i+1, errLineTooLong)
		}
		if _, err := out.Write(line); err != nil {
			return err
		}
		if i == len(h.Events) {
			return out.Flush()
		}
		line = enc.Append(line[:0], h.Events[i], h.NoteOf(h.Events[i]))
	}
}

// Encoder makes the lines of a history one at a time. It is safe for concurrent use.
type Encoder struct {
	quoted []json.RawMessage
}

// NewEncoder returns an encoder for a run whose [Header.Nodes] are nodes.
func NewEncoder(nodes []string) *Encoder {
	enc := &Encoder{quoted: make([]json.RawMessage, len(nodes))}
	for i, name := range nodes {
		enc.quoted[i] = marshal(name)
	}
	return enc
}

// AppendHeader appends the first line of a history, with its newline.
func (enc *Encoder) AppendHeader(buf []byte, h Header) []byte {
	edges := []byte{'['}
	for i, edge := range h.Edges {
		if i > 0 {
			edges = append(edges, ',')
		}
		edges = append(append(edges, '['), enc.quoted[edge[0]]...)
		edges = append(append(append(edges, ','), enc.quoted[edge[1]]...), ']')
	}
	line := headerLine{
		Version: marshal(int64(Version)), Nodes: marshal(h.Nodes), Edges: append(edges, ']'),
		Exclusion: h.Exclusion, Suspicions: h.Suspicions, Patience: marshal(int64(h.Patience)),
		Nemesis: h.Nemesis, Checks: h.Checks, Skip: h.Skip, ExpectFail: h.ExpectFail,
		Asking: h.Asking, Programs: h.Programs, Deadlines: h.Deadlines, Cycle: h.Cycle,
	}
	if !h.Promise.Is(Mutex) {
		line.Promise = h.Promise.String()
	}
	if h.Lease > 0 {
		line.Lease = marshal(int64(h.Lease))
	}
	if h.MaxWait > 0 {
		line.MaxWait = marshal(int64(h.MaxWait))
	}
	if h.Global {
		line.Attribution = global
	}
	return append(append(buf, marshal(line)...), '\n')
}

// Append appends the line of one event, with its newline. Fields that the
// event's kind does not have are left out. Without a note it allocates nothing.
func (enc *Encoder) Append(buf []byte, e Event, note Note) []byte {
	s := &shapes[e.Kind]
	buf = strconv.AppendInt(append(buf, `{"t":`...), int64(e.T), 10)
	if s.node {
		buf = append(appendKey(buf, "node"), enc.quoted[e.Node]...)
	}
	buf = append(append(append(buf, `,"ev":"`...), s.name...), '"')
	if s.peer {
		buf = append(appendKey(buf, "peer"), enc.quoted[e.Peer]...)
	}
	if s.needsValue || s.value != noKey && e.Has(HasValue) {
		buf = strconv.AppendInt(appendKey(buf, s.value), e.Value, 10)
	}
	if s.aux != noKey && e.Has(HasAux) {
		buf = strconv.AppendInt(appendKey(buf, s.aux), e.Aux, 10)
	}
	for _, f := range flagKeys {
		if s.flags&e.Flags&f.flag != 0 {
			buf = append(appendKey(buf, f.key), "true"...)
		}
	}
	if s.note && !note.empty() {
		buf = appendNote(buf, note)
	}
	return append(buf, "}\n"...)
}

func appendKey(buf []byte, k key) []byte {
	return append(append(append(buf, `,"`...), k...), `":`...)
}

func appendNote(buf []byte, note Note) []byte {
	object := marshal(note)
	return append(append(buf, ','), object[1:len(object)-1]...)
}

// marshal encodes the types of this package, none of which can fail.
func marshal[T int64 | string | []string | Note | headerLine](v T) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}
