package health

import (
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
	"github.com/dining-chaos/chaos/analysis/names"
)

// PausedLeader is a daemon that was paused after its last yes to a probe, while another node led. No sample can show that overlap.
type PausedLeader struct {
	Node, Rival history.Node
	Pause       timeline.Span
	// Answered is when it first answered again, or 0.
	Answered time.Duration
	// unanswered counts the questions that timed out after it woke. The first was put while it was still paused.
	unanswered int
}

// PausedLeaders finds them all.
func PausedLeaders(t *check.Run) (list []PausedLeader) {
	for _, f := range t.Faults {
		for _, n := range t.Nodes() {
			if !t.Has(history.Unobserved) || !f.Freezes(t.ProcessOf(n)) {
				continue
			}
			p := PausedLeader{Node: n, Rival: leaderDuring(t, n, f.Span), Pause: f.Span}
			if p.follow(t) && p.Rival != history.Nobody {
				list = append(list, p)
			}
		}
	}
	return list
}

// follow reads the samples that came after the pause began, and reports whether the one before them ended a term.
func (p *PausedLeader) follow(t *check.Run) (led bool) {
	for e := range t.EventsOf(history.Unobserved) {
		lastAnswer := e.T - time.Duration(e.Value)
		endsATerm := func(m timeline.Meal) bool { return m.To == lastAnswer }
		if e.Node != p.Node || lastAnswer > p.Pause.From || e.T < p.Pause.From || !slices.ContainsFunc(t.Lanes[p.Node].Meals, endsATerm) {
			continue
		}
		led = true
		if !e.Has(history.Failed) {
			p.Answered = e.T
			return e.T >= p.Pause.To // or the answer was on its way as the pause began
		}
		if e.T > p.Pause.To && !t.Paused(p.Node, timeline.Between(e.T, e.T)) && !shuttingDown(t, p.Node, e.T) {
			p.unanswered++
		}
	}
	return led
}

// doubt is the zero Check if the daemon answered as it woke, or was killed before it could.
func (p PausedLeader) doubt(t *check.Run) check.Check {
	killed := slices.ContainsFunc(t.Lanes[p.Node].Down, func(o timeline.Outage) bool { return o.From >= p.Pause.From })
	if p.unanswered <= 1 && (p.Answered > 0 || killed) {
		return check.Check{}
	}
	return t.Place(check.Unknown("%s was paused while it led, and %s led meanwhile; it gave no answer as it woke at %s, so it may have gone on leading",
		t.Name(p.Node), t.Name(p.Rival), check.Instant(p.Pause.To)), p.Pause)
}

// Describe says what was seen, and what was not.
func (p PausedLeader) Describe(t *check.Run) string {
	text := t.Name(p.Rival) + " led while " + t.Name(p.Node) + " was paused as the leader, which a probe cannot see"
	if p.Answered > 0 {
		text += "; it next answered " + names.Short(p.Answered-p.Pause.To) + " after it woke"
	}
	return text
}
