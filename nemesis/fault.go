// Package nemesis decides which faults happen when, and injects them. A schedule is plain data, drawn from a seed
// or written in a plan. An [Injector] applies it to a [Runtime], which is real processes or the simulator.
package nemesis

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
)

// These targets stand for a node or server that is chosen when the fault starts. Any other target is a name.
const (
	Random    = "random" // a live node
	Eater     = "eater"  // a live node, which is made to eat until the fault is over
	Waiter    = "waiter" // a live node, which is made to ask while others hold the lock
	Idle      = "idle"   // a live node, which is kept from asking until the fault is over
	Leader    = "leader" // the node or server that last claimed to lead
	AnyServer = "server" // a live server
)

// Kind is what a fault does. [List] describes each.
type Kind string

// The kinds of fault.
const (
	Crash     Kind = "crash"
	Restart   Kind = "restart"
	Pause     Kind = "pause"
	Partition Kind = "partition"
	Delay     Kind = "delay"
	Reset     Kind = "reset"
	Clog      Kind = "clog"
	Loss      Kind = "loss"
	LoseReply Kind = "lose-reply"
)

// MaxFaults bounds a schedule.
const MaxFaults = 1000

// Fault is one entry of a schedule.
type Fault struct {
	Kind   string
	Target string // empty for the kind's default
	At     time.Duration
	For    time.Duration // until it is healed; a crash has none

	When   Moment        // what it waits for from At on
	Step   int           // which message of that acquire, renewal or release, counting requests and replies from 1
	Within time.Duration // how long it may wait; a sixth of the duration unless given

	Shape string   // of a partition; isolate unless given
	Peer  string   // the other end, for the shapes edge and one-way
	Group []string // one side, for the shapes halves and bridge

	Delay, Jitter time.Duration // of a delay
	Loss          float64       // of a loss: the chance that a packet is dropped
	Wipe          bool          // a restarted server loses its data
}

// Cluster describes the nodes, servers and links that faults can hit.
type Cluster struct {
	Names  []string       // the nodes, then the servers
	Nodes  int            // how many of Names are nodes
	Links  []history.Edge // the pairs that talk
	Elects bool           // the nodes elect a leader
	Leased bool           // a holder that falls silent keeps the lock for a lease, so a fault must hit a holder to test it
	// Kept says that a holder never lets go, so a fault that is aimed at an eater must take whichever node eats.
	Kept bool
	// Lease is above zero if the run is judged by a lease. Faults then bring about the cases in which a lease is broken.
	Lease time.Duration
	// Services says that each node also has a link to [Cluster.ServicesEnd], which suffers the network faults of that node.
	Services bool
	// Packets says that the network carries IP packets. A link that is stalled then drops them.
	Packets bool
	// ServersElect says that the target Leader is a server.
	ServersElect bool
	// Conflicts are the pairs that wait for each other. There are none if the clients cannot be steered.
	Conflicts []history.Edge
	Permits   int           // how many may hold the lock at once, if more than one
	Latency   time.Duration // of the slowest link
}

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

// Is reports whether the fault is of that kind, in whatever case it was typed.
func (f Fault) Is(k Kind) bool { return Kind(f.kind().Name) == k }

// Network reports whether the fault acts on traffic.
func (f Fault) Network() bool { return f.kind().network }

func (f Fault) kind() kind {
	k, _, _ := names.Pick("fault", f.Kind, kinds)
	return k
}

func (f Fault) target() string {
	if f.When != "" {
		return cmp.Or(f.Target, Random)
	}
	return cmp.Or(f.Target, f.kind().target)
}

// Check says what is wrong with the fault in a run on that cluster. Faults must be over by duration.
func (f Fault) Check(cluster Cluster, duration time.Duration) error {
	k, param, err := names.Pick("fault", f.Kind, kinds)
	switch {
	case err != nil:
		return err
	case param != "":
		return fmt.Errorf("write kind: %s, and give %q as shape or target", k.Name, param)
	case f.At < 0 || f.For < 0 || f.At+f.For > duration:
		return fmt.Errorf("it lasts until %v, but faults must be over by the duration, %v", f.At+f.For, duration)
	case k.lasts == never && f.For != 0:
		return fmt.Errorf("a %s is for good and takes no `for`; a restart comes back", k.Name)
	case k.lasts == always && f.For == 0:
		return fmt.Errorf("a %s needs `for`: how long it lasts", k.Name)
	case f.Is(Delay) != (f.Delay > 0 || f.Jitter > 0):
		return errors.New("a delay, and no other fault, needs `delay`, and may have `jitter`")
	case k.needsPackets && !cluster.Packets:
		return fmt.Errorf("a %s needs --network packets, since a TCP stream never shows a missing packet", k.Name)
	case f.Is(Loss) != (f.Loss > 0) || f.Loss > 1:
		return errors.New("a loss, and no other fault, needs `loss`: the share of the packets that it drops, such as 30%")
	case f.Wipe && !f.Is(Restart):
		return errors.New("only a restart takes `wipe`")
	case !f.Is(Partition) && (f.Shape != "" || f.Peer != "" || f.Group != nil):
		return errors.New("only a partition takes `shape`, `peer` or `group`")
	case f.Is(Partition):
		if err := f.checkShape(cluster); err != nil {
			return err
		}
	}
	return cmp.Or(cluster.checkTarget(f.target()), f.checkMoment(cluster))
}

