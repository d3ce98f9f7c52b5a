package nemesis

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/nemesis/proxy"
)

func init() {
	k := kind{
		Entry:      names.Entry{Name: "partition", Param: "SHAPE", About: "stalls the links across a cut; a shape is drawn unless given"},
		traits:     history.Traits{history.Blocks},
		target:     Random,
		inject:     partition,
		ownKeys:    "`shape`, `peer` or `group`",
		hasOwnKeys: func(f Fault) bool { return f.Shape != "" || f.Peer != "" || f.Group != nil },
		check:      checkShape,
		parse:      parseShape,
		draw:       drawShape,
	}
	for _, s := range shapes {
		k.variants = append(k.variants, names.Entry{Name: "partition:" + s.Name, Param: s.Param, About: s.About})
	}
	addKind(k)
}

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
	// hasPeer and hasSides say that the shape takes `peer` or `group`. With no peer named, one that isolates leaves no way round it.
	hasPeer, hasSides, isolates bool
}

const isolate, halves, bridge, oneWay = "isolate", "halves", "bridge", "one-way"

var shapes = []shape{
	{
		Entry: names.Entry{Name: isolate, Param: "TARGET", About: "cuts one node off from all others"}, isolates: true,
		cuts: func(s cutParams, d direction) bool { return d.from == s.target || d.to == s.target },
	},
	{
		Entry: names.Entry{Name: halves, Param: "TARGET", About: "splits the nodes in two"}, hasSides: true, isolates: true,
		cuts: func(s cutParams, d direction) bool { return s.side[d.from] != s.side[d.to] },
	},
	{
		Entry: names.Entry{Name: bridge, Param: "TARGET", About: "splits the nodes in two, but one node still reaches both sides"}, hasSides: true,
		cuts: func(s cutParams, d direction) bool {
			return s.side[d.from] != s.side[d.to] && d.from != s.target && d.to != s.target
		},
	},
	{
		Entry: names.Entry{Name: oneWay, Param: "TARGET", About: "one node hears the others, but is not heard"}, hasPeer: true, isolates: true,
		cuts: func(s cutParams, d direction) bool { return d.from == s.target && (!s.named || d.to == s.peer) },
	},
	{
		Entry: names.Entry{Name: "edge", Param: "TARGET", About: "cuts one pair"}, hasPeer: true,
		cuts: func(s cutParams, d direction) bool {
			return d == direction{s.target, s.peer} || d == direction{s.peer, s.target}
		},
	},
}

func shapeOf(f Fault) (shape, error) {
	s, _, err := names.Pick("partition shape", cmp.Or(f.Shape, isolate), shapes)
	return s, err
}

func parseShape(param string) (Fault, error) {
	if param == "" || (Cluster{}).drawn(param) {
		return Fault{Target: param}, nil
	}
	s, target, err := names.Pick("partition shape", param, shapes)
	return Fault{Shape: s.Name, Target: target}, err
}

func drawShape(f *Fault, d drawing) {
	// Most shapes could spare the node that a scenario has steered.
	aimed := f.scenario(d.cluster).steers && (!d.search || !d.cluster.IsServer(f.Target))
	atAReply := f.When == Grant || f.Step == 2 // what a node sends is all that one-way cuts
	switch {
	case f.Shape != "":
	case aimed && d.search && !atAReply && d.IntN(4) == 0:
		f.Shape = oneWay
	case aimed:
		f.Shape = isolate
	}
	for f.Shape == "" {
		name := shapes[d.IntN(len(shapes))].Name
		if name != bridge || len(d.cluster.Names) > 2 { // a bridge needs a node on each side of it
			f.Shape = name
		}
	}
}

func checkShape(f Fault, cluster Cluster) error {
	s, err := shapeOf(f)
	switch {
	case err != nil:
		return err
	case f.Peer != "" && !s.hasPeer:
		return errors.New("only the shapes edge and one-way take `peer`")
	case f.Group != nil && !s.hasSides:
		return errors.New("only the shapes halves and bridge take `group`")
	case s.Name == bridge && len(cluster.Names) < 3 && !cluster.Services:
		return errors.New("a bridge needs a node or a server on each side of it, so three in all")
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
	target, unnamed := cluster.find(f.Target)
	if err == nil && unnamed == nil && !slices.Contains(cluster.peers(target), peer) {
		return fmt.Errorf("%q and %q have no link to cut", f.Target, f.Peer)
	}
	return err
}

func partition(f *injection, victim history.Node) (undo func()) {
	s, _ := shapeOf(f.Fault)
	cut := drawCut(f, s, victim)
	// The peer and the sides are drawn, and may part only nodes that are down, or that never talk to each other.
	for try := 0; try < 8 && !slices.ContainsFunc(cut, f.in.inUse); try++ {
		cut = drawCut(f, s, victim)
	}
	if f.Optional && !slices.ContainsFunc(cut, f.in.inUse) { // a search asks for no shape that cannot act
		s, f.Shape, f.sides = shapes[0], isolate, nil
		cut = drawCut(f, s, victim)
	}
	if s.isolates && f.Peer == "" {
		f.traits = append(slices.Clip(f.traits), history.Isolates)
	}
	return f.shapeLinks(victim, cut, proxy.State{Stalled: true, Deaf: true})
}

// deafens is false of the harness's own links, which set no TCP timeout, and would only be slow to come back.
func (c Cluster) deafens(d direction) bool {
	services, _ := c.ServicesEnd()
	last := max(d.from, d.to)
	return c.DeafCuts && c.isServer(last) && last != services
}

// drops reports whether TCP may back off after a fault, since that can drop its packets.
func (c Cluster) drops(f Fault) bool {
	return f.Does(history.Blocks, history.Drops) && (c.Packets || c.DeafCuts && f.Silences() && f.OnLinks())
}

// drawCut returns the directions that a partition stalls, and notes its two sides if it splits the cluster.
// The services are on the side away from the target or the group.
func drawCut(f *injection, s shape, target history.Node) []direction {
	cluster := f.in.cluster
	p := cutParams{target: target, side: make([]bool, len(cluster.Names)+1), named: f.Peer != ""}
	peers := cluster.peers(target)
	if p.named {
		p.peer, _ = cluster.find(f.Peer)
	} else if len(peers) > 0 {
		p.peer = peers[f.rand.IntN(len(peers))]
	}
	for _, name := range f.Group {
		n, _ := cluster.find(name)
		p.side[n] = true
	}
	if f.Group == nil {
		others := slices.DeleteFunc(f.rand.Perm(len(cluster.Names)), func(n int) bool { return n == int(target) })
		for _, n := range append(others[:len(others)/2], int(target)) {
			p.side[n] = true
		}
	}
	cuts := func(d direction) bool { return s.cuts(p, d) }
	hit := cluster.directions(cuts)
	if !p.named { // or a drawn edge would miss a lock that talks only to the services
		p.peer, _ = cluster.ServicesEnd()
	}
	if s.hasSides {
		f.sides = [][]string{{}, {}}
		for n, name := range cluster.Names {
			switch {
			case s.Name == bridge && n == int(target): // it is on both
			case p.side[n]:
				f.sides[0] = append(f.sides[0], name)
			default:
				f.sides[1] = append(f.sides[1], name)
			}
		}
	}
	return append(hit, cluster.withServices(cuts)...)
}
