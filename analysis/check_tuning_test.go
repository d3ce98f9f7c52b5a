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
