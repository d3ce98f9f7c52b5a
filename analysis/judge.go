package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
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
	for _, name := range chosenChecks(h.Header) {
		if slices.Contains(h.Skip, name) || opts.SkipLinearizable && CheckName(name) == CheckLinearizable {
			r.Skipped = append(r.Skipped, name)
		} else {
			r.Checks[name] = mentionStalls(t, runCheck(name, run, r))
		}
	}
	r.Verdict = r.worstCheck()
	return r
}

func chosenChecks(h history.Header) []string {
	chosen := slices.Clone(h.Checks)
	if len(chosen) == 0 {
		chosen = DefaultChecks(h)
	}
	if h.MaxWait > 0 {
		chosen = append(chosen, string(CheckLatency))
	}
	slices.Sort(chosen)
	return slices.Compact(chosen)
}

func runCheck(name string, t *check.Run, r *Results) Check {
	known := definitions()
	if i := slices.Index(namesOf(known), name); i >= 0 {
		return known[i].judge(t, r)
	}
	return check.Unknown("%v", names.Unknown("check", name, namesOf(known)))
}

// mentionStalls adds to the reason of a check that did not pass any stall of the host at about
// that time, so that users can tell their machine's fault from their system's. It never changes a status.
func mentionStalls(t *timeline.Timeline, c Check) Check {
	if c.Status == Pass || c.Span == nil {
		return c
	}
	var longest Stall
	for _, s := range t.Stalls {
		if s.From <= c.Span.To && s.To+t.History.Patience > c.Span.From && s.Length() > longest.Length() {
			longest = s
		}
	}
	if longest.Length() > 0 {
		c.Reason += fmt.Sprintf("; note that the host stalled for %s at %s", names.Short(longest.Length()), check.Instant(longest.From))
		if longest.Cause != "" {
			c.Reason += " (" + check.Excerpt(longest.Cause) + ")"
		}
	}
	return c
}
