package dining

import (
	"encoding/binary"
	"hash/fnv"
	"slices"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/impl/guarded"
	"github.com/dining-chaos/chaos/impl/internal/peers"
)

// edge is a diner's end of the edge to one neighbour.
type edge struct {
	peer        guarded.Peer
	fork, token bool
	heard       bool
	height      int64 // in the neighbour's last request, if heard
}

func (e edge) lacksFork() bool  { return !e.fork }
func (e edge) canRequest() bool { return e.token && !e.fork }

func (d *Diner) eachEdge(yield func(*edge) bool) {
	for i := range d.edges {
		if !yield(&d.edges[i]) {
			return
		}
	}
}

func (d *Diner) place(j guarded.Peer) (int, bool) {
	return peers.Search(d.edges, j, func(e *edge) guarded.Peer { return e.peer })
}

func (d *Diner) edge(j guarded.Peer) *edge {
	if i, ok := d.place(j); ok {
		return &d.edges[i]
	}
	return nil
}

// AddNeighbour adds the edge to j. Until j is heard from, this end has neither
// fork nor token.
func (d *Diner) AddNeighbour(j guarded.Peer) {
	i, known := d.place(j)
	if known {
		return
	}
	d.edges = slices.Insert(d.edges, i, edge{peer: j})
	if theirs := d.Meet(j); theirs != 0 {
		d.join(&d.edges[i], theirs)
	}
}

const rejoin = "rejoin"

func (d *Diner) addRejoin() {
	d.Sync(rejoin,
		func(m guarded.Message) bool { return m.Hello != 0 && d.edge(m.From) != nil },
		func(m guarded.Message) { d.join(d.edge(m.From), m.Hello) })
}

// join sets up an edge from the two incarnations alone, so both ends agree
// however many restarts they missed. The older incarnation takes the fork, since it may be
// eating with it. Between equals it is the paper's rule: fork = (i > j).
func (d *Diner) join(e *edge, theirs guarded.Incarnation) {
	mine := d.Incarnation()
	d.begin(e, theirs, mine < theirs || (mine == theirs && d.Self() > e.peer))
}

// begin starts a session of the edge, with either the fork or the token.
func (d *Diner) begin(e *edge, theirs guarded.Incarnation, fork bool) {
	*e = edge{peer: e.peer, fork: fork, token: !fork}
	if d.trace {
		d.record(history.Event{Kind: history.Join}.WithValue(d.session(e.peer, theirs)).WithAux(d.height), e)
	}
}

// session is a number that both ends of an edge work out alike. It fits a JSON
// reader's double. The incarnations go in order of id, since two nodes that restart at
// one instant have equal incarnations.
func (d *Diner) session(j guarded.Peer, theirs guarded.Incarnation) int64 {
	a, b := d.Incarnation(), theirs
	if d.Self() > j {
		a, b = b, a
	}
	key := []byte(d.Name())
	for _, part := range []uint64{d.Epoch(), uint64(a), uint64(b)} {
		key = binary.LittleEndian.AppendUint64(key, part)
	}
	h := fnv.New64a()
	h.Write(key)
	return int64(h.Sum64() % (1 << 53))
}
