package harness

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/dining-chaos/chaos/analysis"
)

func TestAnExplanationQuotesTheErrorAndNotItsStackOrRoutineLines(t *testing.T) {
	path := filepath.Join(t.TempDir(), "n0.log")
	log := `[ 0.100000s] try 1 refused
[ 1.000000s] try 2 refused
[ 1.100000s] Traceback (most recent call last):
[ 1.100000s]   File "lock.py", line 3, in release
[ 1.100000s]     ^^^^
[ 1.100000s] TimeoutError: no answer
[ 1.200000s] reconnecting
[ 1.300000s] connected
`
	if err := os.WriteFile(path, []byte(log), 0o600); err != nil {
		t.Fatal(err)
	}
	e := &analysis.Explanation{Checks: []string{"exclusion"}, At: time.Second, Span: analysis.Span{From: time.Second, To: time.Second}}
	var got []string
	for _, line := range (logFile{"n0", path}).nearest(e, &analysis.Results{End: time.Minute}) {
		got = append(got, line.Text)
	}
	if want := []string{"TimeoutError: no answer", "reconnecting", "connected"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
