// Package pool makes live runs side by side. They mostly wait, so it starts another while the processors have time to spare.
package pool

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dining-chaos/chaos/harness/internal/stall"
)

const (
	mostBusy     = 0.6 // runs get busier once their faults are over
	mostStarting = 2
	busyWindow   = 2 * time.Second
	lookEvery    = 100 * time.Millisecond
	startEvery   = 700 * time.Millisecond // so that one run's load shows before the next starts
	// The next run may follow sooner if all are up, and the processors have just been mostly idle.
	startEveryOnceUp = 200 * time.Millisecond
	mostBusyOnceUp   = 0.4
)

// Pool says how many runs go at once. Its fields may be changed between runs, by a [Task]'s ended.
type Pool struct {
	Least, Most int  // up to Least are started however busy the machine is
	Fixed       bool // the user gave Most, so that many are started at once
	Peak        int  // the most that have run at once
}

// New returns a pool of that many jobs. For 0 it returns one whose bounds are given for each core.
func New(jobs, leastPerCore, mostPerCore int) *Pool {
	if jobs > 0 {
		return &Pool{Most: jobs, Fixed: true}
	}
	return &Pool{Least: leastPerCore * runtime.GOMAXPROCS(0), Most: mostPerCore * runtime.GOMAXPROCS(0)}
}

// Task makes one run, on a goroutine of its own. It calls started when the run's processes are all up.
// The pool calls what it returns on the goroutine of Run; if that returns false, the other runs are stopped and dropped.
type Task func(ctx context.Context, started func()) (ended func(hadCompany bool) (goOn bool))

type run struct {
	hadCompany bool
	ended      func(bool) bool
}

// Run takes tasks from next, which returns nil if it has none now. It returns when there is none and nothing runs, or when ctx ends.
func (p *Pool) Run(ctx context.Context, next func(running int) Task) {
	ctx, stop := context.WithCancel(ctx)
	ended, running := make(chan *run), map[*run]bool{}
	defer func() {
		stop()
		for range running {
			<-ended
		}
	}()
	var starting atomic.Int64
	var lastStart time.Time
	cpu, lately, ticks := stall.NewMeter(busyWindow), stall.NewMeter(startEveryOnceUp), time.Tick(lookEvery)
	for ctx.Err() == nil {
		busy, known := cpu.Busy()
		busyNow, _ := lately.Busy()
		due := time.Since(lastStart) > startEvery || time.Since(lastStart) > startEveryOnceUp && starting.Load() == 0 && busyNow < mostBusyOnceUp
		spare := due && (known && busy < mostBusy || !known && len(running) < runtime.GOMAXPROCS(0))
		room := p.Fixed || starting.Load() < mostStarting && (spare || len(running) < p.Least)
		if len(running) == 0 || len(running) < p.Most && room {
			if task := next(len(running)); task != nil {
				r := &run{hadCompany: len(running) > 0}
				for other := range running {
					other.hadCompany = true
				}
				running[r], lastStart, p.Peak = true, time.Now(), max(p.Peak, len(running)+1)
				starting.Add(1)
				go func() {
					started := sync.OnceFunc(func() { starting.Add(-1) })
					r.ended = task(ctx, started)
					started()
					ended <- r
				}()
			} else if len(running) == 0 {
				return
			}
		}
		select {
		case r := <-ended:
			delete(running, r)
			if ctx.Err() == nil && !r.ended(r.hadCompany) {
				return
			}
		case <-ticks:
		}
	}
}
