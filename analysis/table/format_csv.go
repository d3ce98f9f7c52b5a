package table

import (
	"bytes"
	"encoding/csv"
	"regexp"
	"strconv"
	"strings"
)

func (t *Table) writeCSV(out *bytes.Buffer) error {
	records := [][]string{t.csvHeader()}
	for _, r := range t.rows {
		v, record := r.verdicts(), mapped(r.Values, inert)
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
		header = append(header, inert(axis.Name))
	}
	header = append(header, "pass", "expected_fail", "fail", "unknown", "missing")
	for _, i := range t.columns {
		name, unit := columns[i].name, columns[i].unit.suffix
		if columns[i].pooled != nil {
			name = columns[i].heading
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

// inert keeps a spreadsheet from taking a user's text for a formula.
func inert(text string) string { return formulaStart.ReplaceAllString(visible(text), "$1'$2") }
