package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
	"github.com/dining-chaos/chaos/analysis/names"
)

// FaultEffect says what one fault did.
type FaultEffect struct {
	Kind  string `json:"kind"`
	Shape string `json:"shape,omitempty"` // of a partition
	// Nodes names its target. It is empty if no target could be found.
	Nodes []string      `json:"nodes"`
	At    time.Duration `json:"at_ns"`
	For   time.Duration `json:"for_ns,omitempty"`
	// Sides are the two groups that a partition kept apart. Its target then only says whom it was drawn around.
	Sides [][]string `json:"sides,omitempty"`
	// Delay and Jitter are the size of a delay, and Loss the share of packets that a loss drops.
	Delay  time.Duration `json:"delay_ns,omitempty"`
	Jitter time.Duration `json:"jitter_ns,omitempty"`
	Loss   float64       `json:"loss,omitempty"`
	// By is how far a clock jumped. It is below 0 for a jump back.
	By time.Duration `json:"by_ns,omitempty"`
	// Doing is what its target was doing as it did its harm: holding, waiting, releasing, idle, down,
	// serving (a server), running (in a system with no lock), or nothing (it had no target).
	Doing string `json:"doing"`
	// When is the moment that it waited for and met, if the plan named one: held, acquire, grant, renewal or release.
	When string `json:"when,omitempty"`
	// Effect is true if a signal landed, bytes were held or delayed, packets were dropped or delayed, or a connection was cut. Did says which.
	Effect bool   `json:"effect"`
	Did    string `json:"did"`
	// NextGrant is the time from At to the next grant at the target or at one of its
	// neighbours; at any node, if the target has none. It is nil if none came.
	NextGrant *time.Duration `json:"next_grant_ns,omitempty"`
	// Outage is the longest time from At on for which the lock stayed with nobody while somebody waited, of those that
	// began before the fault was over. It is measured for a termination, and under a limit on outages for every fault.
	Outage *time.Duration `json:"outage_ns,omitempty"`
	// Traits are those that the history records. Results do not repeat them.
	Traits history.Traits `json:"-"`

	skipped, cut, touched, bypassed bool
	amongServers                    bool // no node had used the network
	packets                         bool // the network carried packets
}

// Bypassed reports whether the lock was handed over across the cut, and so does not use the links that were cut.
func (f FaultEffect) Bypassed() bool { return f.bypassed }

// Situation says what the target was doing, and at which moment the fault came.
func (f FaultEffect) Situation() string {
	switch f.When {
	case "":
		return f.Doing
	case "held", "uncontended":
		if f.Doing == "holding" {
			return f.Doing
		}
		return f.Doing + ", with the lock held"
	}
	return f.Doing + ", " + check.AtMoment(f.When)
}

// Name is the fault's kind, with its shape or its size.
func (f FaultEffect) Name() string {
	switch {
	case f.Delay > 0 && f.Jitter > 0:
		return fmt.Sprintf("%s of %s, jitter %s", f.Kind, names.Short(f.Delay), names.Short(f.Jitter))
	case f.Delay > 0:
		return f.Kind + " of " + names.Short(f.Delay)
	case f.By != 0:
		return f.Kind + " of " + check.Signed(f.By)
	case f.Loss > 0:
		return fmt.Sprintf("%s of %.3g%%", f.Kind, 100*f.Loss)
	}
	return strings.TrimSuffix(f.Kind+":"+f.Shape, ":")
}

// Target names whom the fault hit: at most that many nodes, or that many of each side.
func (f FaultEffect) Target(most int) string {
	list := func(nodes []string) string { return check.InWords(lists.Map(nodes, check.Quote), most) }
	if len(f.Sides) != 2 {
		return list(f.Nodes)
	}
	text := list(f.Sides[0]) + " | " + list(f.Sides[1])
	named := slices.Concat(f.Sides...)
	if len(f.Nodes) > 0 && len(named) < check.LongestList && !slices.Contains(named, f.Nodes[0]) { // a longer side may have been clipped
		text += ", bridged by " + list(f.Nodes)
	}
	return text
}

// faultTrace follows a history, to know what each node is doing when a fault begins.
type faultTrace struct {
	*check.Run
	list   []FaultEffect
	doing  []string
	open   map[int64]int // by id, the place in list of a fault that is in force
	began  map[int64]*history.Event
	killed []int // by node, the place in list of the fault that last killed it, or -1
	places map[string][]history.Node
}

