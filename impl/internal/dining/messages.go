package dining

import (
	"encoding/binary"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/impl/guarded"
)

const (
	requestMessage byte = iota + 1 // then the sender's height, as a varint
	forkMessage
)

func (d *Diner) sendRequest(e *edge) {
	d.record(history.Event{Kind: history.SendRequest}.WithValue(d.height), e)
	d.body = binary.AppendVarint(append(d.body[:0], requestMessage), d.height)
	d.Send(e.peer, d.body)
}

func (d *Diner) receiveRequest(m guarded.Message) (e *edge, theirs priority) {
	e = d.edge(m.From)
	height, _ := binary.Varint(m.Body[1:])
	if !d.forgets {
		e.height, e.heard = height, true
	}
	d.record(history.Event{Kind: history.RecvRequest}.WithValue(height), e)
	return e, priority{height, e.peer}
}

func renumberMessage(body []byte, to func(int64) int64) []byte {
	if body[0] != requestMessage {
		return body
	}
	height, _ := binary.Varint(body[1:])
	return binary.AppendVarint([]byte{requestMessage}, to(height))
}

func (d *Diner) sendFork(e *edge) {
	d.record(history.Event{Kind: history.SendFork}, e)
	d.body = append(d.body[:0], forkMessage)
	d.Send(e.peer, d.body)
}

func (d *Diner) receiveFork(m guarded.Message) *edge {
	e := d.edge(m.From)
	d.record(history.Event{Kind: history.RecvFork}, e)
	return e
}

// record shows what this end really holds, for a check to compare with what it should.
func (d *Diner) record(event history.Event, e *edge) {
	if !d.trace {
		return
	}
	event.Peer = e.peer
	if e.fork {
		event.Flags |= history.Fork
	}
	if e.token {
		event.Flags |= history.Token
	}
	d.Record(event)
}
