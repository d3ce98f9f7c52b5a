package cli

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/harness/internal/explore"
)

func exploreLive(t *testing.T, flags string, program ...string) liveRun {
	t.Helper()
	r := liveRun{T: t, dir: filepath.Join(t.TempDir(), "out")}
	if len(program) > 0 {
		flags += " --"
	}
	cmd := exec.Command("chaos", append(strings.Fields("explore --seed 1 --start-timeout 2m --out "+r.dir+" "+flags), program...)...)
	cmd.Env, cmd.SysProcAttr = append(os.Environ(), "PYTHONDONTWRITEBYTECODE=1", "PYTHONPATH="+examples), &syscall.SysProcAttr{Setsid: true}
	text, err := cmd.CombinedOutput()
	r.text, r.code = string(text), exitCode(err)
	return r
}

func TestALiveSearch(t *testing.T) {
	t.Parallel()
	needs(t, "python3")
	const small = "--lease none --nodes 3 --workload uniform --eat 5ms --think 20ms --duration 1s --patience 2s "
	sideBySide(t, 3, map[string]func(*testing.T){
		"kills more than holders, and repeats what it finds": func(t *testing.T) {
			exploreLive(t, small+"--nemesis crash --jobs 1 --shrink-time 1ms --repeats 1", "python3", "testdata/crash_hungry.py").
				want(exitFail, `failed starvation`, `failed again in \d of 1 runs`, `tried +\d+ faults?, in`)
		},
		"stops a run at an overlap, and keeps its logs": func(t *testing.T) {
			r := exploreLive(t, "--nodes 3 --eat 50ms --duration 10m --nemesis none --jobs 2 --shrink-time 1ms --repeats 0", "python3", "-c", prelude+`
print("grants all", file=sys.stderr, flush=True)
ok()
for line in sys.stdin: m = json.loads(line); ok()`).want(exitFail, `failed exclusion`, `The search interrupted this run`)
			if log := r.file("logs/node-0.log"); !strings.Contains(log, "grants all") {
				t.Error(log)
			}
		},
		"goes on after a failure in a slice": func(t *testing.T) {
			exploreLive(t, "--nodes 3 --eat 50ms --nemesis none --runs 6 --shard 2/2 --jobs 3 --shrink-time 1ms --repeats 0", "python3", "-c", prelude+`
ok()
for line in sys.stdin: m = json.loads(line); ok()`).want(exitFail, `runs +3, from seed 4`, `failed +3, a rate of 100%`)
		},
		"is no pass before it has tried each kind": func(t *testing.T) {
			exploreLive(t, "--sim=false --nodes 3 --duration 2s --patience 1s --nemesis crash+pause+delay --runs 1").want(exitUnknown, `no run that passed had a fault of the kind`)
		},
		"is no pass if the lock avoids its server": func(t *testing.T) {
			needs(t, "flock")
			path := writePlan(t, `servers: [{name: db, command: ["`+strings.Join(listener.Words("127.0.0.1:{port}"), `", "`)+`"]}]`)
			exploreLive(t, small+"--runs 4 --jobs 2 --wrap --plan "+path, "flock", "{dir}/lock").want(exitUnknown, `does not go through the servers of the plan`)
		},
		"reports its failures when a later run does not start": func(t *testing.T) {
			exploreLive(t, "--nodes 3 --eat 50ms --nemesis none --runs 3 --jobs 1 --keep-going --shrink-time 1ms --repeats 0", "python3", "-c", `
import os, sys
assert not os.listdir(sys.argv[1])`+prelude+`
os.mkdir(sys.argv[1] + "/" + m["dest"])
ok()
for line in sys.stdin: m = json.loads(line); ok()`, t.TempDir()).want(exitFail, `the search has ended early`, `did not start`, `exclusion`)
		},
		"keeps runs apart that may share their lock": func(t *testing.T) {
			needs(t, "flock")
			exploreLive(t, small+"--nemesis none --runs 2 --wrap", "flock", filepath.Join(t.TempDir(), "lock")).want(exitPass, `runs +2, from seed 1; one at a time`)
		},
	})
}

func TestASearchThatKeepsGoingReportsEachWayToFail(t *testing.T) {
	t.Parallel()
	r := exploreLive(t, "--mutant forge-fork --runs 40 --shrink-time 200ms --keep-going --json")
	var found exploration
	_, object, _ := strings.Cut(r.text, "{")
	if err := json.Unmarshal([]byte("{"+object), &found); err != nil || r.code != exitFail {
		t.Fatal(err, r.text)
	}
	runs, checks := 0, map[string]bool{}
	for _, f := range found.Findings {
		runs, checks[f.Check] = runs+f.Runs, true
		if text, err := exec.Command("chaos", "check", f.Dir).CombinedOutput(); exitCode(err) != exitFail {
			t.Errorf("%s", text)
		}
	}
	if found.Runs != 40 || runs != found.Failed || len(checks) < 2 {
		t.Error(r.text)
	}
}

func TestAFailureThatDidNotRepeatAloneIsNoPass(t *testing.T) {
	if got := (exploration{Tally: explore.Tally{Runs: 10, Passed: 9, Unknown: 1, Unconfirmed: 1}}).Verdict(nil); got != analysis.Unknown {
		t.Error(got)
	}
}

// A key that Redis holds for nobody keeps all others out until it expires. So the wait shows what the server saw.
func TestMomentsOnARealServer(t *testing.T) {
	parallelUnlessRacing(t)
	needs(t, "python3")
	needs(t, "redis-server")
	tests := map[string]func(*testing.T){}
	for fault, doing := range map[string]string{"kind: lose-reply, when: grant": "waiting", "kind: reset, when: release": "releasing"} {
		tests[fault] = func(t *testing.T) {
			text, _ := os.ReadFile(examples + "redis.yaml")
			text = append([]byte(strings.Replace(string(text), "nemesis:", "#", 1)), "faults: [{at: 100ms, within: 900ms, "+fault+"}]"...)
			r := runLive(t, strings.Fields("--plan "+writePlan(t, string(text))+" --nodes 2 --think 20ms --duration 1s --patience 3s -- python3 "+examples+"redis_lock.py")...).want(exitPass)
			if f := r.Faults[0]; f.Doing != doing || f.NextGrant == nil || *f.NextGrant < time.Second {
				t.Error(r.text)
			}
		}
	}
	tests["a wipe comes while the lock is held"] = func(t *testing.T) {
		runService(t, "redis", "nemesis: restart:server; wipe: true; lease: 30s; duration: 2s; patience: 2s").want(exitFail, twoHolders, "with the lock held")
	}
	sideBySide(t, 3, tests)
}
