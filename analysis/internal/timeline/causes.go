package timeline

import (
	"cmp"
	"sort"
	"time"

	"github.com/dining-chaos/chaos/analysis/internal/lists"
)

// findCauses names the likeliest cause of each mistake.
func (t *Timeline) findCauses() {
	targets := lists.Map(t.Faults, targetsOf)
	// A detector wakes from a stall and suspects at once, or a timeout later.
	stalled := Cover(lists.Map(t.Stalls, func(s Stall) Span { return Span{s.From, s.To + min(s.Length(), t.History.Patience) + 1} }), 0)
	for i := range t.Mistakes {
		m := &t.Mistakes[i]
		switch f := t.faultBehind(m, targets); {
		case m.restarted:
			m.Cause = "restart"
		case (f == nil || f.To < m.From) && stalled.Touches(Span{m.From, m.From}):
			m.Cause = "host stall"
		case f != nil:
			m.Cause, m.Fault = cmp.Or(f.Kind, "fault"), f
		default:
			m.Cause = "none"
		}
	}
}

// faultBehind picks, among the recent faults that hit the pair, the latest one
// in force as the mistake began, or else the one healed last within patience.
func (t *Timeline) faultBehind(m *Mistake, targets []faultTargets) *Fault {
	const recent = 256
	var best *Fault
	gap := t.History.Patience
	begun := sort.Search(len(t.Faults), func(i int) bool { return t.Faults[i].From > m.From })
	for i := begun - 1; i >= max(0, begun-recent) && gap > 0; i-- {
		since := max(time.Duration(0), m.From-t.Faults[i].To)
		if since < gap && targets[i].hit(t.History.Nodes[m.Node], t.History.Nodes[m.Peer]) {
			best, gap = &t.Faults[i], since
		}
	}
	return best
}

// faultTargets holds a fault's links. If it has none, it holds each of its nodes as a link to "".
type faultTargets map[[2]string]bool

func targetsOf(f Fault) faultTargets {
	targets := faultTargets{}
	for _, link := range f.Links {
		targets[link] = true
	}
	if len(f.Links) == 0 {
		for _, node := range f.Nodes {
			targets[[2]string{node}] = true
		}
	}
	return targets
}

// hit reports whether the fault hit a, b or their link. A fault that names no target hits everyone.
func (targets faultTargets) hit(a, b string) bool {
	return len(targets) == 0 || targets[[2]string{a, b}] || targets[[2]string{b, a}] || targets[[2]string{a}] || targets[[2]string{b}]
}
