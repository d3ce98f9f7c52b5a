package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/explain"
	"github.com/dining-chaos/chaos/analysis/internal/health"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
	"github.com/dining-chaos/chaos/analysis/names"
)

// Options tune [Judge]. The zero value is the full judgement.
type Options struct {
	// SkipLinearizable leaves out Porcupine, which takes longer than all the other checks.
	SkipLinearizable bool
	// Timeout bounds Porcupine's search. Zero means two minutes.
	Timeout time.Duration
}

// Judge runs the checks that the header asks for, and measures the run. The
// history must obey the rules that [history.Read] enforces.
func Judge(h *history.History, opts Options) *Results {
	t := timeline.New(h)
	run, r := &check.Run{Timeline: t, Graph: t.Graph(), Timeout: cmp.Or(opts.Timeout, 2*time.Minute)}, measure(t)
	faults := health.FaultEffects(run)
	r.Faults = faults // health judges them all, and only then is the list cut
	var byKey []string
	for _, name := range chosenChecks(h.Header) {
		switch {
		case slices.Contains(h.Skip, name) || opts.SkipLinearizable && CheckName(name) == CheckLinearizable:
			r.Skipped = append(r.Skipped, name)
		case t.HasKeys() && !slices.Contains(ofAllKeys, CheckName(name)):
			byKey = append(byKey, name)
		default:
			r.Checks[name] = judgeOf(name)(run, r)
		}
	}
	if t.HasKeys() {
		judgeKeys(run, byKey, r)
	}
	for name, c := range r.Checks {
		r.Checks[name] = mentionStalls(t, CheckName(name), c)
	}
	r.Faults = lists.Head(faults, health.MostFaults)
	r.FaultsOmitted = len(faults) - len(r.Faults)
	r.Lease, r.NotTried = t.MeasuredLease(), h.NotTried
	if r.Lease != nil && *r.Lease == 0 {
		r.NotTried = append(slices.Clip(r.NotTried), "a lease of over a minute, since the lock had not expired by then")
	}
	r.NotTried = append(slices.Clip(r.NotTried), unusedFeatures(t, r.Supports)...)
	r.Scenarios = health.Scenarios(t)
	r.ScenariosOmitted = len(t.Scenarios) - len(r.Scenarios)
	r.Verdict, r.Explanations = r.worstCheck(), explain.All(run, r.CheckNames(), r.Checks, r.Starved)
	return r
}

// unusedFeatures lists what the lock supports, and the load left out.
func unusedFeatures(t *timeline.Timeline, supports []history.Feature) (list []string) {
	h := t.Recorded
	unused := map[history.Feature]bool{
		history.Threads: len(h.Threads) == 0, history.Keys: len(h.Keys) == 0, history.Deadline: !h.Deadlines,
		history.Reentry: !t.Has(history.Reenter), history.Cancel: !t.Has(history.Cancelled),
	}
	for _, f := range supports {
		if unused[f] {
			list = append(list, string(f))
		}
	}
	return list
}

func chosenChecks(h history.Header) []string {
	chosen := h.ListedChecks()
	if len(chosen) == 0 {
		chosen = defaultChecks(h)
	}
	if h.MaxWait > 0 {
		chosen = append(chosen, string(CheckLatency))
	}
	if h.MaxOutage > 0 {
		chosen = append(chosen, string(CheckOutage))
	}
	if h.MaxOvertakes != nil {
		chosen = append(chosen, string(CheckBoundedWaiting))
	}
	slices.Sort(chosen)
	return slices.Compact(chosen)
}

func judgeOf(name string) judgeFunc {
	known := definitions()
	if i := slices.Index(namesOf(known), name); i >= 0 {
		return known[i].judge
	}
	return func(*check.Run, *Results) Check {
		return check.Unknown("a check that you registered runs only in the program that registers it; to this one it is an %v", names.Unknown("check", name, namesOf(known)))
	}
}

// mentionStalls adds to the reason of a check that did not pass a stall of the host that may have caused
// that, so that users can tell their machine's fault from their system's. It never changes a status.
func mentionStalls(t *timeline.Timeline, name CheckName, c Check) Check {
	if c.Status == Pass || c.Span == nil {
		return c
	}
	patience := t.History.Patience
	stalls := lists.Filter(t.Stalls, func(s Stall) bool { return s.From <= c.Span.To && s.To+patience > c.Span.From })
	// A slow machine is enough to leave a verdict unknown, or to break a bound on time. Any other failure
	// takes a standstill that is long enough for a timeout to pass, and that covers much of what failed.
	if c.Status == Fail && name != CheckLatency && name != CheckOutage {
		stalls = timeline.Standstills(stalls)
		if timeline.Cover(stalls, 0).Within(timeline.Between(c.Span.From-patience, c.Span.To)) < max(patience/8, c.Span.Length()/4) {
			return c
		}
	}
	if len(stalls) == 0 {
		return c
	}
	longest := timeline.Longest(stalls)
	length, from := names.Short(longest.Length()), check.Instant(longest.From)
	what, cause := "this machine was busy", ""
	if health.StoodStill(t, longest) {
		what = "the host stalled"
	}
	if longest.Cause == history.HostBusy {
		what = history.HostBusy
	} else if longest.Cause != "" {
		cause = " (" + check.Excerpt(longest.Cause) + ")"
	}
	c.Reason += fmt.Sprintf("; note that %s for %s at %s%s", what, length, from, cause)
	return c
}
