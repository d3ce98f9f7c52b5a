package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/dining-chaos/chaos/analysis/clock"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness/internal/parts"
	"github.com/dining-chaos/chaos/harness/internal/proc"
	"github.com/dining-chaos/chaos/harness/internal/stall"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/nemesis"
	"github.com/dining-chaos/chaos/nemesis/proxy"
)

const (
	// slowUse is long enough for a fault to land inside it, and shorter than a detector's timeout.
	slowUse = 100 * time.Millisecond
	// notice is how long a resource stays after its consumers have stopped choosing it.
	notice = 300 * time.Millisecond
)

// run is the harness's side of a run, and a nemesis.Stage. One goroutine does
// all its work; the others post calls to it.
type run struct {
	layout
	conductor *nemesis.Conductor // nil until the clock starts
	reaper    *proc.Reaper
	proxy     *proxy.Proxy
	logs      string
	events    *os.File
	encoder   *history.Encoder
	parts     history.Node // how many there are
	origin    time.Duration

	calls   chan func()
	ctx     context.Context // ends with the run
	stop    context.CancelFunc
	workers sync.WaitGroup
	failure error
}

// Run is a trial.Runtime.
func Run(ctx context.Context, t *trial.Trial, space trial.Workspace) (_ *history.History, err error) {
	r := &run{layout: layout{trial: t}, logs: space.Logs, encoder: history.NewEncoder(t.Header.Nodes), calls: make(chan func(), 64)}
	if r.reaper, err = proc.StartReaper(); err != nil {
		return nil, err
	}
	defer r.reaper.Close()
	scratch, err := r.reaper.TempDir()
	if err != nil {
		return nil, err
	}
	r.logs = cmp.Or(r.logs, scratch)
	if r.events, err = parts.CreateOwn(r.logs); err != nil {
		return nil, err
	}
	r.play(ctx, scratch, space.Progress)
	if err := errors.Join(r.failure, r.proxy.Err(), r.events.Close()); err != nil {
		return nil, err
	}
	return parts.Salvage(r.logs)
}

func (r *run) play(ctx context.Context, scratch string, progress func(trial.Progress)) {
	p := r.trial.Plan
	r.ctx, r.stop = context.WithCancel(context.Background())
	r.proxy, r.origin = proxy.New(*p.Latency, *p.Seed), clock.Now()
	defer r.tearDown()
	_, err := r.events.Write(r.encoder.AppendHeader(nil, r.trial.Header))
	if r.fail(cmp.Or(err, r.build(scratch), r.route())); r.failure != nil {
		return
	}
	// Late joiners start now too, and wait: a slow start must not shift the run.
	for _, pr := range r.all() {
		r.launchPair(pr)
	}
	r.At(p.StartTimeout, func() {
		if r.conductor == nil {
			r.fail(fmt.Errorf("the processes were not ready after %v", p.StartTimeout))
		}
	})
	for r.ctx.Err() == nil {
		select {
		case <-ctx.Done():
			r.finish(history.Interrupted)
		case call := <-r.calls:
			if call(); r.conductor == nil && r.ready() {
				r.begin(progress)
			}
		}
	}
}

// route sends the traffic between the nodes' sidecars through the proxy.
func (r *run) route() error {
	if p := r.trial.Plan; *p.Latency == 0 && !slices.ContainsFunc(p.Faults, nemesis.Fault.Network) {
		return nil
	}
	for _, link := range r.trial.Cast.Links {
		for _, d := range [2]history.Edge{link, {link[1], link[0]}} {
			to := r.consumers[d[1]].sidecar.PeerListen
			address, err := r.proxy.Route(d[0], d[1], to)
			if err != nil {
				return err
			}
			r.consumers[d[0]].sidecar.Routes[to] = address
		}
	}
	return nil
}

func (r *run) ready() bool {
	for _, pr := range r.all() {
		if pr.app.child == nil || pr.sidecar.child == nil || !pr.app.child.ready || !pr.sidecar.child.ready {
			return false
		}
	}
	return true
}

func (r *run) begin(progress func(trial.Progress)) {
	p := r.trial.Plan
	r.origin = clock.Now()
	r.conductor = nemesis.Conduct(p.Faults, r.trial.Cast, p.Duration, *p.Seed, r, r)
	for _, pr := range r.all() {
		if pr.from == 0 {
			r.join(pr)
		} else {
			r.At(pr.from, func() { r.join(pr) })
		}
		if pr.until < p.Length() {
			r.At(pr.until, func() { r.leave(pr) })
		}
	}
	r.At(p.Length(), func() { r.finish(history.End) })
	r.workers.Go(r.operate)
	r.workers.Go(func() {
		stall.Watch(r.ctx.Done(), func(span time.Duration, cause string) {
			r.note(history.Event{Kind: history.Stall}.WithValue(int64(span)), history.Note{Cause: cause})
		})
	})
	if progress != nil {
		r.report(progress)
	}
}

func (r *run) report(progress func(trial.Progress)) {
	progress(trial.Progress{Elapsed: r.Now(), Length: r.trial.Plan.Length(), Phase: "running", Faults: r.conductor.Active()})
	r.At(r.Now()+trial.ProgressEvery, func() { r.report(progress) })
}

func (r *run) join(pr *pair) {
	if pr.role == resourceRole {
		r.Record(history.Event{T: r.Now(), Kind: history.ResourceUp}.WithValue(int64(pr.app.Number)), history.Note{Kind: pr.kind})
	}
	for c := range pr.children {
		c.tell(r.origin)
	}
}

func (r *run) leave(pr *pair) {
	if pr.role == consumerRole {
		r.dismiss(pr)
		return
	}
	r.At(r.Now()+notice, func() {
		r.Record(history.Event{T: r.Now(), Kind: history.ResourceDown}.WithValue(int64(pr.app.Number)), history.Note{})
		r.dismiss(pr)
	})
}

func (r *run) finish(kind history.Kind) {
	e := history.Event{Kind: kind}
	if r.conductor != nil {
		e.T = r.Now()
	}
	r.Record(e, history.Note{})
	r.stop()
}

func (r *run) fail(err error) {
	if err != nil {
		r.failure = cmp.Or(r.failure, err)
		r.stop()
	}
}

func (r *run) tearDown() {
	r.stop()
	for _, pr := range r.all() {
		pr.signal(syscall.SIGSTOP)
	}
	for _, pr := range r.all() {
		pr.kill()
		pr.close()
	}
	r.workers.Wait()
	r.proxy.Close()
}
