package analysis

import (
	"fmt"
	"testing"
	"time"
)

// begin activates dining at every node.
const begin = "0 a swap_activate epoch=0 lock=0; 0 b swap_activate epoch=0 lock=0; 0 c swap_activate epoch=0 lock=0; "

// moves takes nodes to the ring, with a stall of 5 ms.
func moves(nodes string, at int) (events string) {
	for _, n := range nodes {
		events += fmt.Sprintf("%[1]d %[2]c swap_stop epoch=1 lock=1; %[1]d %[2]c swap_drained epoch=0; %[3]d %[2]c swap_activate epoch=1 lock=1; ", at, n, at+5)
	}
	return events
}

func TestSwap(t *testing.T) {
	const end, fault = "; 500 end", "1 fault id=1; 2 heal id=1; "
	swapped, overlap := begin+moves("abc", 10), eats("a", 20, 30)+eats("b", 25, 35)
	runCases(t, "swap", []verdictCase{
		{"", swapped + "5 a hungry; 20 a eat; 30 a exit" + end, Pass, "1 waiting call carried over; the longest stall was 5ms"},
		{"", begin + end, Unknown, "no swap took place"},
		{"", swapped + "50 end", Unknown, "less than the patience"},
		{"", swapped + "5 a hungry" + end, Fail, "a lost a waiting call"},
		{"", swapped + eats("a", 5, 20) + end, Fail, "while it held it"},
		{"", swapped + eats("a", 11, 12) + end, Fail, "with no lock active"},
		{"", swapped + "20 a swap_activate epoch=2" + end, Fail, "still running"},
		{"", swapped + moves("a", 20) + end, Fail, "having been in epoch 1"},
		{"", swapped + "20 a swap_stop epoch=2" + end, Fail, "held its calls"},
		{"", swapped + "440 a swap_stop epoch=2" + end, Unknown, "a longer run would tell"},
		{"", swapped + "20 a swap_ask epoch=1 slot=1" + end, Fail, "Lower strategy"},
		{"", begin + moves("a", 10) + moves("bc", 40) + end, Fail, "while b, whom it trusted, still ran the old lock"},
		{"", begin + "9 b suspect c; 16 b trust c; " + moves("ab", 10) + end, Fail, "c stayed with the lock of epoch 0"},
		{"", begin + moves("ab", 10) + "9 c crash" + end, Pass, "1 swap"},
		{"", swapped + overlap + end, Fail, "held the lock together"},

		// Exclusion would let a mistake anywhere explain each of these.
		{globally, begin + fault + "3 c suspect b; 4 c trust b; 5 b crash; 16 b restart; 17 b swap_activate epoch=0; " + moves("a", 10) + overlap + moves("bc", 40) + end, Fail, "under different locks"},
		{globally, begin + fault + "3 a suspect b; 16 a trust b; " + moves("a", 10) + overlap + moves("bc", 40) + end, Pass, "1 swap"},
		{globally, begin + fault + "3 c suspect b; 4 c trust b; " + overlap + moves("abc", 40) + end, Fail, "under dining"},
		{globally, swapped + "3 c suspect b; 4 c trust b; " + overlap + end, Unknown, "with no fault"},
	})
}

func TestMonitor(t *testing.T) {
	const start, end = begin + "0 a monitor_start count=2 ns=50000000; ", "; 500 end"
	const twice = start + "10 a suspect b; 11 a trust b; 20 a suspect b; 21 a trust b; "
	runCases(t, "monitor", []verdictCase{
		{"", begin + end, Unknown, "no monitor"},
		{"", twice + "21 a monitor_witness failed; 61 a monitor_witness" + end, Pass, "1 alarm"},
		{"", twice + end, Fail, "stayed quiet at 21ms"},
		{"", twice + "21 a monitor_witness failed; 30 a monitor_witness" + end, Fail, "cleared its witness"},
		{"", start + "10 a suspect b; 11 a trust b; 70 a suspect b; 71 a trust b" + end, Pass, "0 alarms"},
		{"", start + "21 a monitor_witness failed" + end, Fail, "no grounds"},
		{"", start + "21 a overlap_seen b count=1" + end, Fail, "only 0 ever did"},
	})
}

func TestPreference(t *testing.T) {
	const clique, start, end = `,"edges":[["a","b"],["b","c"],["a","c"]]`, begin + "0 a auto_swap_start ns=50000000; ", "; 500 end"
	const heavy = "300 a hungry; 300 b hungry; 300 c hungry"
	toRing := start + moves("abc", 10)
	runCases(t, "preference", []verdictCase{
		{clique, begin + end, Unknown, "never started"},
		{clique, start + end, Pass, "dining suits the light load"},
		{clique, toRing + heavy + end, Pass, "the ring suits"},
		{clique, toRing + "300 a hungry" + end, Pass, "either lock"},
		{clique, start + heavy + end, Fail, "wrong lock"},
		{clique, toRing + end, Fail, "wrong lock"},
		{"", toRing + heavy + end, Fail, "some may eat together"},
		{clique, toRing + "40 a swap_propose epoch=2 slot=0" + end, Fail, "only 25ms after the last"},
		{clique, toRing + "450 a suspect b; 451 a trust b" + end, Unknown, "no time to settle"},
	})
}

func TestMasking(t *testing.T) {
	const masks, tested = "10 a mask; 10 b mask; 10 c mask; ", "15 a suspect b; 50 a trust b; "
	runCases(t, "masking", []verdictCase{
		{"", tested, Unknown, "never added"},
		{"", masks, Unknown, "never put to the test"},
		{"", masks + tested + eats("a", 5, 30) + eats("b", 25, 35), Pass, "1 overlap before"},
		{"", masks + tested + eats("a", 20, 30) + eats("b", 25, 35), Fail, "though both had"},
	})
}

func TestAStallOpenAtTheEndCounts(t *testing.T) {
	r := Judge(script(t, `,"checks":["swap"]`, begin+"20 a swap_stop epoch=1; 500 end"), Options{})
	if r.Swap.LongestStall != 480*time.Millisecond {
		t.Error(r.Swap)
	}
}
