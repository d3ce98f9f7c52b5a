package swap

import "github.com/dining-chaos/chaos/analysis/history"

// Queue carries out swaps, in order. Where every member is given the same
// ones, the first that is not suspected initiates each, and another takes over
// if it crashes. It counts epochs itself, so nothing else may swap its slots.
type Queue struct {
	s        *Switch
	requests []request
	epochs   [slots]uint64
}

type request struct {
	Choice
	epoch uint64
	local bool // the other members may not have it, so this node initiates it
	done  func()
}

// NewQueue adds a queue's actions to a switch.
func NewQueue(s *Switch) *Queue {
	q := &Queue{s: s}
	s.Async("initiate the next swap",
		func() bool {
			return len(q.requests) > 0 && s.Ready() && !q.decided() && (q.requests[0].local || s.First())
		},
		func() { s.Swap(q.requests[0].Choice, func(error) {}) }) // a rollback leaves the request queued, to be tried again
	s.Async("see a swap in force", func() bool { return len(q.requests) > 0 && s.Active() && q.decided() }, func() {
		done := q.requests[0].done
		q.requests = q.requests[1:]
		done()
	})
	return q
}

// Add queues a swap that every member is given, and calls done once it is in force here.
func (q *Queue) Add(c Choice, done func()) error { return q.add(request{Choice: c, done: done}) }

// AddLocal queues a swap that the other members may not know of.
func (q *Queue) AddLocal(c Choice) error {
	return q.add(request{Choice: c, local: true, done: func() {}})
}

func (q *Queue) add(w request) error {
	if err := q.s.config.Parts.Check(w.Choice); err != nil {
		return err
	}
	q.epochs[w.Slot]++
	w.epoch = q.epochs[w.Slot]
	q.requests = append(q.requests, w)
	q.s.record(history.SwapAsk, w.epoch, int(w.Slot))
	return nil
}

func (q *Queue) decided() bool { return q.s.setting[q.requests[0].Slot].Epoch >= q.requests[0].epoch }
