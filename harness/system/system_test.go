package system_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/harness"
	"github.com/dining-chaos/chaos/harness/chaostest"
	"github.com/dining-chaos/chaos/harness/plan"
	"github.com/dining-chaos/chaos/harness/system"
	"github.com/dining-chaos/chaos/impl/guarded"
)

func nothing(context.Context) error { return nil }

// flock takes the shared folder's lock in the given mode.
func flock(mode int) func(*system.Process) (system.Lock, error) {
	return func(p *system.Process) (system.Lock, error) {
		dir, err := os.Open(p.Dir)
		return system.Lock{
			Acquire: func(context.Context) error { return syscall.Flock(int(dir.Fd()), mode) },
			Release: func(context.Context) error { return syscall.Flock(int(dir.Fd()), syscall.LOCK_UN) },
		}, err
	}
}

func fixed(lock system.Lock, err error) func(*system.Process) (system.Lock, error) {
	return func(*system.Process) (system.Lock, error) { return lock, err }
}

// sendTo has the first node send one message, and grants nothing.
func sendTo(peer guarded.Peer) func(*system.Node) error {
	return func(n *system.Node) error {
		c, err := n.Program.Add("lock", 0)
		if err == nil && n.Self == 0 {
			c.Send(peer, []byte{1})
		}
		return err
	}
}

func TestMain(m *testing.M) {
	chaostest.Main(m,
		system.OfLock("waits", flock(syscall.LOCK_EX)),
		system.OfLock("shared", flock(syscall.LOCK_SH)),
		system.OfLock("refuses", fixed(system.Lock{Acquire: func(context.Context) error { return errors.New("busy") }, Release: nothing}, nil)),
		system.OfLock("half", fixed(system.Lock{Acquire: nothing}, nil)),
		system.OfLock("panics", func(p *system.Process) (system.Lock, error) { return system.Lock{}, errors.New(p.Servers[0]) }),
		system.System{Name: "stranger", Build: sendTo(2)},
		system.System{Name: "nobody", Mesh: true, Build: sendTo(99)},
		central, polled, keyed, system.OfLock("keyed-flock", keyedFlock),
		system.OfLock("rw", func(p *system.Process) (system.Lock, error) {
			lock, err := flock(syscall.LOCK_EX)(p)
			reader, readerErr := flock(syscall.LOCK_SH)(p)
			lock.AcquireShared, lock.ReleaseShared = reader.Acquire, reader.Release
			return lock, errors.Join(err, readerErr)
		}),
		system.OfLock("loses", func(p *system.Process) (system.Lock, error) {
			lock, err := flock(syscall.LOCK_EX)(p)
			lost := make(chan struct{})
			close(lost)
			lock.Lost = func() <-chan struct{} { return lost }
			return lock, err
		}),
		system.OfLock("times-out", grantsOnce),
		system.OfLock("unopened", fixed(system.Lock{}, errors.New("no such bucket"))),
	)
}

// grantsOnce is a lock whose acquire succeeds the first time, and from then on waits for its deadline.
// It gives up only after every node's first hold, since a later grant would show that giving up leaked nothing.
func grantsOnce(p *system.Process) (system.Lock, error) {
	released, granted := filepath.Join(p.Dir, "released"), false
	allReleased := func() bool {
		marks, _ := os.ReadDir(released)
		return len(marks) == p.Plan.Nodes
	}
	return system.Lock{
		Acquire: func(ctx context.Context) error {
			if granted {
				<-ctx.Done()
			}
			granted = true
			for errors.Is(ctx.Err(), context.DeadlineExceeded) && !allReleased() {
				time.Sleep(time.Millisecond)
			}
			return ctx.Err()
		},
		Release: func(context.Context) error { return os.Mkdir(filepath.Join(released, fmt.Sprint(p.Self)), 0o700) },
	}, os.MkdirAll(released, 0o700)
}

func TestALockWrittenInGoGetsItsVerdict(t *testing.T) {
	for name, want := range map[string]struct {
		check  analysis.CheckName
		status analysis.Status
		reason string
	}{
		"waits":   {analysis.CheckExclusion, analysis.Pass, ""},
		"shared":  {analysis.CheckExclusion, analysis.Fail, "together"},
		"refuses": {analysis.CheckStarvation, analysis.Fail, "starved"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o, err := harness.Run(t.Context(), plan.Plan{System: name, Nodes: 2, Duration: 200 * time.Millisecond, Patience: time.Second}, harness.Options{})
			if err != nil {
				t.Fatal(err)
			}
			if got := o.Results.Checks[string(want.check)]; got.Status != want.status || !strings.Contains(got.Reason, want.reason) {
				t.Errorf("%s: %s: %s", want.check, got.Status, got.Reason)
			}
		})
	}
}

func TestALockThatCannotBeOpenedGetsNoVerdict(t *testing.T) {
	for want, p := range map[string]plan.Plan{
		"needs both Acquire and Release":        {System: "half"},
		"needs AcquireShared and ReleaseShared": {System: "waits", Promise: "rw"},
		"index out of range":                    {System: "panics"},
		"no such bucket":                        {System: "unopened"},
	} {
		if _, err := harness.Run(t.Context(), p, harness.Options{}); !errors.Is(err, harness.ErrInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", p.System, err, want)
		}
	}
}

func TestAMessageNeedsALink(t *testing.T) {
	for name, want := range map[string]string{"stranger": "to n2, which is not its neighbour; set Mesh", "nobody": "there is no such node"} {
		for _, sim := range []bool{true, false} {
			p := plan.Plan{System: name, Sim: sim, Topology: "ring", Nodes: 4, Duration: 100 * time.Millisecond, Patience: 300 * time.Millisecond}
			o, err := harness.Run(t.Context(), p, harness.Options{})
			if err != nil {
				t.Fatal(err)
			}
			if got := o.Results.Checks["health"]; got.Status != analysis.Fail || !strings.Contains(got.Reason, want) {
				t.Errorf("%s, sim %v: %+v", name, sim, got)
			}
		}
	}
}

// spy is a test that keeps what it is told to itself.
type spy struct {
	testing.TB
	said string
}

func (s *spy) Logf(format string, args ...any)   { s.said += fmt.Sprintf(format, args...) }
func (s *spy) Errorf(format string, args ...any) { s.Logf(format, args...) }

func TestAFailedTestShowsWhyAcquireFails(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	s := &spy{TB: t}
	chaostest.Run(s, plan.Plan{System: "refuses", Nodes: 2, Duration: 100 * time.Millisecond, Patience: time.Second})
	if !strings.Contains(s.said, "acquire: busy") {
		t.Error(s.said)
	}
}

func TestRegisterSaysWhatIsWrongWithASystem(t *testing.T) {
	build := func(*system.Node) error { return nil }
	connect := func(*system.Process) (func(*system.Node) error, error) { return build, nil }
	for want, s := range map[string]system.System{
		"needs a Name":             {Name: "a,b", Build: build},
		"already registered":       {Name: "Dining", Build: build},
		"either Build or Connect":  {Name: "x"},
		"cannot be simulated":      {Name: "x", Build: build, Sockets: 1},
		"servers and bystanders":   {Name: "x", Connect: connect, PlanServers: true, Bystanders: system.Bystanders{Clients: []string{"y"}}},
		"not among its bystanders": {Name: "x", Connect: connect, Bystanders: system.Bystanders{Operator: "y"}},
		"no Checks":                {Name: "x", Build: build, Promise: system.Promise{Client: build}},
	} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("got %q, want %q", got, want)
				}
			}()
			system.Register(s)
		}()
	}
}
