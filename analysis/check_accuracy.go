package analysis

import "slices"

const noSuspicions = "the nodes do not report their suspicions"

func checkAccuracy(t *trial) Check {
	if !t.History.Suspicions {
		return unknown(noSuspicions)
	}
	if !t.longEnough() {
		return t.tooShort()
	}
	var open []Mistake
	lasting := 0
	for _, m := range t.Mistakes {
		if m.Open {
			open = append(open, m)
		}
		if m.Open && m.Length() >= t.History.Patience {
			lasting++
		}
	}
	switch {
	case len(t.Mistakes) == 0:
		return pass("no live node was suspected")
	case len(open) == 0:
		return pass("%s, none lasting; the longest took %s", count(len(t.Mistakes), "mistake"), short(t.results.Mistakes.Max))
	}
	m := open[0]
	c := unknown("%s still suspected the live %s at the end, but only for %s%s", t.name(m.Node), t.name(m.Peer), short(m.Length()), others(len(open)))
	if lasting > 0 {
		c = fail("%s suspected the live %s from %s to the end, %s later%s", t.name(m.Node), t.name(m.Peer), instant(m.From), short(m.Length()), others(lasting))
	}
	// The suspicion is older than the mistake if the peer restarted meanwhile.
	i := slices.IndexFunc(t.Suspicions, func(s Suspicion) bool { return s.Open && s.Node == m.Node && s.Peer == m.Peer })
	return t.place(c, m.Span, t.History.Events[t.Suspicions[i].order.first])
}
