package impl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"net"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/impl/guarded"
	"github.com/dining-chaos/chaos/impl/host"
	"github.com/dining-chaos/chaos/impl/lower"
	"github.com/dining-chaos/chaos/impl/protocols"
)

// Graph says who the diners are, and which must not hold the lock together. It
// must be the same at every diner.
type Graph struct {
	Addrs map[string]string // host:port by name
	Edges [][2]string
}

// Config says how to join a [Graph].
type Config struct {
	Name string
	// Listener, if set, is used in place of listening on this diner's address.
	// Join takes it over, even if it fails.
	Listener net.Listener
	// Lower and Detector are as the flags of those names, with the same defaults.
	Lower, Detector string
	// Strict does without a detector. Neighbours then never overlap, but a
	// diner waits for one that is down until it joins again.
	Strict bool
}

// Join starts the diner that config names. It does not wait for the neighbours.
//
// Neighbours compare the wall-clock times of their Joins to decide which is the older, so
// their clocks must agree to within the time between one's start and another's restart.
func Join(graph Graph, config Config) (*Diner, error) {
	all := slices.Sorted(maps.Keys(graph.Addrs))
	self, neighbours, err := graph.around(config.Name, all)
	if err == nil && config.Listener == nil {
		config.Listener, err = net.Listen("tcp", graph.Addrs[config.Name])
	} else if err != nil && config.Listener != nil {
		_ = config.Listener.Close()
	}
	if err != nil {
		return nil, err
	}
	// A diner's id is its index among the sorted names, so diners with different names must not connect.
	group := fnv.New64a()
	fmt.Fprintf(group, "%q", all)
	network := host.Network{Listener: config.Listener, Group: group.Sum64()}
	network.Dial = func(ctx context.Context, peer guarded.Peer) (net.Conn, error) {
		if !slices.Contains(neighbours, peer) {
			return nil, errors.New("not a neighbour")
		}
		return new(net.Dialer).DialContext(ctx, "tcp", graph.Addrs[all[peer]])
	}

	install := protocols.WaitFree
	if config.Strict {
		install = protocols.Hygienic
	}
	d := &Diner{turn: make(chan struct{}, 1), granted: make(client, 1)}
	d.port.Client = d.granted
	node := host.NewNode(host.Config{Self: self, Incarnation: guarded.Incarnation(time.Now().UnixNano())})
	d.loop, err = host.Start(node, network, func(*host.Loop) error {
		_, err := install(node.Program(), &d.port, protocols.Config{
			Neighbours: neighbours,
			Lower:      cmp.Or(config.Lower, lower.Default),
			Detector:   cmp.Or(config.Detector, protocols.DefaultDetector),
			Heartbeat:  protocols.DefaultHeartbeat,
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	return d, nil
}

func (g Graph) around(name string, all []string) (self guarded.Peer, neighbours []guarded.Peer, err error) {
	id := func(name string) guarded.Peer {
		i, ok := slices.BinarySearch(all, name)
		if !ok && err == nil {
			err = names.Unknown("diner", name, all)
		}
		return guarded.Peer(i)
	}
	self = id(name)
	for _, edge := range g.Edges {
		switch a, b := id(edge[0]), id(edge[1]); {
		case err != nil:
		case a == b:
			err = fmt.Errorf("diner %q has an edge to itself", edge[0])
		case a == self:
			neighbours = append(neighbours, b)
		case b == self:
			neighbours = append(neighbours, a)
		}
	}
	return self, neighbours, err
}
