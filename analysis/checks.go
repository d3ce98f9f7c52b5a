package analysis

import (
	"slices"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/dining"
	"github.com/dining-chaos/chaos/analysis/internal/health"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/internal/lock"
	"github.com/dining-chaos/chaos/analysis/internal/maintenance"
	"github.com/dining-chaos/chaos/analysis/internal/swap"
	"github.com/dining-chaos/chaos/analysis/names"
)

// CheckName names a check in a plan, in a history's header and in results.
type CheckName string

// The built-in checks. [Checks] describes each.
const (
	CheckHealth         CheckName = "health"
	CheckExclusion      CheckName = "exclusion"
	CheckConvergence    CheckName = "convergence"
	CheckStarvation     CheckName = "starvation"
	CheckIndependence   CheckName = "independence"
	CheckStability      CheckName = "stability"
	CheckAccuracy       CheckName = "accuracy"
	CheckCompleteness   CheckName = "completeness"
	CheckAdaptation     CheckName = "adaptation"
	CheckLinearizable   CheckName = "linearizable"
	CheckForks          CheckName = "forks"
	CheckOvertaking     CheckName = "overtaking"
	CheckLatency        CheckName = "latency"
	CheckOutage         CheckName = "outage"
	CheckBoundedWaiting CheckName = "bounded-waiting"
	CheckServers        CheckName = "servers"
	CheckObservation    CheckName = "observation"
	CheckStops          CheckName = "stops"
	CheckRegister       CheckName = "register"
	CheckFences         CheckName = "fences"
	CheckInstallation   CheckName = "installation"
	CheckKeys           CheckName = "keys"
	CheckSwap           CheckName = "swap"
	CheckMonitor        CheckName = "monitor"
	CheckPreference     CheckName = "preference"
	CheckMasking        CheckName = "masking"
	CheckLeadership     CheckName = "leadership"
	CheckAvailability   CheckName = "availability"
	CheckResponsiveness CheckName = "responsiveness"
)

// definition is one check, built in or registered.
type definition struct {
	name      CheckName
	byDefault func(history.Header) bool
	about     string
	judge     judgeFunc
}

// judgeFunc runs a check. It gets the results so that [storing] can fill a field of them, and health can read the faults.
type judgeFunc func(*check.Run, *Results) Check

// builtIn is in display order.
var builtIn = []definition{
	{CheckHealth, always, "no node died by itself or ignored a release, and the run went as planned",
		func(t *check.Run, r *Results) Check { return health.Health(t, r.Faults) }},
	{CheckExclusion, always, "nodes held the lock together only as its promise allows, unless a suspicion or a fault explains it", plain(lock.Exclusion)},
	{CheckConvergence, always, "the run went on long enough after the last fault and mistake", plain(lock.Convergence)},
	{CheckStarvation, always, "every live node that asked for the lock got it; in an election, somebody led",
		storing(lock.Starvation, (*Results).setStarved)},
	{CheckIndependence, withKeys, "holding one key kept no other, free key waiting", plain(lock.Independence)},
	{CheckStability, withLease, "no holder lost the lock without a cause", plain(lock.Stability)},
	{CheckAccuracy, withSuspicions, "no live node stayed suspected", plain(health.Accuracy)},
	{CheckCompleteness, withSuspicions, "every down node ended up suspected by its live neighbours", plain(health.Completeness)},
	{CheckAdaptation, onRequest, "each suspicion came when its detector's rule says, and an adaptive timeout outgrew each silence that fooled it", plain(health.Adaptation)},
	{CheckLinearizable, always, "Porcupine's second opinion: the lock kept its promise once converged", plain(lock.Linearizable)},
	{CheckForks, onRequest, "each edge kept one fork and one token, on FIFO channels that let go of what was delivered", plain(dining.Forks)},
	{CheckOvertaking, onRequest, "no diner overtook a neighbour more often than their heights allow, and heights fell as the strategy says", plain(dining.Overtaking)},
	{CheckLatency, onRequest, "no wait was longer than --max-wait", plain(lock.Latency)},
	{CheckOutage, onRequest, "the lock never stayed with nobody for longer than --max-outage while somebody waited", plain(lock.Outage)},
	{CheckBoundedWaiting, onRequest, "after convergence, no neighbour got the lock more than --max-overtakes times during one wait", plain(lock.BoundedWaiting)},
	{CheckServers, onRequest, "no server died by itself, and no two said at once that they led", plain(health.Servers)},
	{CheckObservation, onRequest, "a daemon's answers, or a system's logs, left no doubt about who held the lock", plain(health.Observation)},
	{CheckStops, onRequest, "a daemon printed a line that matches --stops, so that pattern is right", plain(health.Stops)},
	{CheckRegister, onRequest, "with --counter: Porcupine finds that no update was lost",
		storing(lock.Register, func(r *Results, f *lock.CounterSummary) { r.Counter = f })},
	{CheckFences, onRequest, "with --fencing or on request: each holder's fence was above the last", plain(lock.Fences)},
	{CheckInstallation, onRequest, "once a lock was in force, resources that match were used one call at a time, the others in parallel, and no call failed",
		storing(lock.Installed, func(r *Results, f *lock.ResourceUse) { r.Installation, r.Overlaps = &f.Installation, f.Overlaps })},
	{CheckKeys, onRequest, "once a lock was in force, each key was used one call at a time under rising fences, and different keys side by side", plain(lock.Keys)},
	{CheckSwap, onRequest, "each swap took effect or rolled back, caused no overlap, and lost no waiting call",
		storing(swap.Swap, func(r *Results, f *swap.Figures) { r.Swap = f })},
	{CheckMonitor, onRequest, "each monitor raised its witness when the detector erred too often, and only with grounds",
		storing(swap.Monitor, func(r *Results, f swap.Monitored) { r.Monitor, r.Swap = f.Monitor, f.Swap })},
	{CheckPreference, onRequest, "auto-swap left each lock in force for a time, and ended with the one that suits the load",
		storing(swap.Preference, func(r *Results, f *swap.Figures) { r.Swap = f })},
	{CheckMasking, onRequest, "no two nodes held the lock together once both had the safety condition, whatever was suspected",
		storing(swap.Masking, func(r *Results, f *swap.MaskingFigures) { r.Masking = f })},
	{CheckLeadership, onRequest, "terms ran their length, and after calm all live nodes agreed on one live leader, the best of its term",
		storing(maintenance.Leadership, func(r *Results, f *maintenance.ElectionFigures) { r.Election = f })},
	{CheckAvailability, onRequest, "servers kept within the maximum and the cap; after calm there were enough, and no call failed",
		storing(maintenance.Availability, func(r *Results, f *maintenance.AvailabilityFigures) { r.Availability = f })},
	{CheckResponsiveness, onRequest, "no poller went longer than its bound without a poll",
		storing(maintenance.Responsiveness, func(r *Results, f *maintenance.PollingFigures) { r.Polling = f })},
}

