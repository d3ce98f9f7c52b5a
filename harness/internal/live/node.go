package live

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/dining-chaos/chaos/analysis/clock"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness/internal/counter"
	"github.com/dining-chaos/chaos/harness/internal/proc"
	"github.com/dining-chaos/chaos/harness/internal/systems"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/impl/host"
)

// Role is the main function of a node's process.
func Role() proc.Role { return proc.Role{Name: nodeRole, Main: nodeMain} }

const nodeRole = "node"

// errRecord is the harness's failure, where any other is the system's.
var errRecord = errors.New("record events")

// process is a node as it sees itself.
type process struct {
	orders *json.Decoder
	events *os.File
	lines  []byte // recorded, not yet written
	atExit []func()
	meal   *counter.Meal

	mu   sync.Mutex
	news *json.Encoder
}

func nodeMain() error {
	// The reaper ends all nodes at once. None should go first for losing the harness.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	p := &process{
		orders: json.NewDecoder(inherit(ordersFD, "orders")),
		news:   json.NewEncoder(inherit(newsFD, "news")),
		events: inherit(eventsFD, "events"),
	}
	restoreProcs()
	loop, member, err := p.begin()
	if err == nil {
		go p.obey(loop, member)
		<-loop.Done()
		err = loop.Err()
	}
	switch {
	case errors.Is(err, trial.ErrInput):
		p.tell(news{Input: err.Error()})
	case member == nil || errors.Is(err, errRecord):
		p.tell(news{Broke: err.Error()})
	default:
		p.tell(news{Failed: err.Error()})
	}
	for _, f := range p.atExit {
		proc.KillDescendants()
		f()
	}
	return err
}

// usersProcs carries the user's GOMAXPROCS past the node's own, to a program that it starts.
const usersProcs = "CHAOS_USERS_GOMAXPROCS"

func restoreProcs() {
	_ = os.Unsetenv("GOMAXPROCS")
	if users := os.Getenv(usersProcs); users != "" {
		_ = os.Setenv("GOMAXPROCS", users)
	}
	_ = os.Unsetenv(usersProcs)
}

// inherit keeps the file from the node's own children, and off a thread of its own.
func inherit(fd int, name string) *os.File {
	syscall.CloseOnExec(fd)
	if fd == ordersFD {
		_ = syscall.SetNonblock(fd, true)
	}
	return os.NewFile(uintptr(fd), name)
}

// begin returns no member if the harness's part failed.
func (p *process) begin() (*host.Loop, *trial.Member, error) {
	s := p.next().Setup
	t, err := systems.Resolve(s.Plan)
	if err != nil {
		return nil, nil, err
	}
	socket := inherit(listenerFD, "listener")
	listener, err := net.FileListener(socket)
	if err := errors.Join(err, socket.Close()); err != nil {
		return nil, nil, err
	}
	encoder := history.NewEncoder(t.Graph.Names)
	member := t.NewMember(s.Self, s.Incarnation,
		func(e history.Event) { p.lines = encoder.Append(p.lines, e, history.Note{}) },
		func(r trial.Report) {
			// A fault may follow at once, so the meal must be on record first.
			if p.commit() == nil {
				p.tell(news{Report: r})
			}
		})
	if err := p.connect(t, s); err != nil {
		return nil, member, err
	}
	p.tell(news{Ready: true})
	origin := p.next().Start.Origin
	time.Sleep(origin - clock.Now())

	network := host.Network{Listener: listener, Group: s.Group, Origin: origin, Commit: p.commit}
	network.Dial = func(ctx context.Context, peer history.Node) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", s.Peers[peer])
	}
	loop, err := host.Start(member.Node, network, func(l *host.Loop) error {
		member.Loop = l
		return member.Start()
	})
	return loop, member, err
}

func (p *process) connect(t *trial.Trial, s *setup) (err error) {
	if t.System.Connect != nil {
		t.System.Build, err = t.System.Connect(trial.Site{
			Trial: t, Self: s.Self, Restarted: s.Incarnation != host.First, Servers: s.Servers,
			Await:  func(missing string) { p.tell(news{Await: missing}) },
			AtExit: func(f func()) { p.atExit = append(p.atExit, f) },
		})
	}
	if t.Counts() {
		t.System.Build = p.withCounter(t.System.Build)
	}
	return err
}

func (p *process) obey(loop *host.Loop, member *trial.Member) {
	for {
		if o := p.next(); o.Counter != nil {
			_ = loop.Do(func() { p.meal.Hear(*o.Counter) })
		} else {
			_ = loop.Do(func() { member.Node.Fail(member.Obey(o.Command)) })
		}
	}
}

func (p *process) next() (o order) {
	if p.orders.Decode(&o) != nil {
		time.Sleep(time.Second) // the reaper should come first
		_ = syscall.Kill(0, syscall.SIGKILL)
	}
	return o
}

// commit needs no sync: SIGKILL spares what the kernel has.
func (p *process) commit() error {
	if len(p.lines) == 0 {
		return nil
	}
	n, err := p.events.Write(p.lines)
	if p.lines = p.lines[:copy(p.lines, p.lines[n:])]; err != nil {
		return fmt.Errorf("%w: %w", errRecord, err)
	}
	return nil
}

func (p *process) tell(n news) {
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = p.news.Encode(n)
}
