package analysis

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/dining-chaos/chaos/analysis/history"
)

const allConflict = triangle + strict + leased

// on gives each of the events a key.
func on(key, events string) string { return strings.ReplaceAll(events, ";", ` key="`+key+`";`) }

func by(thread int, events string) string {
	return strings.ReplaceAll(events, ";", fmt.Sprintf(" thread=%d;", thread))
}

func TestEachKeyIsJudgedByItself(t *testing.T) {
	busy := on("xx", eats("a", 1, 5)+eats("b", 5, 9)+eats("a", 9, 12))
	for _, check := range []string{"exclusion", "linearizable"} {
		runCases(t, check, []verdictCase{
			{allConflict, busy + theEnd, Pass, `on the key "xx": `},
			{allConflict, busy + on("yy", eats("c", 2, 20)) + theEnd, Pass, `on each of 2 keys; on the busiest, "xx"`},
			{allConflict, busy + on("yy", eats("c", 2, 20)+eats("b", 15, 16)) + theEnd, Fail, `on the key "yy"`},
			{allConflict, busy + eats("c", 2, 20) + eats("b", 15, 16) + theEnd, Fail, `on the key ""`},
			{allConflict, by(0, eats("a", 1, 5)) + by(1, eats("a", 3, 8)) + theEnd, Fail, "a.t0 and a.t1 held"},
			{strict + leased, by(0, eats("a", 1, 5)) + by(0, eats("c", 3, 8)) + by(1, eats("a", 5, 6)) + theEnd, Pass, ""},
		})
	}
	const lease = allConflict + `,"exclusion":"lease","lease_ns":20000000`
	asleep := by(1, on("xx", "5 a hungry; 5 a eat; 51 a lost; 51 a exit;")) + aPause
	runCases(t, "exclusion", []verdictCase{
		{allConflict, on("xx", eats("a", 1, 5)) + on("yy", eats("b", 2, 6)) + theEnd, Unknown, "nothing was kept apart"},
		{lease, asleep + by(0, on("xx", eats("b", 30, 35))) + theEnd, Pass, "only with a holder that was paused"},
		{allConflict, on("xx", "1 a hungry; 1 a eat;") + "2 a crash;" + on("xx", eats("b", 3, 4)) + theEnd, Pass, ""},
	})
}

func TestADeadlockIsToldAsItsCycle(t *testing.T) {
	holdsAndWaits := func(node, held, wanted string) string {
		return on(held, fmt.Sprintf("1 %[1]s hungry; 1 %[1]s eat;", node)) + on(wanted, "2 "+node+" hungry;")
	}
	runCases(t, "starvation", []verdictCase{
		{allConflict, holdsAndWaits("a", "xx", "yy") + holdsAndWaits("b", "yy", "zz") + holdsAndWaits("c", "zz", "yy") + theEnd, Fail,
			`a deadlock from 2ms: b holds "yy" and waits for "zz"; c holds "zz" and waits for "yy"`},
		{allConflict, holdsAndWaits("a", "xx", "yy") + theEnd, Fail, `a holds "xx" and waits for "yy", which nobody holds`},
		{allConflict, holdsAndWaits("a", "xx", "yy") + on("yy", "1 b hungry; 1 b eat;") + "3 b crash;" + theEnd, Fail, `on the key "yy": a starved`},
		{allConflict, "1 a hungry; 1 a eat; 2 a reenter;" + theEnd, Fail, "a waited for itself"},
		{allConflict + `,"asking":true`, "1 a hungry; 1 a eat; 2 a reenter; 3 a lost; 4 a reentered; 5 a exit;" + eats("b", 280, 281) + theEnd, Unknown, "got it before its hold had ended"},
	})
}

func TestIndependence(t *testing.T) {
	blocked := func(from, to int) string {
		return on("xx", eats("a", from, to)) + on("yy", fmt.Sprintf("%d b hungry; %[2]d b eat; %[2]d b exit;", from, to+1))
	}
	runCases(t, "independence", []verdictCase{
		{allConflict, on("xx", eats("a", 1, 200)) + on("yy", eats("b", 2, 3)) + theEnd, Pass, "up to 2 were held at once"},
		{allConflict, on("xx", eats("a", 1, 2)) + on("yy", eats("b", 2, 3)) + theEnd, Unknown, "may all be one lock"},
		{allConflict, blocked(1, 60) + theEnd, Unknown, "only once"},
		{allConflict, blocked(1, 60) + blocked(70, 130) + theEnd, Fail, `for the key "yy", which was free, while a held "xx"`},
		{allConflict, blocked(1, 120) + theEnd, Fail, "only after that was released"},
		{allConflict, blocked(1, 120) + aPause + theEnd, Unknown, "may all be one lock"},
		{allConflict, on("yy", eats("c", 0, 119)) + blocked(1, 120) + theEnd, Pass, ""},
	})
}

