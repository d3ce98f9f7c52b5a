package mdmc

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/dining-chaos/chaos/impl/internal/replicas"
)

// TestMain is also the server, which answers with its pid. It keeps a file of
// that name locked in a folder, and holds /block until the file "free" is there.
func TestMain(m *testing.M) {
	if len(os.Args) < 4 || os.Args[1] != "replica" {
		// The tests mostly wait, so a small machine can run more of them at once than it has cores. The race pass is too heavy for that.
		flag.Parse()
		if runtime.GOMAXPROCS(0) < 4 && !testing.Short() {
			must(0, flag.Set("test.parallel", "4"))
		}
		os.Exit(m.Run())
	}
	dir := os.Args[3]
	own := must(syscall.Open(filepath.Join(dir, fmt.Sprint(os.Getpid())), syscall.O_CREAT|syscall.O_WRONLY, 0o600))
	must(0, syscall.Flock(own, syscall.LOCK_EX))
	panic(http.ListenAndServe("127.0.0.1:"+os.Args[2], http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/abort" {
			must(0, must(os.CreateTemp(dir, "aborted")).Close())
			panic(http.ErrAbortHandler)
		}
		fmt.Fprint(w, os.Getpid())
		for ; r.URL.Path == "/block"; time.Sleep(time.Millisecond) {
			if _, err := os.Stat(filepath.Join(dir, "free")); err == nil {
				return
			}
			_ = http.NewResponseController(w).Flush()
		}
	})))
}

// farm is the folder of a test's servers.
type farm string

func (f farm) spec() Spec {
	return Spec{Component: "replicas", Min: 2, Cap: 5, Command: []string{must(os.Executable()), "replica", "{port}", string(f)}}
}

// alive goes by the locks, since the pid of a dead server may have passed to another process.
func (f farm) alive() (pids []int) {
	for _, file := range must(os.ReadDir(string(f))) {
		if pid, err := strconv.Atoi(file.Name()); err == nil && isLocked(filepath.Join(string(f), file.Name())) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// aborted counts the calls to /abort that servers have seen.
func (f farm) aborted() int { return len(must(filepath.Glob(filepath.Join(string(f), "aborted*")))) }

func isLocked(path string) bool {
	file := must(os.Open(path))
	defer file.Close()
	return syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) != nil
}

func TestReplicasAreBalancedReplacedAndCapped(t *testing.T) {
	t.Parallel()
	f, s := farm(t.TempDir()), newService(t)
	a := cluster(t, 1, s)[0]
	a.install(f.spec())
	// All but three of the servers that ever started are lost, and that includes one that found its port taken.
	showsThree := func() {
		t.Helper()
		a.shows("replicas", "^3 live, 0 starting")
		lost := len(must(os.ReadDir(string(f)))) - 3
		a.shows("replicas", fmt.Sprintf("^3 live, 0 starting, %d lost; min 2, max 3, cap 5(; server .*)?$", lost))
	}
	showsThree()
	if seen := map[reply]bool{a.call("/"): true, a.call("/"): true, a.call("/"): true}; len(seen) != 3 || s.calls.Load() != 0 {
		t.Errorf("three calls got %v, and %d went to the upstream", seen, s.calls.Load())
	}
	victim := f.alive()[0]
	must(0, syscall.Kill(victim, syscall.SIGKILL))
	for range 6 {
		contains(t, a.call("/"), "200 ")
	}
	eventually(t, "it is replaced", func() bool { now := f.alive(); return len(now) == 3 && !slices.Contains(now, victim) })
	showsThree()

	for range 3 { // RP2 answers each of these until it meets the cap
		a.shows("replicas", " 0 starting")
		pids := f.alive()
		for _, pid := range pids {
			must(0, syscall.Kill(pid, syscall.SIGKILL))
		}
		eventually(t, "they are replaced", func() bool {
			now := f.alive()
			return len(now) >= 3 && !slices.ContainsFunc(now, func(pid int) bool { return slices.Contains(pids, pid) })
		})
	}
	a.shows("replicas", "^[45] live, 0 starting, .*max 5, cap 5")
	a.Close()
	if f.alive() != nil {
		t.Errorf("%v outlived the sidecar", f.alive())
	}
}

func TestRemovingReplicasLetsCallsEndAndLeavesNoProcess(t *testing.T) {
	t.Parallel()
	f := farm(t.TempDir())
	a := cluster(t, 1, newService(t))[0]
	a.install(f.spec())
	res := must(http.Get("http://" + a.Addrs()[0] + "/block")) //nolint:bodyclose // it is, below
	defer res.Body.Close()
	a.inForce(a.Remove(within(t, patience), "replicas"))
	ok(t, a.call("/")) // the upstream's answer has no pid
	time.Sleep(moment)
	must(0, os.WriteFile(filepath.Join(string(f), "free"), nil, 0o600))
	if _, err := io.ReadAll(res.Body); err != nil {
		t.Errorf("the call under way was cut: %v", err)
	}
	eventually(t, "no server is left", func() bool { return f.alive() == nil })
}

func TestTheUpstreamServesWhileACommandFails(t *testing.T) {
	t.Parallel()
	a := cluster(t, 1, newService(t))[0]
	if must(a.Install(within(t, moment), Spec{Component: "replicas", Command: []string{"false"}})).InForce {
		t.Error("in force with no server")
	}
	a.shows("replicas", "^0 live.*exit status 1")
	ok(t, a.call("/"))
}

func TestOnlyItsOwnOperatorMakesASidecarRunACommand(t *testing.T) {
	t.Parallel()
	f, s := farm(t.TempDir()), newService(t)
	a := newNode(t, "a", []Proxy{{Listen: "0", Upstream: s.URL, Side: Consumer}}).start()
	b := newNode(t, "b", to(s), a)
	b.config.Manage = "0"
	refuses := func() {
		t.Helper()
		b.shows("replicas", "no command on a peer's word")
		eventually(t, "no server runs", func() bool { return f.alive() == nil })
	}
	_, err := must(NewClient(b.start().Endpoint(), TLS{})).Install(t.Context(), f.spec())
	contains(t, err, "never over TCP")
	must(a.Install(within(t, moment), f.spec()))
	refuses()

	b.install(f.spec())
	if len(f.alive()) > 3 {
		t.Errorf("%v run, but a is beside a consumer", f.alive())
	}
	b.Close()
	b.start().shows("replicas", "^3 live") // the word outlasts a restart

	a.inForce(a.Remove(within(t, patience), "replicas"))
	must(a.Install(within(t, moment), f.spec()))
	refuses() // but not a removal
}

func TestServerLimitsFitAroundThoseGiven(t *testing.T) {
	for given, want := range map[replicas.Limits]string{
		{}: "{3 4 16}", {Min: 20}: "{20 21 21}", {Max: 3}: "{2 3 16}", {Max: 8}: "{3 8 16}", {Cap: 3}: "{2 3 3}",
	} {
		contains(t, serverLimits(Spec{Min: given.Min, Max: given.Max, Cap: given.Cap}), want)
	}
}
