package analysis

import "time"

// SwapFigures sums up the swaps of a run.
type SwapFigures struct {
	Count     int `json:"count"`
	Rollbacks int `json:"rollbacks"`
	// Carried counts the calls that waited through a change of lock.
	Carried int `json:"carried"`
	// LongestStall is the longest that a node held calls between two locks.
	LongestStall time.Duration `json:"longest_stall_ns"`
}

// MonitorFigures sums up what the monitors saw.
type MonitorFigures struct {
	Alarms       int `json:"alarms"`
	OverlapsSeen int `json:"overlaps_seen"`
}

// MaskingFigures counts overlaps by whether both meals began under the safety condition.
type MaskingFigures struct {
	OverlapsBefore int `json:"overlaps_before"`
	OverlapsAfter  int `json:"overlaps_after"`
}
