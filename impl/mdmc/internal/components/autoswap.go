package components

import (
	"fmt"
	"slices"

	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/impl/guarded"
	"github.com/dining-chaos/chaos/impl/internal/prefer"
	"github.com/dining-chaos/chaos/impl/internal/swap"
	"github.com/dining-chaos/chaos/impl/mdmc/internal/agreement"
)

// AutoSwap is a meta-corrector that chooses between the two locks.
var AutoSwap = agreement.Factory{
	Entry: names.Entry{Name: "auto-swap", About: "swaps a lock of one target to the ring under high demand, and to dining under low"},
	Meta:  func() agreement.Attacher { return autoSwap },
}

func autoSwap(s *agreement.Site) (agreement.Protocol, error) {
	lock := s.Lock()
	if lock.Keyed {
		return agreement.Idle("the lock has keys"), nil
	}
	sw := lockSwitch{s, lock.Factory}
	if sw.running != Ring.Name && sw.running != Dining.Name {
		return agreement.Protocol{}, fmt.Errorf("it chooses between ring and dining, and group %s runs %s", lock.Name, sw.running)
	}
	chooser := prefer.New(s.Component, s.Port, sw, prefer.Config{
		Ring: Ring.Name, Dining: Dining.Name, Clique: true, Members: func() []guarded.Peer { return s.Members },
	})
	return agreement.Protocol{Witness: sw.interchangeable, Detail: func() string {
		if !sw.interchangeable() {
			return "idle: the lock has more than one target"
		}
		return fmt.Sprintf("demand %.2f under %s", chooser.Demand(), sw.running)
	}}, nil
}

// lockSwitch is a lock group as a chooser sees it. A swap ends the scope, so
// each chooser knows one epoch, and begins by leaving its lock in force for a while.
type lockSwitch struct {
	site    *agreement.Site
	running string
}

// interchangeable holds for one target. With more, dining joins targets that
// rings keep apart, and rings can deadlock a client that takes several.
func (sw lockSwitch) interchangeable() bool { return sw.site.Lock().Relevant == 1 }

func (sw lockSwitch) Setting() swap.Setting {
	return swap.Setting{swap.Lock: {Epoch: 1, Name: sw.running}}
}

func (sw lockSwitch) Active() bool { return true }

// Ready waits for reconcile, or this could undo a swap that has just been heard of.
func (sw lockSwitch) Ready() bool { return sw.site.Current() && sw.interchangeable() }

func (sw lockSwitch) First() bool {
	return !slices.ContainsFunc(sw.site.Members, func(j guarded.Peer) bool { return j < sw.site.Self() && !sw.site.Suspects(j) })
}

func (sw lockSwitch) Swap(to swap.Choice, _ func(error)) { sw.site.Swap(to.Name) }
