package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
)

func TestLostCountsFromWhenTheHolderStopped(t *testing.T) {
	t.Parallel()
	needs(t, "python3")
	// Each holder stops, frees the lock, and says so only when the next holder has long had it.
	program := func(at string) string {
		return prelude + `
import fcntl
folder = os.open(sys.argv[1], os.O_RDONLY)
fcntl.flock(folder, fcntl.LOCK_EX)
ok()
time.sleep(0.2)
stopped = time.clock_gettime_ns(time.CLOCK_MONOTONIC)
fcntl.flock(folder, fcntl.LOCK_UN)
time.sleep(0.5)
send(m["src"], type="lost", at_ns=` + at + `)
time.sleep(600)`
	}
	tests := map[string]func(*testing.T){}
	for at, want := range map[string]string{
		"stopped":         `exclusion +pass`,
		"None":            `exclusion +fail`,
		"stopped // 1000": `died .*not a reading of CLOCK_MONOTONIC`,
		"time.time_ns()":  `died .*not a reading of CLOCK_MONOTONIC`,
	} {
		tests[at] = func(t *testing.T) {
			flags := strings.Fields("--nodes 2 --eat 2s --duration 500ms --patience 700ms -- python3 -c")
			runLive(t, append(flags, program(at), t.TempDir())...).want(exitFail, want) // in every case it leaves its release unanswered
		}
	}
	sideBySide(t, 4, tests)
}

func TestLostCountsThoughItCrossesTheRelease(t *testing.T) {
	t.Parallel()
	needs(t, "python3")
	// Each holder frees the lock at once, and says so only when it has been asked to release.
	const program = prelude + `
import fcntl
folder = os.open(sys.argv[1], os.O_RDONLY)
fcntl.flock(folder, fcntl.LOCK_EX)
ok()
stopped = time.clock_gettime_ns(time.CLOCK_MONOTONIC)
fcntl.flock(folder, fcntl.LOCK_UN)
sys.stdin.readline()
send(m["src"], type="lost", at_ns=stopped)
time.sleep(600)`
	flags := strings.Fields("--nodes 2 --eat 2s --duration 500ms --patience 700ms -- python3 -c")
	runLive(t, append(flags, program, t.TempDir())...).want(exitFail, `exclusion +pass`, `lost +2 times`) // it leaves its release unanswered
}

// resigning is a leader that a thread of its own deposes, while the main thread is stuck in held.
const resigning = `
import fcntl, os, sys, threading, time
sys.path.insert(0, sys.argv[1])
from chaos_lock import Lock, run

class Resigns(Lock):
    folder = os.open(sys.argv[2], os.O_RDONLY)

    def acquire(self):
        fcntl.flock(self.folder, fcntl.LOCK_EX)
        threading.Timer(0.1, self.resign).start()
        return True

    def resign(self):
        self.lost()
        fcntl.flock(self.folder, fcntl.LOCK_UN)

    def held(self):
        time.sleep(0.3)
        return True

    def release(self):
        pass

run(Resigns())
`

func TestThePythonStarterSaysLostAtOnce(t *testing.T) {
	t.Parallel()
	needs(t, "python3")
	flags := strings.Fields("--nodes 2 --promise leader --duration 500ms --patience 500ms -- python3 -c")
	r := runLive(t, append(flags, resigning, examples, t.TempDir())...)
	h, _, err := history.Read(strings.NewReader(r.file("history.jsonl")))
	if err != nil {
		t.Fatal(err)
	}
	var lostAt []time.Duration
	for _, e := range h.Events {
		if e.Kind == history.Lost {
			lostAt = append(lostAt, e.T)
		}
	}
	if len(lostAt) < 2 || r.Overlaps.Total > 0 {
		t.Errorf("lost at %v\n%s", lostAt, r.text)
	}
}

// TestTheAuditsTutorial follows the page, with only the rows of a holder that it shows. CI runs it a second time, with redis-py 7 in CHAOS_TEST_PYTHON.
func TestTheAuditsTutorial(t *testing.T) {
	t.Parallel()
	lock := fromPage(t, "testing/README.md", "(?s)```python\n(.*?)```")[0][1]
	needs(t, "redis-server")
	python := os.Getenv("CHAOS_TEST_PYTHON")
	if python == "" {
		python = systemPython
		needsModule(t, "redis")
	}
	follow := func(t *testing.T, lock string) (args []string) {
		dir := t.TempDir()
		if text, err := exec.Command("chaos", "new", "python", dir).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, text)
		}
		planFile := filepath.Join(dir, "plan.yaml")
		text, err := os.ReadFile(planFile)
		text = regexp.MustCompile(`(?m)^# (servers:|  )`).ReplaceAll(text, []byte("$1"))
		if err != nil || os.WriteFile(planFile, text, 0o600) != nil || os.WriteFile(filepath.Join(dir, "lock.py"), []byte(lock), 0o600) != nil {
			t.Fatal(err)
		}
		return []string{"--plan", planFile, "--seed", "1", "--nodes", "3", "--think", "20ms", "--", python, filepath.Join(dir, "lock.py")}
	}
	sideBySide(t, 2, map[string]func(*testing.T){
		"audit": func(t *testing.T) {
			var rows, shown []string
			for _, row := range fromPage(t, "testing/README.md", `(?m)^(holder [\w ]+?)  +(survives|needs a fence)  +([a-z]+ [a-z]+)`) {
				rows = append(rows, strings.ReplaceAll(row[1], " ", "-"))
				shown = append(shown, strings.Join(row[1:], " +"))
			}
			args := append([]string{"--only", strings.Join(rows, "+")}, follow(t, lock)...)
			runLiveWith(t, t.TempDir(), func(cmd *exec.Cmd) { cmd.Args[1] = "audit" }, args...).
				want(exitPass, append(shown, `a mutex; replaces a silent holder after \d`)...)
		},
		"without held": func(t *testing.T) {
			args := follow(t, regexp.MustCompile(`(?s)    def held.*?\n\n`).ReplaceAllString(lock, ""))
			runLive(t, append(strings.Fields("--lease 2s --exclusion lease --nemesis partition --stop-early"), args...)...).want(exitFail, twoHolders)
		},
	})
}