func (c Cluster) checkTarget(target string) error {
	switch {
	case target == Leader && !c.Elects && !c.ServersElect && len(c.Names) > c.Nodes:
		return errors.New("this system has no leader, and no server has a `leader` command that would tell")
	case target == Leader && !c.Elects && !c.ServersElect:
		return errors.New("this system has no leader")
	case target == AnyServer && len(c.Names) == c.Nodes:
		return errors.New("this system has no servers")
	case c.drawn(target):
		return nil
	}
	_, err := c.find(target)
	return err
}

// drawn reports whether the target is chosen as the fault starts.
func (c Cluster) drawn(target string) bool {
	return target == Random || target == Eater || target == Leader || target == AnyServer || c.means(target, Waiter) || c.means(target, Idle)
}

// means reports whether the target is that role. A node or server of the same name comes first.
func (c Cluster) means(target, role string) bool {
	return target == role && !slices.Contains(c.Names, role)
}

// Check says what is wrong with a schedule.
func Check(schedule []Fault, cluster Cluster, duration time.Duration) error {
	if len(schedule) > MaxFaults {
		return fmt.Errorf("%d faults are past the limit of %d", len(schedule), MaxFaults)
	}
	for i, f := range schedule {
		if err := f.Check(cluster, duration); err != nil {
			return &Error{i, f, err}
		}
	}
	if lost := permanentCrashes(schedule, cluster); lost >= cluster.Nodes {
		return fmt.Errorf("%d crashes would leave none of the %d nodes; at most all but one may crash", lost, cluster.Nodes)
	}
	return nil
}

func permanentCrashes(schedule []Fault, cluster Cluster) (lost int) {
	for _, f := range schedule {
		returns := !cluster.drawn(f.target()) && slices.ContainsFunc(schedule, func(g Fault) bool {
			return g.Is(Restart) && g.Target == f.Target && g.At >= f.At
		})
		if f.kind().lasts == never && !cluster.IsServer(f.Target) && !returns {
			lost++
		}
	}
	return lost
}

// Error says which fault of a schedule is invalid, and why.
type Error struct {
	Index int // its place in the schedule
	Fault Fault
	Err   error
}

func (e *Error) Error() string {
	return fmt.Sprintf("fault %d (%s at %v): %v", e.Index+1, e.Fault.Kind, e.Fault.At, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// Spell lists the kinds in a schedule in the syntax of the nemesis setting, such as "crash+pause".
func Spell(schedule []Fault) string {
	var list []string
	for _, f := range schedule {
		if name := f.kind().Name; !slices.Contains(list, name) {
			list = append(list, name)
		}
	}
	return cmp.Or(strings.Join(list, "+"), none)
}

// LongestStretch is an upper bound on the longest unbroken time under faults. A fault that waits for its victim to
// eat may start late, and so run into the next.
func LongestStretch(schedule []Fault, duration time.Duration) time.Duration {
	var longest, start, end, sum time.Duration
	for _, f := range slices.SortedFunc(slices.Values(schedule), byTime) {
		if f.For == 0 {
			continue
		}
		if f.At > end || sum == 0 {
			start, sum = f.At, 0
		}
		end, sum = max(end, min(f.latest(duration)+f.For, duration)), sum+f.For
		longest = max(longest, min(sum, end-start))
	}
	return longest
}

// LongestBackoff is an upper bound on the time for which TCP may stay silent after a heal, if the faults drop packets.
// It doubles its wait at each try, so it may be silent for as long again as it has tried in vain. If that try meets the next
// fault, it goes on doubling.
func LongestBackoff(schedule []Fault, duration time.Duration) time.Duration {
	const firstWait = time.Second // for a new connection; an open one waits less
	var longest, start, end time.Duration
	for _, f := range slices.SortedFunc(slices.Values(schedule), byTime) {
		if !f.Network() || f.Is(Delay) {
			continue
		}
		if longest == 0 || f.At > end+max(end-start, firstWait) {
			start = f.At
		}
		end = max(end, min(f.latest(duration)+f.For, duration))
		longest = max(longest, end-start, firstWait)
	}
	return longest
}

func byTime(a, b Fault) int { return cmp.Compare(a.At, b.At) }
