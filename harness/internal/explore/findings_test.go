package explore

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/dining-chaos/chaos/analysis"
)

func TestAFailureIsPutDownToTheLastFaultThatCanHaveCausedIt(t *testing.T) {
	const s = time.Second
	r := &analysis.Results{}
	err := json.Unmarshal([]byte(`{
		"scenarios": [{"name": "keys", "at_ns": 1000000000, "for_ns": 1000000000}, {"fault": "pause", "at_ns": 3000000000}, {"fault": "crash", "at_ns": 5000000000}],
		"faults": [{"kind": "pause", "at_ns": 4000000000, "doing": "holding", "effect": true}, {"kind": "crash", "at_ns": 7000000000, "doing": "waiting", "effect": true}]
	}`), r)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		check    string
		from, to time.Duration
		want     string
	}{
		{"exclusion", 0, s / 2, NoFault},
		{"exclusion", s, 2 * s, "keys, with no fault"},
		{"exclusion", 6 * s, 7 * s, "pause of a holder"},
		{"starvation", 6 * s, 20 * s, "crash of a waiter"},
		{"starvation", s / 2, 20 * s, "pause of a holder"},
		{"stability", 10 * s, 20 * s, NoFault},
	} {
		r.Checks = map[string]analysis.Check{c.check: {Span: &analysis.Span{From: c.from, To: c.to}}}
		if got := scenarioOf(r, c.check); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
