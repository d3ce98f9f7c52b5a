package analysis

import (
	"math"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/internal/check"
	"github.com/dining-chaos/chaos/analysis/internal/timeline"
)

// MistakeSummary sums up the times at which a live node suspected a live peer.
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

func mistakeSummary(t *timeline.Timeline) MistakeSummary {
	s := MistakeSummary{Count: len(t.Mistakes), List: listOf(t.Mistakes, func(m Mistake) MistakeRecord { return mistakeRecord(t, m) })}
	if s.Count == 0 {
		return s
	}
	s.Causes = map[string]int{}
	for _, m := range t.Mistakes {
		s.Total += min(m.Length(), math.MaxInt64-s.Total)
		s.Max = max(s.Max, m.Length())
		cause := check.Clip(m.Cause, check.LongestName)
		if s.Causes[cause] == 0 && len(s.Causes) >= check.LongestList {
			cause = "other"
		}
		s.Causes[cause]++
	}
	s.Mean = s.Total / time.Duration(s.Count)
	return s
}

func mistakeRecord(t *timeline.Timeline, m Mistake) MistakeRecord {
	record := MistakeRecord{m.Span, t.History.Nodes[m.Node], t.History.Nodes[m.Peer], check.Clip(m.Cause, check.LongestName), nil}
	if m.Fault != nil {
		record.Fault = new(m.Fault.ID)
	}
	return record
}

func detectorQuality(t *timeline.Timeline) *DetectorQuality {
	if !t.History.Suspicions {
		return nil
	}
	return &DetectorQuality{check.DelaysOf(t.Detections()), recurrence(t), 1 - check.Divide(t.DetectorErrors())}
}

func recurrence(t *timeline.Timeline) time.Duration {
	var gaps []time.Duration
	last := map[history.Edge]time.Duration{}
	for _, m := range t.Mistakes {
		pair := history.Edge{m.Node, m.Peer}
		if before, ok := last[pair]; ok {
			gaps = append(gaps, m.From-before)
		}
		last[pair] = m.From
	}
	return check.DelaysOf(gaps, len(gaps)).Mean
}
