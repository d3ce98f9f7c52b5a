package nemesis

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
)

// direction is the bytes that flow from one end of a link to the other.
type direction struct{ from, to history.Node }

// cutParams is what a partition's shape needs to decide which directions it cuts.
type cutParams struct {
	target history.Node
	peer   history.Node // one of the target's peers
	named  bool         // the plan named that peer
	side   []bool       // about half of the cluster, the target among them
}

type shape struct {
	names.Entry
	cuts func(s cutParams, d direction) bool
}

func entry(name, about string) names.Entry {
	return names.Entry{Name: name, Param: "TARGET", About: about}
}

var shapes = []shape{
	{entry("isolate", "cuts one node off from all others"), func(s cutParams, d direction) bool {
		return d.from == s.target || d.to == s.target
	}},
	{entry("halves", "splits the nodes in two"), func(s cutParams, d direction) bool {
		return s.side[d.from] != s.side[d.to]
	}},
	{entry("bridge", "splits the nodes in two, but one node still reaches both sides"), func(s cutParams, d direction) bool {
		return s.side[d.from] != s.side[d.to] && d.from != s.target && d.to != s.target
	}},
	{entry("one-way", "one node hears the others, but is not heard"), func(s cutParams, d direction) bool {
		return d.from == s.target && (!s.named || d.to == s.peer)
	}},
	{entry("edge", "cuts one pair"), func(s cutParams, d direction) bool {
		return d == direction{s.target, s.peer} || d == direction{s.peer, s.target}
	}},
}

func (f Fault) shape() (shape, error) {
	s, _, err := names.Pick("partition shape", cmp.Or(f.Shape, "isolate"), shapes)
	return s, err
}

func drawShape(f *Fault, _ int, cluster Cluster, r *rand.Rand) {
	for f.Shape == "" {
		// A bridge needs a node on each side of it.
		if name := shapes[r.IntN(len(shapes))].Name; name != "bridge" || len(cluster.Names) > 2 {
			f.Shape = name
		}
	}
}

func (f Fault) checkShape(cluster Cluster) error {
	s, err := f.shape()
	switch {
	case err != nil:
		return err
	case f.Peer != "" && s.Name != "edge" && s.Name != "one-way":
		return errors.New("only the shapes edge and one-way take `peer`")
	case f.Group != nil && s.Name != "halves" && s.Name != "bridge":
		return errors.New("only the shapes halves and bridge take `group`")
	}
	for _, name := range f.Group {
		if _, err := cluster.find(name); err != nil {
			return err
		}
	}
	if f.Peer == "" {
		return nil
	}
	peer, err := cluster.find(f.Peer)
	if target, unnamed := cluster.find(f.Target); err == nil && unnamed == nil && !slices.Contains(cluster.peers(target), peer) {
		return fmt.Errorf("%q and %q have no link to cut", f.Target, f.Peer)
	}
	return err
}

// cut returns the directions that a partition stalls, and its two sides if it splits the cluster.
// The services are on the side away from the target or the group.
func (f Fault) cut(cluster Cluster, target history.Node, r *rand.Rand) (_ []direction, sides [][]string) {
	s := cutParams{target: target, side: make([]bool, len(cluster.Names)+1), named: f.Peer != ""}
	if peers := cluster.peers(target); s.named {
		s.peer, _ = cluster.find(f.Peer)
	} else if len(peers) > 0 {
		s.peer = peers[r.IntN(len(peers))]
	}
	for _, name := range f.Group {
		n, _ := cluster.find(name)
		s.side[n] = true
	}
	if f.Group == nil {
		others := slices.DeleteFunc(r.Perm(len(cluster.Names)), func(n int) bool { return n == int(target) })
		for _, n := range append(others[:len(others)/2], int(target)) {
			s.side[n] = true
		}
	}
	shape, _ := f.shape()
	cuts := func(d direction) bool { return shape.cuts(s, d) }
	hit := cluster.directions(cuts)
	if !s.named { // or a drawn edge would miss a lock that talks only to the services
		s.peer, _ = cluster.ServicesEnd()
	}
	if shape.Name == "halves" || shape.Name == "bridge" {
		sides = [][]string{{}, {}}
		for n, name := range cluster.Names {
			switch {
			case shape.Name == "bridge" && n == int(target): // it is on both
			case s.side[n]:
				sides[0] = append(sides[0], name)
			default:
				sides[1] = append(sides[1], name)
			}
		}
	}
	return append(hit, cluster.withServices(cuts)...), sides
}

func (c Cluster) directions(keep func(direction) bool) (list []direction) {
	for _, l := range c.Links {
		for _, d := range [2]direction{{l[0], l[1]}, {l[1], l[0]}} {
			if keep(d) {
				list = append(list, d)
			}
		}
	}
	return list
}

func (c Cluster) around(n history.Node) []direction {
	return append(c.directions(touches(n)), c.withServices(touches(n))...)
}

func touches(n history.Node) func(direction) bool {
	return func(d direction) bool { return d.from == n || d.to == n }
}

func (c Cluster) peers(n history.Node) (list []history.Node) {
	for _, d := range c.directions(func(d direction) bool { return d.from == n }) {
		list = append(list, d.to)
	}
	return list
}
