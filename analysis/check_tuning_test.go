package analysis

import "testing"

func TestAdaptation(t *testing.T) {
	const mistake, end = "10 a suspect b; 40 a trust b; ", "; 500 end"
	runCases(t, "adaptation", []verdictCase{
		{"", mistake + end, Pass, "no node suspected a peer again"},
		{"", mistake + "60 a suspect b" + end, Fail, "only 20ms after hearing from it"},
		{"", mistake + "80 a suspect b" + end, Pass, "1 suspicion followed a mistake"},
		{"", mistake + "80 a suspect b; 100 a trust b; 140 a suspect b" + end, Fail, "had lasted 50ms"},
		{"", mistake + "60 c suspect b; 60 b suspect a" + end, Pass, ""},
		{"", mistake + "41 b crash; 42 b restart; 60 a suspect b" + end, Pass, ""},
		{"", mistake + "41 a crash; 42 a restart; 60 a suspect b" + end, Pass, ""},
		{"", mistake + "50 a swap_tune epoch=1 slot=2; 60 a suspect b" + end, Pass, ""},
	})
}

func TestASwapInPlaceMustTakeEffect(t *testing.T) {
	const end = "; 500 end"
	const lower = begin + `10 a swap_tune epoch=1 slot=1; 11 install component="lower=decrement:3"; 20 a hungry height=-5; 21 a eat; `
	const detector = begin + `10 a swap_tune epoch=1 slot=2; 11 install component="detector=fixed:50ms"; 20 a suspect b; 30 a trust b; `
	runCases(t, "swap", []verdictCase{
		{"", lower + "22 a exit height=-8" + end, Pass, "1 swap"},
		{"", lower + "22 a exit height=-6" + end, Fail, "lowered its height by 1"},
		{"", lower + `22 a swap_tune epoch=2 slot=1; 23 a exit height=-6; 24 install component="lower=random"` + end, Pass, "2 swaps"},
		{"", detector + "80 a suspect b; 90 a trust b" + end, Pass, "1 swap"},
		{"", detector + "70 a suspect b; 90 a trust b" + end, Fail, "only 40ms after hearing from it"},
	})
}

func TestPreferenceGoesByTheLoadBeforeTheDrain(t *testing.T) {
	const clique = `,"edges":[["a","b"],["b","c"],["a","c"]]`
	const heavy = begin + "0 a auto_swap_start ns=50000000; 300 a hungry; 300 b hungry; 300 c hungry; 500 drain; " +
		"501 a eat; 502 a exit; 503 b eat; 504 b exit; 505 c eat; 506 c exit; 560 end; "
	runCases(t, "preference", []verdictCase{
		{clique, heavy, Fail, "the ring suits the heavy load"},
		{clique, heavy + moves("abc", 10), Pass, "the ring suits the heavy load"},
	})
}

func TestAMonitorClearsItsWitnessAndSeesOverlaps(t *testing.T) {
	const start, end = begin + "0 a monitor_start count=1 ns=50000000; 0 b monitor_start count=9 ns=50000000; ", "; 500 end"
	const raised = start + "10 a suspect b; 30 a trust b; 30 a monitor_witness failed; "
	overlap := raised + "80 a monitor_witness; " + eats("a", 15, 25) + eats("b", 20, 28)
	runCases(t, "monitor", []verdictCase{
		{"", raised + end, Fail, "never cleared"},
		{"", raised + "170 end", Pass, "1 alarm"},
		{"", raised + "31 a monitor_witness failed" + end, Fail, "had not cleared it"},
		{"", start + "20 a overlap_seen b count=0; 20 a monitor_witness failed" + end, Fail, "no grounds"},
		{"", overlap + end, Fail, "b's monitor saw no overlap"},
		{"", overlap + "31 b overlap_seen a count=1" + end, Pass, "1 grant seen"},
		{"", overlap + "31 b crash" + end, Pass, ""},
	})
}
