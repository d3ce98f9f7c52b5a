package journal

import (
	"encoding/binary"
	"time"
)

// Lock is a group's lock on one target.
type Lock struct {
	Group, Target string
	// Routes is a digest. Under other routes, other calls would have needed the lock.
	Routes uint64
}

// Holder is one client's use of a lock.
type Holder struct {
	Group, Key, Client string
	Targets            []string
	Open               []string // the targets on which it has a session
	Fence              int64
	InFlight           bool // it has a call upstream
	// Since is when it began, Lapses when its session ends by itself, and Lingers until when a call that was cut off may run.
	Since, Lapses, Lingers time.Duration
}

const (
	lockEntry byte = iota + 1
	holderEntry
	holderInFlightEntry
)

// Track promises that every holder of the lock is in the journal, until the slot is freed.
func (j *Journal) Track(s *Slot, l Lock) {
	j.write(s, lockEntry, writer(j.scratch).texts(l.Group, l.Target).numbers(int64(l.Routes)))
}

// Put writes a holder, or writes it anew.
func (j *Journal) Put(s *Slot, h Holder) {
	kind := holderEntry
	if h.InFlight {
		kind = holderInFlightEntry
	}
	j.write(s, kind, writer(j.scratch).texts(h.Group, h.Key, h.Client).list(h.Targets).list(h.Open).
		numbers(h.Fence, int64(h.Since), int64(h.Lapses), int64(h.Lingers)))
}

func (p *Past) decode(kind byte, r reader, shift time.Duration) bool {
	moment := func() time.Duration { return time.Duration(r.number()) - shift }
	switch kind {
	case lockEntry:
		p.Tracked = append(p.Tracked, Lock{r.text(), r.text(), uint64(r.number())})
	case holderEntry, holderInFlightEntry:
		p.Holders = append(p.Holders, Holder{
			r.text(), r.text(), r.text(), r.list(), r.list(), r.number(), kind == holderInFlightEntry, moment(), moment(), moment(),
		})
	default:
		return false
	}
	return true
}

type writer []byte

func (w writer) numbers(list ...int64) writer {
	for _, n := range list {
		w = binary.AppendVarint(w, n)
	}
	return w
}

func (w writer) texts(list ...string) writer {
	for _, text := range list {
		w = append(w.numbers(int64(len(text))), text...)
	}
	return w
}

func (w writer) list(texts []string) writer { return w.numbers(int64(len(texts))).texts(texts...) }

type reader []byte

func (r *reader) number() int64 {
	n, size := binary.Varint(*r)
	*r = (*r)[max(size, 0):]
	return n
}

// length is a number that cannot be more than the bytes left.
func (r *reader) length() int {
	n := r.number()
	return int(min(max(n, 0), int64(len(*r))))
}

func (r *reader) text() string {
	size := r.length()
	text := string((*r)[:size])
	*r = (*r)[size:]
	return text
}

func (r *reader) list() (texts []string) {
	for range r.length() {
		texts = append(texts, r.text())
	}
	return texts
}
