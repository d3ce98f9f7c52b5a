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
		forGood := f.Kind == "crash" // that of a server is recorded as healed at once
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
	d.say(f.From, "%s", DescribeFault(d.Run, f))
	if len(f.Nodes) > 0 && d.isServer(f.Nodes[0]) {
		d.Nodes = lists.AppendNew(d.Nodes, f.Nodes[0])
	}
}

// nearestFault picks, of some faults, the one that was under way at a time, or else the closest to it. A server's crash comes first.
func nearestFault(faults []timeline.Fault, at time.Duration) timeline.Fault {
	distance := func(f timeline.Fault) time.Duration {
		if f.Kind == "crash" {
			return -1
		}
		return max(f.From-at, at-f.To, 0)
	}
	return slices.MinFunc(faults, func(a, b timeline.Fault) int { return cmp.Compare(distance(a), distance(b)) })
}

func (d *draft) isServer(name string) bool { return !slices.Contains(d.History.Nodes, name) }

// hitsAny reports whether a fault hit one of the nodes, a server, or a link of one of the nodes. One that names no target hits all.
func (d *draft) hitsAny(f timeline.Fault, nodes []history.Node) bool {
	among := func(name string) bool {
		return slices.ContainsFunc(nodes, func(n history.Node) bool { return d.History.Nodes[n] == name })
	}
	ours := func(name string) bool { return among(name) || d.isServer(name) }
	return len(f.Nodes)+len(f.Links) == 0 || f.Sides == nil && slices.ContainsFunc(f.Nodes, ours) ||
		slices.ContainsFunc(f.Links, func(link [2]string) bool { return ours(link[0]) && ours(link[1]) })
}

// touchedNothing reports whether a network fault is known to have met no traffic.
func (d *draft) touchedNothing(f timeline.Fault) bool {
	counted := false
	for _, e := range eventsIn(d.Run, timeline.Between(f.To-10*time.Millisecond, f.To)) {
		if (e.Kind == history.Heal || e.Kind == history.Packets || e.Kind == history.Cut) && e.Value == f.ID && e.Has(history.HasAux) {
			if counted = true; e.Aux > 0 {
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
		if who = listOf(f.Nodes); !slices.Contains(t.History.Nodes, f.Nodes[0]) {
			who = "the server " + who
		}
	}
	if f.Open {
		lasted = "until the run ended"
	}
	var text string
	switch kind, shape, _ := strings.Cut(strings.ToLower(f.Kind), ":"); {
	case kind == "pause":
		text = fmt.Sprintf("a pause stopped %s %s", who, lasted)
	case kind == "crash":
		text = fmt.Sprintf("a crash took %s down", who)
	case kind == "restart" && f.Wipe:
		text = fmt.Sprintf("a restart took %s down %s, and erased its data", who, lasted)
	case kind == "restart":
		text = fmt.Sprintf("a restart took %s down %s", who, lasted)
	case kind == "partition" && len(f.Sides) == 2:
		text = fmt.Sprintf("a partition kept %s apart from %s %s", listOf(f.Sides[0]), listOf(f.Sides[1]), lasted)
	case kind == "partition" && shape == "isolate":
		text = fmt.Sprintf("a partition cut %s off from all others %s", who, lasted)
	case kind == "partition" && shape == "one-way" && len(f.Links) > 0:
		text = fmt.Sprintf("a partition blocked what %s sent to %s %s", who, listOf(lists.Map(f.Links, func(l [2]string) string { return l[1] })), lasted)
	case kind == "partition" && shape == "edge" && len(f.Links) > 0:
		text = fmt.Sprintf("a partition cut the link between %s %s", listOf(f.Links[0][:]), lasted)
	case kind == "delay" && f.Delay > 0:
		text = fmt.Sprintf("a delay of %s slowed the links of %s %s", names.Short(f.Delay), who, lasted)
	case kind == "loss" && f.Loss > 0:
		text = fmt.Sprintf("a loss dropped %.3g%% of the packets of %s %s", 100*f.Loss, who, lasted)
	case kind == "reset":
		text = fmt.Sprintf("a reset held up the connections of %s %s, and then cut them", who, lasted)
	case kind == "lose-reply":
		text = fmt.Sprintf("a reply to %s was held back %s, and then lost with its connection", who, lasted)
	case kind == "clog":
		text = fmt.Sprintf("a clog held up links around %s %s", who, lasted)
	default:
		text = fmt.Sprintf("the fault %s hit %s %s", check.Quote(cmp.Or(f.Kind, "unnamed")), who, lasted)
	}
	if f.When != "" && f.When != "held" {
		text += "; it came " + check.AtMoment(check.Quote(f.When))
	}
	return text
}

func listOf(names []string) string {
	if len(names) == 0 {
		return "nobody"
	}
	return check.InWords(lists.Map(names, check.Quote), 6)
}

// silenced says in a few words how a fault kept node n from reaching anyone who could renew its lease, or else returns "".
func (d *draft) silenced(f timeline.Fault, n history.Node) string {
	name := d.History.Nodes[n]
	switch kind := strings.ToLower(f.Kind); {
	case kind == "pause" && slices.Contains(f.Nodes, name):
		return "paused"
	case kind == "partition:isolate" && slices.Contains(f.Nodes, name):
		return "cut off"
	case kind == "partition:halves" && len(f.Sides) == 2:
		for own, side := range f.Sides {
			if slices.Contains(side, name) && !slices.ContainsFunc(side, d.isServer) && slices.ContainsFunc(f.Sides[1-own], d.isServer) {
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
	}
	if o.MidMeal {
		how += d.Say(" in the middle of a meal", " while it held the lock")
	}
	if d.say(o.From, "%s %s", d.Name(o.Node), how); !o.Open && o.To <= until {
		d.say(o.To, "%s was started again", d.Name(o.Node))
	}
}
