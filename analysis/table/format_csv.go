package table

import (
	"bytes"
	"encoding/csv"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/dining-chaos/chaos/analysis/internal/lists"
)

func (t *Table) writeCSV(out *bytes.Buffer) error {
	records := [][]string{t.csvHeader()}
	for _, r := range t.rows {
		record := append(lists.Map(r.Values, defuseFormula), lists.Map(r.tally.counts(), strconv.Itoa)...)
		for _, f := range r.figures {
			record = append(record, f.csvFields()...)
		}
		records = append(records, record)
	}
	return csv.NewWriter(out).WriteAll(records)
}

var notInAName = regexp.MustCompile(`[^a-z0-9]+`)

func (t *Table) csvHeader() []string {
	header := append(lists.Map(t.axisNames(), defuseFormula), "pass", "expected_fail", "fail", "unknown", "missing")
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

// csvFields gives one column's fields, in the order of csvHeader. A field that has no value is empty.
func (f *figure) csvFields() []string {
	fields := make([]string, 7)
	if f == nil {
		return fields
	}
	copy(fields, lists.Map(append([]number{f.Value, f.Min, f.Max}, f.CI...), number.plain))
	if f.Change != nil {
		fields[6] = strconv.FormatFloat(f.Change.P, 'g', 4, 64)
		if f.Change.Percent != nil {
			fields[5] = f.Change.Percent.plain()
		}
	}
	return fields
}

// formulaStart also looks after a semicolon, at which some locales split a line.
var formulaStart = regexp.MustCompile(`(^|;)([\s"]*[-=+@])`)

// defuseFormula keeps a spreadsheet from taking a user's text for a formula.
func defuseFormula(text string) string { return formulaStart.ReplaceAllString(visible(text), "$1'$2") }

// plain writes a number for programs: no exponent, and at most six decimals.
func (n number) plain() string {
	if n.never() {
		return "inf"
	}
	return strconv.FormatFloat(math.Round(float64(n)*1e6)/1e6, 'f', -1, 64)
}
