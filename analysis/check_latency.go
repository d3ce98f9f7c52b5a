package analysis

import "github.com/dining-chaos/chaos/analysis/history"

func checkLatency(t *trial) Check {
	limit := t.History.MaxWait
	var worst longWait
	waits, late := 0, 0
	weigh := func(w Wait, node int) {
		if waits++; w.Length() > limit {
			late++
		}
		if w.Length() > worst.Length() {
			worst = longWait{w, history.Node(node)}
		}
	}
	for n := range t.Lanes {
		for w := range t.Lanes[n].waits {
			weigh(w, n)
		}
		// A wait that was already too long is no shorter for ending in a crash.
		for _, o := range t.Lanes[n].Down {
			if o.Cut != nil && o.Cut.Length() > limit {
				weigh(*o.Cut, n)
			}
		}
	}
	switch {
	case limit <= 0:
		return unknown("the header sets no max_wait_ns to hold the waits to")
	case waits == 0:
		return unknown("nobody waited")
	case late == 0:
		return pass("the longest wait was %s, within the limit of %s", short(worst.Length()), short(limit))
	}
	c := fail("%s waited %s from %s, over the limit of %s%s", t.name(worst.node), short(worst.Length()), instant(worst.From), short(limit), others(late))
	return t.place(c, worst.Span, happened(worst.Hungry, worst.node, history.Hungry))
}
