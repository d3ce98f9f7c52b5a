package cli

import (
	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/names"
)

func swapFigures(r *analysis.Results, add func(name, format string, args ...any)) {
	if s := r.Swap; s != nil && s.Count+s.Rollbacks > 0 {
		add("swaps", "%d, and %d rolled back; the longest stall was %s", s.Count, s.Rollbacks, names.Short(s.LongestStall))
	}
}

func counterFigures(r *analysis.Results, add func(name, format string, args ...any)) {
	if c := r.Counter; c != nil {
		add("counter", "%d after %d updates; %d lost, %d refused for a stale fence", c.Final, c.Updates, c.Lost, c.Refused)
	}
}

func electionFigures(r *analysis.Results, add func(name, format string, args ...any)) {
	e := r.Election
	if e == nil {
		return
	}
	add("leader", "%s in %s; disputed for %s in all", plural(e.Changes, "change"), plural(e.Terms, "term"), names.Short(e.Disputed))
	if e.Failover.Count > 0 {
		add("failover", "all agreed again at most %s after a leader's crash", names.Short(e.Failover.Max))
	}
}

func availabilityFigures(r *analysis.Results, add func(name, format string, args ...any)) {
	a := r.Availability
	if a == nil {
		return
	}
	outage := ""
	if a.NoServer > 0 {
		outage = "; none was running for " + names.Short(a.NoServer) + " in all"
	}
	add("calls", "%d served, %d failed", a.Served, a.Failed)
	add("servers", "%d started%s", a.Started, outage)
	add("thresholds", "min %d and max %d, after %s by RP2", a.Min, a.Max, plural(a.Raises, "raise"))
}

func pollingFigures(r *analysis.Results, add func(name, format string, args ...any)) {
	if p := r.Polling; p != nil {
		add("polls", "%d, of which %d found work", p.Polls, p.Hits)
		add("delay", "from an arrival to its poll: mean %s, max %s", names.Short(p.Delay.Mean), names.Short(p.Delay.Max))
	}
}
