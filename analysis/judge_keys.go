package analysis

import (
	"fmt"

	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
	"github.com/dining-chaos/chaos/analysis/internal/lock"
	"github.com/dining-chaos/chaos/analysis/names"
)

// ofAllKeys are the checks that judge a run with keys as a whole. Any other is given each key by itself.
var ofAllKeys = []CheckName{CheckHealth, CheckConvergence, CheckStability, CheckIndependence, CheckLatency, CheckServers, CheckObservation}

// judgeKeys runs checks on each key, and works out the figures that compare the holds of one key.
func judgeKeys(whole *check.Run, checks []string, r *Results) {
	whole.Orders = map[string]bool{}
	judges, worst, keys := lists.Map(checks, judgeOf), make([]Check, len(checks)), 0
	var rivalry rivalry
	for part := range whole.Parts() {
		run := whole.On(part)
		for i, judge := range judges {
			if c := judge(run, r); keys == 0 || worse(c, worst[i]) {
				c.Key = new(part.Recorded.KeyName(part.Key))
				worst[i] = c
			}
		}
		keys++
		whole.TakeIn(part)
		rivalry.add(part)
	}
	rivalry.store(whole.Timeline, r)
	for i, c := range worst {
		key := fmt.Sprintf("%q", check.Clip(*c.Key, check.LongestName))
		if c.Status == Pass && keys > 1 {
			c.Reason = fmt.Sprintf("on each of %s; on the busiest, %s: %s", names.Count(keys, "key"), key, c.Reason)
		} else {
			c.Reason = fmt.Sprintf("on the key %s: %s", key, c.Reason)
		}
		if CheckName(checks[i]) == CheckStarvation {
			c = lock.Deadlock(whole, c)
		}
		r.Checks[checks[i]] = c
	}
}

// worse reports whether a key's result is to be given in place of an earlier key's. Of two failures, the first in time is.
// Most keys are seldom used, so only the first, which is the busiest, must show enough for a pass.
func worse(c, than Check) bool {
	if c.Status == Fail && than.Status == Fail {
		return c.Span != nil && than.Span != nil && c.Span.From < than.Span.From
	}
	return c.Status == Fail || c.Status == Unknown && !c.Untried && than.Status == Pass
}
