package check

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/analysis/names"
)

// Row is one labelled line of a run's figures.
type Row struct {
	Label string `json:"label"`
	// Text is what the terminal and the report show beside the label.
	// A check may leave it empty, and it is then written from the figures.
	Text string `json:"text,omitempty"`
	// Figures are the row's numbers. Each is a column in a table of many runs.
	Figures []Figure `json:"figures,omitempty"`
	// Detail keeps the row out of the terminal's summary.
	Detail bool `json:"detail,omitempty"`
}

// Figure is one number of a run.
type Figure struct {
	// Name names the figure's column. If a check leaves it empty, the row's label is used.
	Name string `json:"name,omitempty"`
	// Heading is the column's title. It defaults to the name.
	Heading string  `json:"heading,omitempty"`
	Value   float64 `json:"value"`
	Unit    Unit    `json:"unit,omitempty"`
	// AtLeast says that the value is only a lower bound.
	AtLeast bool `json:"at_least,omitempty"`
	// Optional leaves the column out of a table unless --columns names it.
	Optional bool `json:"optional,omitempty"`
	// Note, if set, puts the figure at the top of the report, with the note under it.
	Note string `json:"note,omitempty"`
}

// Text writes the figure's value for people.
func (f Figure) Text() string {
	if f.AtLeast {
		return "≥" + Format(f.Value, f.Unit)
	}
	return Format(f.Value, f.Unit)
}

// NewRow returns a row with no figures.
func NewRow(label, format string, args ...any) Row {
	return Row{Label: label, Text: fmt.Sprintf(format, args...)}
}

// Detail returns a row that the terminal's summary leaves out.
func Detail(label, format string, args ...any) Row {
	return Row{Label: label, Text: fmt.Sprintf(format, args...), Detail: true}
}

// With returns the row with these figures.
func With(row Row, figures ...Figure) Row {
	row.Figures = figures
	return row
}

// If returns the row, without its text unless show is true. Tables still get its figures.
func If(show bool, row Row) Row {
	if !show {
		row.Text = ""
	}
	return row
}

// Absent is the value of a built-in figure that a run does not have. The
// figure is still listed, so that its column is known before any run.
var Absent = math.NaN()

var notInAName = regexp.MustCompile(`[^a-z0-9]+`)

// ColumnName is CHECK.FIGURE, made safe to type in a flag and to use in a file's name.
func ColumnName(check, figure string) string {
	slug := func(name string) string {
		return strings.Trim(notInAName.ReplaceAllString(strings.ToLower(Clip(name, LongestName)), "-"), "-")
	}
	return slug(check) + "." + slug(figure)
}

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
