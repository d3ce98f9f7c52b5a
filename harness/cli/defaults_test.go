package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// onServer runs a program of testdata/locks with only the servers of an example's plan, and the given settings.
func onServer(t *testing.T, example, settings, program string) liveRun {
	t.Helper()
	needsService(t, example)
	text, err := os.ReadFile(examples + example + ".yaml")
	if err != nil {
		t.Fatal(err)
	}
	_, servers, _ := strings.Cut(string(text), "\nservers:")
	return onPlan(t, strings.ReplaceAll(settings, "; ", "\n")+"\nservers:"+servers, program)
}

func onPlan(t *testing.T, text, program string) liveRun {
	t.Helper()
	needsModule(t, "redis")
	needsModule(t, "psycopg2")
	bin, _ := filepath.Glob("/usr/lib/postgresql/*/bin")
	here, _ := os.Getwd()
	environment := func(cmd *exec.Cmd) {
		cmd.Env = append(cmd.Env, "PATH="+strings.Join(append(bin, os.Getenv("PATH")), ":"), "PYTHONPATH="+filepath.Join(here, examples))
	}
	args := []string{"--plan", writePlan(t, text), "--seed", "1", "--nodes", "3", "--think", "20ms", "--", systemPython}
	return runLiveWith(t, t.TempDir(), environment, append(args, strings.Fields(filepath.Join(here, "testdata/locks", program))...)...)
}

// The runs are only made shorter than by default. None is told the lease, the target or the moment that shows its bug.
func TestABrokenLockFailsWithNoHints(t *testing.T) {
	if testing.Short() {
		t.Skip("the sound locks take the harness through the same code")
	}
	t.Parallel()
	const short = "duration: 1s; patience: 1s; "
	sideBySide(t, 3, map[string]func(*testing.T){
		"a reset frees an advisory lock": func(t *testing.T) {
			onServer(t, "postgres", short+"nemesis: reset", "advisory.py").want(exitFail, twoHolders, `reset +at .*\(holding\)`)
		},
		"so does a restart of its server": func(t *testing.T) {
			onServer(t, "postgres", short+"nemesis: restart:server", "advisory.py").want(exitFail, twoHolders)
		},
		"a lease runs out, though none was given": func(t *testing.T) {
			r := onServer(t, "redis", short+"nemesis: pause", "expiring.py 4 works-on").want(exitFail, twoHolders, "--lease none skips this wait")
			if r.Lease == nil || *r.Lease < 3*time.Second {
				t.Error(r.Lease, r.text)
			}
		},
		"a server that forgets its holder is slow to start": func(t *testing.T) {
			const server = `[{name: redis, command: [sh, -c, "sleep 2.5; exec redis-server --bind {host} --port {port} --dir {dir}"]}]`
			onPlan(t, "{lease: 10s, duration: 1s, patience: 1s, nemesis: restart:server, wipe: true, servers: "+server+"}", "expiring.py 10 works-on").want(exitFail, twoHolders)
		},
		"a holder gives up for no reason": func(t *testing.T) {
			// The holder gives up once, at its first look at the lock. In a short hold, that look may come after the hold's end.
			r := onServer(t, "redis", short+"eat: 300ms", "expiring.py 2 fickle")
			if !strings.Contains(r.text, "this machine held up the harness") {
				r.want(exitFail, `stability: n0 lost the lock`)
			}
		},
		"a lock goes round a partition": func(t *testing.T) {
			onPlan(t, "{lease: none, duration: 1s, eat: 100ms, nemesis: partition}", "bypass.py "+filepath.Join(t.TempDir(), "lock")).
				want(exitUnknown, "handed over across a complete cut")
		},
	})
}

func TestASoundLockPassesWithNoHints(t *testing.T) {
	parallelUnlessRacing(t)
	sideBySide(t, 3, map[string]func(*testing.T){
		"a dead holder's lease outlasts the planned run": func(t *testing.T) {
			onServer(t, "redis", "duration: 1s; nemesis: crash", "expiring.py 8 renews").
				want(exitPass, `Not tried: clog, delay, .*any fault of a server, a holder that is silent for longer than its lease`)
		},
		"a client stops by its own timer": func(t *testing.T) {
			onServer(t, "redis", "lease: 2s; exclusion: lease; patience: 3s; nemesis: pause", "expiring.py 2 own-timer").want(exitPass)
		},
		"a lock is polled": func(t *testing.T) {
			onPlan(t, "{duration: 1s, eat: 50ms}", "polling.py "+filepath.Join(t.TempDir(), "lock")).want(exitPass, `the longest wait was`)
		},
		"a node is slow to start": func(t *testing.T) {
			onPlan(t, "{duration: 700ms, nemesis: restart}", "slow_start.py 5").want(exitPass)
		},
	})
}
