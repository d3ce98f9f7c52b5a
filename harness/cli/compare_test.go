package cli

import (
	"encoding/json"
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

// TestStrategiesPage follows docs/strategies.md: it adds the page's file, and gives its command.
func TestStrategiesPage(t *testing.T) {
	if testing.Short() {
		t.Skip("builds a program of its own")
	}
	t.Parallel()
	page, err := os.ReadFile("../../docs/strategies.md")
	if err != nil {
		t.Fatal(err)
	}
	find := func(pattern string) string {
		m := regexp.MustCompile(pattern).FindSubmatch(page)
		if m == nil {
			t.Fatalf("the page has no %s", pattern)
		}
		return string(m[1])
	}
	dir := t.TempDir()
	root, _ := filepath.Abs("../..")
	overlay, _ := json.Marshal(map[string]map[string]string{"Replace": {
		filepath.Join(root, find("Save this as `(.*?)`")): filepath.Join(dir, "strategy.go"),
	}})
	for name, text := range map[string]string{"strategy.go": find("(?s)```go\n(.*?)```"), "overlay.json": string(overlay)} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	args := append([]string{"run", "-overlay", filepath.Join(dir, "overlay.json")}, strings.Fields(find(`(?m)^go run (.*)$`))...)
	run := exec.Command("go", append(args, "--out", filepath.Join(dir, "out"))...)
	run.Dir = root
	out, err := run.CombinedOutput()
	if err != nil || !regexp.MustCompile(`(?m)^halfway +10 pass `).Match(out) {
		t.Fatalf("%v\n%s", err, out)
	}
	t.Logf("%s", out)
}
