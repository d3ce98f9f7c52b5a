package report

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/analysis/internal/lists"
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
	return lists.Map(values, func(v json.RawMessage) field { return field{f.key, v, f.timed} })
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
		return strings.Join(lists.Map(f.members(), func(m field) string { return m.label() + " " + m.text() }), ", ")
	case '[':
		return inWords(lists.Map(f.items(), field.text))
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
