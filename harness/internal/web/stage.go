package web

import (
	"syscall"
	"time"

	"github.com/dining-chaos/chaos/analysis/clock"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/nemesis/proxy"
)

func (r *run) post(call func()) {
	select {
	case r.calls <- call:
	case <-r.ctx.Done():
	}
}

// note records an event from another goroutine.
func (r *run) note(e history.Event, note history.Note) {
	e.T = r.Now()
	r.post(func() { r.Record(e, note) })
}

func (r *run) Now() time.Duration { return clock.Now() - r.origin }

func (r *run) At(t time.Duration, f func()) { time.AfterFunc(t-r.Now(), func() { r.post(f) }) }

func (r *run) Record(e history.Event, note history.Note) {
	_, err := r.events.Write(r.encoder.Append(nil, e, note))
	r.fail(err)
}

func (r *run) Kill(n history.Node)   { r.consumers[n].kill() }
func (r *run) Pause(n history.Node)  { r.consumers[n].signal(syscall.SIGSTOP) }
func (r *run) Resume(n history.Node) { r.consumers[n].signal(syscall.SIGCONT) }

func (r *run) Start(n history.Node, _ bool) {
	r.launchPair(r.consumers[n])
	r.join(r.consumers[n])
}

func (r *run) Shape(from, to history.Node, s proxy.State) { r.proxy.Set(from, to, s) }
func (r *run) Reset(a, b history.Node)                    { r.proxy.Reset(a, b) }

// Hold asks for one slow use: the resource, not the consumer, decides when a use ends.
func (r *run) Hold(n history.Node) {
	if c := r.consumers[n].app.child; c != nil {
		c.tell(slowUse)
	}
}

func (r *run) Unhold(history.Node)  {}
func (r *run) Leader() history.Node { return history.Nobody }
