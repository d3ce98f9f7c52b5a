package table

import (
	"bytes"
	"encoding/json"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
)

// jsonVersion is the format of a table in JSON.
const jsonVersion = 1

type jsonTable struct {
	Version  int               `json:"chaos_table"`
	Verdict  analysis.Status   `json:"verdict"`
	Command  string            `json:"command"`
	Notes    []string          `json:"notes"`
	Axes     []Axis            `json:"axes"`
	Baseline map[string]string `json:"baseline"`
	Rows     []jsonRow         `json:"rows"`
	Problems []Problem         `json:"problems"`
}

type jsonRow struct {
	Settings map[string]string  `json:"settings"`
	Verdicts verdicts           `json:"verdicts"`
	Figures  map[string]*figure `json:"figures"`
}

// MarshalJSON writes null for a delay that never ended, as JSON has no infinity.
func (n number) MarshalJSON() ([]byte, error) {
	if n.never() {
		return []byte("null"), nil
	}
	return []byte(n.plain()), nil
}

func (t *Table) writeJSON(out *bytes.Buffer) error {
	doc := jsonTable{
		Version: jsonVersion, Verdict: t.Verdict(), Command: t.data.Command, Notes: t.data.Notes, Axes: t.data.Axes,
		Baseline: map[string]string{t.data.Axes[t.baseline.axis].Name: t.baseline.value},
		Rows:     lists.Map(t.rows, t.jsonRow), Problems: append([]Problem{}, t.Problems()...),
	}
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(doc)
}

func (t *Table) jsonRow(r row) jsonRow {
	j := jsonRow{map[string]string{}, r.tally, map[string]*figure{}}
	for i, axis := range t.data.Axes {
		j.Settings[axis.Name] = r.Values[i]
	}
	for i, col := range t.columns {
		if f := r.figures[i]; f != nil {
			j.Figures[col.name] = f
		}
	}
	return j
}
