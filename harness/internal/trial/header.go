package trial

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/nemesis"
)

func (t *Trial) makeHeader() error {
	p := &t.Plan
	var err error
	if p.Check, err = knownChecks(p.Check); err != nil {
		return p.Blame("check", err)
	}
	if p.SkipCheck, err = knownChecks(p.SkipCheck); err != nil {
		return p.Blame("skip-check", err)
	}
	if p.ExpectFail, err = knownChecks(p.ExpectFail); err != nil {
		return p.Blame("expect-fail", err)
	}
	t.Header = history.Header{
		Nodes: t.Names[:p.Nodes+len(t.System.Bystanders.Clients)], Edges: t.Graph.Edges,
		Exclusion: p.Exclusion, Suspicions: t.System.Suspicions, Global: t.System.Global, Patience: p.Patience,
		Asking: true, Nemesis: t.Header.Nemesis, MaxWait: p.MaxWait, MaxOutage: p.MaxOutage, MaxOvertakes: p.MaxOvertakes, Skip: p.SkipCheck, ExpectFail: p.ExpectFail,
		NotTried: t.notTried(),
		Promise:  t.Promise, Lease: p.Lease, Deadlines: t.Load.Deadlines,
		System: &history.System{ServesLock: t.System.ServesLock(), Dining: t.System.Dining, HasServers: len(t.System.Servers) > 0, Observed: p.IsDaemon()},
	}
	t.Header.Keys = t.Load.Keys
	if p.Sim && t.System.Heights {
		t.Header.Tuning.Lower = p.Lower
	}
	if p.Sim && slices.Contains(t.System.Checks, analysis.CheckAdaptation) {
		t.Header.Tuning.Detector, t.Header.Tuning.Heartbeat = p.Detector, p.Heartbeat
	}
	for thread := 0; thread < p.Threads && p.Threads > 1; thread++ {
		t.Header.Threads = append(t.Header.Threads, strconv.Itoa(thread))
	}
	if t.System.NoExpiry && p.Exclusion != history.Lease {
		t.Header.Lease = 0
	}
	if t.System.NoConflicts {
		t.Header.Edges = nil
	}
	checks, err := t.withAddedChecks(t.allChecks())
	if err != nil {
		return p.Blame("check", err)
	}
	for _, check := range checks {
		t.Header.Checks = append(t.Header.Checks, string(check))
		if !slices.Contains(p.SkipCheck, string(check)) {
			t.Checks = append(t.Checks, check)
		}
	}
	if _, err := knownChecks(t.Header.Checks); err != nil {
		return p.Blame("system", fmt.Errorf("%s is judged by a check that was not registered: %w", t.System.Name, err))
	}
	return nil
}

func (t *Trial) notTried() []string {
	list := nemesis.NotTried(t.Plan.Faults, t.Cluster)
	if t.Cluster.Expires && t.Load.LongHold == 0 && t.Plan.LongHold == 0 && !t.Cluster.HolderNeverReleases {
		list = append(list, "holds that outlast the lease with no fault (--long-hold)")
	}
	return list
}

// allChecks includes those that the plan skips.
func (t *Trial) allChecks() []analysis.CheckName {
	checks := slices.DeleteFunc(slices.Concat(t.System.Promise.Checks, t.System.Checks), func(c analysis.CheckName) bool {
		return !t.System.Suspicions && (c == analysis.CheckAccuracy || c == analysis.CheckCompleteness)
	})
	if t.Plan.Keys > 1 {
		checks = append(checks, analysis.CheckIndependence)
	}
	if t.MayLose() {
		checks = append(checks, analysis.CheckStability)
	}
	checks = t.counterChecks(checks)
	if len(t.System.Servers) > 0 {
		checks = append(checks, analysis.CheckServers)
	}
	if t.Plan.MaxOutage > 0 {
		checks = append(checks, analysis.CheckOutage)
	}
	if t.Plan.MaxOvertakes != nil {
		checks = append(checks, analysis.CheckBoundedWaiting)
	}
	return checks
}

func (t *Trial) withAddedChecks(checks []analysis.CheckName) ([]analysis.CheckName, error) {
	for _, name := range t.Plan.Check {
		switch check := analysis.CheckName(name); {
		case slices.Contains(checks, check):
		case analysis.CanBeAdded(check, t.Header):
			checks = append(checks, check)
		default:
			return nil, fmt.Errorf("%s cannot judge this run; it comes by itself with the system or the setting that it is about", name)
		}
	}
	return checks, nil
}

func knownChecks(typed []string) (list []string, err error) {
	for _, text := range typed {
		check, _, err := names.Pick("check", text, analysis.Checks())
		if err != nil {
			return nil, err
		}
		list = append(list, check.Name)
	}
	return list, nil
}

// checkChecks refuses a plan whose outcome is settled before it runs.
func (t *Trial) checkChecks() error {
	p := t.Plan
	if p.MaxWait > 0 && !t.System.ServesLock() {
		return p.Blame("max-wait", fmt.Errorf("nobody waits for a lock in %s", t.System.Name))
	}
	if p.MaxOutage > 0 && !t.System.ServesLock() {
		return p.Blame("max-outage", fmt.Errorf("nobody waits for a lock in %s", t.System.Name))
	}
	if p.MaxOvertakes != nil && (!t.System.ServesLock() || t.System.NoConflicts || t.Promise.Spec().HolderNeverReleases) {
		return p.Blame("max-overtakes", fmt.Errorf("the nodes of this run of %s take no turns at one lock", t.System.Name))
	}
	for _, name := range p.ExpectFail {
		if check := analysis.CheckName(name); !t.judges(check) && (check != analysis.CheckLatency || p.MaxWait == 0) {
			return p.Blame("expect-fail", fmt.Errorf("%s does not judge this run", check))
		}
	}
	if len(t.Checks) == 0 && p.MaxWait == 0 {
		return p.Blame("skip-check", errors.New("no check is left"))
	}
	return nil
}

// Limit is the most meals a second that the plan allows, or zero if that is not known. It can take a moment, so [New] leaves it out.
func (t *Trial) Limit() history.Limit {
	if !t.System.ServesLock() || t.System.Promise.Client == nil || t.System.NoConflicts {
		return history.Limit{}
	}
	if t.System.Connect == nil {
		return t.Load.Limit(t.Graph, t.Latency, t.Plan.Length())
	}
	// A lock that does its own I/O may cross any of the links to hand over, or none.
	limit := t.Load.Limit(t.Graph, func(_, _ history.Node) time.Duration { return 0 }, t.Plan.Length())
	limit.AtMost = limit.PerSecond > 0 && (limit.AtMost || t.Plan.LongestLatency() > 0)
	return limit
}
