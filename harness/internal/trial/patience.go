package trial

import (
	"fmt"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/impl/protocols"
	"github.com/dining-chaos/chaos/nemesis"
)

// fillPatience grows the default with the plan, so that a correct system is
// never blamed for a big graph, a long fault or a slow detector.
func (t *Trial) fillPatience() error {
	p := &t.Plan
	if p.Patience != 0 {
		return nil
	}
	timeout, err := protocols.FirstTimeout(p.Detector, p.Heartbeat)
	turn := t.Load.LongestMeal + 2*p.LongestLatency()
	p.Patience = max(
		2*time.Second,
		2*nemesis.LongestStretch(p.Faults, p.Duration),
		2*p.Lease,
		2*t.Load.LongHold,
		2*t.Load.LongestRest,
		4*max(timeout, p.Heartbeat),
		times(4, t.Load.MeanThink), // or a crashed node's neighbours might never ask again
		times(20*(t.largestDegree()+1), turn),
		times(2*p.Nodes, t.Load.LongestHold-t.Load.LongestMeal), // each node ahead in the queue may hold for that much longer
	)
	if t.Load.Saturated || !t.System.Local || t.Load.Turns() > 1 {
		p.Patience = max(p.Patience, times(4*p.Nodes*t.Load.Turns(), turn))
	}
	p.Patience = time.Duration(float64(p.Patience) / (1 - t.mostDrift())) // all that a slow clock times takes longer
	p.Patience += t.Cluster.LongestBackoff(p.Faults, p.Duration)
	if p.Patience > longestPatience {
		return fmt.Errorf("this plan needs a patience of over %v; give --patience, or a shorter --eat, --think or --latency", longestPatience)
	}
	p.Patience = max(p.Patience.Round(time.Millisecond), t.System.MinPatience)
	t.derived("patience")
	return err
}

const longestPatience = 24 * time.Hour

// times multiplies without overflow, up to a value past any patience.
func times(n int, d time.Duration) time.Duration {
	return time.Duration(min(float64(n)*float64(d), float64(2*longestPatience)))
}

func (t *Trial) largestDegree() int {
	return len(slices.MaxFunc(t.Neighbours, func(a, b []history.Node) int { return len(a) - len(b) }))
}
