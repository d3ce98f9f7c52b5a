package report

import (
	"bytes"
	"encoding/json"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/names"
)

// describeFields writes an event's line for people, without its time, kind and node.
// It works from the JSON, so a new kind of event needs no code here.
func describeFields(line []byte) string {
	var fields []string
	dec := json.NewDecoder(bytes.NewReader(line)) // a map would lose the order of the keys
	_, _ = dec.Token()                            // the opening brace
	for dec.More() {
		token, _ := dec.Token()
		key, _ := token.(string)
		var value json.RawMessage
		var d time.Duration
		switch err := dec.Decode(&value); {
		case err != nil:
			return ""
		case key == "t" || key == "ev" || key == "node":
		case key == "ns" && json.Unmarshal(value, &d) == nil:
			fields = append(fields, key+" "+names.Short(d))
		default:
			fields = append(fields, key+" "+describeValue(value))
		}
	}
	return strings.Join(fields, ", ")
}

func describeValue(value json.RawMessage) (text string) {
	var items []json.RawMessage
	switch {
	case json.Unmarshal(value, &text) == nil:
		return text
	case json.Unmarshal(value, &items) == nil:
		return inWords(lists.Map(items, describeValue))
	}
	return strings.Replace(string(value), "true", "yes", 1)
}
