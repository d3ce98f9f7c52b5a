package check

import (
	"fmt"
	"time"

	"github.com/dining-chaos/chaos/analysis/names"
)

// Delays sums up how long something took each time that it was due.
type Delays struct {
	Count int           `json:"count"`
	Never int           `json:"never"` // times that it did not happen; not in Count
	Mean  time.Duration `json:"mean_ns"`
	Max   time.Duration `json:"max_ns"`
}

// DelaysOf sums up the delays of something that was due this many times.
func DelaysOf(took []time.Duration, due int) Delays {
	d, sum := Delays{Count: len(took), Never: due - len(took)}, 0.0
	for _, t := range took {
		sum += float64(t)
		d.Max = max(d.Max, t)
	}
	d.Mean = time.Duration(Divide(sum, float64(d.Count)))
	return d
}

// Divide returns a / b, or 0 if b is 0, because JSON has no NaN.
func Divide(a, b float64) float64 {
	if b == 0 {
		return 0
	}
	return a / b
}

// Longest is the longest delay as a figure's value. If the thing was due and never
// happened, it is Never: leaving that run out would make the worst system look better.
func Longest(d Delays) float64 {
	switch {
	case d.Count > 0:
		return Millis(d.Max)
	case d.Never > 0:
		return Never
	}
	return Absent
}

// DelayRow gives the mean and the longest delay in a row for the report. It has no text if nothing was due.
func DelayRow(label string, d Delays) Row {
	if d.Count == 0 {
		return If(d.Never > 0, Detail(label, "never"))
	}
	row := Detail(label, "mean %s, max %s", names.Short(d.Mean), names.Short(d.Max))
	if d.Never > 0 {
		row.Text += fmt.Sprintf("; never in %d of %d cases", d.Never, d.Never+d.Count)
	}
	return row
}
