package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
	"github.com/dining-chaos/chaos/analysis/names"
)

// mostFaults bounds the faults that one explanation lists.
const mostFaults = 4

// faultsAround adds the last faults that hit one of the nodes or a server during the span, and returns all such faults.
func (d *draft) faultsAround(nodes []history.Node, span timeline.Span) []timeline.Fault {
	faults := lists.Filter(d.Faults, func(f timeline.Fault) bool {
		forGood := f.Traits.Has(history.Permanent) // the crash of a server is recorded as healed at once
		return f.From <= span.To && (f.To >= span.From || forGood) && d.hitsAny(f, nodes) && !d.touchedNothing(f)
	})
	if earlier := len(faults) - mostFaults; earlier > 0 {
		d.say(faults[0].From, "%s hit these nodes or the servers, before those below", names.Count(earlier, "fault"))
	}
	for _, f := range faults[max(0, len(faults)-mostFaults):] {
		d.sayFault(f)
	}
	return faults
}

func (d *draft) sayFault(f timeline.Fault) {
	d.sayOf(check.Event{T: f.From, Ev: history.Fault.String()}, "%s", DescribeFault(d.Run, f))
	if len(f.Nodes) > 0 && d.IsServer(f.Nodes[0]) {
		d.Nodes = lists.AppendNew(d.Nodes, f.Nodes[0])
	}
}

// nearestFault picks, of some faults, the one that was under way at a time, or else the closest to it. One that is never undone comes first.
func nearestFault(faults []timeline.Fault, at time.Duration) timeline.Fault {
	distance := func(f timeline.Fault) time.Duration {
		if f.Traits.Has(history.Permanent) {
			return -1
		}
		return max(f.From-at, at-f.To, 0)
	}
	return slices.MinFunc(faults, func(a, b timeline.Fault) int { return cmp.Compare(distance(a), distance(b)) })
}

// hitsAny reports whether a fault hit one of the nodes, a server, or a link of one of the nodes. One that names no target hits all.
func (d *draft) hitsAny(f timeline.Fault, nodes []history.Node) bool {
	among := func(name string) bool {
		return slices.ContainsFunc(nodes, func(n history.Node) bool { return d.ProcessOf(n) == name })
	}
	ours := func(name string) bool { return among(name) || d.IsServer(name) }
	return len(f.Nodes)+len(f.Links) == 0 || f.Sides == nil && slices.ContainsFunc(f.Nodes, ours) ||
		slices.ContainsFunc(f.Links, func(link [2]string) bool { return ours(link[0]) && ours(link[1]) })
}

// touchedNothing reports whether a fault is known to have met no traffic, no reading of the clock or no fsync.
func (d *draft) touchedNothing(f timeline.Fault) bool {
	counted := false
	for _, e := range eventsIn(d.Run, timeline.Between(f.To-10*time.Millisecond, f.To)) {
		if (e.Kind == history.Heal || e.Kind == history.Packets || e.Kind == history.Cut || e.Kind == history.ClockReads || e.Kind == history.SyncsHeld) && e.Value == f.ID && e.Has(history.HasAux) {
			counted = true
			if e.Aux > 0 {
				return false
			}
		}
	}
	return counted
}

// DescribeFault says what a fault did, to whom, and for how long.
func DescribeFault(t *check.Run, f timeline.Fault) string {
	who, lasted := "the nodes", "for "+names.Short(f.Length())
	if len(f.Nodes) > 0 {
		who = listOf(f.Nodes)
		if t.IsServer(f.Nodes[0]) {
			who = "the server " + who
		}
	}
	if f.Open {
		lasted = "until the run ended"
	}
	text := fmt.Sprintf("the fault %s hit %s %s", check.Quote(cmp.Or(f.Kind, "unnamed")), who, lasted)
	switch did := deed(f, who, lasted); {
	case f.Traits.Has(history.Terminates):
		text = fmt.Sprintf("the fault %s sent SIGTERM to %s", check.Quote(cmp.Or(f.Kind, "unnamed")), who)
	case did != "":
		text = withArticle(f.Kind) + " " + did
	}
	if f.When != "" && f.When != "held" && f.When != "uncontended" {
		text += "; it came " + check.AtMoment(check.Quote(f.When))
	}
	return text
}

// withArticle writes the name of a fault without its shape, as in "a partition".
func withArticle(name string) string {
	kind, _, _ := strings.Cut(strings.ToLower(name), ":")
	kind = check.Quote(cmp.Or(kind, "fault"))
	switch {
	case strings.Contains(kind, "-"): // such a name is seldom a noun
		return "the fault " + kind
	case strings.IndexAny(kind, "aeiou") == 0:
		return "an " + kind
	}
	return "a " + kind
}

