package analysis

import (
	"math"
	"sort"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
)

// MistakeSummary tells of the times at which a live node suspected a live peer.
type MistakeSummary struct {
	Count int           `json:"count"`
	Total time.Duration `json:"total_ns"`
	Mean  time.Duration `json:"mean_ns"`
	Max   time.Duration `json:"max_ns"`
	// Causes counts the mistakes by their [Mistake.Cause].
	Causes              map[string]int `json:"causes,omitempty"`
	List[MistakeRecord]                // the earliest first
}

// MistakeRecord is a [Mistake] as results.json holds it.
type MistakeRecord struct {
	Span
	Node  string `json:"node"`
	Peer  string `json:"peer"`
	Cause string `json:"cause"`
	Fault *int64 `json:"fault,omitempty"` // the id of the fault behind it
}

// DetectorQuality holds the measures of Chen, Toueg and Aguilera, "On the
// Quality of Service of Failure Detectors". The mistake duration is [MistakeSummary.Mean].
type DetectorQuality struct {
	// Detection runs from a crash to the last, lasting suspicion, for each live neighbour.
	Detection Delays `json:"detection"`
	// Recurrence is the mean time from one mistake to the same node's next about the same peer; 0 if none recurred.
	Recurrence time.Duration `json:"mistake_recurrence_ns"`
	// Accuracy is the share of time in which live nodes were right about their neighbours.
	Accuracy float64 `json:"accuracy"`
}

func (t *Timeline) mistakeSummary() MistakeSummary {
	s := MistakeSummary{Count: len(t.Mistakes), List: listOf(t.Mistakes, t.mistakeRecord)}
	if s.Count == 0 {
		return s
	}
	s.Causes = map[string]int{}
	for _, m := range t.Mistakes {
		s.Total += min(m.Length(), math.MaxInt64-s.Total)
		s.Max = max(s.Max, m.Length())
		cause := clip(m.Cause, longestName)
		if s.Causes[cause] == 0 && len(s.Causes) >= longestList {
			cause = "other"
		}
		s.Causes[cause]++
	}
	s.Mean = s.Total / time.Duration(s.Count)
	return s
}

func (t *Timeline) mistakeRecord(m Mistake) MistakeRecord {
	record := MistakeRecord{m.Span, t.History.Nodes[m.Node], t.History.Nodes[m.Peer], clip(m.Cause, longestName), nil}
	if m.Fault != nil {
		record.Fault = new(m.Fault.ID)
	}
	return record
}

func (t *Timeline) detectorQuality() *DetectorQuality {
	if !t.History.Suspicions {
		return nil
	}
	return &DetectorQuality{t.detection(), t.recurrence(), t.rightShare()}
}

// detection looks at each outage as it ends: which neighbours are live, and since when they suspect.
func (t *Timeline) detection() Delays {
	var took []time.Duration
	for _, s := range t.Suspicions {
		if _, neighbours := t.graph.end(s.Node, s.Peer); !neighbours {
			continue
		}
		for _, o := range t.Lanes[s.Peer].outagesFrom(s.order.first) {
			if !s.order.holds(o.order.last) {
				break
			}
			took = append(took, max(0, s.From-max(o.From, t.Lanes[s.Node].bornBefore(s.order.first))))
		}
	}
	watchers := 0
	for n, lane := range t.Lanes {
		for _, o := range lane.Down {
			for _, peer := range t.graph.neighbours(history.Node(n)) {
				if next := t.Lanes[peer].outagesFrom(o.order.last); len(next) == 0 || !next[0].order.holds(o.order.last) {
					watchers++
				}
			}
		}
	}
	return delaysOf(took, watchers)
}

// bornBefore is the time of the node's last restart before the event at index, or 0.
func (l *Lane) bornBefore(index int) time.Duration {
	if over := len(l.Down) - len(l.outagesFrom(index)); over > 0 {
		return l.Down[over-1].To
	}
	return 0
}

func (t *Timeline) recurrence() time.Duration {
	var gaps []time.Duration
	last := map[history.Edge]time.Duration{}
	for _, m := range t.Mistakes {
		pair := history.Edge{m.Node, m.Peer}
		if before, ok := last[pair]; ok {
			gaps = append(gaps, m.From-before)
		}
		last[pair] = m.From
	}
	return delaysOf(gaps, len(gaps)).Mean
}

// rightShare counts as wrong both a mistake and trust in a neighbour that is down.
func (t *Timeline) rightShare() float64 {
	var watched, peerDown float64
	for n, lane := range t.Lanes {
		live := float64(lane.liveDuring(Span{0, t.End}))
		for _, peer := range t.graph.neighbours(history.Node(n)) {
			watched += live
			for _, o := range t.Lanes[peer].Down {
				peerDown += float64(lane.liveDuring(o.Span))
			}
		}
	}
	var suspected, mistaken float64
	for _, s := range t.Suspicions {
		if _, neighbours := t.graph.end(s.Node, s.Peer); neighbours {
			suspected += float64(s.Length())
			mistaken += float64(t.Lanes[s.Peer].liveDuring(s.Span))
		}
	}
	undetected := peerDown - (suspected - mistaken)
	return 1 - ratio(mistaken+undetected, watched)
}

func (l *Lane) liveDuring(s Span) time.Duration {
	live := s.Length()
	for _, o := range l.Down[sort.Search(len(l.Down), func(i int) bool { return l.Down[i].To > s.From }):] {
		if o.From >= s.To {
			break
		}
		live -= o.shared(s).Length()
	}
	return live
}
