package nemesis

import (
	"errors"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
)

// Cluster describes the nodes, servers and links that faults can hit, and the lock that they share.
type Cluster struct {
	Names   []string       // the nodes, then the servers
	Nodes   int            // how many of Names are nodes
	Links   []history.Edge // the pairs that talk
	Latency time.Duration  // of the slowest link
	// Services says that each node also has a link to [Cluster.ServicesEnd], which suffers the network faults of that node.
	Services bool
	// Packets says that the network carries IP packets. A link that is stalled then drops them.
	Packets bool
	// DeafCuts says that, under the proxy, a partition drops the packets of each link to a server that it cuts both ways.
	DeafCuts bool
	// NoNetwork says that the nodes never use their links.
	NoNetwork bool
	// Simulated says that the nodes are not processes.
	Simulated bool
	// NodesElect and ServersElect say that there is a leader, and among whom.
	NodesElect, ServersElect bool

	// Conflicts are the pairs that wait for each other. There are none if the clients cannot be steered.
	Conflicts []history.Edge
	Permits   int // how many may hold the lock at once, if more than one
	// HolderNeverReleases is true of an election, in which nobody rests or resigns.
	HolderNeverReleases bool
	// External says that the lock is a user's or a service's, so the harness sees only its grants.
	External bool
	// Expires says that the lock may pass to another node while its holder is silent.
	Expires bool
	// Lease is how long that takes, or 0 if the plan does not say.
	Lease time.Duration
	// JudgedByLease says that a holder is expected to notice when its lease ends.
	JudgedByLease bool
	// Threads, Reenters and Cancels say what the load does. CornerKeys is how many of its keys have names that are easily mistaken.
	Threads, Reenters, Cancels bool
	CornerKeys                 int
	// OutlastsLease says that the load has holds that are longer than the lease.
	OutlastsLease bool
	// Supports is what the lock supports. Before a user's lock has started, it is all that one may.
	Supports []history.Feature
}

func (c Cluster) leaseUnknown() bool { return c.Expires && c.Lease == 0 }

func (c Cluster) find(name string) (history.Node, error) {
	if i := slices.Index(c.Names, name); i >= 0 {
		return history.Node(i), nil
	}
	return 0, names.Unknown("target", name, append([]string{Random, Eater, Waiter, Idle}, c.Names...))
}

func (c Cluster) isServer(n history.Node) bool { return int(n) >= c.Nodes }

// IsServer reports whether a fault's target is a server.
func (c Cluster) IsServer(target string) bool {
	return target == AnyServer || target == Leader && c.ServersElect || slices.Contains(c.Names[c.Nodes:], target)
}

// drawn reports whether the target is chosen as the fault starts. A node or server keeps its name if that is "waiter" or "idle".
func (c Cluster) drawn(target string) bool {
	if target == Waiter || target == Idle {
		return !slices.Contains(c.Names, target)
	}
	s := scenarioNamed(target)
	return s != nil && s.isTarget
}

func (c Cluster) checkTarget(target string) error {
	noLeader := target == Leader && !c.NodesElect && !c.ServersElect
	switch {
	case noLeader && len(c.Names) > c.Nodes:
		return errors.New("this system has no leader, and no server has a `leader` command that would tell")
	case noLeader:
		return errors.New("this system has no leader")
	case target == AnyServer && len(c.Names) == c.Nodes:
		return errors.New("this system has no servers")
	case c.drawn(target):
		return nil
	}
	_, err := c.find(target)
	return err
}

// direction is the bytes that flow from one end of a link to the other.
type direction struct{ from, to history.Node }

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

// ServicesEnd is the endpoint at which the nodes reach the harness's own services, if the cluster has them.
// It follows the servers, and is in neither Names nor Links, so it changes no draw and is never a target.
func (c Cluster) ServicesEnd() (_ history.Node, ok bool) {
	return history.Node(len(c.Names)), c.Services
}

// withServices lists the directions between the nodes and the services that keep accepts.
func (c Cluster) withServices(keep func(direction) bool) []direction {
	var star Cluster
	if end, ok := c.ServicesEnd(); ok {
		for n := range history.Node(c.Nodes) {
			star.Links = append(star.Links, history.Edge{n, end})
		}
	}
	return star.directions(keep)
}
