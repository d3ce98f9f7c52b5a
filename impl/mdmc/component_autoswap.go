package mdmc

import (
	"fmt"
	"slices"

	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/impl/guarded"
	"github.com/dining-chaos/chaos/impl/internal/prefer"
	"github.com/dining-chaos/chaos/impl/internal/swap"
)

var autoSwapFactory = Factory{
	Entry: names.Entry{Name: "auto-swap", About: "swaps a lock of one target to the ring under high demand, and to dining under low"},
	tend:  func() tender { return autoSwap },
}

func autoSwap(s *Site, lock *scope) (Protocol, error) {
	sw := lockSwitch{s, lock.group, lock.group.recipe.factory.Name}
	if sw.running != ringFactory.Name && sw.running != diningFactory.Name {
		return Protocol{}, fmt.Errorf("it chooses between ring and dining, and group %s runs %s", lock.group.Spec.Name, sw.running)
	}
	chooser := prefer.New(s.Component, s.Port, sw, prefer.Config{
		Ring: ringFactory.Name, Dining: diningFactory.Name, Clique: true, Members: func() []guarded.Peer { return s.Members },
	})
	return Protocol{Witness: sw.interchangeable, Detail: func() string {
		if !sw.interchangeable() {
			return "idle: the lock has more than one target"
		}
		return fmt.Sprintf("demand %.2f under %s", chooser.Demand(), sw.running)
	}}, nil
}

// lockSwitch is a lock group as a chooser sees it. A swap ends the scope, so
// each chooser knows one epoch, and begins by leaving its lock in force for a while.
type lockSwitch struct {
	site    *Site
	lock    *group
	running string
}

// interchangeable holds for one target. With more, dining joins targets that
// rings keep apart, and rings can deadlock a client that takes several.
func (sw lockSwitch) interchangeable() bool { return len(sw.lock.relevant) == 1 }

func (sw lockSwitch) Setting() swap.Setting {
	return swap.Setting{swap.Lock: {Epoch: 1, Name: sw.running}}
}

func (sw lockSwitch) Active() bool { return true }

// Ready waits for reconcile, or this could undo a swap that has just been heard of.
func (sw lockSwitch) Ready() bool { return !sw.lock.sidecar.stale && sw.interchangeable() }

func (sw lockSwitch) First() bool {
	return !slices.ContainsFunc(sw.site.Members, func(j guarded.Peer) bool { return j < sw.site.Self() && !sw.site.Suspects(j) })
}

func (sw lockSwitch) Swap(to swap.Choice, _ func(error)) { sw.site.swap(to.Name) }
