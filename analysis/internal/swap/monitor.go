package swap

import (
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/names"
)

// MonitorFigures sums up what the monitors saw.
type MonitorFigures struct {
	Alarms       int `json:"alarms"`
	OverlapsSeen int `json:"overlaps_seen"`
}

// MonitorRows writes the monitors' figures.
func MonitorRows(f *MonitorFigures) []check.Row {
	return []check.Row{check.Detail("monitor", "%s; %s seen to overlap", names.Count(f.Alarms, "alarm"), names.Count(f.OverlapsSeen, "meal"))}
}

// Monitored holds the figures of the monitors, and of the swaps that they asked for.
type Monitored struct {
	Monitor *MonitorFigures
	Swap    *SwapFigures
}

// Monitor checks that each monitor raised its witness when the history shows too
// many mistakes, and only with grounds. Any swaps in the run must be sound too.
func Monitor(t *check.Run) (check.Check, Monitored) {
	m := &monitorTrace{swapTrace: traceSwaps(t), monitors: make([]monitorState, len(t.Lanes)), overlapsByNode: make([]int64, len(t.Lanes))}
	for _, o := range t.Overlaps {
		m.overlapsByNode[o.Nodes[0]]++
		m.overlapsByNode[o.Nodes[1]]++
	}
	for i := range t.History.Events {
		e := &t.History.Events[i]
		if m.checkRaised(e.T); e.Kind.HasNode() {
			m.follow(e, &m.monitors[e.Node])
		}
	}
	figures := Monitored{&m.seen, &m.figures}
	if !m.Failed() && !m.started {
		return check.Unknown("no monitor was started"), figures
	}
	passed := check.Pass("%s, each with grounds, and none missed; %s seen to overlap", names.Count(m.seen.Alarms, "alarm"), names.Count(m.seen.OverlapsSeen, "meal"))
	return check.First(m.problem(), passed), figures
}

type monitorTrace struct {
	*swapTrace
	monitors []monitorState
	seen     MonitorFigures
	started  bool
	pending  []*history.Event // mistakes of this instant, each of which must leave a witness raised

	overlapsByNode []int64
}

// monitorState is what a node's monitor knows. It cannot tell a mistake
// from the late beat of a peer that has crashed since, so it may count every
// retraction, and must count those of peers that stayed up.
type monitorState struct {
	start       *history.Event
	raised      bool
	suspected   map[history.Node]time.Duration
	retractions []time.Duration
	mistakes    []time.Duration
	lastSeen    *history.Event
	overlaps    int64
}

func (s *monitorState) tooMany(times []time.Duration, now time.Duration) bool {
	limit := max(s.start.Value, 1)
	return int64(len(times)) >= limit && now-times[int64(len(times))-limit] < time.Duration(s.start.Aux)
}

func (m *monitorTrace) follow(e *history.Event, s *monitorState) {
	switch {
	case e.Kind == history.MonitorStart:
		*s, m.started = monitorState{start: e, suspected: map[history.Node]time.Duration{}}, true
	case s.start == nil:
	case e.Kind == history.Crash:
		*s = monitorState{}
	case e.Kind == history.Suspect:
		s.suspected[e.Peer] = e.T
	case e.Kind == history.Trust:
		m.retract(e, s)
	case e.Kind == history.OverlapSeen:
		m.seeOverlaps(e, s)
	case e.Kind == history.MonitorWitness:
		if s.raised = e.Has(history.Failed); s.raised {
			m.raise(e, s)
		} else if s.tooMany(s.mistakes, e.T) {
			m.Violate(check.Fail("%s's monitor cleared its witness at %s, with its mistakes still too many", m.Name(e.Node), check.Instant(e.T)), *e)
		}
	}
}

func (m *monitorTrace) retract(e *history.Event, s *monitorState) {
	s.retractions = append(s.retractions, e.T)
	since, watched := s.suspected[e.Peer]
	delete(s.suspected, e.Peer)
	if down := m.Lanes[e.Peer].Down; !watched || since < s.start.T || (len(down) > 0 && down[0].From <= e.T) {
		return
	}
	if s.mistakes = append(s.mistakes, e.T); s.tooMany(s.mistakes, e.T) {
		m.pending = append(m.pending, e)
	}
}

// checkRaised fails a monitor whose witness is not raised once the instant of its last allowed mistake has passed.
func (m *monitorTrace) checkRaised(now time.Duration) {
	if len(m.pending) == 0 || m.pending[0].T == now {
		return
	}
	for _, e := range m.pending {
		if s := &m.monitors[e.Node]; s.start != nil && !s.raised {
			m.Violate(check.Fail("%s's monitor stayed quiet at %s, after %s within %s",
				m.Name(e.Node), check.Instant(e.T), names.Count(s.start.Value, "mistake"), names.Short(time.Duration(s.start.Aux))), *e)
		}
	}
	m.pending = nil
}

func (m *monitorTrace) raise(e *history.Event, s *monitorState) {
	m.seen.Alarms++
	if !s.tooMany(s.retractions, e.T) && (s.lastSeen == nil || s.lastSeen.T != e.T) {
		m.Violate(check.Fail("%s's monitor raised its witness at %s with no grounds", m.Name(e.Node), check.Instant(e.T)), *e)
	}
}

func (m *monitorTrace) seeOverlaps(e *history.Event, s *monitorState) {
	s.lastSeen, s.overlaps = e, s.overlaps+e.Value
	m.seen.OverlapsSeen += int(e.Value)
	if len(m.Overlaps) == m.OverlapCounts.Total && s.overlaps > m.overlapsByNode[e.Node] {
		m.Violate(check.Fail("%s's monitor had seen %s overlap by %s, but only %d ever did",
			m.Name(e.Node), names.Count(s.overlaps, "meal"), check.Instant(e.T), m.overlapsByNode[e.Node]), *e)
	}
}
