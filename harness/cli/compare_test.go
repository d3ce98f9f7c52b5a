package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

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