func TestALeakThatALeaseEndsIsNoPass(t *testing.T) {
	leak := func(ms int) string {
		return fmt.Sprintf("1 a hungry; 2 a cancel; 3 a give_up; 4 b hungry; %[1]d b eat; %[1]d b exit; 9000 end", ms)
	}
	const patient = allConflict + `,"patience_ns":4000000000`
	runCases(t, "starvation", []verdictCase{
		{patient + `,"lease_ns":2000000000`, leak(2000), Fail, "a had its acquire cancelled"},
		{patient, leak(2000), Unknown, "it takes 4s to be sure"},
		{patient, leak(20), Pass, ""},
		{patient + `,"lease_ns":2000000000`, "1 a hungry; 2 a cancel; 4 b hungry; 1500 a give_up; 2000 b eat; 2000 b exit; 9000 end", Pass, ""},
		{patient + `,"lease_ns":2000000000,"promise":"semaphore:2"`, eats("c", 0, 2100) + leak(2000), Fail, "a permit was with nobody"},
	})
}

// The overlaps of a history with keys are those of its keys' own histories, in which each thread is a node.
func TestKeysAndThreadsAddUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const nodes, threads, keys = 2, 2, 3
		whole, parts := newHistory(nodes, clique(nodes)), make([]*history.History, keys)
		whole.Threads, whole.Keys, whole.Suspicions, whole.Exclusion = []string{"0", "1"}, []string{"x", "y", "z"}, false, history.Strict
		for k := range parts {
			parts[k] = newHistory(nodes*threads, clique(nodes*threads))
			parts[k].Suspicions, parts[k].Exclusion = false, history.Strict
		}
		var steps [nodes * threads][keys]int
		for at := range time.Duration(rapid.IntRange(0, 80).Draw(t, "events")) {
			client, key := rapid.IntRange(0, nodes*threads-1).Draw(t, "client"), rapid.IntRange(0, keys-1).Draw(t, "key")
			e := history.Event{T: at, Node: history.Node(client), Kind: []history.Kind{history.Hungry, history.Eat, history.Exit}[steps[client][key]%3]}
			steps[client][key]++
			parts[key].Events = append(parts[key].Events, e)
			e.Node, e.Thread = history.Node(client/threads), uint16(client%threads+1)
			whole.Events = append(whole.Events, e.WithKey(history.Key(key+1)))
		}
		judge := func(h *history.History) *Results {
			h.Events = append(h.Events, history.Event{T: 100, Kind: history.End})
			return Judge(h, Options{})
		}
		var overlaps, meals int
		for _, part := range parts {
			r := judge(part)
			overlaps, meals = overlaps+r.Overlaps.Total, meals+r.Meals
		}
		r := judge(whole)
		if r.Overlaps.Total != overlaps || r.Meals != meals || (r.Checks["exclusion"].Status == Fail) != (overlaps > 0) || (r.Checks["linearizable"].Status == Fail) != (overlaps > 0) {
			t.Fatalf("%d overlaps in %d meals, want %d in %d: %+v", r.Overlaps.Total, r.Meals, overlaps, meals, r.Checks)
		}
	})
}

// keyedRun has five nodes of ten threads take turns, under a hundred faults. Half of the holds are of four hot keys, and the rest go through all.
func keyedRun(events, keys int) *history.History {
	const nodes, threads = 5, 10
	h := newHistory(nodes, clique(nodes))
	h.Suspicions, h.Exclusion, h.Patience = false, history.Strict, time.Minute
	for i := range max(threads, keys) {
		h.Keys = append(h.Keys, fmt.Sprint(i))
	}
	h.Threads, h.Keys = h.Keys[:threads], h.Keys[:keys]
	add := func(e history.Event) {
		e.T = time.Duration(len(h.Events)) * time.Millisecond
		h.Events = append(h.Events, e)
	}
	for _, kind := range []history.Kind{history.Hungry, history.Eat, history.Exit} { // independence needs two keys held at once
		add(history.Event{Kind: kind, Thread: 1}.WithKey(1))
		add(history.Event{Kind: kind, Thread: 2}.WithKey(2))
	}
	for id := range int64(100) {
		add(history.Event{Kind: history.Fault}.WithValue(id))
		add(history.Event{Kind: history.Heal}.WithValue(id))
	}
	for hold, r := 0, rand.New(rand.NewPCG(1, 1)); len(h.Events) < events; hold++ {
		e := history.Event{Node: history.Node(r.IntN(nodes)), Thread: uint16(1 + r.IntN(threads))}.WithKey(history.Key(1 + []int{r.IntN(4), hold / 2 % keys}[hold%2]))
		for _, e.Kind = range []history.Kind{history.Hungry, history.Eat, history.Exit} {
			add(e)
		}
	}
	add(history.Event{Kind: history.End})
	return h
}

func BenchmarkJudgeKeys(b *testing.B) {
	for _, keys := range []int{10, 1000, 100_000} {
		for _, millions := range []int{1, 4} {
			b.Run(fmt.Sprintf("%d-keys-%dM", keys, millions), func(b *testing.B) {
				h := keyedRun(millions*1e6, keys)
				before := processorTime(b)
				for b.Loop() {
					mustPass(b, Judge(h, Options{}))
				}
				b.ReportMetric(float64(processorTime(b)-before)/float64(b.N*len(h.Events)), "cpu-ns/event")
			})
		}
	}
}

// processorTime includes the collector's, and leaves out what other programs take.
func processorTime(b *testing.B) int64 {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return usage.Utime.Nano() + usage.Stime.Nano()
}
