package live

import (
	"context"
	"slices"
	"sort"
	"syscall"
	"time"

	"github.com/dining-chaos/chaos/analysis/clock"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness/internal/daemon"
	"github.com/dining-chaos/chaos/harness/internal/proc"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/impl/host"
	"github.com/dining-chaos/chaos/nemesis/proxy"
)

type timer struct {
	at   time.Duration
	fire func()
}

// serve runs timers and posted calls until done holds or the run is over.
func (r *run) serve(ctx context.Context, done func() bool) {
	for !r.over && !done() {
		select {
		case <-ctx.Done():
			r.stop(history.Interrupted, "")
		case call := <-r.calls:
			call()
		case <-time.After(r.origin + r.timers[0].at - clock.Now()):
			first := r.timers[0]
			r.timers = r.timers[1:]
			first.fire()
		}
	}
}

func (r *run) post(call func()) {
	select {
	case r.calls <- call:
	case <-r.done:
	}
}

func (r *run) every(period time.Duration, f func()) {
	r.At(r.Now()+period, func() {
		f()
		r.every(period, f)
	})
}

func (r *run) Now() time.Duration { return max(clock.Now()-r.origin, 0) }

func (r *run) At(t time.Duration, f func()) {
	i := sort.Search(len(r.timers), func(i int) bool { return r.timers[i].at > t })
	r.timers = slices.Insert(r.timers, i, timer{t, f})
}

func (r *run) Record(e history.Event, note history.Note) { r.write(r.encoder.Append(nil, e, note)) }

func (r *run) Kill(n history.Node) {
	if s := r.server(n); s != nil {
		s.kill()
		s.leads = false
		r.sampleServer(s, daemon.Sample{})
		r.tellClaims()
		return
	}
	r.nodes[n].Kill()
	r.nodes[n] = nil
}

func (r *run) Start(n history.Node, wipe bool) {
	if s := r.server(n); s != nil {
		r.fail(r.launchServer(s, wipe))
		return
	}
	r.fail(r.launch(n, host.IncarnationAt(r.Now())))
	if r.nodes[n] != nil {
		r.nodes[n].send(toNode{Start: &start{r.origin}})
	}
}

func (r *run) Pause(n history.Node)  { r.setPaused(n, true, syscall.SIGSTOP) }
func (r *run) Resume(n history.Node) { r.setPaused(n, false, syscall.SIGCONT) }

func (r *run) setPaused(n history.Node, paused bool, signal syscall.Signal) {
	if m := r.machines[n]; m != nil {
		m.paused = paused
	}
	if r.daemon(n) != nil { // the node must see what its daemon does first on waking
		r.process(n).SignalDescendants(signal)
	} else {
		r.process(n).Signal(signal)
	}
}

// process is nil while the node or server is down.
func (r *run) process(n history.Node) *proc.Child {
	if s := r.server(n); s != nil {
		return s.process.Load()
	}
	if r.nodes[n] == nil {
		return nil
	}
	return r.nodes[n].Child
}

func (r *run) Send(n history.Node, c trial.Command) {
	if r.nodes[n] != nil { // its restart may have failed
		r.nodes[n].send(toNode{Command: c})
	}
}

func (r *run) Shape(from, to history.Node, s proxy.State) { r.network.shape(from, to, s) }
func (r *run) Reset(a, b history.Node)                    { r.network.Reset(a, b) }

func (r *run) Traffic(from, to history.Node) proxy.Traffic { return r.network.Traffic(from, to) }