// FaultEffects lists the faults in order of time: those that were skipped too, and the planned crashes and restarts.
func FaultEffects(t *check.Run) []FaultEffect {
	if !t.Has(history.Fault, history.Skipped, history.Crash, history.Restart) {
		return []FaultEffect{}
	}
	rest := "idle"
	if !t.System.ServesLock && t.MealsBegunFrom(0) == 0 {
		rest = "running"
	}
	f := &faultTrace{
		Run: t, list: []FaultEffect{}, open: map[int64]int{}, began: map[int64]*history.Event{},
		doing: slices.Repeat([]string{rest}, len(t.Lanes)), killed: slices.Repeat([]int{-1}, len(t.Lanes)),
	}
	for i := range t.History.Events {
		switch e := &t.History.Events[i]; e.Kind {
		case history.Hungry:
			f.doing[e.Node] = "waiting"
		case history.Eat:
			f.doing[e.Node] = "holding"
		case history.Exit, history.Released, history.GiveUp:
			f.doing[e.Node] = rest
			if e.Has(history.Pending) {
				f.doing[e.Node] = "releasing"
			}
		case history.Lost:
			f.doing[e.Node] = "releasing"
		case history.Use: // an HTTP consumer records its meal only afterwards
			if e.Aux >= 0 && e.Aux < int64(len(f.doing)) && f.doing[e.Aux] == "waiting" {
				f.doing[e.Aux] = "holding"
			}
		case history.Crash:
			if t.FirstOfProcess(e.Node) {
				f.crash(e)
			}
			f.doing[e.Node] = "down"
		case history.Restart:
			if t.FirstOfProcess(e.Node) {
				f.restart(e)
			}
			f.doing[e.Node] = rest
		case history.Fault, history.Skipped, history.Cut, history.Packets, history.ClockReads, history.SyncsHeld, history.Exited, history.Heal:
			f.follow(e)
		}
	}
	f.measureOutages()
	return f.list
}

func (f *faultTrace) measureOutages() {
	unserved := sync.OnceValue(func() []timeline.Span { return f.Busiest().Unserved() })
	for i, s := range lists.Head(f.list, MostFaults) {
		if f.System.ServesLock && !s.skipped && (f.History.MaxOutage > 0 || s.Traits.Has(history.Terminates)) {
			f.list[i].Outage = new(timeline.OutageIn(unserved(), timeline.Between(s.At, s.At+s.For+1)).Length())
		}
	}
}

func (f *faultTrace) crash(e *history.Event) {
	if e.Has(history.Unplanned) {
		f.killed[e.Node] = -1
		if f.History.NoteOf(*e).Kind == history.Supervised { // its restart is no fault
			f.killed[e.Node] = terminated
		}
		return
	}
	if f.History.TraitsOf(*e).Has(history.Terminates) { // its row began with the signal
		f.killed[e.Node] = terminated
		return
	}
	f.killed[e.Node] = len(f.list)
	note := f.History.NoteOf(*e)
	s := f.add(e.T, cmp.Or(note.Kind, "crash"), "killed it", f.ProcessOf(e.Node))
	s.When, s.Traits = check.Clip(note.When, check.LongestName), f.History.TraitsOf(*e)
}

// terminated stands in faultTrace.killed for a fault that records its own end.
const terminated = -2

// restart completes the fault that killed the node, unless that one was meant for good.
func (f *faultTrace) restart(e *history.Event) {
	if at := f.killed[e.Node]; at >= 0 && !f.list[at].Traits.Has(history.Permanent) {
		f.list[at].For, f.list[at].Did = e.T-f.list[at].At, "killed it, and started it again"
	} else if at != terminated {
		f.add(e.T, "restart", "started it again", f.ProcessOf(e.Node))
	}
}

