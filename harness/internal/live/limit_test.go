package live_test

import (
	"strings"
	"testing"
	"time"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/harness"
	"github.com/dining-chaos/chaos/harness/internal/live"
	"github.com/dining-chaos/chaos/harness/plan"
)

func TestARunThatFillsItsHistoryIsJudgedAsFarAsItGot(t *testing.T) {
	const most = 200
	defer func(usual int) { *live.MostEvents = usual }(*live.MostEvents)
	*live.MostEvents = most
	o, err := harness.Run(t.Context(), plan.Plan{Nodes: 2, Duration: 2 * time.Minute}, harness.Options{})
	if err != nil {
		t.Fatal(err)
	}
	reason := o.Results.Checks[string(analysis.CheckStarvation)].Reason
	if o.Results.Verdict != analysis.Unknown || len(o.History.Events) < most-1 || !strings.Contains(reason, "near the limit") {
		t.Errorf("%s after %d events: %s", o.Results.Verdict, len(o.History.Events), reason)
	}
}
