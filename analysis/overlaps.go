package analysis

import "github.com/dining-chaos/chaos/analysis/history"

// Overlap is the time that two meals of neighbours share.
type Overlap struct {
	Span
	Nodes     [2]history.Node // the one that began first, then the other
	Meals     [2]Span
	Explained bool
}

// OverlapCounts counts the overlaps of a run.
type OverlapCounts struct {
	Total            int `json:"total"`
	Unexplained      int `json:"unexplained"`
	AfterConvergence int `json:"after_convergence"`
}

// mostOverlaps bounds each sort: a broken lock on a clique makes quadratically many.
const mostOverlaps = 100_000

// findOverlaps compares each meal, as it begins, with the latest meal of each
// neighbour. The neighbour's earlier meals were over by then.
func (t *Timeline) findOverlaps() {
	events, g, excuse := t.History.Events, &t.graph, t.newExcuses()
	begun, latest := make([]int, len(t.Lanes)), make([]Span, len(t.Lanes))
	for i := range events {
		e := &events[i]
		if e.Kind != history.Eat {
			excuse.follow(e)
			continue
		}
		meal := t.Lanes[e.Node].Meals[begun[e.Node]].Span
		latest[e.Node] = meal
		begun[e.Node]++
		excuse.beginMeal(e.Node)
		for end, to := g.ends(e.Node); end < to; end++ {
			if peer := g.peer[end]; latest[peer].overlaps(meal) {
				t.addOverlap(Overlap{meal.shared(latest[peer]), [2]history.Node{peer, e.Node}, [2]Span{latest[peer], meal}, excuse.explains(end, meal)})
			}
		}
	}
}

func (t *Timeline) addOverlap(o Overlap) {
	counts := &t.OverlapCounts
	counts.Total++
	if o.From >= t.Converged {
		counts.AfterConvergence++
	}
	alike := counts.Total - counts.Unexplained
	if !o.Explained {
		counts.Unexplained++
		alike = counts.Unexplained
	}
	if alike <= mostOverlaps {
		t.Overlaps = append(t.Overlaps, o)
	}
}

// excuses says which overlaps are explained: by the time at which they start,
// or by what the two diners suspected. A strict system has neither.
type excuses struct {
	windows union

	graph             *graph // nil unless suspicions count
	suspects, atStart []bool // by end: now, and as its node's latest meal began
}

func (t *Timeline) newExcuses() *excuses {
	var windows []Span
	switch h := t.History; {
	case h.Exclusion != history.Eventual:
	case t.globalExcuses():
		for _, m := range t.Mistakes {
			windows = append(windows, m.Span)
		}
	case h.Suspicions:
		ends := len(t.graph.peer)
		return &excuses{graph: &t.graph, suspects: make([]bool, ends), atStart: make([]bool, ends)}
	default:
		windows = t.disturbances()
	}
	for i := range windows {
		windows[i].To += t.History.Patience
	}
	return &excuses{windows: unionOf(windows)}
}

func (x *excuses) follow(e *history.Event) {
	if x.graph == nil {
		return
	}
	switch e.Kind {
	case history.Suspect, history.Trust:
		if end, ok := x.graph.end(e.Node, e.Peer); ok {
			x.suspects[end] = e.Kind == history.Suspect
		}
	case history.Crash:
		from, to := x.graph.ends(e.Node)
		clear(x.suspects[from:to])
	}
}

func (x *excuses) beginMeal(n history.Node) {
	if x.graph != nil {
		from, to := x.graph.ends(n)
		copy(x.atStart[from:to], x.suspects[from:to])
	}
}

// explains judges the overlap that the later meal starts on the edge of end.
func (x *excuses) explains(end int, later Span) bool {
	if x.graph != nil {
		return x.atStart[end] || x.atStart[x.graph.other[end]]
	}
	return x.windows.touches(Span{later.From, later.From})
}
