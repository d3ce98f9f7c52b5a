package nemesis

import (
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
)

// In a small cluster, one fault can leave another with nothing to act on: after a crash, two nodes have no link
// to cut. The verdict would be unknown, so Draw avoids such schedules.

// fewestToUnlink is how many nodes must be down for no link to be left, or 4 if it takes more than three.
func (c Cluster) fewestToUnlink() (nodes int) {
	if len(c.Links) > 3*len(c.Names) {
		return 4
	}
	for nodes < 4 && !canUnlink(c.Links, nodes) {
		nodes++
	}
	return nodes
}

func canUnlink(links []history.Edge, nodes int) bool {
	return len(links) == 0 || nodes > 0 && slices.ContainsFunc(links[0][:], func(down history.Node) bool {
		return canUnlink(slices.DeleteFunc(slices.Clone(links), func(l history.Edge) bool { return l[0] == down || l[1] == down }), nodes-1)
	})
}

// everyKindStrikes reports whether each kind has a fault that is likely to find a link between two live nodes.
func (c Cluster) everyKindStrikes(schedule []Fault, duration time.Duration, fewestToUnlink int) bool {
	n, strikes := len(c.Names), map[string]bool{}
	for _, f := range schedule {
		down := downAt(f, schedule, duration)
		// A bridge spares its target's links, and a small cluster may have no other between its sides.
		bridged := f.Shape == "bridge" && n <= 4 && (down > 0 || 2*len(c.Links) < n*(n-1))
		strikes[f.Kind] = strikes[f.Kind] || down < fewestToUnlink && !bridged
	}
	return !slices.ContainsFunc(schedule, func(f Fault) bool { return !strikes[f.Kind] })
}

// downAt counts the nodes that faults of other kinds may have taken down as f begins, or just after.
func downAt(f Fault, schedule []Fault, duration time.Duration) (down int) {
	for _, kill := range schedule {
		stillDown := kill.Is(Crash) || kill.Is(Restart) && f.At <= kill.latest(duration)+kill.For
		if stillDown && kill.Kind != f.Kind && kill.At <= f.At+usualTimeout/2 {
			down++
		}
	}
	return down
}
