package analysis

import (
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
)

// AvailabilityFigures sums up a replicator's servers, and the calls to them.
type AvailabilityFigures struct {
	Served  int64 `json:"served"`
	Failed  int64 `json:"failed"`
	Started int   `json:"servers_started"`
	// NoServer is the time with no server running, once the first was up.
	NoServer time.Duration `json:"no_server_ns"`
	// Raises counts RP2's, and Min and Max are the thresholds after the last.
	Raises int   `json:"raises"`
	Min    int64 `json:"min"`
	Max    int64 `json:"max"`
	// Calls cuts the run into at most a hundred periods of whole seconds.
	Calls []CallPeriod `json:"calls"`
}

// CallPeriod counts the calls that were tallied in a span.
type CallPeriod struct {
	Span
	Served int64 `json:"served"`
	Failed int64 `json:"failed"`
}

// Capacity is how many servers ran during a span, and RP1's thresholds then.
type Capacity struct {
	Span
	Servers, Min, Max int64

	cause history.Event
}

// Capacities goes by what the servers' own nodes recorded, not by what the
// replicator believed. It covers the run from the first thresholds on.
func (t *Timeline) Capacities() (list []Capacity) {
	var now Capacity
	running := map[history.Node][]int64{}
	for _, e := range t.History.Events {
		before := len(running[e.Node])
		switch e.Kind {
		case history.Thresholds:
			now.Min, now.Max = e.Value, e.Aux
		case history.ServerUp:
			running[e.Node] = append(running[e.Node], e.Value)
		case history.ServerDown, history.Crash:
			running[e.Node] = slices.DeleteFunc(running[e.Node], func(s int64) bool { return e.Kind == history.Crash || s == e.Value })
		default:
			continue
		}
		now.Span, now.Servers, now.cause = Span{e.T, t.End}, now.Servers+int64(len(running[e.Node])-before), e
		if len(list) > 0 {
			list[len(list)-1].To = e.T
		}
		if len(list) > 0 || e.Kind == history.Thresholds {
			list = append(list, now)
		}
	}
	return list
}

// fleetTrace is what the check availability goes by.
type fleetTrace struct {
	*Timeline
	capacities []Capacity
	tallies    []tally
	pastCap    *Check
	// quiet is the last fault, mistake or killing of a server.
	quiet time.Duration
}

// tally is a Calls event, with the span in which its calls ended.
type tally struct {
	Span
	history.Event
}

func checkAvailability(t *trial) Check {
	f := &fleetTrace{Timeline: t.Timeline, capacities: t.Capacities(), quiet: max(t.Calm, t.lastMistake())}
	if len(f.capacities) == 0 {
		return unknown("no replicator was started")
	}
	figures := f.follow()
	t.results.Availability = figures
	if f.pastCap != nil {
		return *f.pastCap
	}
	if c, found := f.surplus(); found {
		return c
	}
	if !t.longEnough() {
		return t.tooShort()
	}
	if c, found := f.shortfall(fail, f.quiet+t.History.Patience); found {
		return c
	}
	ending := t.End - t.History.Patience/2
	if c, found := f.shortfall(unknown, ending); found {
		return c
	}
	switch {
	case f.quiet > ending:
		return unknown("a server was killed or a live node suspected as late as %s, so the replicator had no time to settle", instant(f.quiet))
	case !slices.ContainsFunc(f.tallies, func(c tally) bool { return c.To > ending && c.Value > 0 }):
		return unknown("no call was served in the last %s", short(t.End-ending))
	}
	last := f.capacities[len(f.capacities)-1]
	return pass("%s at the end, above the minimum of %d, and no call failed once it was calm", count(last.Servers, "server"), last.Min)
}

func (f *fleetTrace) follow() *AvailabilityFigures {
	last := f.capacities[len(f.capacities)-1]
	figures := &AvailabilityFigures{Min: last.Min, Max: last.Max, Raises: -1, NoServer: f.withoutServers()}
	var limit *history.Event
	var tallied time.Duration
	for i := range f.History.Events {
		switch e := &f.History.Events[i]; {
		case e.Kind == history.ServerCap:
			limit = e
		case e.Kind == history.Thresholds:
			if figures.Raises++; limit != nil && e.Aux > limit.Value && f.pastCap == nil {
				c := fail("%s raised its maximum to %d at %s, past the cap of %d", f.name(e.Node), e.Aux, instant(e.T), limit.Value)
				f.pastCap = new(f.place(c, Span{e.T, e.T}, *e))
			}
		case e.Kind == history.Spawn:
			figures.Started++
		case e.Kind == history.ServerDown && e.Has(history.Failed):
			f.quiet = max(f.quiet, e.T)
		case e.Kind == history.Calls:
			f.tallies, tallied = append(f.tallies, tally{Span{tallied, e.T}, *e}), e.T
			figures.Served, figures.Failed = figures.Served+e.Value, figures.Failed+e.Aux
		}
	}
	figures.Calls = f.periods()
	return figures
}

func (f *fleetTrace) withoutServers() (total time.Duration) {
	begun := false
	for _, c := range f.capacities {
		if begun = begun || c.Servers > 0; begun && c.Servers == 0 {
			total += c.Length()
		}
	}
	return total
}

func (f *fleetTrace) periods() []CallPeriod {
	length := (f.End/(longestList*time.Second) + 1) * time.Second
	var periods []CallPeriod
	for from := time.Duration(0); from == 0 || from < f.End; from += length {
		periods = append(periods, CallPeriod{Span: Span{from, min(from+length, f.End)}})
	}
	for _, c := range f.tallies {
		p := &periods[max(c.T-1, 0)/length]
		p.Served, p.Failed = p.Served+c.Value, p.Failed+c.Aux
	}
	return periods
}

// surplus finds more servers than the maximum. After a mistake there may be,
// until the order to stop those that were given up gets through.
func (f *fleetTrace) surplus() (Check, bool) {
	for _, c := range f.capacities {
		excused := len(f.Mistakes) > 0 && f.Mistakes[0].From <= c.From && c.To <= f.quiet+f.History.Patience
		if c.Servers > c.Max && !excused {
			return f.place(fail("%s ran from %s, past the maximum of %d", count(c.Servers, "server"), instant(c.From), c.Max), c.Span, c.cause), true
		}
	}
	return Check{}, false
}

// shortfall finds too few servers, or a failed call, after from.
func (f *fleetTrace) shortfall(verdict func(string, ...any) Check, from time.Duration) (Check, bool) {
	for _, c := range f.capacities {
		if c.To > from && c.Servers <= c.Min {
			return f.place(verdict("%s ran for %s from %s, where RP1 is to keep more than %d",
				count(c.Servers, "server"), short(c.Length()), instant(c.From), c.Min), c.Span, c.cause), true
		}
	}
	for _, c := range f.tallies {
		if c.From >= from && c.Aux > 0 {
			return f.place(verdict("%s failed between %s and %s, though it was calm from %s",
				count(c.Aux, "call"), instant(c.From), instant(c.To), instant(f.quiet)), c.Span, c.Event), true
		}
	}
	return Check{}, false
}
