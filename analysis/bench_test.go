package analysis

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
)

func reportRate(b *testing.B, events int) {
	b.ReportMetric(float64(events)*float64(b.N)/b.Elapsed().Seconds(), "events/s")
}

// mustPass allows for the random scheduler, which can leave a long queue on a big ring.
func mustPass(b *testing.B, r *Results) {
	if r.CatchingUp {
		delete(r.Checks, "starvation")
	}
	if r.worstCheck() != Pass {
		b.Fatalf("%+v", r.Checks)
	}
}

func BenchmarkJudge(b *testing.B) {
	for _, c := range []struct {
		name          string
		nodes, events int
		opts          Options
	}{
		{"default-run", 5, 37_000, Options{SkipLinearizable: true}},
		{"default-run-porcupine", 5, 37_000, Options{}},
		{"ring-of-10000-porcupine", 10_000, 7_000_000, Options{}},
	} {
		b.Run(c.name, func(b *testing.B) {
			h := newTable(1, c.nodes, ring(c.nodes)).run(c.events, 10*time.Second)
			h.Patience = 10 * time.Second
			b.ReportAllocs()
			for b.Loop() {
				mustPass(b, Judge(h, c.opts))
			}
			reportRate(b, len(h.Events))
		})
	}
}

// mealsOnly is a ring on which the nodes eat in turn. With no events of a
// protocol, it has the most meals an event, which is the judge's worst case.
func mealsOnly(events int) *history.History {
	const nodes = 5
	h := newHistory(nodes, ring(nodes))
	h.Events = make([]history.Event, 0, events+3)
	for n := 0; len(h.Events) < events; n++ {
		for _, kind := range []history.Kind{history.Hungry, history.Eat, history.Exit} {
			h.Events = append(h.Events, history.Event{T: time.Duration(len(h.Events)) * time.Millisecond, Kind: kind, Node: history.Node(n % nodes)})
		}
	}
	h.Events = append(h.Events, history.Event{T: time.Duration(len(h.Events)) * time.Millisecond, Kind: history.End})
	return h
}

func diningRun(events int) *history.History { return newTable(1, 5, ring(5)).run(events, time.Minute) }

func saved(b *testing.B, h *history.History) string {
	file, err := os.Create(filepath.Join(b.TempDir(), "history.jsonl"))
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	if err := history.Write(file, h); err != nil {
		b.Fatal(err)
	}
	return file.Name()
}

func BenchmarkReadAndJudge(b *testing.B) {
	for _, c := range []struct {
		name string
		make func(events int) *history.History
	}{{"dining", diningRun}, {"meals-only", mealsOnly}} {
		for _, millions := range []int{1, 10} {
			b.Run(fmt.Sprintf("%s-%dM", c.name, millions), func(b *testing.B) {
				path := saved(b, c.make(millions*1e6))
				for b.Loop() {
					mustPass(b, Judge(readHistory(b, path), Options{}))
				}
				reportRate(b, millions*1e6)
			})
		}
	}
}
