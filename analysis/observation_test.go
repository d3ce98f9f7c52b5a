package analysis_test

import (
	"strings"
	"testing"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/history"
)

func TestWhatWasOnlyWatched(t *testing.T) {
	const (
		header = `{"chaos_history":1,"nodes":["a","b"],"edges":[["a","b"]],"exclusion":"strict","patience_ns":1000,"promise":"leader","checks":["CHECK"]}` + "\n"
		silent = `{"t":5,"node":"b","ev":"hungry"} {"t":5,"node":"b","ev":"eat"} {"t":9,"node":"a","ev":"unobserved","ns":8,"failed":true} `
		paused = `{"t":2,"ev":"fault","id":1,"kind":"pause","nodes":["a"]} {"t":9,"ev":"heal","id":1} `
		// a is paused after its last yes, and b leads meanwhile.
		pausedLeader = `{"t":1,"node":"a","ev":"hungry"} {"t":1,"node":"a","ev":"eat"} {"t":2,"node":"a","ev":"exit"} {"t":3,"ev":"fault","id":1,"kind":"pause","nodes":["a"]} ` +
			`{"t":4,"node":"b","ev":"hungry"} {"t":4,"node":"b","ev":"eat"} {"t":6,"ev":"heal","id":1} {"t":7,"node":"a","ev":"unobserved","ns":5,"failed":true} `
		answers = `{"t":9,"node":"a","ev":"unobserved","ns":7} `
		led     = `{"t":6,"ev":"server_led","ns":5,"nodes":["s1"]} `
		seldom  = `{"t":6,"ev":"server_led","ns":1,"gap_ns":8,"nodes":["s1"]}`
		cut     = `{"t":2,"ev":"fault","id":1,"kind":"partition:isolate","nodes":["s1"]} {"t":8,"ev":"packets","id":1,"count":7,"failed":true} {"t":8,"ev":"heal","id":1} `
	)
	for _, c := range []struct {
		check, events string
		want          analysis.Status
		says          string
	}{
		{"observation", `{"t":9,"node":"a","ev":"unobserved","ns":4}`, analysis.Pass, "under 8ns"},
		{"observation", `{"t":9,"node":"a","ev":"unobserved","ns":5}`, analysis.Unknown, "up to 5ns apart in a run of 10ns"},
		{"observation", silent, analysis.Unknown, "it may have gone on leading"},
		{"observation", silent + paused, analysis.Pass, ""},
		{"observation", silent + strings.Replace(paused, `"kind":"pause"`, `"traits":["terminates"]`, 1), analysis.Pass, "under 16ns"},
		{"observation", pausedLeader + answers, analysis.Pass, ""},
		{"observation", pausedLeader, analysis.Unknown, "no answer as it woke"},
		{"observation", pausedLeader + `{"t":8,"node":"a","ev":"unobserved","ns":6,"failed":true} ` + answers, analysis.Unknown, "no answer as it woke"},
		{"stops", "", analysis.Unknown, "--skip-check stops"},
		{"stops", `{"t":0,"ev":"remark","kind":"stops","cause":"matched"}`, analysis.Pass, ""},
		{"servers", led + `{"t":9,"ev":"server_led","ns":3,"nodes":["s2"]}`, analysis.Pass, ""},
		{"servers", led + `{"t":9,"ev":"server_led","ns":5,"nodes":["s2"]}`, analysis.Fail, "s1 and s2 both said that they led, for 2ns"},
		{"servers", seldom, analysis.Unknown, "missed altogether"},
		{"servers", seldom + " " + strings.Replace(paused, `"a"`, `"s2"`, 1), analysis.Pass, ""},
		{"servers", strings.Replace(seldom, `"nodes"`, `"shared":true,"nodes"`, 1), analysis.Pass, ""},
		{"health", cut + led, analysis.Pass, ""},
		{"health", cut, analysis.Unknown, "only what the servers sent each other"},
	} {
		text := strings.Replace(header, "CHECK", c.check, 1) + strings.ReplaceAll(c.events+` {"t":10,"ev":"end"}`, " ", "\n")
		h, _, err := history.Read(strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		r := analysis.Judge(h, analysis.Options{})
		if got := r.Checks[c.check]; got.Status != c.want || !strings.Contains(got.Reason, c.says) {
			t.Errorf("%s\ngot %s: %s", c.events, got.Status, got.Reason)
		}
		if c.check == "health" && !strings.HasPrefix(r.Faults[0].Did, "dropped 7 packets") {
			t.Errorf("the partition %s", r.Faults[0].Did)
		}
	}
}