// deed says what a fault's traits did. It is empty if none of them is known.
func deed(f timeline.Fault, who, lasted string) string {
	switch has := f.Traits.Has; {
	case has(history.MovesClock) && f.By < 0:
		return fmt.Sprintf("set the wall clock of %s back by %s, %s", who, names.Short(-f.By), lasted)
	case has(history.MovesClock):
		return fmt.Sprintf("set the wall clock of %s forward by %s, %s", who, names.Short(f.By), lasted)
	case has(history.StallsDisk):
		return fmt.Sprintf("held up every fsync of %s %s", who, lasted)
	case has(history.Kills) && has(history.Permanent):
		return fmt.Sprintf("took %s down", who)
	case has(history.Kills) && f.Wipe:
		return fmt.Sprintf("took %s down %s, and erased its data", who, lasted)
	case has(history.Kills):
		return fmt.Sprintf("took %s down %s", who, lasted)
	case has(history.Freezes):
		return fmt.Sprintf("stopped %s %s", who, lasted)
	case f.Partitions():
		return partitionDeed(f, who) + " " + lasted
	case has(history.Blocks) && has(history.Cuts):
		return fmt.Sprintf("held up the connections of %s %s, and then cut them", who, lasted)
	case has(history.Blocks):
		return fmt.Sprintf("held up links around %s %s", who, lasted)
	case has(history.Cuts):
		return "cut the connections of " + who
	case has(history.Drops) && f.Loss > 0:
		return fmt.Sprintf("dropped %.3g%% of the packets of %s %s", 100*f.Loss, who, lasted)
	case has(history.Drops):
		return fmt.Sprintf("dropped packets of %s %s", who, lasted)
	case has(history.Slows) && f.Delay > 0:
		return fmt.Sprintf("of %s slowed the links of %s %s", names.Short(f.Delay), who, lasted)
	case has(history.Slows):
		return fmt.Sprintf("slowed the links of %s %s", who, lasted)
	}
	return ""
}

// partitionDeed tells a partition's shape from its sides and its links.
func partitionDeed(f timeline.Fault, who string) string {
	outward := lists.Filter(f.Links, func(link [2]string) bool { return len(f.Nodes) == 1 && link[0] == f.Nodes[0] })
	switch {
	case len(f.Sides) == 2:
		return fmt.Sprintf("kept %s apart from %s", listOf(f.Sides[0]), listOf(f.Sides[1]))
	case len(outward) > 0 && len(outward) == len(f.Links):
		return fmt.Sprintf("blocked what %s sent to %s", who, listOf(lists.Map(outward, func(link [2]string) string { return link[1] })))
	case f.Traits.Has(history.Isolates):
		return fmt.Sprintf("cut %s off from all others", who)
	case f.PartsOnePair():
		return "cut the link between " + listOf(f.Links[0][:])
	}
	return "blocked links around " + who
}

func listOf(names []string) string {
	if len(names) == 0 {
		return "nobody"
	}
	return check.InWords(lists.Map(names, check.Quote), 6)
}

// silenced says in a few words how a fault kept node n from reaching anyone who could renew its lease, or else returns "".
func (d *draft) silenced(f timeline.Fault, n history.Node) string {
	name := d.ProcessOf(n)
	switch {
	case f.Freezes(name):
		return "paused"
	case !f.Traits.Has(history.Isolates):
	case f.Sides == nil && slices.Contains(f.Nodes, name):
		return "cut off"
	case len(f.Sides) == 2:
		for own, side := range f.Sides {
			if slices.Contains(side, name) && !slices.ContainsFunc(side, d.IsServer) && slices.ContainsFunc(f.Sides[1-own], d.IsServer) {
				return "cut off from the servers"
			}
		}
	}
	return ""
}

// outagesAround adds the crashes and restarts of the nodes whose outages touch the span.
func (d *draft) outagesAround(nodes []history.Node, span timeline.Span) (found bool) {
	for _, n := range nodes {
		outages := lists.Filter(d.Lanes[n].Down, func(o timeline.Outage) bool { return o.From <= span.To && o.To >= span.From })
		for _, o := range outages[max(0, len(outages)-2):] {
			d.sayOutage(o, span.To)
			found = true
		}
	}
	return found
}

func (d *draft) sayOutage(o timeline.Outage, until time.Duration) {
	how := "crashed"
	switch {
	case o.Starting:
		how = "failed to start"
	case o.Unplanned:
		how = "died by itself"
	case o.Terminated:
		how = "stopped"
	}
	if o.MidMeal {
		how += d.Say(" in the middle of a meal", " while it held the lock")
	}
	d.sayOf(d.event(o.From, o.Node, history.Crash), "%s %s", d.Name(o.Node), how)
	if !o.Open && o.To <= until {
		d.sayOf(d.event(o.To, o.Node, history.Restart), "%s was started again", d.Name(o.Node))
	}
}
