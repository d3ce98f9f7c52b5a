package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness"
	"github.com/dining-chaos/chaos/harness/plan"
)

// needsService skips a test whose servers are not installed, except under CI.
func needsService(t testing.TB, system string) {
	t.Helper()
	if _, err := harness.Resolve(plan.Plan{System: system}); errors.Is(err, exec.ErrNotFound) && os.Getenv("CI") == "" {
		t.Skip(err)
	}
}

func runService(t *testing.T, system, settings string) liveRun {
	t.Helper()
	needsService(t, system)
	text := fmt.Sprintf("system: %s; seed: 1; nodes: 4; think: 20ms; %s", system, settings)
	return runLive(t, "--plan", writePlan(t, strings.ReplaceAll(text, "; ", "\n")))
}

const (
	pausedHolder  = "lease: 1s; duration: 4s; patience: 4s; faults: [{kind: pause, at: 300ms, for: 3s}]"
	twoHolders    = `exclusion: n\d and n\d held the lock together`
	redisRestarts = "lease: %s; duration: 2s; patience: 1s; skip-check: starvation+convergence; faults: [{kind: restart, target: redis, when: held, at: 1s, for: 10ms, wipe: %v}]"
)

func TestRealServices(t *testing.T) {
	t.Parallel()
	sideBySide(t, 4, map[string]func(*testing.T){
		"etcd loses updates under a pause": func(t *testing.T) {
			r := runService(t, "etcd", "counter: true; "+pausedHolder).want(exitFail, twoHolders, `etcd3: etcd Version: 3`)
			if r.Counter.Lost == 0 {
				t.Error(r.text)
			}
		},
		"etcd loses none with fences": func(t *testing.T) {
			r := runService(t, "etcd", "fencing: true; "+pausedHolder).want(exitPass)
			if r.Overlaps.Total == 0 || r.Counter.Lost != 0 || r.Counter.Refused == 0 {
				t.Error(r.text)
			}
		},
		"redis lets a paused holder's lock go": func(t *testing.T) {
			r := runService(t, "redis", pausedHolder).want(exitFail, twoHolders,
				`Why exclusion and linearizable failed: .* was paused at the time`, `a pause stopped n\d for`, `Logged around then:(\n.*)*\n +\d\.\d{6}s +n\d \| `)
			if regexp.MustCompile(`meal|hungry|\bate\b|\beat`).MatchString(r.text) {
				t.Error(r.text)
			}
		},
		"redis keeps a lock through a restart": func(t *testing.T) {
			r := runService(t, "redis", fmt.Sprintf(redisRestarts, "3s", false))
			if r.Results == nil || r.Meals < 2 || r.Overlaps.Total != 0 {
				t.Error(r.text)
			}
		},
		"redis forgets a lock in a wipe": func(t *testing.T) {
			// The lease is so long that no renewal can warn the holder, however slowly the server starts.
			runService(t, "redis", fmt.Sprintf(redisRestarts, "2m", true)).want(exitFail, twoHolders)
		},
		"redlock renews for meals and waits past its lease, without one server": func(t *testing.T) {
			runService(t, "redlock", "topology: ring; eat: 2500ms; duration: 1s; patience: 5s; skip-check: starvation; counter: true; "+
				"faults: [{kind: crash, target: redis2, at: 500ms}]").want(exitPass)
		},
		"postgres waits for a paused holder, and for its own restart": func(t *testing.T) {
			runService(t, "postgres", "topology: ring; counter: true; duration: 4s; patience: 4s; faults: [{kind: pause, at: 100ms, for: 2500ms}, "+
				"{kind: crash, at: 2700ms}, {kind: restart, target: postgres, at: 3500ms, for: 100ms}]").want(exitPass, `PostgreSQL`)
		},
		"postgres lets go with the connection": func(t *testing.T) {
			// The pause keeps the holder at the table, and the resets find it there. It waits for a meal until 1.1s at most.
			runService(t, "postgres", "duration: 6s; patience: 1s; faults: [{kind: pause, at: 100ms, for: 4s}, {kind: reset, target: postgres, at: 2s}]").
				want(exitFail, twoHolders)
		},
	})
}

