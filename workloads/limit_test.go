package workloads

import (
	"math"
	"testing"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/workloads/topology"
)

func TestLimit(t *testing.T) {
	const ms = time.Millisecond
	for _, c := range []struct {
		load, graph string
		nodes       int
		far         time.Duration // the latency of the links of n0, where the others have 1ms
		want        history.Limit
	}{
		{"saturated", "ring", 20, ms, history.Limit{PerSecond: 10 / 0.006}},
		{"uniform", "ring", 31, ms, history.Limit{PerSecond: 15 / 0.006}},
		{"uniform", "clique", 5, ms, history.Limit{PerSecond: 1 / 0.006}},
		{"light", "ring", 20, ms, history.Limit{PerSecond: 20 / 0.106}},
		{"poisson:100", "ring", 20, ms, history.Limit{PerSecond: 100}},
		{"poisson:9000", "ring", 20, ms, history.Limit{PerSecond: 10 / 0.006}},
		{"skewed", "clique", 5, ms, history.Limit{PerSecond: 5 / 0.04375}},
		{"wake", "ring", 20, ms, history.Limit{PerSecond: 0.3*7.5/0.006 + 0.7*10/0.006}},
		{"wake", "ring", 2, ms, history.Limit{PerSecond: 0.7 / 0.006}},
		{"shift", "ring", 20, ms, history.Limit{PerSecond: 0.7*20/0.106 + 0.3*10/0.006}},
		{"crowds", "clique", 5, ms, history.Limit{PerSecond: 5 / 0.07}},
		{"saturated", "ring", 6, 45 * ms, history.Limit{PerSecond: 6 / 0.1, AtMost: true}},
		{"bursty", "ring", 6, ms, history.Limit{}},
		{"long-holds", "ring", 6, ms, history.Limit{}},
	} {
		g, _ := topology.Generate(c.graph, c.nodes, 1)
		load, err := New(c.load, Scale{Eat: 5 * ms, Think: ms, Latency: ms, Duration: 6 * time.Second, Nodes: c.nodes})
		got := load.Limit(g, func(a, b history.Node) time.Duration {
			if min(a, b) == 0 {
				return c.far
			}
			return ms
		}, 10*time.Second)
		if err != nil || math.Abs(got.PerSecond-c.want.PerSecond) > 0.01 || got.AtMost != c.want.AtMost {
			t.Errorf("%+v: got %+v, %v", c, got, err)
		}
	}
}
