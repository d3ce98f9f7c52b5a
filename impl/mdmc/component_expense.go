package mdmc

import (
	"fmt"
	"time"

	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/impl/internal/expense"
)

var expenseFactory = Factory{
	Entry: names.Entry{Name: "expense", Param: "BOUND", About: "polls a state less often while it stays the same, and sees a change within BOUND (10 polls)"},
	Check: func(_ Spec, param string) error {
		_, err := pollLimits(time.Second, param)
		return err
	},
	New: newExpense,
}

func pollLimits(poll time.Duration, param string) (_ expense.Limits, err error) {
	bound := 10 * poll
	if param != "" {
		bound, err = names.Duration(param, 10*time.Millisecond, 24*time.Hour)
	}
	return expense.Limits{Least: min(poll, bound/2), Bound: bound}, err
}

func newExpense(s *Site) (Protocol, error) {
	var polled *proxy // the last, whose state templates see
	for _, p := range s.group.sidecar.proxies {
		if p.Target == s.Targets[0] && p.State != "" {
			polled = p
		}
	}
	if polled == nil {
		return idle("this sidecar polls no state"), nil
	}
	limits, err := pollLimits(polled.Poll, s.Param)
	if err != nil {
		return Protocol{}, err
	}
	poller := expense.New(s.Component, expense.Config{Limits: limits, Poll: polled.poll})
	polled.pacers++
	return Protocol{
		Witness: poller.Witness,
		Detail: func() string {
			now := poller.Status()
			return fmt.Sprintf("every %v, within %v; polls %d, changes %d", names.Short(now.Interval), now.Bound, now.Polls, now.Hits)
		},
		Close: func() { polled.pacers-- },
	}, nil
}

// idle is the protocol of a member that has no part to play.
func idle(why string) Protocol {
	return Protocol{Witness: func() bool { return false }, Detail: func() string { return "idle: " + why }}
}
