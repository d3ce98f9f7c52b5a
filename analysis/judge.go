package analysis

import (
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
)

// check is one promise that a run is held to.
type check struct {
	name      string
	judge     func(*trial) Check
	byDefault func(history.Header) bool
	about     string
}

// checks is in display order.
var checks = []check{
	{"health", checkHealth, always, "no node died by itself or ignored a release, and the run went as planned"},
	{"exclusion", checkExclusion, always, "neighbours never ate together without an excuse"},
	{"convergence", checkConvergence, always, "the run went on long enough after the last fault and mistake"},
	{"starvation", checkStarvation, always, "every live hungry node got to eat"},
	{"accuracy", checkAccuracy, withSuspicions, "no live node stayed suspected"},
	{"completeness", checkCompleteness, withSuspicions, "every down node ended up suspected by its live neighbours"},
	{"linearizable", checkLinearizable, always, "Porcupine's second opinion: each edge was a mutex once converged"},
	{"forks", checkForks, onRequest, "each edge kept one fork and one token, on FIFO channels"},
	{"overtaking", checkOvertaking, onRequest, "no diner overtook a neighbour more often than their heights allow"},
	{"latency", checkLatency, onRequest, "no wait was longer than --max-wait"},
	{"servers", checkServers, onRequest, "no server died by itself"},
	{"register", checkRegister, onRequest, "with --counter: Porcupine finds that no update was lost"},
	{"fences", checkFences, onRequest, "with --fencing: each holder's fence was above the last"},
	{"installation", checkInstallation, onRequest, "once a lock was in force, resources that match were used one call at a time, the others in parallel, and no call failed"},
	{"swap", checkSwap, onRequest, "each swap finished or rolled back, caused no overlap, and lost no waiting call"},
	{"monitor", checkMonitor, onRequest, "each monitor raised its witness when the detector erred too often, and only with grounds"},
	{"preference", checkPreference, onRequest, "auto-swap left each lock in force for a time, and ended with the one that suits the load"},
	{"masking", checkMasking, onRequest, "no two meals overlapped once both had the safety condition, whatever was suspected"},
	{"leadership", checkLeadership, onRequest, "terms ran their length, and after calm all live nodes agreed on one live leader, the best of its term"},
	{"availability", checkAvailability, onRequest, "servers kept within the maximum and the cap; after calm there were enough, and no call failed"},
	{"responsiveness", checkResponsiveness, onRequest, "no poller went longer than its bound without a poll"},
}

func always(history.Header) bool           { return true }
func onRequest(history.Header) bool        { return false }
func withSuspicions(h history.Header) bool { return h.Suspicions }

// Checks lists every check, in display order.
func Checks() []names.Entry {
	entries := make([]names.Entry, len(checks))
	for i, c := range checks {
		entries[i] = names.Entry{Name: c.name, About: c.about}
	}
	return entries
}

// DefaultChecks names the checks that judge a run whose header lists none,
// before MaxWait adds one and Skip removes any.
func DefaultChecks(h history.Header) []string {
	var list []string
	for _, c := range checks {
		if c.byDefault(h) {
			list = append(list, c.name)
		}
	}
	return list
}

// Options tune [Judge]. The zero value is the full judgement.
type Options struct {
	// SkipLinearizable leaves out Porcupine, which takes longer than all the other checks.
	SkipLinearizable bool
	// Timeout bounds Porcupine's search. Zero means two minutes.
	Timeout time.Duration
}

// trial is what a check works with. It may add its own figures to results.
type trial struct {
	*Timeline
	opts    Options
	results *Results
}

// Judge runs the checks that the header asks for, and measures the run. The
// history must obey the rules that [history.Read] enforces.
func Judge(h *history.History, opts Options) *Results {
	t := &trial{Timeline: NewTimeline(h), opts: opts}
	t.results = measure(t.Timeline)
	for _, name := range chosenChecks(h.Header) {
		if slices.Contains(h.Skip, name) || opts.SkipLinearizable && name == "linearizable" {
			t.results.Skipped = append(t.results.Skipped, name)
		} else {
			t.results.Checks[name] = t.mentionStalls(t.run(name))
		}
	}
	t.results.Verdict = t.results.worstCheck()
	return t.results
}

func chosenChecks(h history.Header) []string {
	chosen := slices.Clone(h.Checks)
	if len(chosen) == 0 {
		chosen = DefaultChecks(h)
	}
	if h.MaxWait > 0 {
		chosen = append(chosen, "latency")
	}
	slices.Sort(chosen)
	return slices.Compact(chosen)
}

func (t *trial) run(name string) Check {
	var valid []string
	for _, c := range checks {
		if c.name == name {
			return c.judge(t)
		}
		valid = append(valid, c.name)
	}
	return unknown("%v", names.Unknown("check", name, valid))
}
