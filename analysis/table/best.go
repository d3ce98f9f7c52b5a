package table

import (
	"cmp"
	"slices"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/internal/lists"
)

// A column in neither list, such as a count of terms or a figure of a user's check, has no best row.
var (
	moreIsBetter = []string{"meals", "efficiency", "fairness", "accuracy"}
	lessIsBetter = []string{
		"p50", "p90", "p99", "p99.9", "max", "overtakes", "converged-overtakes", "messages", "bytes", "heartbeats", "heartbeat-bytes", "overlaps", "unexplained", "mistakes", "detection",
		"recovery", "converge", "starved", "hops", "lost-updates", "leaderless", "disputed", "failover", "failed-calls", "no-server", "mean-delay", "max-delay",
	}
)

// direction is 1 if more is better, -1 if less is, and otherwise 0.
func (c column) direction() int {
	switch {
	case slices.Contains(moreIsBetter, c.name) || c.isMargin():
		return 1
	case slices.Contains(lessIsBetter, c.name):
		return -1
	}
	return 0
}

// markBest marks, in each column, the row of a group that beats every other one significantly.
// A row with a run that did not pass gets no mark, since a broken lock can be the fastest.
func (t *Table) markBest(group []row) {
	for i, col := range t.columns {
		rivals := lists.Filter(group, func(r row) bool { return r.figures[i] != nil })
		if len(rivals) < 2 {
			continue
		}
		leader := slices.MaxFunc(rivals, func(a, b row) int { return col.direction() * cmp.Compare(a.figures[i].Value, b.figures[i].Value) })
		f := leader.figures[i]
		f.Best = leader.tally.worst() == analysis.Pass && leader.tally.Expected == 0 &&
			!slices.ContainsFunc(rivals, func(r row) bool { return r.figures[i] != f && !f.beats(r.figures[i], col) })
	}
}

// beats also asks the seeds' medians to agree, since they are what the test compares, and a pooled value may point the other way.
func (f *figure) beats(other *figure, col column) bool {
	_, significant := f.differsFrom(other)
	return significant && !f.AtLeast && !other.AtLeast && col.text(f.Value) != col.text(other.Value) &&
		col.direction()*cmp.Compare(f.Value, other.Value) > 0 && col.direction()*cmp.Compare(f.median(), other.median()) >= 0
}

// fewestSeeds is the least for which the Mann-Whitney U test can give p < 0.05. With three a row, its least p is 0.1.
const fewestSeeds = 4

// tooFewSeeds is a warning, if rows are compared and none has the seeds for a significant difference.
func (t *Table) tooFewSeeds() string {
	most := 0
	for _, c := range t.data.Cells {
		most = max(most, len(c.runs)+c.Missing)
	}
	if most >= fewestSeeds || len(t.data.Axes[t.baseline.axis].Values) < 2 {
		return ""
	}
	return "With fewer than 4 seeds a row, no difference can be significant, however large it is. Give --seeds 6 or more."
}

func (r row) hasBest() bool {
	return slices.ContainsFunc(r.figures, func(f *figure) bool { return f != nil && f.Best })
}
