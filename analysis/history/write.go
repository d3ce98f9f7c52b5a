package history

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strconv"
	"time"
)

// Write writes h as JSON Lines. Equal histories give equal bytes. One that
// [Read] would refuse for its size is an error.
func Write(w io.Writer, h *History) error {
	if len(h.Events) > MaxEvents {
		return fmt.Errorf("the history has %w", errTooManyEvents)
	}
	out, enc := bufio.NewWriterSize(w, bufferSize), NewEncoder(h.Header)
	line := enc.AppendHeader(nil, h.Header)
	stamped, last := 0, time.Duration(0) // the length of the time that line begins with, which the next event often shares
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
		e := &h.Events[i]
		if stamped == 0 || e.T != last {
			line = appendTime(line[:0], e.T)
			stamped, last = len(line), e.T
		}
		var note *Note
		if e.Note != 0 && !e.Kind.OfClient() {
			note = &h.Notes[e.Note-1]
		}
		line = enc.appendFields(line[:stamped], e, note)
	}
}

// Encoder makes the lines of a history one at a time. It is safe for concurrent use.
type Encoder struct {
	quoted        []json.RawMessage
	threads, keys []string
}

// NewEncoder returns an encoder for a run with that header.
func NewEncoder(h Header) *Encoder {
	enc := &Encoder{quoted: make([]json.RawMessage, len(h.Nodes)), threads: h.Threads, keys: h.Keys}
	for i, name := range h.Nodes {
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
		Version: marshal(int64(1)), Nodes: marshal(h.Nodes), Edges: append(edges, ']'),
		Exclusion: h.Exclusion, Suspicions: h.Suspicions, Patience: marshal(int64(h.Patience)),
		Nemesis: h.Nemesis, NotTried: h.NotTried, Checks: h.Checks, Skip: h.Skip, ExpectFail: h.ExpectFail,
		Asking: h.Asking, Programs: h.Programs, Deadlines: h.Deadlines, Cycle: h.Cycle,
		Limit: h.Limit, System: h.System, MaxOvertakes: h.MaxOvertakes, Drifts: h.Drifts, Tuning: h.Tuning,
	}
	if h.HasClients() {
		line.Version = marshal(int64(Version))
	}
	if !h.Promise.IsDefault() {
		line.Promise = h.Promise.String()
	}
	if h.Lease > 0 {
		line.Lease = marshal(int64(h.Lease))
	}
	if h.MaxWait > 0 {
		line.MaxWait = marshal(int64(h.MaxWait))
	}
	if h.MaxOutage > 0 {
		line.MaxOutage = marshal(int64(h.MaxOutage))
	}
	if h.Global {
		line.Attribution = global
	}
	return append(append(buf, marshal(line)...), '\n')
}

// Append appends the line of one event, with its newline. Fields that the
// event's kind does not have are left out. Without a note or a key it allocates nothing.
func (enc *Encoder) Append(buf []byte, e Event, note Note) []byte {
	return enc.appendFields(appendTime(buf, e.T), &e, &note)
}

func appendTime(buf []byte, t time.Duration) []byte {
	return strconv.AppendInt(append(buf, `{"t":`...), int64(t), 10)
}

// appendFields appends the rest of a line, after its time. The note may be nil.
func (enc *Encoder) appendFields(buf []byte, e *Event, note *Note) []byte {
	s, text := &shapes[e.Kind], &shapeTexts[e.Kind]
	if s.node {
		buf = append(append(buf, `,"node":`...), enc.quoted[e.Node]...)
	}
	buf = append(buf, text.name...)
	if s.peer {
		buf = append(buf, enc.quoted[e.Peer]...)
	}
	if s.needsValue || s.value != noKey && e.Has(HasValue) {
		buf = strconv.AppendInt(append(buf, text.value...), e.Value, 10)
	}
	if s.aux != noKey && e.Has(HasAux) {
		buf = strconv.AppendInt(append(buf, text.aux...), e.Aux, 10)
	}
	if s.client && e.Thread != 0 {
		buf = appendThread(append(buf, `,"thread":`...), enc.threads[e.Thread-1])
	}
	if s.client && e.Key() != 0 {
		buf = append(append(buf, `,"key":`...), marshal(enc.keys[e.Key()-1])...)
	}
	buf = append(buf, flagTexts[s.flags&e.Flags]...)
	if s.note && note != nil && !note.empty() {
		buf = appendNote(buf, *note)
	}
	return append(buf, "}\n"...)
}

// appendThread writes a name that is a number as one, as the protocol does.
func appendThread(buf []byte, name string) []byte {
	if n, err := strconv.Atoi(name); err == nil && strconv.Itoa(n) == name {
		return append(buf, name...)
	}
	return append(buf, marshal(name)...)
}

// shapeTexts has what stands before each field's value, by kind. Each is one piece, as a history has millions of lines.
var shapeTexts = func() (texts [len(shapes)]struct{ name, value, aux string }) {
	for kind, s := range shapes {
		t := &texts[kind]
		t.name, t.value, t.aux = keyText("ev")+`"`+s.name+`"`, keyText(s.value), keyText(s.aux)
		if s.peer {
			t.name += keyText("peer")
		}
	}
	return texts
}()

// flagTexts has the fields of each set of flags.
var flagTexts = func() (texts [math.MaxUint8 + 1]string) {
	for set := range texts {
		for _, f := range flagKeys {
			if Flags(set)&f.flag != 0 {
				texts[set] += keyText(f.key) + "true"
			}
		}
	}
	return texts
}()

func keyText(k key) string { return `,"` + string(k) + `":` }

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
