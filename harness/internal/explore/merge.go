package explore

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"gonum.org/v1/gonum/mathext"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/harness"
	"github.com/dining-chaos/chaos/harness/internal/shard"
)

// Merged is the slices of a search, taken together.
type Merged struct {
	Version int             `json:"chaos_search"`
	Verdict analysis.Status `json:"verdict"`
	Whole
	Tally
	FailureRate *Rate `json:"failure_rate,omitempty"` // nil if no run was made
	// Missing lists the slices that are absent, or were cut short.
	Missing []string `json:"missing_slices,omitempty"`
	// Saved lists the plan of each slice's first failure, or of each of its findings.
	Saved []string `json:"saved_failures,omitempty"`
}

// Merge adds up the slices in some folders. Of one that was made twice it takes the worse, so no failure is hidden.
func Merge(dirs ...string) (*Merged, error) {
	all, err := readAll(dirs)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(all, func(a, b *Slice) int {
		return cmp.Or(a.Shard.Index-b.Shard.Index, b.Tally.Failed-a.Tally.Failed, a.Left()-b.Left())
	})
	all = slices.CompactFunc(all, func(a, b *Slice) bool { return a.Shard == b.Shard })
	m, finished := &Merged{Version: 1, Whole: all[0].Whole}, map[shard.Shard]bool{}
	for _, s := range all {
		finished[s.Shard] = s.Left() == 0
		if s.Tally.Runs > 0 {
			m.merge(s.Tally)
		}
		for _, pattern := range []string{harness.PlanFile, "finding-*/" + harness.PlanFile} {
			plans, _ := fs.Glob(os.DirFS(s.FailureDir()), pattern)
			for _, plan := range plans {
				m.Saved = append(m.Saved, filepath.Join(s.FailureDir(), plan))
			}
		}
	}
	for i := range all[0].Shard.Of {
		if part := (shard.Shard{Index: i + 1, Of: all[0].Shard.Of}); !finished[part] {
			m.Missing = append(m.Missing, part.String())
		}
	}
	m.Verdict, m.FailureRate = m.Tally.Verdict(m.ExpectFail), RateOf(m.Failed, m.Runs)
	if m.Missing != nil && (m.Verdict == analysis.Pass || m.Failed == 0) {
		m.Verdict = analysis.Unknown
	}
	return m, nil
}

func readAll(dirs []string) (all []*Slice, _ error) {
	for _, dir := range dirs {
		own, err := readSlices(dir)
		if err != nil {
			return nil, err
		}
		if own == nil {
			return nil, fmt.Errorf("%s holds no slice of a search", dir)
		}
		all = append(all, own...)
	}
	for _, s := range all {
		if err := all[0].Admits(s.Identity); err != nil {
			return nil, fmt.Errorf("%s holds results of %w than %s does, so they cannot be merged", s.path(), err, all[0].path())
		}
	}
	return all, nil
}

// Rate is a share of the runs, with its exact 95% confidence interval, which is Clopper and Pearson's.
type Rate struct {
	Share float64 `json:"share"`
	Low   float64 `json:"ci_low"`
	High  float64 `json:"ci_high"`
}

// RateOf is nil if there were no runs.
func RateOf(count, runs int) *Rate {
	const tail = 0.025
	if runs == 0 {
		return nil
	}
	k, n := float64(count), float64(runs)
	r := &Rate{Share: k / n, High: 1}
	if count > 0 {
		r.Low = mathext.InvRegIncBeta(k, n-k+1, tail)
	}
	if count < runs {
		r.High = mathext.InvRegIncBeta(k+1, n-k, 1-tail)
	}
	return r
}

func (r Rate) String() string {
	return fmt.Sprintf("%.3g%% (95%% interval %.3g%% to %.3g%%)", 100*r.Share, 100*r.Low, 100*r.High)
}
