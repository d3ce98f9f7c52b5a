package swap

import "github.com/dining-chaos/chaos/analysis/history"

// Queue sees swaps through, in order. Where every member is given the same
// ones, the first that is not suspected initiates each, and another takes over
// if it crashes. It counts epochs itself, so nothing else may swap its slots.
type Queue struct {
	s      *Switch
	wishes []wish
	epochs [slots]uint64
}

type wish struct {
	Choice
	epoch uint64
	alone bool
	done  func()
}

// NewQueue adds a queue's actions to a switch.
func NewQueue(s *Switch) *Queue {
	q := &Queue{s: s}
	s.Async("initiate the next swap",
		func() bool { return len(q.wishes) > 0 && s.Ready() && !q.decided() && (q.wishes[0].alone || s.First()) },
		func() { s.Swap(q.wishes[0].Choice, func(error) {}) }) // a rollback leaves the wish, to be tried again
	s.Async("see a swap in force", func() bool { return len(q.wishes) > 0 && s.Active() && q.decided() }, func() {
		done := q.wishes[0].done
		q.wishes = q.wishes[1:]
		done()
	})
	return q
}

// Add queues a swap that every member is given, and calls done once it is in force here.
func (q *Queue) Add(c Choice, done func()) error { return q.add(wish{Choice: c, done: done}) }

// Insist queues a swap that the other members may not know of.
func (q *Queue) Insist(c Choice) error { return q.add(wish{Choice: c, alone: true, done: func() {}}) }

func (q *Queue) add(w wish) error {
	if err := q.s.config.Parts.Check(w.Choice); err != nil {
		return err
	}
	q.epochs[w.Slot]++
	w.epoch = q.epochs[w.Slot]
	q.wishes = append(q.wishes, w)
	q.s.record(history.SwapAsk, w.epoch, int(w.Slot))
	return nil
}

func (q *Queue) decided() bool { return q.s.setting[q.wishes[0].Slot].Epoch >= q.wishes[0].epoch }
