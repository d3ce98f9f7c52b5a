package lock

import (
	"errors"
	"html"
	"io"
	"slices"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
)

// An operation's input is acquire or release, and its output is the turn's index in its piece. The
// state is the holder's index, or free. All are bytes, which an interface holds without allocating.
const (
	acquire byte = iota
	release

	free byte = PieceLength
)

var mutexModel = porcupine.Model{
	Init: func() any { return free },
	Step: func(holder, move, turn any) (bool, any) {
		if move == acquire {
			return holder == free, turn
		}
		return holder == turn, free
	},
}

// operations appends an acquire that lasts from hungry to eat, and a release at
// the meal's end, for each turn.
func (p piece) operations(ops []porcupine.Operation) []porcupine.Operation {
	for i, turn := range p {
		ops = append(ops,
			porcupine.Operation{Input: acquire, Output: byte(i), Call: int64(turn.Hungry), Return: int64(turn.From)},
			porcupine.Operation{Input: release, Output: byte(i), Call: int64(turn.To), Return: int64(turn.To)})
	}
	return ops
}

// WritePorcupineView writes Porcupine's own HTML page for the overlap that a failed check cites.
func WritePorcupineView(t *check.Run, w io.Writer, failed check.Check) error {
	p := turnsAround(t, failed)
	ops := p.operations(nil)
	for i := range ops {
		if p[i/2].node != p[0].node {
			ops[i].ClientId = 1
		}
	}
	holder := func(place any) string { return t.Name(p[place.(byte)].node) }
	model := mutexModel
	model.DescribeOperation = func(move, place any) string {
		if move == acquire {
			return holder(place) + " acquires"
		}
		return holder(place) + " releases"
	}
	model.DescribeState = func(state any) string {
		if state == free {
			return "free"
		}
		// The viewer sets operations as text, but states as innerHTML.
		return "held by " + html.EscapeString(holder(state))
	}
	answer, info := porcupine.CheckOperationsVerbose(model, ops, time.Minute)
	if answer != porcupine.Illegal {
		return errors.New("the check names no edge on which two meals overlap")
	}
	return porcupine.Visualize(model, info, w)
}

// turnsAround returns the last few turns of each of the check's two nodes, up to the start of its span.
func turnsAround(t *check.Run, c check.Check) (p piece) {
	const each = 4
	if c.Span == nil || len(c.Nodes) != 2 {
		return nil
	}
	for _, name := range c.Nodes {
		n := slices.Index(t.History.Nodes, name)
		if n < 0 {
			return nil
		}
		lane := &t.Lanes[n]
		to := len(lane.Meals) - len(lane.MealsFrom(c.Span.From+1))
		for i := max(0, to-each); i < to; i++ {
			p = append(p, turn{&lane.Meals[i], history.Node(n)})
		}
	}
	// An earlier, explained overlap would stop Porcupine before it came to this one.
	return slices.DeleteFunc(slices.Clone(p), func(a turn) bool {
		return a.To <= c.Span.From && a.From < c.Span.From &&
			slices.ContainsFunc(p, func(b turn) bool { return a.node != b.node && a.Overlaps(b.Span) })
	})
}
