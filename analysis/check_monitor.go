package analysis

import (
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
)

// checkMonitor holds each monitor's witness to what the history shows. The
// swaps of a corrector must be sound too.
func checkMonitor(t *trial) Check {
	m := &monitorTrace{swapTrace: t.traceSwaps(), monitors: make([]monitorState, len(t.Lanes))}
	t.results.Monitor = &m.seen
	for i := range t.History.Events {
		e := &t.History.Events[i]
		if m.callOverdue(e.T); e.Kind.HasNode() {
			m.follow(e, &m.monitors[e.Node])
		}
	}
	if m.failure == nil && !m.started {
		return unknown("no monitor was started")
	}
	if c, objects := m.objection(); objects {
		return c
	}
	return pass("%s, each with grounds, and none missed; %s seen to overlap", count(m.seen.Alarms, "alarm"), count(m.seen.OverlapsSeen, "meal"))
}

type monitorTrace struct {
	*swapTrace
	monitors []monitorState
	seen     MonitorFigures
	started  bool
	owed     []*history.Event // mistakes of this instant, each of which must leave a witness raised

	overlapsByNode []int64
}

// monitorState is what one incarnation's monitor knows. It cannot tell a mistake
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
			m.breach(fail("%s's monitor cleared its witness at %s, with its mistakes still too many", m.name(e.Node), instant(e.T)), e)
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
		m.owed = append(m.owed, e)
	}
}

func (m *monitorTrace) callOverdue(now time.Duration) {
	if len(m.owed) == 0 || m.owed[0].T == now {
		return
	}
	for _, e := range m.owed {
		if s := &m.monitors[e.Node]; s.start != nil && !s.raised {
			m.breach(fail("%s's monitor stayed quiet at %s, after %s within %s",
				m.name(e.Node), instant(e.T), count(s.start.Value, "mistake"), short(time.Duration(s.start.Aux))), e)
		}
	}
	m.owed = nil
}

func (m *monitorTrace) raise(e *history.Event, s *monitorState) {
	m.seen.Alarms++
	if !s.tooMany(s.retractions, e.T) && (s.lastSeen == nil || s.lastSeen.T != e.T) {
		m.breach(fail("%s's monitor raised its witness at %s with no grounds", m.name(e.Node), instant(e.T)), e)
	}
}

func (m *monitorTrace) seeOverlaps(e *history.Event, s *monitorState) {
	s.lastSeen, s.overlaps = e, s.overlaps+e.Value
	m.seen.OverlapsSeen += int(e.Value)
	if len(m.Overlaps) == m.OverlapCounts.Total && s.overlaps > m.overlapsOf(e.Node) {
		m.breach(fail("%s's monitor had seen %s overlap by %s, but only %d ever did",
			m.name(e.Node), count(s.overlaps, "meal"), instant(e.T), m.overlapsOf(e.Node)), e)
	}
}

func (m *monitorTrace) overlapsOf(n history.Node) int64 {
	if m.overlapsByNode == nil {
		m.overlapsByNode = make([]int64, len(m.Lanes))
		for _, o := range m.Overlaps {
			m.overlapsByNode[o.Nodes[0]]++
			m.overlapsByNode[o.Nodes[1]]++
		}
	}
	return m.overlapsByNode[n]
}
