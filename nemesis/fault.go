// Package nemesis says which faults strike when. A schedule is plain data,
// drawn from a seed or written in a plan. A [Conductor] plays it on a [Stage],
// which is real processes or the simulator.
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

// Targets that are drawn when the fault strikes. Any other is a name.
const (
	Random    = "random" // a live node
	Eater     = "eater"  // a live node, whose meal is held open until the fault is over
	Leader    = "leader" // the node that last claimed to lead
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
)

// MaxFaults bounds a schedule.
const MaxFaults = 1000

// Fault is one entry of a schedule.
type Fault struct {
	Kind   string
	Target string // empty for the kind's default
	At     time.Duration
	For    time.Duration // until it is healed; a crash has none

	Shape string   // of a partition; isolate unless given
	Peer  string   // the other end, for the shapes edge and one-way
	Group []string // one side, for the shapes halves and bridge

	Delay, Jitter time.Duration // of a delay
	Wipe          bool          // a restarted server loses its data
}

// Cast is who can be hit.
type Cast struct {
	Names  []string       // the nodes, then the servers
	Nodes  int            // how many of Names are nodes
	Links  []history.Edge // the pairs that talk
	Elects bool           // the nodes elect a leader
	Leased bool           // the lock outlives a silent holder, so only a fault that finds a holder tests it
}

func (c Cast) find(name string) (history.Node, error) {
	if i := slices.Index(c.Names, name); i >= 0 {
		return history.Node(i), nil
	}
	return 0, names.Unknown("target", name, append([]string{Random, Eater}, c.Names...))
}

func (c Cast) isServer(n history.Node) bool { return int(n) >= c.Nodes }

// Is reports whether the fault is of that kind, in whatever case it was typed.
func (f Fault) Is(k Kind) bool { return Kind(f.kind().Name) == k }

// Network reports whether the fault needs the proxy.
func (f Fault) Network() bool { return f.kind().network }

func (f Fault) kind() kind {
	k, _, _ := names.Pick("fault", f.Kind, kinds)
	return k
}

func (f Fault) target() string { return cmp.Or(f.Target, f.kind().target) }

// Check says what is wrong with the fault in a run with that cast, whose faults
// must be over by duration.
func (f Fault) Check(cast Cast, duration time.Duration) error {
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
	case (k.Name == "delay") != (f.Delay > 0 || f.Jitter > 0):
		return errors.New("a delay, and no other fault, needs `delay`, and may have `jitter`")
	case f.Wipe && k.Name != "restart":
		return errors.New("only a restart takes `wipe`")
	case k.Name != "partition" && (f.Shape != "" || f.Peer != "" || f.Group != nil):
		return errors.New("only a partition takes `shape`, `peer` or `group`")
	case k.Name == "partition":
		if err := f.checkShape(cast); err != nil {
			return err
		}
	}
	return cast.checkTarget(f.target())
}

func (c Cast) checkTarget(target string) error {
	switch {
	case target == Leader && !c.Elects:
		return errors.New("this system has no leader")
	case target == AnyServer && len(c.Names) == c.Nodes:
		return errors.New("this system has no servers")
	case drawn(target):
		return nil
	}
	_, err := c.find(target)
	return err
}

func drawn(target string) bool {
	return target == Random || target == Eater || target == Leader || target == AnyServer
}

// Check says what is wrong with a schedule.
func Check(schedule []Fault, cast Cast, duration time.Duration) error {
	if len(schedule) > MaxFaults {
		return fmt.Errorf("%d faults are past the limit of %d", len(schedule), MaxFaults)
	}
	for i, f := range schedule {
		if err := f.Check(cast, duration); err != nil {
			return &Error{i, f, err}
		}
	}
	if lost := lostForGood(schedule, cast); lost >= cast.Nodes {
		return fmt.Errorf("%d crashes would leave none of the %d nodes; at most all but one may crash", lost, cast.Nodes)
	}
	return nil
}

func lostForGood(schedule []Fault, cast Cast) (lost int) {
	for _, f := range schedule {
		server := f.Target == AnyServer || slices.Contains(cast.Names[cast.Nodes:], f.Target)
		returns := !drawn(f.target()) && slices.ContainsFunc(schedule, func(g Fault) bool {
			return g.kind().Name == "restart" && g.Target == f.Target && g.At >= f.At
		})
		if f.kind().lasts == never && !server && !returns {
			lost++
		}
	}
	return lost
}

// Error is a fault that cannot be played.
type Error struct {
	Index int // its place in the schedule
	Fault Fault
	Err   error
}

func (e *Error) Error() string {
	return fmt.Sprintf("fault %d (%s at %v): %v", e.Index+1, e.Fault.Kind, e.Fault.At, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// Spell names the kinds in a schedule as the nemesis setting would.
func Spell(schedule []Fault) string {
	var list []string
	for _, f := range schedule {
		if name := f.kind().Name; !slices.Contains(list, name) {
			list = append(list, name)
		}
	}
	return cmp.Or(strings.Join(list, "+"), none)
}

// LongestStretch bounds the longest unbroken time under faults. A fault aimed
// at an eater may come late, and so touch the next.
func LongestStretch(schedule []Fault, duration time.Duration) time.Duration {
	var longest, start, end, sum time.Duration
	for _, f := range slices.SortedFunc(slices.Values(schedule), byTime) {
		if f.For == 0 {
			continue
		}
		if f.At > end || sum == 0 {
			start, sum = f.At, 0
		}
		end, sum = max(end, f.latest(duration)+f.For), sum+f.For
		longest = max(longest, min(sum, end-start))
	}
	return longest
}

// latest is when the fault strikes even if its victim has not come to eat.
func (f Fault) latest(duration time.Duration) time.Duration {
	switch {
	case f.target() != Eater:
		return f.At
	case f.For == 0:
		return duration
	}
	return min(f.At+duration/6, duration-f.For)
}

func byTime(a, b Fault) int { return cmp.Compare(a.At, b.At) }
