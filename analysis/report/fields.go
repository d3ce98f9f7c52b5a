package report

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/names"
)

// field is a member of a JSON object that this package knows only by its key.
// A key that ends in _ns holds durations, as in every file of a run.
type field struct {
	key   string
	value json.RawMessage
	timed bool
}

// members keeps an object's order, which a map would lose. Anything else has none.
func members(object json.RawMessage) (fields []field) {
	dec := json.NewDecoder(bytes.NewReader(object))
	if open, _ := dec.Token(); open != json.Delim('{') {
		return nil
	}
	for dec.More() {
		var f field
		key, _ := dec.Token()
		if f.key, _ = key.(string); dec.Decode(&f.value) != nil {
			break
		}
		f.timed = f.key == "ns" || strings.HasSuffix(f.key, "_ns")
		fields = append(fields, f)
	}
	return fields
}

func (f field) members() []field {
	fields := members(f.value)
	for i, inner := range fields {
		fields[i].timed = inner.timed || f.timed && inner.key != "count" && inner.key != "never"
	}
	return fields
}

func (f field) items() []field {
	var values []json.RawMessage
	if json.Unmarshal(f.value, &values) != nil {
		return nil
	}
	return mapped(values, func(v json.RawMessage) field { return field{f.key, v, f.timed} })
}

func (f field) label() string {
	if f.key == "p999" {
		return "p99.9"
	}
	return display(strings.ReplaceAll(strings.TrimSuffix(f.key, "_ns"), "_", " "), longestName)
}

func (f field) text() string {
	switch f.value[0] {
	case '{':
		return strings.Join(mapped(f.members(), func(m field) string { return m.label() + " " + m.text() }), ", ")
	case '[':
		return inWords(mapped(f.items(), field.text))
	case '"':
		var text string
		_ = json.Unmarshal(f.value, &text) // the decoder has already accepted it
		return text
	case 't':
		return "yes"
	case 'f':
		return "no"
	case 'n':
		return ""
	}
	return f.number()
}

func (f field) number() string {
	x, _ := strconv.ParseFloat(string(f.value), 64)
	switch {
	case f.timed:
		return names.Short(time.Duration(x))
	case !bytes.ContainsAny(f.value, ".eE"):
		return string(f.value)
	case x >= 1000:
		return number(int(x))
	}
	return strconv.FormatFloat(x, 'g', 4, 64)
}

// ownPlace lists the keys of results.json that the page shows in a form of their own, or has no use for.
var ownPlace = []string{
	"chaos_results", "verdict", "checks", "skipped", "expect_fail", "nodes", "events", "patience_ns", "end_ns",
	"calm_ns", "converged_ns", "time_to_converge_ns", "meals", "meals_per_second", "messages_per_meal",
	"max_overtakes", "fairness", "overlaps", "starved", "starved_omitted", "starvation_hops", "catching_up",
	"mistakes", "detector", "recovery", "wait_ns", "wait_during_faults_ns", "wait_calm_ns", "per_node",
	"wait_histogram", "stalls", "coverage",
}

// furtherFigures shows whatever else results.json holds.
func furtherFigures(r analysis.Results) ([]table, error) {
	r.Histogram = analysis.Histogram{} // slow to encode, and not needed
	object, err := json.Marshal(r)
	fields := slices.DeleteFunc(members(object), func(f field) bool { return slices.Contains(ownPlace, f.key) })
	return tablesOf("", fields), err
}

// tablesOf gives the plain fields one table. Each list of objects gets its own,
// and so does each object at the top or with such a list in it.
func tablesOf(title string, fields []field) []table {
	plain := table{Title: title}
	var rest []table
	for _, f := range fields {
		inner := title
		if f.key != "items" {
			inner = strings.TrimPrefix(title+": "+f.label(), ": ")
		}
		switch text := f.text(); {
		case f.records():
			rest = append(rest, recordTable(inner, f.items()))
		case f.value[0] == '{' && (title == "" || slices.ContainsFunc(f.members(), field.records)):
			rest = append(rest, tablesOf(inner, f.members())...)
		case text != "" && (f.key != "omitted" || text != "0"):
			plain.add(nil, f.label(), display(text, longestDetail))
		}
	}
	if len(plain.Rows) == 0 {
		return rest
	}
	return append([]table{plain.cut(len(plain.Rows))}, rest...)
}

func (f field) records() bool { return bytes.HasPrefix(f.value, []byte("[{")) }

func recordTable(title string, records []field) table {
	t := table{Title: title}
	rows := mapped(head(records, mostRows), field.members)
	for _, f := range slices.Concat(rows...) {
		if !slices.Contains(t.Head, f.label()) {
			t.Head = append(t.Head, f.label())
		}
	}
	for _, fields := range rows {
		cells := make([]string, len(t.Head))
		for _, f := range fields {
			cells[slices.Index(t.Head, f.label())] = display(f.text(), longestDetail)
		}
		t.add(nil, cells...)
	}
	return t.cut(len(records))
}
