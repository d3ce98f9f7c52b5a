package jepsen

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/dining-chaos/chaos/analysis"
)

// trial is an operation as the oracle sees it, apart from all the code under test.
type trial struct {
	f, outcome string // the outcome is empty if there is no completion
	a, b       int    // 0 is nil
	start, end int
}

func (o trial) after(cell int) (_ int, ok bool) {
	switch o.f {
	case "acquire":
		return 1, cell == 0
	case "release":
		return 0, cell == 1
	case "write":
		return o.a, true
	case "cas":
		return o.b, cell == o.a
	}
	return cell, o.a == 0 || o.a == cell
}

// orderable tries every order of every subset that holds all that succeeded by now.
func orderable(left []trial, cell, now int) bool {
	due := func(o trial) bool { return o.outcome == "ok" && o.end <= now }
	if !slices.ContainsFunc(left, due) {
		return true
	}
	for i, o := range left {
		next, ok := o.after(cell)
		blocked := slices.ContainsFunc(left, func(p trial) bool { return due(p) && p.end < o.start })
		if ok && !blocked && o.outcome != "fail" && o.start <= now && orderable(slices.Delete(slices.Clone(left), i, i+1), next, now) {
			return true
		}
	}
	return false
}

// simulate runs clients against a store that takes a step at each completion, and is wrong once in lies.
func simulate(rng *rand.Rand, m model, entries, clients, lies int, outcomes []string) (trials []trial, text string) {
	var lines []string
	open, cell := map[int]int{}, 0
	for now := range entries {
		process := rng.IntN(clients)
		i, busy := open[process]
		kind := "invoke"
		if busy {
			o := &trials[i]
			o.outcome, o.end = outcomes[rng.IntN(len(outcomes))], now
			honest := rng.IntN(lies) > 0
			if o.f == "read" && honest {
				o.a = cell
			}
			if next, ok := o.after(cell); !ok && honest && o.outcome == "ok" {
				o.outcome = "fail"
			} else if ok && (o.outcome == "ok" || o.outcome == "info" && rng.IntN(2) == 0) {
				cell = next
			}
			kind = o.outcome
			delete(open, process)
		} else {
			i, open[process] = len(trials), len(trials)
			trials = append(trials, trial{f: string(m.functions[rng.IntN(len(m.functions))]), a: rng.IntN(4), b: rng.IntN(4), start: now})
		}
		value := fmt.Sprint(trials[i].a)
		if trials[i].f == "cas" {
			value = fmt.Sprint([]int{trials[i].a, trials[i].b})
		}
		lines = append(lines, fmt.Sprintf("%d %s %s %s", process, kind, trials[i].f, strings.ReplaceAll(value, "0", "nil")))
	}
	return trials, script(strings.Join(lines, "|"))
}

func TestVerdictAndCulpritAgreeWithBruteForce(t *testing.T) {
	rng, verdicts := rand.New(rand.NewPCG(1, 2)), map[analysis.Status]int{}
	const histories = 15_000
	for i := range histories {
		m, entries := models[i%len(models)], 1+rng.IntN(20)
		trials, text := simulate(rng, m, entries, 1+rng.IntN(4), 1+rng.IntN(3), []string{"ok", "ok", "ok", "ok", "info", "info", "fail"})
		want := none
		for now := 0; now < entries && want == none; now++ {
			if !orderable(trials, 0, now) {
				want = now
			}
		}
		h, err := read(strings.NewReader(text), m)
		if err != nil {
			t.Fatal(err)
		}
		r := judge(h, newBudget(t.Context(), 0), 1+rng.IntN(4))
		if verdicts[r.Verdict]++; culpritOf(r) != want || (r.Verdict == analysis.Pass) != (want == none) {
			t.Fatalf("%s: %s; want the culprit %d in\n%s", r.Verdict, r.Reason, want, text)
		}
		if r.Verdict == analysis.Fail && i%10 == 0 {
			if err := r.WriteView(io.Discard); err != nil {
				t.Fatal(err)
			}
		}
	}
	if min(verdicts[analysis.Pass], verdicts[analysis.Fail]) < histories/5 {
		t.Errorf("the histories are lopsided: %v", verdicts)
	}
}

func TestLongHistoryIsJudgedInSegments(t *testing.T) {
	_, text := simulate(rand.New(rand.NewPCG(3, 4)), models[2], 100_000, 3, 1<<30, []string{"ok"})
	r := check(t, "cas-register", text+script("9 invoke read | 9 ok read 99"))
	if culpritOf(r) != 100_001 || len(r.view.segment.operations) > 1000 {
		t.Errorf("%s: %s", r.Verdict, r.Reason)
	}
}
