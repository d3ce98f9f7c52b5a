package check

import (
	"math"
	"strconv"
	"time"

	"github.com/dining-chaos/chaos/analysis/names"
)

// Unit says what a figure measures, and so how it is written. The zero Unit is a plain count.
type Unit string

// The units.
const (
	Milliseconds Unit = "ms"
	Percent      Unit = "percent"
	PerSecond    Unit = "per_s"
	PerMeal      Unit = "per_meal"
	Ratio        Unit = "ratio"
)

// Never is the length of a delay that did not end. It is finite, so that
// medians and ranks can be taken of it.
const Never = 1e300

// IsNever is also true halfway between a delay and Never, where a median may fall.
func IsNever(x float64) bool { return x > Never/1e10 }

// Millis converts a duration to the value of a figure in Milliseconds.
func Millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// Format writes a figure's value for people.
func Format(x float64, u Unit) string {
	switch {
	case IsNever(x):
		return "never"
	case u == Ratio:
		return strconv.FormatFloat(x, 'f', 3, 64)
	case u == Percent && x > 99.99 && x < 100: // 100.00% would hide that something went wrong
		return "99.99%"
	case u == Percent:
		return strconv.FormatFloat(x, 'f', 2, 64) + "%"
	case x == 0:
		return "0"
	case u == Milliseconds:
		return names.Short(time.Duration(math.Round(x * float64(time.Millisecond))))
	case u == PerSecond || u == PerMeal: // three significant digits
		return strconv.FormatFloat(x, 'f', max(0, 2-int(math.Floor(math.Log10(math.Abs(x))))), 64)
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}
