package analysis

import (
	"fmt"
	"testing"
)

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

func TestASuspicionComesWhenItsDetectorSays(t *testing.T) {
	uses := func(detector string) string {
		return `,"tuning":{"detector":"` + detector + `","heartbeat_ns":10000000}`
	}
	after := func(at, silence int) string { return fmt.Sprintf("%d a suspect b silence_ns=%d000000; ", at, silence) }
	mistake := after(60, 50) + "90 a trust b; "
	runCases(t, "adaptation", []verdictCase{
		{uses("fixed:50ms"), mistake + after(140, 50) + theEnd, Pass, "no suspicion broke"},
		{uses("fixed:50ms"), mistake + after(180, 90) + theEnd, Fail, "at most 50ms"},
		{uses("fixed:50ms"), after(60, 49) + theEnd, Fail, "at least 50ms"},
		{uses("fixed:20ms"), aPause + after(50, 45) + theEnd, Pass, ""},
		{uses("fixed:20ms"), aPause + after(55, 45) + theEnd, Fail, "at most 20ms"},
		{uses("adaptive:50ms"), mistake + after(180, 90) + theEnd, Pass, "1 suspicion followed"},
		{uses("adaptive:50ms"), mistake + after(190, 91) + theEnd, Fail, "at most 90ms"},
		{uses("adaptive:50ms") + `,"drifts":[0.1,0,0]`, mistake + after(190, 93) + theEnd, Pass, ""},
		{uses("phi:1"), after(60, 20) + theEnd, Fail, "at least 20.2ms"},
		{uses("phi:1"), "60 a suspect b silence_ns=20250000; " + theEnd, Pass, ""},
		{uses("phi:1"), aPause + after(160, 15) + theEnd, Pass, ""},
		{uses("my-own"), after(60, 1) + theEnd, Pass, ""},
	})
}

func TestHeightsFallAsTheStrategySays(t *testing.T) {
	const heard = "0 a join b session=1 height=0 fork; 0 b join a session=1 height=-5 token; 1 b hungry height=-5; 1 b send_request a height=-5 token; " +
		"1 a hungry height=0; 1 a eat; 2 a recv_request b height=-5 fork; "
	var cases []verdictCase
	for strategy, heights := range map[string]struct{ right, wrong int }{
		"decrement": {-1, -2}, "random:3": {-3, -4}, "adaptive": {-4, -3}, "below-min": {-6, -1}, "first-fit": {-4, -5},
	} {
		header, exit := `,"tuning":{"lower":"`+strategy+`"}`, heard+"3 a exit height=%d; "+theEnd
		cases = append(cases, verdictCase{header, fmt.Sprintf(exit, heights.right), Pass, ""},
			verdictCase{header, fmt.Sprintf(exit, heights.wrong), Fail, "not what its strategy"})
	}
	runCases(t, "overtaking", cases)
}

func TestALinkLetsGoOfWhatWasDelivered(t *testing.T) {
	const used = "0 a join b session=1 height=0 fork; 0 b join a session=1 height=0 token; 1 b send_request a height=0 token; 2 a recv_request b height=0 fork; "
	const drain = "290 drain; 290 a sent_messages bytes=99000 kept=%d; " + theEnd
	runCases(t, "forks", []verdictCase{
		{"", used + fmt.Sprintf(drain, 17000), Pass, ""},
		{"", used + fmt.Sprintf(drain, 40000), Fail, "still held 40000 bytes"},
		{"", used + "5 b crash; " + fmt.Sprintf(drain, 40000), Pass, ""},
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
		{"", detector + "70 a suspect b; 90 a trust b" + end, Fail, "40ms after hearing from it, though its detector \"fixed:50ms\" was to wait at least 50ms"},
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
