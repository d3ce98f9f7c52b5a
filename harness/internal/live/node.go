package live

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"os/signal"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/dining-chaos/chaos/analysis/clock"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness/internal/counter"
	"github.com/dining-chaos/chaos/harness/internal/external"
	"github.com/dining-chaos/chaos/harness/internal/proc"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/harness/system"
	"github.com/dining-chaos/chaos/impl/host"
)

var nodeRole = proc.NewRole("node", nodeMain)

// process is a node as it sees itself.
type process struct {
	commands *json.Decoder
	events   *os.File
	lines    []byte // recorded, not yet written
	meal     *counter.Meal
	self     *system.Process

	silent       atomic.Bool                     // it has been terminated, and records and reports nothing more
	programEnded atomic.Pointer[<-chan struct{}] // set once its program is being terminated

	mu      sync.Mutex
	replies *json.Encoder
}

func nodeMain() error {
	// Ignore SIGHUP: if the harness dies, the reaper ends all nodes at once, so none records another's death.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	p := &process{
		commands: json.NewDecoder(inherit(commandsFD, "commands")),
		replies:  json.NewEncoder(inherit(repliesFD, "replies")),
		events:   inherit(eventsFD, "events"),
	}
	restoreProcs()
	log.SetFlags(0) // the harness puts the time before each line
	loop, member, err := p.begin()
	if err == nil {
		go p.executeAll(loop, member)
		<-loop.Done()
		err = loop.Err()
		p.awaitProgram()
	}
	switch {
	case errors.Is(err, external.ErrLateTopology):
		p.send(fromNode{Input: err.Error() + "; raise --start-timeout, half of which is the wait for that answer"})
	case errors.Is(err, trial.ErrInput):
		p.send(fromNode{Input: err.Error()})
	case member == nil || errors.Is(err, proc.ErrHarness):
		p.send(fromNode{Broke: err.Error()})
	default:
		p.send(fromNode{Failed: err.Error()})
	}
	proc.KillDescendants()
	if p.programEnded.Load() != nil { // as it was asked to, so its log needs no error
		return nil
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
	if fd == commandsFD {
		_ = syscall.SetNonblock(fd, true)
	}
	return os.NewFile(uintptr(fd), name)
}

// begin returns no member if the harness's part failed.
func (p *process) begin() (*host.Loop, *trial.Member, error) {
	s := p.next().Setup
	t, err := resolveAgain(s.Plan)
	if err != nil {
		return nil, nil, err
	}
	self, links, err := p.describe(t, s)
	if err != nil {
		return nil, nil, err
	}
	p.self = self
	encoder := history.NewEncoder(t.Header)
	member := t.NewMember(s.Self, s.Incarnation,
		func(e history.Event) { p.lines = encoder.Append(p.lines, e, history.Note{}) },
		func(r trial.Report) {
			// A fault may follow at once, so the meal must be on record first.
			if p.commit() == nil {
				p.send(fromNode{Report: r})
			}
		})
	member.RecordMessages(func(e history.Event, note history.Note) { p.lines = encoder.Append(p.lines, e, note) })
	if s.Daemon != nil {
		t.System.Connect = func(*system.Process) (func(*system.Node) error, error) { return p.connectDaemon(t, s.Daemon) }
	}
	if t.System.Connect != nil {
		if t.System.Build, err = t.System.Connect(self); err != nil {
			return nil, member, err
		}
	}
	if err := t.CheckSupport(self.Supports); err != nil {
		return nil, member, err
	}
	if t.Counts() {
		t.System.Build = p.withCounter(t.System.Build)
	}
	p.send(fromNode{Ready: true, Supports: self.Supports})
	self.Origin = p.next().Start.Origin
	time.Sleep(self.Origin - clock.Now())
	network := host.Network{Listener: links, Group: s.Group, Origin: self.Origin, Commit: p.commit}
	network.Dial = func(ctx context.Context, peer history.Node) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", s.Peers[peer])
	}
	loop, err := host.Start(member.Host, network, func(l *host.Loop) error {
		member.Loop = l
		return member.Start()
	})
	return loop, member, err
}

// describe returns the process as its system sees it, and the listener for the links of the node's program.
func (p *process) describe(t *trial.Trial, s *setup) (_ *system.Process, links net.Listener, err error) {
	self := &system.Process{
		Run: &t.Run, Self: s.Self, Restarted: s.Incarnation != host.First, Dir: s.Dir, Servers: s.Servers,
		Services: s.Services, Addrs: s.Addrs, Dial: s.dial, Events: p.events, Supports: t.System.Supports,
		Await: func(missing string) { p.send(fromNode{Await: missing}) },
	}
	for i := range max(t.System.Sockets, 1) {
		socket := inherit(firstListenerFD+i, "listener")
		listener, err := net.FileListener(socket)
		if err := errors.Join(err, socket.Close()); err != nil {
			return nil, nil, err
		}
		self.Listeners = append(self.Listeners, listener)
	}
	if t.System.Sockets == 0 {
		links, self.Listeners = self.Listeners[0], nil
	} else {
		links, err = net.Listen("tcp", proc.Loopback(0)) // the system has the real ones, and nobody dials this
	}
	return self, links, err
}

// dial goes through the proxy to a peer's first listener.
func (s *setup) dial(ctx context.Context, addr string) (net.Conn, error) {
	peer := slices.IndexFunc(s.Addrs, func(addrs []string) bool { return addrs[0] == addr })
	return new(net.Dialer).DialContext(ctx, "tcp", cmp.Or(s.Peers[history.Node(peer)], addr))
}

func (p *process) executeAll(loop *host.Loop, member *trial.Member) {
	for {
		switch o := p.next(); {
		case o.Counter != nil:
			_ = loop.Do(func() { p.meal.Receive(*o.Counter) })
		case o.Terminate:
			p.prepareForSignal(loop)
		default:
			_ = loop.Do(func() { member.Host.Fail(member.Execute(o.Command)) })
		}
	}
}

func (p *process) next() (o toNode) {
	if p.commands.Decode(&o) != nil {
		time.Sleep(time.Second) // the reaper should come first
		_ = syscall.Kill(0, syscall.SIGKILL)
	}
	return o
}

// commit needs no sync: SIGKILL spares what the kernel has.
func (p *process) commit() error {
	if len(p.lines) == 0 || p.silent.Load() {
		p.lines = p.lines[:0]
		return nil
	}
	n, err := p.events.Write(p.lines)
	p.lines = p.lines[:copy(p.lines, p.lines[n:])]
	if err != nil {
		return proc.Trouble(fmt.Errorf("record events: %w", err))
	}
	return nil
}

func (p *process) send(n fromNode) {
	if p.silent.Load() && n.Signal == nil && !n.final() {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = p.replies.Encode(n)
}
