package mdmc

import (
	"cmp"
	"fmt"

	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/impl/internal/dining"
	"github.com/dining-chaos/chaos/impl/internal/ring"
	"github.com/dining-chaos/chaos/impl/lower"
)

var ringFactory = Factory{
	Entry: names.Entry{Name: "ring", About: "mutual exclusion: a token ring among the users of each target"},
	Kind:  Lock,
	New: func(s *Site) (Protocol, error) {
		r := ring.New(s.Component, s.Port, ring.Config{Members: s.Members, Suspects: s.Suspects, Proceed: s.Spec.OnSuspect == Proceed})
		return Protocol{Witness: r.Formed, unsafe: r.Action(ring.Serve), safe: r.Whole}, nil
	},
}

var diningFactory = Factory{
	Entry: names.Entry{Name: "dining", About: "mutual exclusion by dining: a client that sends " + ClientHeader + " takes several targets without deadlock"},
	Kind:  JointLock,
	New: func(s *Site) (Protocol, error) {
		name := cmp.Or(s.Spec.Lower, lower.Default)
		strategy, err := lower.New(name)
		if err != nil {
			return Protocol{}, err
		}
		d := dining.New(s.Component, s.Port, dining.Config{Neighbours: s.Neighbours, Lower: strategy})
		if s.Spec.OnSuspect == Proceed {
			d.Consult(s.Suspects)
		}
		return Protocol{
			Detail: func() string { return fmt.Sprintf("height %d by %s", s.Port.Height(), name) },
			unsafe: d.Action(dining.EnterCriticalSection), safe: d.HoldsEveryFork,
		}, nil
	},
}
