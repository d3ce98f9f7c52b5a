package analysis

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/lock"
)

// judgeSteps judges steps such as "a eat 5" on the path a - b - c, by one check.
func judgeSteps(t *testing.T, check, steps string) *Results {
	t.Helper()
	text := fmt.Sprintf(`{"chaos_history":1,"nodes":["a","b","c"],"edges":[["a","b"],["b","c"]],"exclusion":"strict","patience_ns":1,"checks":[%q]}`, check)
	for i, step := range strings.Split(steps, ", ") {
		words, field := strings.Fields(step), "fence"
		if words[1] == "read" || words[1] == "write" {
			words[1], field = "counter_"+words[1], "value"
		}
		text += fmt.Sprintf("\n"+`{"t":%d,"node":%q,"ev":%q`, i*1000, words[0], words[1])
		for j, key := range []string{field, "id"}[:len(words)-2] {
			text += fmt.Sprintf(",%q:%s", key, words[2+j])
		}
		text += "}"
	}
	h, _, err := history.Read(strings.NewReader(text + "\n"))
	if err != nil {
		t.Fatal(err)
	}
	return Judge(h, Options{})
}

func TestRegister(t *testing.T) {
	var turns []string // two pieces, so that what follows them begins a third
	for i := range 2 * lock.PieceLength {
		turns = append(turns, fmt.Sprintf("%[1]c read %[2]d, %[1]c write %[3]d", 'a'+i%2, i, i+1))
	}
	long := strings.Join(turns, ", ")
	for _, c := range []struct {
		steps  string
		status Status
		lost   int64
		reason string
	}{
		{long, Pass, 0, "112 updates"},
		{"a read 0, b read 0, b write 1, a write 1", Fail, 1, "a read 0 at 0s, and at 3µs wrote 1 over b's 1"},
		{"c read 0, " + long + ", c write 1", Fail, 112, "wrote 1 over b's 112"},
		{"a read 0, a write 1, c read 0 1, b read 1, c write 1 1, b write 2", Pass, 0, "3 updates"},
		{"a read 0, b read 0, b write 1, a counter_stale, c read 1, c write 2", Pass, 0, "2 updates"},
		{"a read 0, a write 1, b read 1, b write 1", Fail, 1, "left the counters at 1"},
		{"a read 0, a write 1, b read 1", Unknown, 0, "no two nodes"},
	} {
		r := judgeSteps(t, "register", c.steps)
		if got := r.Checks["register"]; got.Status != c.status || r.Counter.Lost != c.lost || !strings.Contains(got.Reason, c.reason) {
			t.Errorf("%.70s: %+v, %+v", c.steps, got, r.Counter)
		}
	}
}

func TestFences(t *testing.T) {
	for steps, want := range map[string]Status{
		"a hungry, a eat 1, a exit, b hungry, b eat 2":                    Pass,
		"a hungry, b hungry, b eat 2, a eat 1":                            Pass, // a was paused between its grant and its meal
		"a hungry, a eat 5, c hungry, c eat 1, b hungry, b eat 6":         Pass, // a and c share nothing
		"a hungry, a eat 2, a exit, b hungry, b eat 1":                    Fail,
		"a hungry, b hungry, a eat 1, b eat 1":                            Fail,
		"a hungry, a eat 2, a crash, a restart, a hungry, a eat 1":        Fail,
		"a hungry, a eat, a exit, b hungry, b eat 1":                      Fail,
		"a hungry, a eat 1, a exit, a hungry, a eat 2, c hungry, c eat 3": Unknown,
	} {
		if got := judgeSteps(t, "fences", steps).Checks["fences"]; got.Status != want {
			t.Errorf("%s: %+v", steps, got)
		}
	}
}