func (f *faultTrace) follow(e *history.Event) {
	note := f.History.NoteOf(*e)
	switch e.Kind {
	case history.Skipped:
		s := f.add(e.T, note.Kind, "was skipped: "+check.Excerpt(note.Cause), note.Nodes...)
		s.Effect, s.skipped, s.NextGrant = false, true, nil
	case history.Fault:
		f.open[e.Value], f.began[e.Value] = len(f.list), e
		s := f.add(e.T, note.Kind, "took hold", note.Nodes...)
		fault := f.FaultOf(e)
		s.Delay, s.Jitter, s.Loss, s.By = note.Delay, note.Jitter, note.Loss, note.By
		s.When, s.Traits = check.Clip(note.When, check.LongestName), fault.Traits
		for _, side := range lists.Head(note.Sides, 2) {
			s.Sides = append(s.Sides, clipAll(side))
		}
		if s.Traits.Has(history.Kills, history.Freezes) {
			s.Did = "the signal landed"
		} else if fault.PartsOnePair() { // name both ends
			s.Nodes = lists.AppendNew(s.Nodes, check.Clip(note.Links[0][0], check.LongestName), check.Clip(note.Links[0][1], check.LongestName))
		}
	case history.Cut:
		s := &f.list[f.open[e.Value]]
		if len(s.Nodes) > 0 && f.lanesOf(s.Nodes[0]) != nil { // it does its harm only now
			s.Doing = f.doingOf(s.Nodes[0])
		}
		if e.Aux > 0 {
			s.cut, s.Did = true, "cut "+names.Count(e.Aux, "connection")
		}
	case history.Packets:
		s, verb := &f.list[f.open[e.Value]], "dropped "
		s.packets = true
		if s.Traits.Has(history.Slows) {
			verb = "delayed "
		}
		f.count(s, e, verb+names.Count(e.Aux, "packet"))
	case history.ClockReads:
		s := &f.list[f.open[e.Value]]
		s.Effect, s.Did = e.Aux > 0, "it read the moved clock"
		if !s.Effect {
			s.Did = "it never read its wall clock, and was unaffected"
		}
	case history.SyncsHeld:
		s := &f.list[f.open[e.Value]]
		s.Effect, s.Did = e.Aux > 0, "held up "+names.Count(e.Aux, "fsync")
		if !s.Effect {
			s.Did = "it never called fsync, and was unaffected"
		}
	case history.Exited:
		s := &f.list[f.open[e.Value]]
		s.Did = "it exited " + names.Short(e.T-s.At) + " after SIGTERM"
		if e.Has(history.Failed) {
			s.Did = "it was killed, having outlived SIGTERM by " + names.Short(e.T-s.At)
		}
	case history.Heal:
		s := &f.list[f.open[e.Value]]
		if !s.Traits.Has(history.Permanent) { // the crash of a server is recorded as healed at once, though it is for good
			s.For = e.T - s.At
		}
		if e.Has(history.HasAux) {
			f.count(s, e, "held up "+names.Count(e.Aux, "byte"))
		}
	}
}

// count takes the event that says how much traffic a fault touched.
func (f *faultTrace) count(s *FaultEffect, e *history.Event, did string) {
	if s.cut {
		return
	}
	s.touched, s.Did = e.Aux > 0, did
	if !s.touched {
		s.Effect, s.Did = false, "touched no traffic"
	} else if e.Has(history.Failed) { // that tests the servers' election, if they are asked about it, but not the lock
		s.Effect, s.amongServers, s.Did = f.Has(history.ServerLed), true, s.Did+" between servers, though no node had sent any"
	} else if how := f.bypass(f.FaultOf(f.began[e.Value]), e.T); how != "" {
		s.Effect, s.bypassed, s.Did = false, true, s.Did+", yet "+how
	}
}

func (f *faultTrace) add(at time.Duration, name, did string, targets ...string) *FaultEffect {
	kind, shape, _ := strings.Cut(strings.ToLower(check.Clip(name, check.LongestName)), ":")
	s := FaultEffect{
		Kind: cmp.Or(kind, "fault"), Shape: shape, At: at, Doing: "nothing", Effect: true, Did: did,
		Nodes: clipAll(targets),
	}
	var target []history.Node
	if len(targets) > 0 {
		s.Doing, target = f.doingOf(targets[0]), f.lanesOf(targets[0])
	}
	if len(f.list) < MostFaults {
		s.NextGrant = f.nextGrant(target, at)
	}
	f.list = append(f.list, s)
	return &f.list[len(f.list)-1]
}

func clipAll(names []string) []string {
	return lists.Map(lists.Head(names, check.LongestList), func(name string) string { return check.Clip(name, check.LongestName) })
}

// MostFaults bounds the list in the results. No plan has more.
const MostFaults = 1000

// lanesOf is nil for a server.
func (f *faultTrace) lanesOf(name string) []history.Node {
	if f.places == nil {
		f.places = f.LanesByName()
	}
	return f.places[name]
}

// doingOf says what a node is doing: of what its threads do, that which is nearest to holding.
func (f *faultTrace) doingOf(name string) string {
	lanes := f.lanesOf(name)
	if lanes == nil {
		return "serving"
	}
	nearness := func(doing string) int { return slices.Index([]string{"waiting", "releasing", "holding"}, doing) }
	return slices.MaxFunc(lists.Map(lanes, func(n history.Node) string { return f.doing[n] }), func(a, b string) int { return nearness(a) - nearness(b) })
}

// nextGrant looks only near the target, since a node far away in the graph gets its lock whatever happens there.
func (f *faultTrace) nextGrant(target []history.Node, at time.Duration) *time.Duration {
	var near []history.Node
	if target == nil || len(f.Graph.Neighbours(target[0])) == 0 {
		near = f.Nodes()
	} else {
		near = append([]history.Node{target[0]}, f.Graph.Neighbours(target[0])...)
	}
	if next := f.NextMeal(near, at+1); next != nil {
		return new(next.From - at)
	}
	return nil
}

