package table

import (
	"bytes"
	"encoding/json"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/internal/check"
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
	Settings map[string]string     `json:"settings"`
	Verdicts verdicts              `json:"verdicts"`
	Figures  map[string]jsonFigure `json:"figures"`
}

type jsonFigure struct {
	Unit   string      `json:"unit,omitempty"`
	Value  number      `json:"value"`
	Min    number      `json:"min"`
	Max    number      `json:"max"`
	CI     []number    `json:"ci,omitempty"`
	Change *jsonChange `json:"change,omitempty"`
	Seeds  []jsonSeed  `json:"seeds"`
}

type jsonChange struct {
	Percent     *number `json:"percent,omitempty"`
	P           float64 `json:"p"`
	Significant bool    `json:"significant"`
}

type jsonSeed struct {
	Seed  uint64 `json:"seed"`
	Value number `json:"value"`
}

// number is null for never, as JSON has no infinity.
type number float64

func (n number) MarshalJSON() ([]byte, error) {
	if check.IsNever(float64(n)) {
		return []byte("null"), nil
	}
	return []byte(plainNumber(float64(n))), nil
}

func (t *Table) writeJSON(out *bytes.Buffer) error {
	doc := jsonTable{
		Version: jsonVersion, Verdict: t.Verdict(), Command: t.data.Command, Notes: t.data.Notes, Axes: t.data.Axes,
		Baseline: map[string]string{t.data.Axes[t.baseline.axis].Name: t.baseline.value},
		Problems: append([]Problem{}, t.Problems()...),
	}
	for _, r := range t.rows {
		doc.Rows = append(doc.Rows, t.jsonRow(r))
	}
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(doc)
}

func (t *Table) jsonRow(r row) jsonRow {
	j := jsonRow{map[string]string{}, r.verdicts(), map[string]jsonFigure{}}
	for i, axis := range t.data.Axes {
		j.Settings[axis.Name] = r.Values[i]
	}
	for i, col := range t.columns {
		if f := r.figures[i]; f != nil {
			j.Figures[col.name] = f.json(r.Cell, col)
		}
	}
	return j
}

func (f *figure) json(cell *Cell, col column) jsonFigure {
	j := jsonFigure{Unit: col.suffix(), Value: number(f.value), Min: number(f.extent().low), Max: number(f.extent().high)}
	if f.interval != nil {
		j.CI = []number{number(f.interval.low), number(f.interval.high)}
	}
	if f.change != nil {
		j.Change = &jsonChange{P: f.change.p, Significant: f.change.significant()}
	}
	if by, ok := f.percentChange(); ok {
		j.Change.Percent = new(number(by))
	}
	for _, r := range cell.runs {
		if x, ok := col.of(r.figures); ok {
			j.Seeds = append(j.Seeds, jsonSeed{r.seed, number(x)})
		}
	}
	return j
}
