package protocols

import (
	"slices"

	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/impl/internal/monitor"
	"github.com/dining-chaos/chaos/impl/internal/prefer"
	"github.com/dining-chaos/chaos/impl/internal/swap"
)

// adaptableMutant is a bug in one part, which is planted whenever that part is built.
type adaptableMutant struct {
	names.Entry
	part      string
	inSwitch  func(*swap.Switch)
	inMonitor func(*monitor.Monitor)
	inChooser func(*prefer.Chooser)
	inMask    func(a *Adaptable, safe func() bool) func() bool
}

var adaptableMutants = []adaptableMutant{
	{Entry: names.Entry{Name: "no-drain", About: "a swap removes the old lock in the middle of a meal"}, part: "swap", inSwitch: swap.NoDrain},
	{Entry: names.Entry{Name: "activate-early", About: "a swap starts the new lock before the others have drained"}, part: "swap", inSwitch: swap.ActivateEarly},
	{Entry: names.Entry{Name: "drop-held-call", About: "a swap forgets the call that was waiting"}, part: "swap", inSwitch: swap.DropHeldCall},
	{Entry: names.Entry{Name: "blind-monitor", About: "the monitor never looks at the detector"}, part: "monitor", inMonitor: monitor.Blind},
	{Entry: names.Entry{Name: "no-hysteresis", About: "auto-swap acts on each window"}, part: "auto-swap", inChooser: prefer.NoHysteresis},
	{Entry: names.Entry{Name: "contrary-choice", About: "auto-swap takes each lock for the other"}, part: "auto-swap", inChooser: prefer.Contrary},
	{Entry: names.Entry{Name: "mask-on-suspicion", About: "the mask lets a suspicion stand in for its safety condition"}, part: "mask", inMask: maskOnSuspicion},
}

func maskOnSuspicion(a *Adaptable, safe func() bool) func() bool {
	return func() bool { return safe() || slices.ContainsFunc(a.others, a.detector.Suspects) }
}

// AdaptableMutants describes the bugs that can be planted in "swap" or in an install.
func AdaptableMutants(part string) (list []names.Entry) {
	for _, m := range adaptableMutants {
		if m.part == part {
			list = append(list, m.Entry)
		}
	}
	return list
}

// Plant puts in a bug of an install, of the swap, or of either lock. Call it
// before the node's first action.
func (a *Adaptable) Plant(name string) (err error) {
	all := slices.Clone(adaptableMutants)
	for _, entry := range slices.Concat(DiningMutants(true), RingMutants()) {
		all = append(all, adaptableMutant{Entry: entry})
	}
	if a.mutant, _, err = names.Pick("mutant", name, all); a.mutant.inSwitch != nil {
		a.mutant.inSwitch(a.s)
	}
	return err
}

// plantInLock plants the mutant in the lock that has just started. A mutant of another part is no error.
func (a *Adaptable) plantInLock() {
	if a.diner != nil {
		_ = (&Dining{diner: a.diner, detector: a.detector}).Plant(a.mutant.Name)
	} else {
		_ = ringMutants.plantIn(a.member, a.mutant.Name)
	}
}
