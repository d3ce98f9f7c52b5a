// Package audit measures a lock, and then puts it through every scenario that applies, each as a run of its own.
package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/audit"
	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/harness"
	"github.com/dining-chaos/chaos/harness/internal/command"
	"github.com/dining-chaos/chaos/harness/internal/pool"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/harness/plan"
	"github.com/dining-chaos/chaos/nemesis"
)

// Most of an audit's runs are waiting for a lease, so more go at once than in a search.
const leastJobsPerCore, mostJobsPerCore = 1, 10

// Options say how to make an audit. Only Repeat is needed.
type Options struct {
	// Name is what the audit calls the lock.
	Name string
	// Only names the rows to try, and Accept those whose failure is to count as a pass.
	Only, Accept []string
	Jobs         int
	// Repeat spells the command that runs a plan file again.
	Repeat func(planFile string) string
	// Notice is told what the audit has found, or is waiting for. Progress is told whenever a run starts or ends.
	Notice   func(string)
	Progress func(Progress)
}

// Progress is how far an audit has come.
type Progress struct {
	Finished []audit.Row // in the audit's order
	Total    int
	Running  []string
}

// Auditor makes one audit.
type Auditor struct {
	opts  Options
	dir   string
	asked plan.Plan    // the user's, without what each row decides
	trial *trial.Trial // of that plan
	pool  *pool.Pool

	measured
	rows    []*row
	queue   []*run
	running []string
	err     error // the harness has failed
	notes   []string
	// stopsUnseen says that no run has yet had a line that matches a daemon's --stops. One run is enough for all.
	stopsUnseen bool
}

// New checks a plan and the options. Every error matches [harness.ErrInput].
func New(p plan.Plan, opts Options) (*Auditor, error) {
	a := &Auditor{opts: opts, asked: withoutFaults(p), pool: pool.New(opts.Jobs, leastJobsPerCore, mostJobsPerCore)}
	if stops := string(analysis.CheckStops); p.Stops != "" && !slices.Contains(p.SkipCheck, stops) {
		a.asked.SkipCheck, a.stopsUnseen = append(slices.Clip(p.SkipCheck), stops), true
	}
	resolved, err := harness.Resolve(a.asked)
	if err != nil {
		return nil, err
	}
	a.asked.Seed = &resolved.Seed
	if a.trial, err = trial.New(a.asked); err != nil {
		return nil, err
	}
	a.lock.Promise = a.trial.Promise.String()
	if len(a.trial.Cluster.Conflicts) == 0 {
		return nil, trial.Input(fmt.Errorf("an audit steers the clients of a lock, and %s has none that can be steered; use `chaos run`", resolved.System))
	}
	only, onlyErr := rowsNamed("--only", opts.Only)
	accepted, acceptErr := rowsNamed("--accept", opts.Accept)
	for _, r := range nemesis.Rows() {
		if only == nil || slices.Contains(only, r.Name) {
			a.rows = append(a.rows, &row{Row: r, accepted: slices.Contains(accepted, r.Name)})
		}
	}
	return a, trial.Input(cmp.Or(onlyErr, acceptErr))
}

func rowsNamed(flag string, typed []string) (list []string, err error) {
	for text := range strings.FieldsFuncSeq(strings.Join(typed, "+"), func(r rune) bool { return r == '+' || r == ',' }) {
		for _, r := range nemesis.Rows() { // the table shows only titles
			if strings.EqualFold(strings.NewReplacer("-", " ", "_", " ").Replace(text), r.About) {
				text = r.Name
			}
		}
		r, _, err := names.Pick("row", text, nemesis.Rows())
		if err != nil {
			return nil, fmt.Errorf("%s: %w", flag, err)
		}
		list = append(list, r.Name)
	}
	return list, nil
}

// Name is what the audit calls the lock: its command or its system, and its servers.
func (a *Auditor) Name() string {
	name, servers := command.Tested(a.trial.Plan.Plan), a.trial.Plan.Servers
	if len(servers) > 3 {
		name += " on " + names.Count(len(servers), "server")
	} else if len(servers) > 0 {
		var list []string
		for _, s := range servers {
			list = append(list, s.Name)
		}
		name += " on " + strings.Join(list, ", ")
	}
	return cmp.Or(a.opts.Name, name)
}

// Run makes the audit in a folder from [harness.NewDir], and saves it there. If ctx ends first, the rows that are not finished are unknown.
func (a *Auditor) Run(ctx context.Context, dir string) (*audit.Audit, error) {
	a.dir = dir
	began := time.Now()
	for _, step := range []func(context.Context){a.glance, a.measure, a.tryRows, a.tryWithoutStability} {
		if ctx.Err() == nil && a.err == nil {
			step(ctx)
		}
	}
	if a.err != nil && !errors.Is(a.err, context.Canceled) {
		return nil, a.err
	}
	result := a.result()
	result.Took = time.Since(began).Round(time.Millisecond)
	return result, save(result, dir)
}

func (a *Auditor) result() *audit.Audit {
	result := &audit.Audit{Version: audit.Version, Name: a.Name(), Lock: a.lock, Notes: a.notes}
	if a.stopsUnseen && a.granted {
		result.Notes = append(result.Notes, "No line of any run matched --stops, so the pattern may be wrong. The runs' logs have the lines. If the daemon leads until it exits, give --skip-check stops.")
	}
	for _, r := range a.rows {
		found := r.result()
		if a.stopsUnseen && found.Verdict == analysis.Pass {
			found.Verdict, found.NeedsFence, found.Reason, found.Advice = analysis.Unknown, false, "no line matched --stops", ""
		}
		result.Rows = append(result.Rows, found)
		if found.Accepted && found.Verdict == analysis.Pass {
			result.Notes = append(result.Notes, fmt.Sprintf("--accept names %s, which now passes: take it off the list.", r.Name))
		}
	}
	result.Verdict = result.Worst()
	return result
}

func (a *Auditor) notice(format string, args ...any) {
	if a.opts.Notice != nil {
		a.opts.Notice(fmt.Sprintf(format, args...))
	}
}
