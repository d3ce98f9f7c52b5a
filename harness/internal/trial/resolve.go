package trial

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/harness/plan"
	"github.com/dining-chaos/chaos/harness/system"
	"github.com/dining-chaos/chaos/impl/lower"
	"github.com/dining-chaos/chaos/impl/protocols"
	"github.com/dining-chaos/chaos/nemesis"
	"github.com/dining-chaos/chaos/workloads"
	"github.com/dining-chaos/chaos/workloads/topology"
)

// New checks a plan and works out what it leaves open. Doing so again changes
// nothing. Every error matches [ErrInput].
func New(asked plan.Plan) (*Trial, error) {
	t, err := resolve(asked)
	if err != nil {
		return nil, err
	}
	if err := t.checkEvents(asked); err != nil {
		return nil, Input(err)
	}
	return t, nil
}

// resolve is New with no limit on events.
func resolve(asked plan.Plan) (*Trial, error) {
	if err := checkRanges(asked); err != nil {
		return nil, Input(err)
	}
	t := &Trial{Run: system.Run{Plan: withDefaults(asked)}}
	if err := inOrder(t.settleSystem, t.settleCluster, t.settleRun); err != nil {
		return nil, Input(err)
	}
	return t, nil
}

func inOrder(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// settleSystem works out what is tested, and what it promises.
func (t *Trial) settleSystem() error {
	return inOrder(t.loadMatrix, t.loadTrace, t.pickSystem, t.settleDaemon, t.pickPromise, t.fillSystemDefaults, t.checkProgram, t.checkCounter, t.checkProtocol)
}

// settleCluster works out the nodes, the servers and their links.
func (t *Trial) settleCluster() error {
	return inOrder(t.makeGraph, t.makeCluster, t.addServers, t.checkDaemon, t.linkHosts, t.makeLatencies)
}

// settleRun works out what happens when, and what judges it.
func (t *Trial) settleRun() error {
	return inOrder(t.settleClients, t.fillDuration, t.makeLoad, t.checkPromise, t.checkChanges, t.makeSchedule, t.fillPatience, t.makeHeader, t.drawDrifts, t.checkSize, t.askSystem, t.checkFeatures, t.checkChecks)
}

func (t *Trial) pickSystem() error {
	p := &t.Plan
	if p.Wrap || p.IsDaemon() {
		p.System = cmp.Or(p.System, plan.Exec)
	}
	s, param, err := names.Pick("system", cmp.Or(p.System, "dining"), system.All())
	if err != nil {
		return p.Blame("system", err)
	}
	p.System = s.Name
	if param != "" {
		p.System += ":" + param
	}
	if s.Configure != nil {
		if err := s.Configure(&s, param, p.Plan); err != nil {
			return p.Blame("system", err)
		}
	}
	if s.Build == nil && s.Connect == nil {
		return p.Blame("system", fmt.Errorf("%s has neither Build nor Connect", s.Name))
	}
	if s.PlanServers {
		for _, server := range p.Servers {
			s.Servers = append(slices.Clip(s.Servers), system.Server{Server: server})
		}
	}
	if s.Deadlines {
		s.Supports = append(slices.Clip(s.Supports), history.Deadline)
	}
	s.Promise = promiseOf(s)
	t.System = s
	return nil
}

// askSystem lets the system refuse the run, and aim its faults.
func (t *Trial) askSystem() error {
	if t.System.Validate != nil {
		if err := t.System.Validate(&t.Run); err != nil {
			return err
		}
	}
	if t.System.Targets.Aim == nil {
		return nil
	}
	t.Plan.Faults = slices.Clone(t.Plan.Faults) // other plans may share it
	return t.System.Targets.Aim(&t.Run, t.Plan.Faults)
}

// checkRanges holds a plan that was built in Go to the limits of one that was typed.
func checkRanges(p plan.Plan) error {
	var scratch plan.Plan
	for _, s := range plan.Settings() {
		if text := p.Get(s.Name); text != "" {
			if err := scratch.Set(s.Name, text); err != nil {
				return p.Blame(s.Name, err)
			}
		}
	}
	return nil
}

// withDefaults fills in the settings whose defaults depend on neither the system nor the graph.
func withDefaults(p plan.Plan) plan.Resolved {
	p.Lower = cmp.Or(p.Lower, lower.Default)
	p.Detector = cmp.Or(p.Detector, protocols.DefaultDetector)
	p.Heartbeat = cmp.Or(p.Heartbeat, protocols.DefaultHeartbeat)
	p.Workload = cmp.Or(p.Workload, defaultWorkload)
	p.Eat = cmp.Or(p.Eat, new(defaultEat))
	p.Think = cmp.Or(p.Think, new(time.Millisecond))
	p.StartTimeout = cmp.Or(p.StartTimeout, 20*time.Second)
	p.Seed = cmp.Or(p.Seed, new(uint64(rand.Uint32())))
	if p.Sim {
		p.Latency = cmp.Or(p.Latency, new(time.Millisecond))
	}
	p.Latency = cmp.Or(p.Latency, new(time.Duration))
	return p.AsResolved()
}

func (t *Trial) fillSystemDefaults() error {
	p := &t.Plan
	p.Topology = cmp.Or(p.Topology, t.System.Topology, "clique")
	p.Lease = cmp.Or(p.Lease, t.System.Lease)
	if p.Exclusion == "" {
		p.Exclusion = cmp.Or(t.System.Exclusion, history.Strict)
		t.derived("exclusion")
	}
	if p.Sim && t.System.Connect != nil {
		return p.Blame("sim", fmt.Errorf("%s runs on real processes only", p.System))
	}
	return nil
}

// fillDuration leaves room for each fault that will be drawn to outlast the lease, and for a whole trace.
func (t *Trial) fillDuration() error {
	p := &t.Plan
	room := 3 * p.Lease
	if p.Lease > 0 && p.Faults == nil {
		asked, _ := nemesis.Parse(p.Nemesis, t.Cluster) // makeSchedule names what is wrong with it
		room = nemesis.Room(asked, p.Lease)
	}
	requests, err := t.requests()
	p.Duration = cmp.Or(p.Duration, max(6*time.Second, room, workloads.TracePeriod(requests).Round(time.Millisecond)))
	return err
}

func (t *Trial) derived(name string) {
	if !slices.Contains(t.Plan.Derived, name) {
		t.Plan.Derived = append(slices.Clip(t.Plan.Derived), name)
	}
}

func (t *Trial) checkProtocol() error {
	p := &t.Plan
	if _, err := lower.New(p.Lower); err != nil {
		return p.Blame("lower", err)
	}
	if _, err := protocols.FirstTimeout(p.Detector, p.Heartbeat); err != nil {
		return p.Blame("detector", err)
	}
	if p.Mutant == "" {
		return nil
	}
	mutant, _, err := names.Pick("mutant of "+p.System, p.Mutant, t.System.Mutants)
	p.Mutant = mutant.Name
	return p.Blame("mutant", err)
}

func (t *Trial) makeGraph() (err error) {
	p := &t.Plan
	switch {
	case p.Edges != nil:
		t.Graph, err = topology.FromPairs(p.Edges)
		err = p.Blame("edges", err)
	case topology.Named(p.Topology):
		t.Graph, err = t.generateGraph()
	default:
		t.Graph, err = topology.Load(p.Topology)
		if errors.Is(err, fs.ErrNotExist) && !strings.ContainsAny(p.Topology, "./") {
			err = fmt.Errorf("%w, or a file", topology.Unknown(p.Topology))
		}
		p.Edges, err = t.Graph.Pairs(), p.Blame("topology", err)
	}
	if err != nil {
		return err
	}
	if p.Edges != nil {
		if p.Nodes != 0 && p.Nodes != len(t.Graph.Names) {
			return p.Blame("nodes", fmt.Errorf("it is %d, but the graph that was given has %d", p.Nodes, len(t.Graph.Names)))
		}
		p.Topology, p.Nodes = plan.Custom, len(t.Graph.Names)
	}
	t.Neighbours = t.Graph.Neighbours()
	t.Names = slices.Concat(t.Graph.Names, t.System.Bystanders.Clients, t.System.Bystanders.Others)
	if t.System.Bystanders.Others != nil {
		for i, s := range t.System.Servers {
			t.Names = slices.Insert(t.Names, len(t.Graph.Names)+i, s.Name)
		}
	}
	return nil
}

func (t *Trial) makeLoad() error {
	p := &t.Plan
	requests, err := t.requests()
	if err != nil {
		return err
	}
	t.Load, err = workloads.New(p.Workload, workloads.Scale{
		Eat: p.Eat, Think: p.Think, Duration: p.Duration, Nodes: p.Nodes, Seed: p.Seed,
		Latency: p.LongestLatency(), Promise: t.Promise, Lease: judgedLease(*p), Requests: requests,
		Threads: p.Threads, Keys: p.Keys, KeysPerHold: p.KeysPerHold, Reentry: p.Reentry,
	})
	c := &t.Cluster
	c.Threads, c.CornerKeys, c.Reenters, c.Cancels = p.Threads > 1, workloads.CornerKeys(p.Keys), p.Reentry, t.Load.Cancels
	c.OutlastsLease = p.Lease > 0 && t.Load.LongHold > p.Lease
	return p.Blame("workload", err)
}

func (t *Trial) checkChanges() error {
	installed := map[string]bool{}
	for _, c := range t.Changes() {
		setting, valid := "install", t.System.Installs
		if c.Swap {
			setting, valid = "swap", t.System.Swaps
		}
		// A swap may carry a value, as in lower=below-min. The system checks that.
		name, _, _ := strings.Cut(c.Name, "=")
		entry, _, err := names.Pick(setting+" for "+t.System.Name, name, valid)
		switch {
		case err != nil:
		case c.At > t.Plan.Duration:
			err = fmt.Errorf("%v comes after the duration, %v", c, t.Plan.Duration)
		case !c.Swap && installed[entry.Name]:
			err = fmt.Errorf("%s is installed twice", entry.Name)
		}
		if err != nil {
			return t.Plan.Blame(setting, err)
		}
		installed[entry.Name] = true
	}
	return nil
}

func (t *Trial) makeCluster() error {
	n := len(t.Graph.Names)
	p, s := t.Plan, t.System
	t.Cluster = nemesis.Cluster{
		Names: t.Graph.Names, Nodes: n, Links: t.Graph.Edges, Packets: p.Network == plan.Packets,
		Simulated: p.Sim, NoNetwork: s.Targets.NoNetwork, NodesElect: s.Targets.Leader, Lease: p.Lease, Supports: s.Supports,
		HolderNeverReleases: t.Promise.Spec().HolderNeverReleases, JudgedByLease: p.Exclusion == history.Lease,
	}
	if s.ServesLock() && s.Promise.Client != nil {
		c := &t.Cluster
		c.Conflicts, c.Permits, c.Latency = t.Graph.Edges, t.Promise.Permits, p.LongestLatency()
		c.External = s.Connect != nil
		c.Expires = !s.NoExpiry && (p.Lease > 0 || c.External && !p.NeverExpires)
	}
	if !t.System.Mesh {
		return nil
	}
	if n > MaxMesh {
		return t.Plan.Blame("nodes", fmt.Errorf("%d is past the limit of %d for %s, whose nodes all talk to each other", n, MaxMesh, t.System.Name))
	}
	mesh, err := topology.Generate("clique", n, 0)
	t.Cluster.Links = mesh.Edges
	return err
}