func always(history.Header) bool           { return true }
func onRequest(history.Header) bool        { return false }
func withLease(h history.Header) bool      { return h.Exclusion == history.Lease }
func withKeys(h history.Header) bool       { return len(h.Keys) > 1 }
func withSuspicions(h history.Header) bool { return h.Suspicions }

// plain is for a check that has no figures, or returns them in its Rows.
func plain(judge func(*check.Run) Check) judgeFunc {
	return func(t *check.Run, _ *Results) Check { return judge(t) }
}

// storing is for a check whose figures have a key of their own in results.json.
// Their rows are written from that field, so results stored without rows show them too.
func storing[F any](judge func(*check.Run) (Check, F), store func(*Results, F)) judgeFunc {
	return func(t *check.Run, r *Results) Check {
		c, figures := judge(t)
		store(r, figures)
		return c
	}
}

// setStarved is called for each key.
func (r *Results) setStarved(s lock.Starved) {
	if len(r.Starved) == 0 {
		r.Starved = append(r.Starved, s.Nodes...)
	} else {
		r.Starved = lists.AppendNew(r.Starved, s.Nodes...)
	}
	r.StarvedOmitted, r.StarvationHops, r.CatchingUp = max(r.StarvedOmitted, s.Omitted), max(r.StarvationHops, s.Hops), r.CatchingUp || s.CatchingUp
}

// Checks lists every check in display order: the built-in ones, then those registered.
func Checks() []names.Entry {
	return lists.Map(definitions(), func(d definition) names.Entry { return names.Entry{Name: string(d.name), About: d.about} })
}

// defaultChecks names the checks that judge a run whose header lists none,
// before MaxWait, MaxOutage and MaxOvertakes add theirs and Skip removes any.
func defaultChecks(h history.Header) []string {
	return namesOf(lists.Filter(builtIn, func(d definition) bool { return d.byDefault(h) }))
}

// CanBeAdded reports whether a check can judge a run with that header, whatever its system. The other built-in
// checks read events that only some systems record, and without those would give a wrong answer.
func CanBeAdded(name CheckName, h history.Header) bool {
	return name == CheckFences && h.SystemFacts().ServesLock || !slices.Contains(namesOf(builtIn), string(name)) || slices.Contains(defaultChecks(h), string(name))
}

func namesOf(list []definition) []string {
	return lists.Map(list, func(d definition) string { return string(d.name) })
}
