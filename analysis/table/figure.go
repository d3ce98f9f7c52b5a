package table

import (
	"fmt"
	"math"
	"slices"

	"golang.org/x/perf/benchmath"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/internal/check"
)

const confidence = 0.95

// figure sums up one column of one cell.
type figure struct {
	sample   *benchmath.Sample // a value a seed, sorted
	value    float64
	interval *interval // of the median; nil for pooled figures, and under six seeds
	change   *change   // nil in a baseline row
}

type interval struct{ low, high float64 }

// change is a figure against that of its baseline.
type change struct {
	from float64
	p    float64 // of the Mann-Whitney U test over the seeds
}

func (c *change) significant() bool { return c.p < benchmath.DefaultThresholds.CompareAlpha }

// figure is nil if no run of the cell has it.
func (c *Cell) figure(col column) *figure {
	values := c.sample(col)
	if len(values) == 0 {
		return nil
	}
	f := &figure{sample: benchmath.NewSample(values, &benchmath.DefaultThresholds)}
	if col.pooled() {
		f.value, _ = col.of(figuresOf(&analysis.Results{Wait: c.waits.Summary()}))
		return f
	}
	// benchmath interpolates with rounding errors, which would show in a count and next to never.
	sorted := f.sample.Values
	f.value = (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
	if s := benchmath.AssumeNothing.Summary(f.sample, confidence); !math.IsInf(s.Lo, 0) && !math.IsInf(s.Hi, 0) {
		f.interval = &interval{s.Lo, s.Hi}
	}
	return f
}

func (f *figure) extent() interval {
	return interval{slices.Min(f.sample.Values), slices.Max(f.sample.Values)}
}

func (f *figure) compareWith(base *figure) {
	if f != nil && base != nil {
		f.change = &change{base.value, min(1, benchmath.AssumeNothing.Compare(base.sample, f.sample).P)}
	}
}

// percentChange is false if there is no baseline, or no ratio to it.
func (f *figure) percentChange() (float64, bool) {
	switch {
	case f.change == nil || check.IsNever(f.value) || check.IsNever(f.change.from):
		return 0, false
	case f.value == f.change.from:
		return 0, true
	}
	return 100 * (f.value/f.change.from - 1), f.change.from != 0
}

// The texts below are empty where they would say nothing that the value does not.

func (f *figure) rangeText(col column) string {
	low, high := col.text(f.extent().low), col.text(f.extent().high)
	if low == high {
		return ""
	}
	return "(" + low + "–" + high + ")"
}

func (f *figure) intervalText(col column) string {
	if f.interval == nil || f.rangeText(col) == "" {
		return ""
	}
	return "[" + col.text(f.interval.low) + ", " + col.text(f.interval.high) + "]"
}

const notSignificant = "n.s."

func (f *figure) changeText(col column) (text string) {
	if f.change == nil || col.text(f.value) == col.text(f.change.from) {
		return ""
	}
	switch by, ok := f.percentChange(); {
	case !ok:
		text = "from " + col.text(f.change.from)
	case by >= 900:
		text = fmt.Sprintf("×%.0f", by/100+1)
	case math.Abs(by) < 0.1 || by < -99.9 && f.value != 0:
		text = fmt.Sprintf("%+.2f%%", by)
	case math.Abs(by) < 10 || by < -99 && f.value != 0:
		text = fmt.Sprintf("%+.1f%%", by)
	default:
		text = fmt.Sprintf("%+.0f%%", by)
	}
	if !f.change.significant() {
		text += " " + notSignificant
	}
	return text
}
