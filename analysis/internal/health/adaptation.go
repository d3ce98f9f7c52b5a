package health

import (
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/tuning"
	"github.com/dining-chaos/chaos/analysis/names"
)

// lesson is what one node's mistakes about one peer should have taught its detector.
type lesson struct {
	suspected, trusted *history.Event
	total              time.Duration // the length of those mistakes
}

// Adaptation checks that each suspicion came when its detector's rule says, and that an adaptive detector learnt from its mistakes.
func Adaptation(t *check.Run) check.Check {
	c := outgrewMistakes(t)
	if c.Status == check.Failed {
		return c
	}
	return check.First(tuning.Timeouts(t), c)
}

// outgrewMistakes checks that an adaptive detector's timeout outgrew each silence that fooled it. Such a silence is the
// timeout and the mistake together, so the timeout must exceed all the earlier mistakes about that peer added up.
//
// A restart of either node rightly resets the timeout, at a moment that no event shows, so the pair is then left alone.
func outgrewMistakes(t *check.Run) check.Check {
	never := check.Pass("no node suspected a peer again after a mistake")
	detectors := tuning.Detector(t)
	if !t.Has(history.Suspect) {
		return never
	}
	lessons, restarted, judged := make([]map[history.Node]lesson, len(t.Lanes)), make([]bool, len(t.Lanes)), 0
	for i := range t.History.Events {
		switch e := &t.History.Events[i]; {
		case e.Kind == history.Restart:
			restarted[e.Node] = true
		case detectors.Follow(e):
			lessons[e.Node] = nil
		case e.Kind != history.Suspect && e.Kind != history.Trust, restarted[e.Node], restarted[e.Peer]:
		case detectors.InForce[e.Node].Kind != "adaptive" && detectors.InForce[e.Node].Kind != "":
			never = check.Pass("no suspicion broke its detector's rule")
		case e.Kind == history.Suspect:
			l := lessons[e.Node][e.Peer]
			if l.trusted != nil {
				judged++
				if e.T-l.trusted.T < l.total {
					return t.Cite(check.Fail("%s suspected %s at %s, only %s after hearing from it, though its mistakes about that peer had lasted %s: its timeout did not grow",
						t.Name(e.Node), t.Name(e.Peer), check.Instant(e.T), names.Short(e.T-l.trusted.T), names.Short(l.total)), *l.trusted, *e)
				}
			}
			l.suspected = e
			if lessons[e.Node] == nil {
				lessons[e.Node] = map[history.Node]lesson{}
			}
			lessons[e.Node][e.Peer] = l
		default:
			if l := lessons[e.Node][e.Peer]; l.suspected != nil {
				lessons[e.Node][e.Peer] = lesson{trusted: e, total: l.total + e.T - l.suspected.T}
			}
		}
	}
	if judged == 0 {
		return never
	}
	return check.Pass("%s followed a mistake, each after a longer silence", names.Count(judged, "suspicion"))
}
