package web

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness/internal/parts"
	"github.com/dining-chaos/chaos/harness/internal/proc"
)

// child is a running process.
type child struct {
	*proc.Child
	orders  *json.Encoder
	log     string
	ready   bool
	leaving bool
}

func (c *child) tell(order any) { _ = c.orders.Encode(order) } // its death is heard of anyway

func (r *run) launchPair(pr *pair) {
	r.fail(cmp.Or(r.launch(pr, &pr.sidecar, sidecarRole, pr.name+"-sidecar"), r.launch(pr, &pr.app, pr.role, pr.name)))
}

// launch starts a process, which waits to be told the origin.
func (r *run) launch(pr *pair, p *part, role, name string) error {
	cmd, err := proc.Self(role, name)
	if err != nil {
		return err
	}
	c := &child{log: filepath.Join(r.logs, name+".log")}
	log, logErr := os.OpenFile(c.log, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	events, eventsErr := parts.Open(r.logs, r.parts)
	news, theirNews, newsErr := os.Pipe()
	orders, ordersErr := cmd.StdinPipe()
	defer func() { _, _, _ = log.Close(), events.Close(), theirNews.Close() }()
	r.parts++
	cmd.Env = append(os.Environ(), "GOMAXPROCS=1")
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = theirNews, log, append([]*os.File{events}, p.listeners...)
	if err = cmp.Or(logErr, eventsErr, newsErr, ordersErr); err == nil {
		c.Child, err = r.reaper.Start(cmd)
	}
	if err != nil {
		_ = news.Close()
		return fmt.Errorf("start %s: %w", name, err)
	}
	p.child, c.orders = c, json.NewEncoder(orders)
	c.tell(p.setup)
	r.workers.Go(func() {
		defer news.Close()
		for lines := bufio.NewScanner(news); lines.Scan(); {
			text := lines.Text()
			r.post(func() { r.hear(p, c, text) })
		}
		<-c.Done()
		r.post(func() { r.ended(pr, p, c, name) })
	})
	return nil
}

func (r *run) hear(p *part, c *child, news string) {
	if c.ready = true; news == insideNews && p.child == c && p.Number < r.trial.Plan.Nodes {
		r.conductor.Holding(history.Node(p.Number))
	}
}

// ended takes the end of a process. A consumer leaves before its sidecar, and a resource after.
func (r *run) ended(pr *pair, p *part, c *child, name string) {
	if p.child != c { // killed on purpose
		return
	}
	if p.child = nil; c.leaving && c.Exit() == "exit status 0" {
		r.dismiss(pr)
		return
	}
	cause := fmt.Sprintf("the process of %s ended: %s; its last lines of stderr:\n%s", name, c.Exit(), proc.Tail(c.log))
	if pr.role != consumerRole || r.conductor == nil {
		r.fail(errors.New(cause))
		return
	}
	n := history.Node(pr.app.Number)
	r.Record(history.Event{T: r.Now(), Kind: history.Crash, Node: n, Flags: history.Unplanned}, history.Note{Cause: cause})
	if r.Kill(n); pr.app.Number < r.trial.Plan.Nodes {
		r.conductor.Died(n)
	}
}

// dismiss asks the next process of a pair to stop.
func (r *run) dismiss(pr *pair) {
	next := cmp.Or(pr.app.child, pr.sidecar.child)
	if pr.role == resourceRole {
		next = cmp.Or(pr.sidecar.child, pr.app.child)
	}
	if next == nil {
		pr.close()
		return
	}
	next.leaving = true
	next.Signal(syscall.SIGTERM)
}

// children yields a pair's running processes, the sidecar first.
func (pr *pair) children(yield func(*child) bool) {
	for _, c := range []*child{pr.sidecar.child, pr.app.child} {
		if c != nil && !yield(c) {
			return
		}
	}
}

func (pr *pair) signal(sig syscall.Signal) {
	for c := range pr.children {
		c.Signal(sig)
	}
}

func (pr *pair) kill() {
	// Both stop first, or the consumer would record its sidecar's death as a failed call.
	pr.signal(syscall.SIGSTOP)
	for c := range pr.children {
		c.Kill()
	}
	pr.sidecar.child, pr.app.child = nil, nil
}
