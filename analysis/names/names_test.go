package names

import (
	"strings"
	"testing"
	"time"
)

var choices = []Entry{{Name: "ring"}, {Name: "random", Param: "DEGREE"}, {Name: "clique"}}

func TestPick(t *testing.T) {
	for text, want := range map[string]string{
		"ring":      "ring ",
		" RING ":    "ring ",
		"random: 3": "random 3",
		"rnig":      `unknown topology "rnig"; did you mean "ring"? Valid: ring, random, clique`,
		"cl":        `unknown topology "cl"; did you mean "clique"? Valid: ring, random, clique`,
		"star":      `unknown topology "star". Valid: ring, random, clique`,
		"ring:2":    `topology ring takes no parameter, but got "ring:2"`,
		"random:":   `topology "random:" needs DEGREE after the colon`,
	} {
		entry, param, err := Pick("topology", text, choices)
		got := entry.Name + " " + param
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("Pick(%q) = %s, want %s", text, got, want)
		}
	}
}

func TestOnlyANearNameIsSuggested(t *testing.T) {
	valid := []string{"--eat", "--seed", "--nemesis", "--start-timeout", "db", "partition", "etcd", "заказ"}
	for typed, want := range map[string]string{
		"--seeds": "--seed", "--nmeesis": "--nemesis", "--timeout": "--start-timeout", "bd": "db",
		"PART": "partition", "pard": "partition", "aprtiton": "partition", "закза": "заказ",
		"--keys": "", "--out": "", "--speedy": "--seed", "zookeeper": "", "kill": "", "faults": "--nemesis", "x": "", "": "", "--": "",
	} {
		ending := "."
		if want != "" {
			ending = `; did you mean "` + want + `"?`
		}
		if got := Suggest(typed, valid); got != ending {
			t.Errorf("Suggest(%q) = %s, want %s", typed, got, ending)
		}
	}
}

func TestNumbers(t *testing.T) {
	if n, err := Int("010", 0, 20); n != 10 || err != nil {
		t.Errorf("010 read as %d, %v", n, err)
	}
	for _, bad := range []string{"2.7", "", "21", "-1", "0x10"} {
		if _, err := Int(bad, 0, 20); err == nil {
			t.Errorf("Int accepted %q", bad)
		}
	}
	for _, bad := range []string{"NaN", "Inf", "1,5"} {
		if _, err := Float(bad, 0, 20); err == nil {
			t.Errorf("Float accepted %q", bad)
		}
	}
	if d, err := Duration("5 MS", 0, time.Second); d != 5*time.Millisecond || err != nil {
		t.Errorf("5 MS read as %v, %v", d, err)
	}
	for _, bad := range []string{"5", "-1ms", "2s"} {
		if _, err := Duration(bad, 0, time.Second); err == nil {
			t.Errorf("Duration accepted %q", bad)
		}
	}
	if got := Short(12_345_678); got != "12.3ms" {
		t.Errorf("Short = %s", got)
	}
}

func FuzzPick(f *testing.F) {
	f.Add("random:3")
	f.Add("RİNG:")
	f.Fuzz(func(t *testing.T, text string) {
		entry, param, err := Pick("topology", text, choices)
		if err == nil && (!strings.Contains(text, param) || (param != "" && entry.Param == "")) {
			t.Errorf("Pick(%q) = %v, %q", text, entry, param)
		}
	})
}
