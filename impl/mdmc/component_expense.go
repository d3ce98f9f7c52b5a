package mdmc

import (
	"fmt"
	"time"

	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/impl/internal/expense"
	"github.com/dining-chaos/chaos/impl/mdmc/internal/agreement"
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
	var polled *frontend // the last, whose state templates see
	for _, p := range s.sidecar.proxies {
		if p.config.Target == s.Targets[0] && p.config.State != "" {
			polled = p
		}
	}
	if polled == nil {
		return idle("this sidecar polls no state"), nil
	}
	limits, err := pollLimits(polled.config.Poll, s.Param)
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
	p := agreement.Idle(why)
	return Protocol{Witness: p.Witness, Detail: p.Detail}
}
