package analysis

import (
	"bytes"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// registered adds a check until the test ends, and judges a short history with it.
func registered(t *testing.T, judge func(*Timeline) Check) *Results {
	t.Helper()
	before := registry
	t.Cleanup(func() { registry = before })
	Register(Definition{Name: "mine", About: "holds", Judge: judge})
	return Judge(script(t, `,"checks":["mine","health"]`, eats("a", 1, 2)+eats("a", 3, 4)+theEnd), Options{})
}

func TestARegisteredCheckJudgesAndShowsItsRows(t *testing.T) {
	r := registered(t, func(t *Timeline) Check {
		return Check{Status: Fail, Reason: "too few", Rows: []Row{{Label: "Meals of a", Figures: []Figure{{Value: float64(len(t.Lanes[0].Meals))}}}}}
	})
	stored, err := json.Marshal(r)
	if err != nil {
		t.Fatal(err)
	}
	if r, err = ReadResults(bytes.NewReader(stored)); err != nil {
		t.Fatal(err)
	}
	if r.Verdict != Fail || !slices.Equal(r.CheckNames(), []string{"health", "mine"}) || Checks()[len(Checks())-1].Name != "mine" {
		t.Errorf("the verdict is %s, of %v", r.Verdict, r.CheckNames())
	}
	want := Row{Label: "Meals of a", Text: "2", Figures: []Figure{{Name: "mine.meals-of-a", Heading: "Meals of a", Value: 2}}}
	if diff := cmp.Diff(want, r.Rows()[len(r.Rows())-1]); diff != "" {
		t.Error(diff)
	}
	if _, ran := Judge(script(t, "", theEnd), Options{}).Checks["mine"]; ran {
		t.Error("it judged a run whose header does not list it")
	}
}

func TestABrokenRegisteredCheckIsUnknown(t *testing.T) {
	for reason, judge := range map[string]func(*Timeline) Check{
		"panicked: oops": func(*Timeline) Check { panic("oops") },
		`the status ""`:  func(*Timeline) Check { return Check{} },
		"rows were dropped": func(*Timeline) Check {
			return Check{Status: Pass, Rows: []Row{{Figures: []Figure{{Value: math.NaN()}}}}}
		},
		"over 64 KiB": func(*Timeline) Check { return Check{Status: Pass, Rows: make([]Row, 10_000)} },
	} {
		t.Run(reason, func(t *testing.T) {
			if c := registered(t, judge).Checks["mine"]; c.Status != Unknown || !strings.Contains(c.Reason, reason) {
				t.Errorf("%s: %s", c.Status, c.Reason)
			}
		})
	}
}

func TestRegisterRefusesABadDefinition(t *testing.T) {
	judge := func(*Timeline) Check { return Check{Status: Pass} }
	for want, d := range map[string]Definition{
		"lower-case letters": {"My check", "holds", judge},
		"already a check":    {CheckHealth, "holds", judge},
		"About of one line":  {"mine", "two\nlines", judge},
		"and a Judge":        {"mine", "holds", nil},
	} {
		t.Run(want, func(t *testing.T) {
			defer func() {
				if got, _ := recover().(string); !strings.Contains(got, want) {
					t.Errorf("the panic is %q", got)
				}
			}()
			Register(d)
		})
	}
}
