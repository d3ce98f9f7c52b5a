package analysis

// CounterSummary sums over the counters of a run.
type CounterSummary struct {
	Updates int64 `json:"updates"` // writes that the store took
	Final   int64 `json:"final"`
	Lost    int64 `json:"lost_updates"` // Updates - Final
	Refused int64 `json:"refused"`      // reads and writes with a stale fence
}
