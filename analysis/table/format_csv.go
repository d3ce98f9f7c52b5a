package table

import (
	"bytes"
	"encoding/csv"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
)

func (t *Table) writeCSV(out *bytes.Buffer) error {
	records := [][]string{t.csvHeader()}
	for _, r := range t.rows {
		v, record := r.verdicts(), lists.Map(r.Values, defuseFormula)
		for _, n := range []int{v.Pass, v.Expected, v.Fail, v.Unknown, v.Missing} {
			record = append(record, strconv.Itoa(n))
		}
		for _, f := range r.figures {
			record = append(record, f.csvFields()...)
		}
		records = append(records, record)
	}
	return csv.NewWriter(out).WriteAll(records)
}

var notInAName = regexp.MustCompile(`[^a-z0-9]+`)

func (t *Table) csvHeader() (header []string) {
	for _, axis := range t.data.Axes {
		header = append(header, defuseFormula(axis.Name))
	}
	header = append(header, "pass", "expected_fail", "fail", "unknown", "missing")
	for _, col := range t.columns {
		name, unit := col.name, col.suffix()
		if col.pooled() {
			name = col.heading
		}
		for _, part := range []string{unit, "min " + unit, "max " + unit, "ci low " + unit, "ci high " + unit, "change percent", "p"} {
			header = append(header, notInAName.ReplaceAllString(strings.TrimSpace(name+" "+part), "_"))
		}
	}
	return header
}

// csvFields follow the header's parts. What is not known is empty.
func (f *figure) csvFields() []string {
	fields := make([]string, 7)
	if f == nil {
		return fields
	}
	fields[0], fields[1], fields[2] = plainNumber(f.value), plainNumber(f.extent().low), plainNumber(f.extent().high)
	if f.interval != nil {
		fields[3], fields[4] = plainNumber(f.interval.low), plainNumber(f.interval.high)
	}
	if by, ok := f.percentChange(); ok {
		fields[5] = plainNumber(by)
	}
	if f.change != nil {
		fields[6] = strconv.FormatFloat(f.change.p, 'g', 4, 64)
	}
	return fields
}

// formulaStart also looks after a semicolon, at which some locales split a line.
var formulaStart = regexp.MustCompile(`(^|;)([\s"]*[-=+@])`)

// defuseFormula keeps a spreadsheet from taking a user's text for a formula.
func defuseFormula(text string) string { return formulaStart.ReplaceAllString(visible(text), "$1'$2") }

// plainNumber is for programs: no exponent, and no noise past the sixth decimal.
func plainNumber(x float64) string {
	if check.IsNever(x) {
		return "inf"
	}
	return strconv.FormatFloat(math.Round(x*1e6)/1e6, 'f', -1, 64)
}
