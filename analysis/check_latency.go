package analysis

import "github.com/dining-chaos/chaos/analysis/history"

func checkLatency(t *trial) Check {
	limit, waits := t.History.MaxWait, t.results.Wait
	switch {
	case limit <= 0:
		return unknown("the header sets no max_wait_ns to hold the waits to")
	case waits.Count == 0:
		return unknown("nobody waited")
	case waits.Max <= limit:
		return pass("the longest wait was %s, within the limit of %s", short(waits.Max), short(limit))
	}
	var worst longWait
	late := 0
	for n := range t.Lanes {
		for w := range t.Lanes[n].waits {
			if w.Length() > limit {
				late++
			}
			if w.Length() > worst.Length() {
				worst = longWait{w, history.Node(n)}
			}
		}
	}
	c := fail("%s waited %s from %s, over the limit of %s%s", t.name(worst.node), short(worst.Length()), instant(worst.From), short(limit), others(late))
	return t.place(c, worst.Span, happened(worst.Hungry, worst.node, history.Hungry))
}
