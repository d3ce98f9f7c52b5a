package table

import (
	"math"
	"strconv"
	"time"

	"github.com/dining-chaos/chaos/analysis/names"
)

// unit says how a figure is written.
type unit struct {
	suffix string // in CSV headers and JSON
	format func(float64) string
}

var (
	count     = unit{"", func(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }}
	index     = unit{"", func(x float64) string { return strconv.FormatFloat(x, 'f', 3, 64) }}
	percent   = unit{"percent", func(x float64) string { return strconv.FormatFloat(x, 'f', 2, 64) + "%" }}
	perSecond = unit{"per_s", threeDigits}
	perMeal   = unit{"per_meal", threeDigits}
	span      = unit{"ms", shortMillis}
)

// never is the length of a delay that did not end. It is finite, so that
// medians and ranks can be taken of it.
const never = 1e300

// isNever also holds halfway between a delay and never, where a median may fall.
func isNever(x float64) bool { return x > never/1e10 }

func (u unit) text(x float64) string {
	if isNever(x) {
		return "never"
	}
	return u.format(x)
}

func shortMillis(ms float64) string {
	if ms == 0 {
		return "0"
	}
	return names.Short(time.Duration(math.Round(ms * float64(time.Millisecond))))
}

func threeDigits(x float64) string {
	if x == 0 {
		return "0"
	}
	return strconv.FormatFloat(x, 'f', max(0, 2-int(math.Floor(math.Log10(math.Abs(x))))), 64)
}

// plainNumber is for programs: no exponent, and no noise past the sixth decimal.
func plainNumber(x float64) string {
	if isNever(x) {
		return "inf"
	}
	return strconv.FormatFloat(math.Round(x*1e6)/1e6, 'f', -1, 64)
}
