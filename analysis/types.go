package analysis

import (
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/explain"
	"github.com/dining-chaos/chaos/analysis/internal/health"
	"github.com/dining-chaos/chaos/analysis/internal/lock"
	"github.com/dining-chaos/chaos/analysis/internal/maintenance"
	"github.com/dining-chaos/chaos/analysis/internal/swap"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
)

//nolint:revive // each alias is documented where its type is defined
type ( // The parts of a Timeline.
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

//nolint:revive // each alias is documented where its type is defined
type ( // The result of a check, and its parts.
	Check  = check.Check
	Status = check.Status
	Event  = check.Event
	Row    = check.Row
	Figure = check.Figure
	Unit   = check.Unit
)

//nolint:revive // each alias is documented where its type is defined
type ( // How a failure came about.
	Explanation = explain.Explanation
	Step        = explain.Step
	Chain       = explain.Chain
	LogLine     = explain.LogLine
)

//nolint:revive // each alias is documented where its type is defined
type ( // The figures that Results hold.
	Delays              = check.Delays
	FaultEffect         = health.FaultEffect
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
