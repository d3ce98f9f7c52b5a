package nemesis

import (
	"cmp"
	"errors"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
)

func init() {
	addKind(kind{
		Entry:       names.Entry{Name: "lose-reply", Param: "TARGET", About: "cuts a node's connections once a request has been acted on, before the reply arrives"},
		traits:      history.Traits{history.Blocks, history.Cuts},
		target:      Random,
		inject:      reset,
		hitsReplies: true,
		needs: func(c Cluster) error {
			if len(c.Conflicts) == 0 {
				return errNoClient
			}
			return nil
		},
		check: func(f Fault, _ Cluster) error {
			if f.When != "" && !f.When.ofAMessage() {
				return errors.New("a reply is lost at an acquire, a grant, a renewal or a release")
			}
			return nil
		},
		moment: func(_ Fault, c Cluster) Moment {
			if c.HolderNeverReleases {
				return Renewal
			}
			return Acquire
		},
		draw: func(f *Fault, d drawing) {
			f.For = min(f.For, time.Millisecond)
			if f.When == "" && !d.cluster.HolderNeverReleases {
				f.When = []Moment{Grant, Release, Acquire}[d.nth%3]
			}
		},
		// The client needs the time to try its call again.
		aftermath: func(c Cluster) time.Duration {
			if c.Simulated && c.Lease == 0 { // its link sends the reply again at once
				return 0
			}
			if c.Lease > 0 && !c.JudgedByLease { // a holder that never renews must finish within its lease
				return min(time.Second, c.Lease/2)
			}
			return cmp.Or(c.Lease, time.Second)
		},
	})
}