// faultWithoutEffect is unknown if every fault of some kind touched nothing, since the system was then not tested against that kind.
// So it is if the lock bypassed one fault of the kind: what the others held up was then not the lock's traffic either.
func faultWithoutEffect(t *check.Run, effects []FaultEffect) check.Check {
	struck := map[string]bool{}
	for _, f := range effects {
		struck[f.Kind] = struck[f.Kind] || f.Effect
	}
	bypassed := lists.Filter(effects, func(f FaultEffect) bool { return f.bypassed })
	for _, f := range bypassed {
		struck[f.Kind] = false
	}
	var kinds, causes []string
	for _, f := range slices.Concat(bypassed, effects) {
		if struck[f.Kind] || slices.Contains(kinds, f.Kind) || len(kinds) == check.LongestList {
			continue
		}
		cause := "no byte crossed the links that it hit, most likely because the system does not use the harness's links: " +
			"only messages sent through the harness, and connections to the server addresses that it hands out, can be faulted; " +
			"--network packets reaches all its sockets"
		switch {
		case f.skipped:
			cause = "one " + f.Did
		case f.Traits.Has(history.MovesClock):
			cause = "no target read its wall clock while that was moved, so each was unaffected; if the lock goes by a server's clock, aim at that"
		case f.Traits.Has(history.StallsDisk):
			cause = "no target called fsync or fdatasync while its disk was stalled, so each was unaffected; see whether the server is set to skip them"
		case f.amongServers:
			cause = "it hit only what the servers sent each other, and no node had sent them anything, so the lock does not seem to use them"
		case f.bypassed && f.packets:
			cause = "the lock was handed over across a complete cut, so the lock does not go over the network"
		case f.packets:
			cause = "no packet crossed between the hosts that it hit while it lasted; try another target or a longer fault, " +
				"unless the lock uses only files, Unix sockets or 127.0.0.1, which are not on the network"
		case f.bypassed:
			cause = "the lock was handed over across a complete cut, so the lock's own traffic does not use the harness's links; " +
				"--network packets reaches all its sockets"
		case slices.ContainsFunc(effects, func(g FaultEffect) bool { return g.touched || g.cut }) || talks(t):
			cause = "no byte crossed the links that it hit while it lasted; try a longer fault, another target or a busier load"
		}
		kinds, causes = append(kinds, f.Kind), lists.AppendNew(causes, cause)
	}
	if len(kinds) == 0 {
		return check.Check{}
	}
	return check.Unknown("no %s had any effect, so the run says nothing about it: %s",
		strings.Replace(check.InWords(lists.Map(kinds, check.Quote), 7), " and ", " or ", 1), strings.Join(causes, "; "))
}

// talks reports whether the nodes are known to send messages through the harness.
func talks(t *check.Run) bool {
	builtInService := slices.ContainsFunc(t.History.Programs, func(p history.Program) bool { return p.Version != "" })
	return builtInService || slices.ContainsFunc(t.History.Events, func(e history.Event) bool {
		return e.Kind == history.Exit && e.Aux > 0 || e.Kind == history.Use // each use of an HTTP resource crosses a link
	})
}

// FaultRows writes a row for each of the first faults.
func FaultRows(faults []FaultEffect, omitted int, hasGrants bool) (rows []check.Row) {
	const most = 8
	for _, f := range lists.Head(faults, most) {
		text := "at " + names.Short(f.At)
		if f.For > 0 {
			text += " for " + names.Short(f.For)
		}
		label := strings.TrimSuffix(f.Kind+":"+f.Shape, ":")
		if size := strings.TrimPrefix(f.Name(), label+" of "); size != label {
			text = size + ", " + text
		}
		if f.Sides != nil {
			text += ", between " + f.Target(4)
		} else if len(f.Nodes) > 0 {
			text += fmt.Sprintf(", on %s (%s)", f.Target(3), f.Situation())
		}
		text += ": " + f.Did
		if f.Outage != nil {
			text += "; outage " + names.Short(*f.Outage)
		}
		if f.NextGrant != nil {
			text += "; next grant after " + names.Short(*f.NextGrant)
		} else if hasGrants && f.Effect {
			text += "; no grant followed"
		}
		rows = append(rows, check.NewRow(label, "%s", text))
	}
	if more := len(faults) + omitted - len(rows); more > 0 {
		rows = append(rows, check.NewRow("faults", "%d more are in the report and in results.json", more))
	}
	return rows
}
