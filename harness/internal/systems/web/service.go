package web

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/dining-chaos/chaos/analysis/clock"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness/internal/proc"
	"github.com/dining-chaos/chaos/harness/internal/systems/web/consumer"
	"github.com/dining-chaos/chaos/harness/internal/systems/web/resource"
	"github.com/dining-chaos/chaos/impl/guarded"
)

// A service's process gets its setup as an argument, and inherits the node's
// events file. Its first line of output is its address, if it has one, and says that
// it is ready. Its first line of input is the origin of the run's clock. Each
// later one asks a consumer for a slow use, which it answers with a line from inside that use.
const eventsFD = 3

type setup struct {
	Name      string
	Number    int
	Seed      uint64
	Pace      time.Duration // a consumer's mean think time, or the length of a use
	Keys      int           // of each exclusive resource; 0 for none
	Resources []consumer.Resource
}

// service is a consumer's or a resource's process, as its node sees it.
type service struct {
	cmd    *exec.Cmd
	addr   string
	input  io.Writer
	output *bufio.Scanner
	ended  chan error
}

func startService(role proc.Role, events *os.File, config setup) (*service, error) {
	text, _ := json.Marshal(config)
	cmd, err := role.Command(string(text))
	if err != nil {
		return nil, err
	}
	cmd.Env, cmd.Stderr, cmd.ExtraFiles = append(os.Environ(), "GOMAXPROCS=1"), os.Stderr, []*os.File{events}
	input, inErr := cmd.StdinPipe()
	output, outErr := cmd.StdoutPipe()
	if err := cmp.Or(inErr, outErr, cmd.Start()); err != nil {
		return nil, err
	}
	s := &service{cmd: cmd, input: input, output: bufio.NewScanner(output), ended: make(chan error, 1)}
	s.output.Scan() // if it has died instead, watch finds that
	s.addr = s.output.Text()
	return s, nil
}

func (s *service) tell(d time.Duration) { fmt.Fprintln(s.input, int64(d)) }

// watch calls inside for each slow use, until the process ends.
func (s *service) watch(inside func()) {
	for s.output.Scan() {
		inside()
	}
	s.ended <- s.cmd.Wait()
}

// stop lets the service finish its calls.
func (s *service) stop() error {
	_ = s.cmd.Process.Signal(syscall.SIGTERM)
	return <-s.ended
}

// child is a service's process as it sees itself.
type child struct {
	setup
	events *os.File
	origin time.Duration
}

var (
	consumerRole = newRole("http-consumer", (*child).consume)
	resourceRole = newRole("http-resource", (*child).serve)
)

func newRole(name string, main func(*child, context.Context) error) proc.Role {
	return proc.NewRole(name, func() error {
		ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
		defer stop()
		c := &child{events: os.NewFile(eventsFD, "events")}
		if err := json.Unmarshal([]byte(os.Args[2]), &c.setup); err != nil {
			return err
		}
		return main(c, ctx)
	})
}

// ready returns when the node joins the run.
func (c *child) ready(addr string) error {
	fmt.Println(addr)
	_, err := fmt.Scanln(&c.origin)
	return err
}

func (c *child) now() time.Duration { return clock.Now() - c.origin }

func (c *child) consume(ctx context.Context) error {
	if err := c.ready(""); err != nil {
		return err
	}
	slow := make(chan time.Duration, 1)
	go func() {
		for {
			var work time.Duration
			if _, err := fmt.Scanln(&work); err != nil {
				return
			}
			slow <- work
		}
	}()
	client := consumer.Consumer{
		Name: c.Name, Number: c.Number, Resources: c.Resources, Keys: c.Keys, Think: c.Pace, Now: c.now, Log: c.events,
		Rand: guarded.Stream(c.Seed, "calls", history.Node(c.Number)), Slow: slow, Inside: func() { fmt.Println("inside") },
	}
	return client.Run(ctx)
}

func (c *child) serve(ctx context.Context) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	if err := c.ready(listener.Addr().String()); err != nil {
		return err
	}
	server := http.Server{Handler: &resource.Resource{Number: c.Number, Keys: c.Keys, Work: c.Pace, Now: c.now, Log: c.events}}
	go func() { _ = server.Serve(listener) }()
	<-ctx.Done()
	return server.Shutdown(context.Background())
}