// Every test of etcd under a network fault belongs here, apart from the parallel tests. Such a run carries the
// members' heartbeats through the harness, and if that is short of CPU they hold elections and serve nobody.
func TestEtcdUnderNetworkFaults(t *testing.T) {
	sideBySide(t, 3, map[string]func(*testing.T){
		"members are cut apart, and one is wiped": cutApartAndWiped,
		"members serve while one is cut off":      serveWithoutOne,
		"a holder stops when it is cut off": func(t *testing.T) {
			runService(t, "etcd", "exclusion: lease; patience: 4s; nemesis: partition").want(exitPass, `before the next grant`)
		},
	})
}

func cutApartAndWiped(t *testing.T) {
	r := runService(t, "etcd", "topology: ring; duration: 4s; patience: 6s; faults: ["+
		"{kind: partition, target: etcd1, at: 100ms, for: 3s}, {kind: restart, target: etcd2, at: 3500ms, for: 100ms, wipe: true}]").want(exitPass)
	_, serving, _ := strings.Cut(r.file("logs/server-etcd1.log"), "ready to serve client requests")
	if runtime.GOOS == "linux" && !strings.Contains(serving, "became pre-candidate") {
		t.Errorf("etcd1 never missed the others, or has no pre-vote:\n%s", serving)
	}
	if !strings.Contains(r.file("logs/server-etcd3.log"), "removed member") {
		t.Error("etcd2 did not come back as a new member")
	}
}

func serveWithoutOne(t *testing.T) {
	r := runService(t, "etcd", "duration: 9s; patience: 3s; faults: [{kind: partition, target: etcd1, at: 500ms, for: 8s}]").want(exitPass)
	h, _, err := history.Read(strings.NewReader(r.file("history.jsonl")))
	if err != nil {
		t.Fatal(err)
	}
	served, heal := map[history.Node]bool{}, slices.IndexFunc(h.Events, func(e history.Event) bool { return e.Kind == history.Heal })
	for _, e := range h.Events[:heal] {
		if e.Kind == history.Eat && e.T > 2*time.Second {
			served[e.Node] = true
		}
	}
	if len(served) != len(h.Nodes) {
		t.Errorf("only %v got the lock while etcd1 was cut off\n%s", served, r.text)
	}
}

func descendants(all []process, root int) (list []process) {
	for _, p := range all {
		if p.parent == root {
			list = append(append(list, p), descendants(all, p.pid)...)
		}
	}
	return list
}

// PostgreSQL's backends call setsid, so a signal to the server's group misses them.
func TestAPauseAndAKilledHarnessReachEveryBackend(t *testing.T) {
	t.Parallel()
	needsService(t, "postgres")
	out := filepath.Join(t.TempDir(), "out")
	run := exec.Command("chaos", "run", "--out", out, "--plan",
		writePlan(t, "system: postgres\nnodes: 2\nduration: 5m\nfaults: [{kind: pause, target: postgres, at: 100ms, for: 4m}]"))
	if err := run.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = run.Process.Kill() }()
	var family []process
	eventually(t, "the server and all its backends were stopped", func() bool {
		all := processes(t)
		family = descendants(all, run.Process.Pid)
		return slices.ContainsFunc(family, func(keeper process) bool {
			kept := descendants(all, keeper.pid)
			return len(kept) > 3 && !slices.ContainsFunc(kept, func(p process) bool { return p.state != 'T' })
		})
	})
	_ = run.Process.Signal(syscall.SIGKILL)
	_ = run.Wait()
	awaitGone(t, family)
}

func TestAServerThatDiesByItselfFailsTheRun(t *testing.T) {
	t.Parallel()
	needs(t, "python3")
	// It waits for the harness to look, and then for a node.
	const server = `import socket, sys; s = socket.create_server(("127.0.0.1", int(sys.argv[1]))); s.accept(); s.accept(); sys.exit("last words")`
	const program = prelude + `import socket; socket.create_connection(os.environ["CHAOS_SERVER_MY_DB"].split(":")); time.sleep(600)`
	path := writePlan(t, fmt.Sprintf("nodes: 2\nduration: 1s\nprogram: [python3, -c, %q]\nservers: [{name: my-db, command: [python3, -c, %q, '{port}']}]", program, server))
	runLive(t, "--plan", path).want(exitFail, `servers: my-db died .*\n +\| last words`)
}
