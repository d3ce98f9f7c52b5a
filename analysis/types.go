package analysis

import (
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/lock"
	"github.com/dining-chaos/chaos/analysis/internal/maintenance"
	"github.com/dining-chaos/chaos/analysis/internal/swap"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
)

// Span and the types below it are the parts of a [Timeline].
type ( //nolint:revive // each alias is documented where its type is defined
	Span          = timeline.Span
	Lane          = timeline.Lane
	Wait          = timeline.Wait
	Meal          = timeline.Meal
	Outage        = timeline.Outage
	Fault         = timeline.Fault
	Stall         = timeline.Stall
	Suspicion     = timeline.Suspicion
	Mistake       = timeline.Mistake
	Overlap       = timeline.Overlap
	OverlapCounts = timeline.OverlapCounts
	Capacity      = maintenance.Capacity
)

// Check is the result of a check, and the types below it are its parts.
type ( //nolint:revive // each alias is documented where its type is defined
	Check  = check.Check
	Status = check.Status
	Event  = check.Event
	Row    = check.Row
	Figure = check.Figure
	Unit   = check.Unit
)

// Delays and the types below it are figures that [Results] hold.
type ( //nolint:revive // each alias is documented where its type is defined
	Delays              = check.Delays
	CounterSummary      = lock.CounterSummary
	Installation        = lock.Installation
	SwapFigures         = swap.SwapFigures
	MonitorFigures      = swap.MonitorFigures
	MaskingFigures      = swap.MaskingFigures
	ElectionFigures     = maintenance.ElectionFigures
	AvailabilityFigures = maintenance.AvailabilityFigures
	CallPeriod          = maintenance.CallPeriod
	PollingFigures      = maintenance.PollingFigures
)

// The units of a [Figure]. One with no unit is a count, and a Ratio is written with three decimals.
const (
	Milliseconds = check.Milliseconds
	Percent      = check.Percent
	PerSecond    = check.PerSecond
	Ratio        = check.Ratio
)
