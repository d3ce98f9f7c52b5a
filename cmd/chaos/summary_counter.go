package main

import "github.com/dining-chaos/chaos/analysis"

func init() { moreFigures = append(moreFigures, counterFigures) }

func counterFigures(r *analysis.Results, add func(name, format string, args ...any)) {
	if c := r.Counter; c != nil {
		add("counter", "%d after %d updates; %d lost, %d refused for a stale fence", c.Final, c.Updates, c.Lost, c.Refused)
	}
}
