package nemesis

import (
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
)

func init() {
	addKind(kind{
		Entry:  names.Entry{Name: "reset", Param: "TARGET", About: "cuts one node's connections while bytes are in flight"},
		traits: history.Traits{history.Blocks, history.Cuts},
		target: Random,
		inject: reset,
		draw: func(f *Fault, d drawing) {
			f.For = min(f.For, between(d.Rand, time.Millisecond, 60*time.Millisecond))
		},
		aftermath: func(Cluster) time.Duration { return usualTimeout },
	})
}

// reset stalls the links before it cuts them. Otherwise, on loopback, hardly any byte would be in flight to lose.
func reset(f *injection, victim history.Node) (undo func()) {
	in, links := f.in, f.in.cluster.around(victim)
	free := f.shapeLinks(victim, links, stalled)
	if free == nil {
		return nil
	}
	return func() {
		outgoing := slices.DeleteFunc(slices.Clone(links), func(d direction) bool { return d.from != victim })
		cut := 0
		for _, d := range outgoing {
			if in.live(d) {
				cut += in.runtime.Traffic(d.from, d.to).Connections
			}
		}
		// The cut is recorded first, or the history could show the node's reaction before it.
		in.record(history.Event{Kind: history.Cut}.WithValue(f.id).WithAux(int64(cut)), history.Note{})
		for _, d := range outgoing {
			in.runtime.Reset(victim, d.to)
		}
		free()
	}
}
