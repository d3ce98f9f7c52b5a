package analysis

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dining-chaos/chaos/analysis/history"
)

func readHistory(t testing.TB, path string) *history.History {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	h, _, err := history.Read(file)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func marshalled(t testing.TB, v any) []byte {
	t.Helper()
	data, err := json.MarshalIndent(v, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	return append(data, '\n')
}

// holds checks that results.json has every value of want, with percentiles and shares to three digits.
func holds(t *testing.T, r *Results, want []byte) {
	t.Helper()
	var wanted, got any
	if err := json.Unmarshal(want, &wanted); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(marshalled(t, r), &got); err != nil {
		t.Fatal(err)
	}
	compareJSON(t, "", wanted, got)
}

func compareJSON(t *testing.T, path string, want, got any) {
	t.Helper()
	if object, ok := want.(map[string]any); ok {
		actual, _ := got.(map[string]any)
		for key, value := range object {
			compareJSON(t, path+"."+key, value, actual[key])
		}
		return
	}
	x, _ := want.(float64)
	y, _ := got.(float64)
	rounded := strings.Contains(path, "_ns.p") || x != math.Trunc(x)
	if rounded && math.Abs(x-y) <= 0.002*x {
		return
	}
	if w, g := string(marshalled(t, want)), string(marshalled(t, got)); w != g {
		t.Errorf("%s is %s, want %s", path, strings.TrimSpace(g), w)
	}
}

func TestKnownHistories(t *testing.T) {
	paths, _ := filepath.Glob("testdata/histories/*.jsonl")
	if len(paths) == 0 {
		t.Fatal("no histories")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			r := Judge(readHistory(t, path), Options{})
			holds(t, r, readFile(t, strings.TrimSuffix(path, "jsonl")+"want.json"))
			for name, c := range r.Checks {
				if c.Status == Fail && (c.Span == nil || len(c.Nodes) == 0 || len(c.Events) == 0) {
					t.Errorf("%s fails without saying where: %+v", name, c)
				}
			}
		})
	}
}
