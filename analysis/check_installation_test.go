package analysis

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/dining-chaos/chaos/analysis/history"
)

// installationRun reads a script of "SECOND WHAT" steps, in which a+0 is a
// entering resource 0 and a-0 leaving it. Resource 0 is exclusive, and 1 is not.
func installationRun(t *testing.T, exclusion, script string) *Results {
	t.Helper()
	var text strings.Builder
	fmt.Fprintf(&text, `{"chaos_history":1,"nodes":["a","b"],"edges":[],"exclusion":%q,"suspicions":true,"patience_ns":2000000000,"checks":["installation"]}
{"t":0,"ev":"resource_up","resource":0,"kind":"exclusive"}
{"t":0,"ev":"resource_up","resource":1,"kind":"shared"}
`, exclusion)
	steps := map[string]string{
		"order": `"ev":"installing","component":"ring"`, "force": `"ev":"install","component":"ring"`, "end": `"ev":"end"`,
		"lost": `"ev":"call_lost","node":"a","resource":0,"ns":1,"cause":"503"`, "down": `"ev":"resource_down","resource":0`,
		"crash": `"ev":"crash","node":"a"`, "hungry": `"ev":"hungry","node":"b"`,
		"suspect": `"ev":"suspect","node":"b","peer":"a"`, "trust": `"ev":"trust","node":"b","peer":"a"`,
	}
	for step := range strings.SplitSeq(script, ",") {
		words := strings.Fields(step)
		for _, w := range words[1:] {
			fields, ok := steps[w]
			if !ok {
				fields = fmt.Sprintf(`"ev":%q,"resource":%c,"consumer":%d`, map[byte]string{'+': "use", '-': "used"}[w[1]], w[2], w[0]-'a')
			}
			fmt.Fprintf(&text, "{\"t\":%s000000000,%s}\n", words[0], fields)
		}
	}
	h, _, err := history.Read(strings.NewReader(text.String()))
	if err != nil {
		t.Fatal(err)
	}
	return Judge(h, Options{})
}

func TestInstallation(t *testing.T) {
	const (
		start    = "1 a+0 b+0 a-0 b-0, 2 order force, "
		turns    = "3 hungry a+0 a-0 b+0 b-0, "
		parallel = "3 a+1 b+1 a-1 b-1, "
		sound    = start + turns + parallel
	)
	for _, c := range []struct {
		exclusion, script string
		want              Status
		reason            string
	}{
		{"strict", sound + "9 end", Pass, "1 overlap before the lock was in force at 2s, and none in 2 uses since (1 with late joiners)"},
		{"strict", sound + "4 a+0 b+0, 9 end", Fail, "a and b used resource 0 together at 4s"},
		{"strict", sound + "4 a+0 a+0, 9 end", Fail, "two calls of a used"},
		{"strict", "1 a+0, 2 order force, 3 b+0, 9 end", Fail, "together at 3s"},
		{"strict", sound + "4 suspect a+0 b+0, 9 end", Fail, "together"},
		{"strict", sound + "4 a+0 crash b+0, 9 end", Fail, "together"},
		{"eventual", sound + "4 a+0 b+0, 9 end", Fail, "together"},
		{"eventual", sound + "4 suspect a+0 b+0 trust, 9 end", Pass, "1, each explained"},
		{"eventual", sound + "4 suspect trust, 7 a+0 b+0, 9 end", Fail, "together at 7s"},
		{"eventual", sound + "4 a+0 crash, 5 b+0, 9 end", Pass, "1, each explained"},
		{"eventual", sound + "4 crash suspect, 5 b+0 b+0, 9 end", Fail, "two calls of b"},
		{"strict", sound + "4 lost, 9 end", Fail, `failed at 4s, with no fault to explain it: "503"`},
		{"strict", sound + "4 down lost, 9 end", Pass, ""},
		{"strict", start + parallel + "4 a+0 a-0 a+0, 9 end", Unknown, "nothing was kept apart"},
		{"strict", start + turns + "4 a+1 a-1 b+1, 9 end", Unknown, "may have been locked too"},
		{"strict", "1 order, 9 end", Fail, "never came into force"},
		{"strict", sound + "4 order, 9 end", Fail, "never came into force"},
		{"strict", "1 order, 2 end", Unknown, "not yet in force"},
		{"strict", "1 a+0 b+0, 9 end", Fail, "nothing was installed"},
		{"strict", "1 a+0 b+0", Unknown, "nothing was installed"},
	} {
		got := installationRun(t, c.exclusion, c.script).Checks["installation"]
		if got.Status != c.want || !strings.Contains(got.Reason, c.reason) {
			t.Errorf("%s, %s: got %s (%s), want %s (%s)", c.exclusion, c.script, got.Status, got.Reason, c.want, c.reason)
		}
	}
}

func TestStepsAtOneInstantKeepTheHistorysOrder(t *testing.T) {
	const (
		began   = "a call from a began to use resource 0"
		second  = "a call from b began to use resource 0, while the earlier call still ran"
		ended   = "the earlier call, from a, ended"
		crashed = "a crashed"
	)
	for script, want := range map[string][]string{
		"3 a+0 a-0, 4 a+0 crash, 5 b+0, 6 a-0": {began, crashed, second, ended},
		"4 crash a+0, 5 b+0 a-0":               {crashed, began, second, ended},
		"4 a+0, 5 b+0 crash a-0":               {began, second, crashed, ended},
	} {
		var got []string
		for _, step := range installationRun(t, "strict", "2 order force, "+script+", 9 end").Explanations[0].Steps {
			got = append(got, step.Text)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: %q", script, got)
		}
	}
}
