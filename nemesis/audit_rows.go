package nemesis

import (
	"errors"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
)

func init() {
	addRowsWithNoFault()
	addRowsOfNodes()
	addRowsOfTheNetwork()
	addRowsOfServers()
}

func addRowsWithNoFault() {
	addRow(Row{
		Entry: names.Entry{Name: "no-fault", About: "no fault"}, place: withNoFault, Unsized: true,
		Stage: func(Lock) ([]Staging, error) { return []Staging{{Load: 2 * time.Second, CalmTail: true}}, nil },
	})
	addRow(Row{
		Entry: names.Entry{Name: "long-hold", About: "long hold"}, place: withNoFault + 10,
		Stage: func(l Lock) ([]Staging, error) { // it takes a second renewal to show that renewals go on
			return []Staging{{Settings: []Setting{{"long-hold", (l.leaseOr2s() * 5 / 2).String()}}}}, nil
		},
	})
	addRow(Row{
		Entry: names.Entry{Name: "deadline", About: "acquire times out"}, place: withNoFault + 20,
		Advice: "When an acquire gives up, release the grant that may have crossed its deadline.",
		Stage: func(Lock) ([]Staging, error) {
			return []Staging{{Settings: []Setting{{"workload", "deadline"}}, Load: 4 * time.Second}}, nil
		},
	})
}

func addRowsOfNodes() {
	addRow(Row{
		Entry: names.Entry{Name: "holder-killed", About: "holder killed"}, place: ofAHolder,
		Advice: "The lock must come free without its holder's help: give it a lease, or tie it to a session. If it does expire, but after more than a minute, give that time as --lease.",
		Stage:  func(Lock) ([]Staging, error) { return oneRunEach(Fault{Kind: "crash", Target: Eater}) },
	})
	addRow(Row{
		Entry: names.Entry{Name: "holder-paused", About: "holder paused"}, place: ofAHolder + 10,
		Stage: func(l Lock) ([]Staging, error) {
			return oneRunEach(Fault{Kind: "pause", When: Expiry, For: l.leaseOr2s() * 3 / 2})
		},
	})
	addRow(Row{
		Entry: names.Entry{Name: "holder-cut-off", About: "holder cut off"}, place: ofAHolder + 20,
		Stage: func(l Lock) ([]Staging, error) {
			if l.Lease == 0 && l.answersKeepalives() {
				return nil, errKeepalives
			}
			return oneRunEach(Fault{Kind: "partition", When: Expiry, For: l.leaseOr2s()})
		},
	})
	addRow(Row{
		Entry: names.Entry{Name: "waiter-killed", About: "waiter killed"}, place: ofAWaiter,
		Advice: "A waiter's place in the queue must end with its session or its lease.",
		Stage:  func(Lock) ([]Staging, error) { return oneRunEach(Fault{Kind: "crash", Target: Waiter}) },
	})
	addRow(Row{
		Entry: names.Entry{Name: "waiter-cut-off", About: "waiter cut off"}, place: ofAWaiter + 10,
		Advice: "A waiter whose session has ended must ask again, and must not take its old place in the queue for a grant.",
		Stage: func(l Lock) ([]Staging, error) {
			cut := Fault{Kind: "partition", Target: Waiter, For: l.leaseOr2s() * 3 / 2}
			if l.HolderNeverReleases { // a follower's stale place in the queue shows only once the leader has gone
				return []Staging{{Faults: []Fault{cut, {Kind: "crash", Target: Eater, At: cut.For, AfterRecovery: true}}}}, nil
			}
			return oneRunEach(cut)
		},
	})
}

func addRowsOfTheNetwork() {
	addRow(Row{
		Entry: names.Entry{Name: "slow-network", About: "slow network"}, place: ofTheNetwork,
		Advice: "Count the lease from when its request was sent, and not from the reply.",
		Stage: func(l Lock) ([]Staging, error) {
			lease, length := l.leaseOr2s(), l.leaseOr2s()*3/2
			if l.Lease > 0 && !l.Renews { // the row long-hold says what a longer hold does
				length = lease / 2
			}
			return oneRunEach(Fault{Kind: "delay", Target: Eater, For: length, Delay: lease / 16, Jitter: lease / 32})
		},
	})
	addRow(Row{
		Entry: names.Entry{Name: "connection-reset", About: "connection reset"}, place: ofTheNetwork + 10,
		Advice: "Have the client connect again, and find out whether it still has the lock.",
		Stage: func(l Lock) ([]Staging, error) {
			reset := Staging{Faults: []Fault{{Kind: "reset", Target: Eater, For: 20 * time.Millisecond}}}
			if l.External && (l.Renews || l.Lease == 0) { // a holder that is told at the same moment as the server would race the next one
				reset.Faults[0].When = Unaware
				reset.Settings = []Setting{{"lease", l.leaseOr2s().String()}, {"exclusion", string(history.Lease)}}
			}
			return []Staging{reset}, nil
		},
	})
	addRow(Row{
		Entry: names.Entry{Name: "reply-lost", About: "reply lost"}, place: ofTheNetwork + 20,
		Advice: "A call whose reply was lost may have taken effect. Make it safe to repeat, with a token that is new for each hold.",
		Stage: func(l Lock) ([]Staging, error) {
			at := func(when Moment) Fault { // an idle session may send nothing for most of a lease
				return Fault{Kind: "lose-reply", When: when, For: time.Millisecond, Within: 5*time.Second + l.Lease}
			}
			if l.HolderNeverReleases && l.Renews {
				return oneRunEach(at(Renewal))
			} else if l.HolderNeverReleases {
				return nil, errors.New("a leader that never renews awaits no reply")
			}
			return oneRunEach(at(Grant), at(Release), at(Acquire))
		},
	})
}

func addRowsOfServers() {
	const (
		forgets = "Have the server write each grant to its disk, or to a majority, before it answers."
		leaks   = "A call that failed with its server may have left a grant or a place in the queue. Have the client remove that, and ask again at a server that answers."
	)
	addRow(Row{
		Entry: names.Entry{Name: "server-paused", About: "server paused"}, place: ofAServer,
		Stage: func(l Lock) ([]Staging, error) {
			// It ends just after the lease, so that a holder which stops at all late is still at work.
			return []Staging{l.underAnUnawareHolder(Fault{Kind: "pause", Target: AnyServer, For: l.leaseOr2s() * 11 / 10})}, nil
		},
	})
	addRow(Row{
		Entry: names.Entry{Name: "server-restarted", About: "server restarted"}, place: ofAServer + 10, Advice: forgets, StuckAdvice: leaks,
		Stage: func(l Lock) ([]Staging, error) {
			runs := []Staging{l.underAnUnawareHolder(Fault{Kind: "restart", Target: AnyServer, For: time.Millisecond})}
			if l.Renews { // a client that has given its session up may find it alive again
				runs = append(runs, Staging{Faults: []Fault{{Kind: "restart", Target: AnyServer, When: Held, For: l.Lease * 5 / 4}}})
			}
			return runs, nil
		},
	})
	addRow(Row{
		Entry: names.Entry{Name: "server-failover", About: "server failover"}, place: ofAServer + 20, Advice: forgets, StuckAdvice: leaks,
		Stage: func(l Lock) ([]Staging, error) {
			// The server comes back, since a plan does not say that the others could stand in for it.
			by := func(kind string) Fault {
				return Fault{Kind: kind, Target: AnyServer, When: Failover, For: l.leaseOr2s()}
			}
			return oneRunEach(by("partition"), by("restart"))
		},
	})
}
