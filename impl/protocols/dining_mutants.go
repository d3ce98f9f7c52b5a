package protocols

import (
	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/impl/guarded"
	"github.com/dining-chaos/chaos/impl/internal/detector"
	"github.com/dining-chaos/chaos/impl/internal/dining"
)

type diningMutant struct {
	names.Entry
	oracle bool // it needs a detector
	plant  func(*Dining)
}

func inDiner(name, about string, oracle bool, plant func(*dining.Diner)) diningMutant {
	return diningMutant{names.Entry{Name: name, About: about}, oracle, func(d *Dining) { plant(d.diner) }}
}

func inDetector(name, about string, plant func(*detector.Detector)) diningMutant {
	return diningMutant{names.Entry{Name: name, About: about}, true, func(d *Dining) {
		if oracle, assumed := d.detector.Env.(guarded.Oracle); assumed {
			oracle.Refuse("the bug " + name + " is in the failure detector, which is not run, but assumed to be eventually perfect")
		} else {
			plant(d.detector)
		}
	}}
}

var diningMutants = []diningMutant{
	inDiner("grant-while-eating", "hands over a fork in the middle of a meal", false, dining.GrantWhileEating),
	inDiner("keep-fork", "keeps a fork after sending it", false, dining.KeepFork),
	inDiner("forget-deferred", "never answers a deferred request", false, dining.ForgetDeferred),
	inDiner("no-rerequest", "does not ask again for a fork that it yielded", false, dining.NoRerequest),
	inDiner("no-lower", "keeps its height after a meal", false, dining.NoLower),
	inDiner("eat-on-any-suspicion", "lets one suspicion excuse every missing fork", true, dining.EatOnAnySuspicion),
	inDetector("sticky-suspicion", "never retracts a suspicion", detector.StickySuspicion),
	inDiner("drop-late-fork", "drops a fork that arrives when it is not hungry", true, dining.DropLateFork),
	inDiner("forge-fork", "claims the fork when it eats on suspicion", true, dining.ForgeFork),
	inDiner("ties-defer", "does not break ties by id", false, dining.TiesDefer),
	inDiner("wait-alone", "waits when it has several neighbours and suspects them all", true, dining.WaitAlone),
	inDiner("fork-by-id", "after a restart, gives the fork to the higher id and not to the older process", false, dining.ForkByID),
	inDetector("never-adapt", "keeps its first timeout after a mistake", detector.NeverAdapt),
	inDiner("keep-strategy", "records a swap of the Lower strategy, and goes on with the old one", true, dining.KeepStrategy),
}

// DiningMutants describes the bugs that can be planted in a diner with or
// without an oracle.
func DiningMutants(oracle bool) []names.Entry { return names.Entries(mutantsOf(oracle)) }

func mutantsOf(oracle bool) (mutants []diningMutant) {
	for _, m := range diningMutants {
		if oracle || !m.oracle {
			mutants = append(mutants, m)
		}
	}
	return mutants
}

// Plant puts in the bug of that name.
func (d *Dining) Plant(name string) error {
	m, _, err := names.Pick("mutant", name, mutantsOf(d.detector != nil))
	if err == nil {
		m.plant(d)
	}
	return err
}
