package table

import "github.com/dining-chaos/chaos/analysis"

func ofElection(of func(*analysis.ElectionFigures) float64) func(*analysis.Results) (float64, bool) {
	return func(r *analysis.Results) (float64, bool) { return ifAny(r.Election, of) }
}

func ofAvailability(of func(*analysis.AvailabilityFigures) float64) func(*analysis.Results) (float64, bool) {
	return func(r *analysis.Results) (float64, bool) { return ifAny(r.Availability, of) }
}

func ofPolling(of func(*analysis.PollingFigures) float64) func(*analysis.Results) (float64, bool) {
	return func(r *analysis.Results) (float64, bool) { return ifAny(r.Polling, of) }
}

func ifAny[T any](figures *T, of func(*T) float64) (float64, bool) {
	if figures == nil {
		return 0, false
	}
	return of(figures), true
}

func failover(r *analysis.Results) (float64, bool) {
	if r.Election == nil {
		return 0, false
	}
	return longest(r.Election.Failover)
}
