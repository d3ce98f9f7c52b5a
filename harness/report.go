package harness

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/dining-chaos/chaos/analysis/report"
	"github.com/dining-chaos/chaos/harness/internal/command"
	"github.com/dining-chaos/chaos/harness/internal/secret"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/harness/internal/verify"
	"github.com/dining-chaos/chaos/harness/plan"
)

// WriteReport writes the report of a run folder again, from its history, its
// results and, if it has one, its plan. Like [Check], it first finishes the
// files that are missing.
func WriteReport(dir string) error {
	if info, err := os.Stat(dir); err != nil {
		return trial.Input(err)
	} else if !info.IsDir() {
		return trial.Input(fmt.Errorf("%s is a file, but a report is made of a run folder", dir))
	}
	f := folder(dir)
	o, err := f.load()
	if err != nil {
		return err
	}
	return f.saveReport(o)
}

// saveReport turns a panic into an error, as no report is worth a verdict.
func (f folder) saveReport(o *Outcome) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("write %s: panic: %v", f.path(ReportFile), r)
		}
	}()
	run := f.describe(o.Plan.Plan)
	run.History, run.Results = o.History, o.Results
	r, err := report.New(run)
	if err != nil {
		return fmt.Errorf("write %s: %w", f.path(ReportFile), err)
	}
	if err := f.write(ReportFile, sharedFile, func(w io.Writer) error {
		_, err := w.Write(r.HTML)
		return err
	}); err != nil {
		return err
	}
	return r.SaveCharts(f.path(chartsDir))
}

// describe puts a run's plan into words for its report.
func (f folder) describe(p plan.Plan) report.Run {
	if p.System == "" {
		return report.Run{}
	}
	p = secret.Hidden(p)
	title, where := command.Tested(p), "real processes"
	if p.Sim {
		where = "simulated"
	}
	// A link such as results/runs/latest will soon lead elsewhere.
	path, _ := filepath.EvalSymlinks(f.path(PlanFile))
	path = cmp.Or(path, PlanFile)
	if search, ok := verify.Load(string(f)); ok {
		setup := fmt.Sprintf("%s of %d · %s", p.Topology, p.Nodes, search.Bounds)
		return report.Run{Title: title, Setup: setup, Plan: p.String(), Repeat: search.Bounds.Command(path), Counterexample: counterexampleOf(search)}
	}
	setup := fmt.Sprintf("%d nodes", p.Nodes)
	if ServesLock(p) {
		setup = fmt.Sprintf("%s of %d · %s load", p.Topology, p.Nodes, p.Workload) + p.Clients()
	}
	setup += fmt.Sprintf(" · nemesis %s · %s", p.Nemesis, where)
	for _, install := range p.Install {
		setup += fmt.Sprint(" · install ", install)
	}
	for _, swap := range p.Swap {
		setup += fmt.Sprint(" · swap ", swap)
	}
	if p.Seed != nil {
		setup += fmt.Sprint(" · seed ", *p.Seed)
	}
	return report.Run{Title: title, Setup: setup, Plan: p.String(), Repeat: command.Repeat(path)}
}

func counterexampleOf(search verify.Result) *report.Counterexample {
	c := &report.Counterexample{Bounds: search.Bounds.String(), Search: search.Size()}
	if f := search.Failure; f != nil {
		first := max(0, min(f.Moves, len(f.Steps))) // a file of an earlier release has no steps
		c.Length, c.Caveat, c.Moves, c.Cycle = f.Length(), f.Caveat, f.Steps[:first], f.Steps[first:]
	}
	return c
}
