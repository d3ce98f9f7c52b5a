package analysis

import "time"

// Installation is what resources saw before and after a lock came into force.
// An overlap is a use that begins while another is under way.
type Installation struct {
	// InForce is nil if it never was.
	InForce        *time.Duration `json:"in_force_ns,omitempty"`
	OverlapsBefore int            `json:"overlaps_before"`
	OverlapsAfter  int            `json:"overlaps_after"`
	// UsesAfter counts the uses of exclusive resources, and LateJoinerUses those
	// of them whose consumer or resource joined once it was in force.
	UsesAfter      int `json:"uses_after"`
	LateJoinerUses int `json:"late_joiner_uses"`
	// ParallelUses counts the overlaps at the other resources, once it was in force.
	ParallelUses int `json:"parallel_uses"`
	FailedCalls  int `json:"failed_calls"`
}
