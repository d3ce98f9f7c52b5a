package main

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
