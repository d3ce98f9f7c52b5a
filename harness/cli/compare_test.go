package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/harness/internal/compare"
)

func TestALongComparisonLogsItsProgress(t *testing.T) {
	var log strings.Builder
	done := batchProgress{runs: 5, outcomes: map[analysis.Status]int{}}
	for i, outcome := range []analysis.Status{analysis.Pass, analysis.Fail, analysis.Pass, analysis.Unknown, analysis.Pass} {
		done.add(compare.Progress{Outcome: outcome, Share: 0.2})
		done.log(&log, time.Duration(i+1)*6*time.Second)
	}
	const want = "2 of 5 runs: 1 pass, 1 fail, 0 unknown; about 18s left\n4 of 5 runs: 2 pass, 1 fail, 1 unknown; about 6s left\n"
	if log.String() != want {
		t.Errorf("logged\n%swant\n%s", &log, want)
	}
}

func TestCtrlCNeverStoresALiveRunAsDone(t *testing.T) {
	t.Parallel()
	out := t.TempDir()
	var stdout strings.Builder
	compare := exec.Command("chaos", "compare", "--sim=false,true", "--duration", "5m", "--eat", "1s", "--seeds", "1", "--out", out)
	compare.Stdout = &stdout
	if err := compare.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = compare.Process.Kill() }()
	liveRun := filepath.Join(out, "runs", "row1-seed1")
	eventually(t, "the live run began", func() bool {
		logs, _ := os.ReadDir(filepath.Join(liveRun, "logs"))
		return len(logs) > 0
	})
	_ = compare.Process.Signal(os.Interrupt)
	code := exitCode(compare.Wait())
	_, err := os.Stat(liveRun)
	if code != exitInterrupted || err == nil || !regexp.MustCompile(`(?ms)^false +1 missing.*^true +1 pass`).MatchString(stdout.String()) {
		t.Errorf("exit code %d, the run's folder: %v\n%s", code, err, &stdout)
	}
}
