package systems

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/harness/internal/fleet"
	"github.com/dining-chaos/chaos/harness/internal/proc"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/impl/guarded"
	"github.com/dining-chaos/chaos/impl/protocols"
	"github.com/dining-chaos/chaos/nemesis"
)

func replicas() trial.System {
	return trial.System{
		Entry:    names.Entry{Name: "replicas", Param: "SETTINGS", About: "n0 keeps servers running on the other nodes; as in replicas:min=3+max=4+cap=16+rp2=on+boot=250ms+life=1s"},
		Topology: "star", Exclusion: history.Eventual, Suspicions: true,
		Simulated: true, Lockless: true,
		Mutants: protocols.ReplicasMutants(),
		Roles:   []proc.Role{fleet.ServerRole()},
		Adjust:  adjustReplicas,
		Build: func(m *trial.Member) error {
			config, err := replicasKnobs(m.Trial)
			if err != nil {
				return err
			}
			return fleet.Build(m, config)
		},
	}
}

func replicasKnobs(t *trial.Trial) (fleet.Config, error) {
	const most = 1 << 20 // Check has the real limits, and says why
	config := fleet.Config{ReplicasConfig: protocols.DefaultReplicas(), Boot: 250 * time.Millisecond}
	err := turnKnobs(t,
		knobFor("min", &config.Min, names.Int, 0, most), knobFor("max", &config.Max, names.Int, 0, most),
		knobFor("cap", &config.Cap, names.Int, 0, most), offKnob("rp2", &config.Fixed),
		spanKnob("boot", &config.Boot, 0), spanKnob("life", &config.Life, 50*time.Millisecond))
	if err == nil {
		err = t.Plan.Blame("system", config.Check())
	}
	return config, err
}

func adjustReplicas(t *trial.Trial) error {
	config, err := replicasKnobs(t)
	p := &t.Plan
	switch {
	case err != nil:
		return err
	case p.Nodes < 2:
		return p.Blame("nodes", errors.New("replicas needs 2 or more: one balances, and the others run servers"))
	case len(t.Neighbours[fleet.Balancer]) < p.Nodes-1:
		return p.Blame("topology", fmt.Errorf("in replicas the first node, %s, must be a neighbour of all the others, as in a star", t.Graph.Names[fleet.Balancer]))
	}
	if slices.Contains(p.Derived, "patience") {
		// Half of it must cover RP1's longest rest, and a server's start.
		p.Patience = max(p.Patience, 2*time.Second+4*config.Boot)
		t.Header.Patience = p.Patience
	}
	if err := aimAtMachines(t, config.Max); err != nil {
		return err
	}
	return judgeWithoutMeals(t, "availability")
}

// aimAtMachines names the victim of each crash and restart, so that it is never
// the balancer. The first is one of the machines that get the first servers.
func aimAtMachines(t *trial.Trial, servers int) error {
	p, r := &t.Plan, guarded.Stream(*t.Plan.Seed, "machines", history.Nobody)
	balancer, standing := t.Graph.Names[fleet.Balancer], slices.Clone(t.Graph.Names[fleet.Balancer+1:])
	p.Faults = slices.Clone(p.Faults)
	for i := range p.Faults {
		f := &p.Faults[i]
		crash := strings.EqualFold(f.Kind, "crash")
		switch {
		case !crash && !strings.EqualFold(f.Kind, "restart"):
			continue
		case f.Target == balancer:
			return p.BlameFault(i, fmt.Errorf("%s is the balancer of replicas, and nothing replicates it: kill another node", balancer))
		case f.Target == "" || f.Target == nemesis.Random || f.Target == nemesis.Eater:
			f.Target, servers = standing[r.IntN(min(servers, len(standing)))], len(standing)
		}
		if crash {
			standing = slices.DeleteFunc(standing, func(name string) bool { return name == f.Target })
		} else if !slices.Contains(standing, f.Target) {
			standing = append(standing, f.Target)
		}
		if len(standing) == 0 {
			return p.BlameFault(i, errors.New("the crashes would leave no node to run a server: give more --nodes"))
		}
	}
	return nil
}
