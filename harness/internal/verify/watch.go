package verify

import (
	"context"
	"fmt"
	"runtime/metrics"
	"sync"
	"time"
)

// Stage is what a search is doing.
type Stage string

// The stages, in order.
const (
	Searching     Stage = "searching"
	Auditing      Stage = "auditing the fingerprints"
	FindingCycles Stage = "looking for cycles"
)

// Progress is how far a search has come.
type Progress struct {
	Stage  Stage
	States int64
	// Depth is the number of moves up to which every run has been checked.
	Depth int
}

// limit says why a search had to stop before its end.
type limit string

func (l limit) Error() string { return string(l) }

// watch reports progress, and stops a search at its limits. It is safe for concurrent use.
type watch struct {
	ctx   context.Context
	opts  Options
	began time.Time

	mu       sync.Mutex
	reported time.Time
}

func (w *watch) check(now Progress) error {
	const every = 200 * time.Millisecond
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.opts.Progress != nil && time.Since(w.reported) >= every {
		w.reported = time.Now()
		w.opts.Progress(now)
	}
	switch {
	case w.ctx.Err() != nil:
		return limit("it was interrupted")
	case w.opts.Time > 0 && time.Since(w.began) > w.opts.Time:
		return limit(fmt.Sprintf("it reached its limit of %v; --time raises that", w.opts.Time))
	case w.opts.Memory > 0 && memoryInUse() > w.opts.Memory:
		return limit(fmt.Sprintf("it reached its limit of %d MiB; --memory raises that", w.opts.Memory>>20))
	case now.States > mostStates:
		return limit("it has as many states as it can number")
	}
	return nil
}

// grace is how long a search may take to notice that it must stop.
var grace = 10 * time.Second

// await runs a search, and reports false if that went on past its end. No step can be stopped from outside, so it is then left running.
func (w *watch) await(search func()) (returned bool) {
	done, ctx := make(chan struct{}), w.ctx
	go func() {
		defer close(done)
		search()
	}()
	if w.opts.Time > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, w.opts.Time)
		defer cancel()
	}
	select {
	case <-done:
		return true
	case <-ctx.Done():
	}
	select {
	case <-done:
		return true
	case <-time.After(grace):
		return false
	}
}

func memoryInUse() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}
