package history

import (
	"strings"
	"testing"
)

func TestCycle(t *testing.T) {
	const header = `{"chaos_history":1,"nodes":["a"],"edges":[],"exclusion":"strict","suspicions":false,"patience_ns":9,"cycle":`
	stored := header + `{"from_ns":3,"length_ns":4}}` + "\n"
	h, _, err := Read(strings.NewReader(stored))
	if err != nil || h.Cycle != (Cycle{3, 4}) {
		t.Fatal(h, err)
	}
	var written strings.Builder
	if err := Write(&written, h); err != nil || written.String() != stored {
		t.Errorf("%v\n%s", err, &written)
	}
	for _, bad := range []string{`{"from_ns":3}`, `{"from_ns":-1,"length_ns":4}`, `{"length_ns":9000000000000000000}`, `7`} {
		if _, _, err := Read(strings.NewReader(header + bad + "}\n")); err == nil || !strings.Contains(err.Error(), "cycle") {
			t.Errorf("%s: %v", bad, err)
		}
	}
}
