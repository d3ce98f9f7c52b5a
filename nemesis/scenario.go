package nemesis

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/dining-chaos/chaos/analysis/names"
)

// scenario is all that there is to say about one situation in which a fault can strike.
type scenario struct {
	names.Entry
	// script brings the situation about, calls strike, and then stages what would show the harm.
	script func(s *script)

	// isTarget says that a plan names it as a fault's target. Otherwise it is a moment, which follows "@".
	isTarget bool
	// steers says that it gives orders to clients, and so may have to wait.
	steers bool
	// ofAHolder says that the fault strikes while the actor holds the lock, and ofAMessage while a message is on its way.
	ofAHolder, ofAMessage bool
	// stallsLinks says that it acts on links itself, whatever its fault does.
	stallsLinks bool
	// alone says that no other scenario runs beside it.
	alone bool
	// check says why it cannot be staged for that fault on that cluster.
	check func(f Fault, c Cluster) error
	// aims are the ways in which a search draws it.
	aims []aim
}

// aim is whom a fault hits, and when.
type aim struct {
	target string
	when   Moment
	step   int
}

// Moment is the name of a scenario that brings a node to some point in its use of the lock.
type Moment string

// scenarios is filled by the files scenario_*.go, in the order of their names.
var scenarios []*scenario

func addScenario(s scenario) { scenarios = append(scenarios, &s) }

func scenarioNamed(name string) *scenario {
	if i := slices.IndexFunc(scenarios, func(s *scenario) bool { return s.Name == name }); i >= 0 {
		return scenarios[i]
	}
	return nil
}

// Moments describes what a fault can wait for.
func Moments() []names.Entry { return describeScenarios(false) }

// Targets describes the targets that are not the name of a node or server.
func Targets() []names.Entry { return describeScenarios(true) }

func describeScenarios(targets bool) (list []names.Entry) {
	for _, s := range scenarios {
		if s.isTarget == targets {
			list = append(list, s.Entry)
		}
	}
	return list
}

func (m Moment) ofAMessage() bool {
	s := scenarioNamed(string(m))
	return s != nil && s.ofAMessage
}

// moment is what the fault waits for, if the plan or its kind names that.
func (f Fault) moment(c Cluster) Moment {
	if k := f.kind(); f.When == "" && k.moment != nil {
		return k.moment(f, c)
	}
	return f.When
}

// scenario is that of the fault's moment, or else that of its target. A waiter keeps its own, which the moment held only varies.
func (f Fault) scenario(c Cluster) *scenario {
	if own := f.kind().scenario; own != nil {
		return own
	}
	ofTarget := &named
	if c.drawn(f.target()) {
		ofTarget = scenarioNamed(f.target())
	}
	if ofTarget.steers && !ofTarget.ofAHolder {
		return ofTarget
	}
	return cmp.Or(scenarioNamed(string(f.moment(c))), ofTarget)
}

func (f Fault) checkScenario(c Cluster) error {
	if f.When != "" {
		if _, _, err := names.Pick("moment", string(f.When), Moments()); err != nil {
			return err
		}
	}
	s := f.scenario(c)
	switch {
	case f.Step < 0 || f.Step > 0 && !s.ofAMessage:
		return errors.New("`step` counts the messages of an acquire, a renewal or a release from 1, and needs that as `when`")
	case f.Within < 0 || f.Within > 0 && !s.steers && f.Target != Leader:
		return errors.New("`within` bounds the wait for a moment or a target, and this fault waits for none")
	case c.NoNetwork && f.NeedsLinks():
		return c.errNoNetwork()
	case !s.steers || f.When == "" && s.ofAHolder: // a client that cannot be steered is taken to hold the lock
		return nil
	case len(c.Conflicts) == 0:
		return errNoClient
	case s.check != nil:
		return s.check(f, c)
	}
	return nil
}

// needsRest is the check of a scenario in which a node must let go of the lock, or not ask for it.
func needsRest(_ Fault, c Cluster) error {
	if c.HolderNeverReleases {
		return errors.New("in an election nobody rests or resigns, so a fault can be aimed only at the leader or at a waiter")
	}
	return nil
}

func errTwoMoments(target string, when Moment) error {
	return fmt.Errorf("the target %s is a moment of its own, and cannot go with %s", target, when)
}
