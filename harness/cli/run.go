package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/harness"
	"github.com/dining-chaos/chaos/harness/internal/command"
	"github.com/dining-chaos/chaos/harness/plan"
	"github.com/dining-chaos/chaos/harness/system"
)

type runFlags struct {
	out   string
	json  bool
	junit *junitFile
}

func runCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [flags] [-- PROGRAM ARGS]",
		Short: "Run one experiment: launch, inject, record, judge",
		Example: `  chaos run --nemesis crash
  chaos run --nemesis partition:halves+delay --topology clique --nodes 7
  chaos run --system hygienic --nemesis crash --install detector@5s
  chaos run --sim --nemesis all --seed 7
  chaos run --nemesis crash -- python3 mylock.py
  chaos run --plan results/runs/latest/plan.yaml`,
	}
	settings := addPlanFlags(cmd)
	var flags runFlags
	cmd.Flags().StringVar(&flags.out, "out", "", "a new or empty `DIR` for the run's files (default a new one in results/runs)")
	cmd.Flags().BoolVar(&flags.json, "json", false, "print results.json alone")
	flags.junit = addJUnitFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := flags.junit.begin(); err != nil {
			return err
		}
		p, err := settings.plan(cmd, args)
		if err != nil {
			return err
		}
		return a.run(cmd.Context(), p, flags)
	}
	return cmd
}

func (a *app) run(ctx context.Context, asked plan.Plan, flags runFlags) error {
	p, err := harness.Resolve(asked)
	if err != nil {
		return err
	}
	dir, err := harness.NewDir(flags.out)
	if err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	fmt.Fprintln(a.errOut, printable(describe(p)))
	bar := a.progressBar(p.Length().Milliseconds())
	bar.Describe("starting")
	notice := func(reason string) {
		_ = bar.Clear()
		fmt.Fprintln(a.errOut, reason)
	}
	o, err := harness.Run(ctx, p.Plan, harness.Options{Dir: dir, Notice: notice, Progress: func(now harness.Progress) {
		bar.Describe(a.fitBar(describeProgress(now, p)))
		_ = bar.Set64(min(now.Elapsed.Milliseconds(), bar.GetMax64()-1))
	}})
	_ = bar.Finish()
	if err != nil {
		return err
	}
	flags.junit.add(p.System+" under "+p.Nemesis, o.Results, repeatLine(dir))
	if err := errors.Join(flags.junit.write(), a.show(ctx, o, flags.json)); err != nil || flags.json {
		return err
	}
	a.showRepeat(dir)
	a.doubtRepeat(o)
	return nil
}

// show prints an outcome, and sets the exit code.
func (a *app) show(ctx context.Context, o *harness.Outcome, asJSON bool) error {
	a.warn(o.Warnings...)
	a.conclude(ctx, o.Results.Outcome())
	if asJSON {
		return harness.WriteResults(a.out, o.Results)
	}
	return a.summarize(o.Results)
}

func (a *app) showRepeat(dir string) {
	a.printf("Files:   %s\nRepeat:  %s\n", printable(dir), printable(repeatLine(dir)))
}

// doubtRepeat follows a Repeat line.
func (a *app) doubtRepeat(o *harness.Outcome) {
	if o.Unrepeatable {
		a.printf("         This simulation does not repeat, so that command may give another history and another verdict.\n")
	}
}

func repeatLine(dir string) string { return command.Repeat(filepath.Join(dir, harness.PlanFile)) }

// describe says in a line what a resolved plan does.
func describe(p plan.Resolved) string {
	tested, where := command.Tested(p.Plan), "on real processes"
	if p.Sim {
		where = "simulated"
	}
	cast := names.Count(p.Nodes, "node")
	if harness.ServesLock(p.Plan) {
		cast = fmt.Sprintf("%s of %d, %s load", p.Topology, p.Nodes, p.Workload)
	}
	if promise, _ := history.ParsePromise(p.Promise); !promise.IsDefault() {
		cast = fmt.Sprintf("promise %s, %s", promise, names.Count(p.Nodes, "node"))
	}
	return fmt.Sprintf("%s, %s, nemesis %s, seed %d: %v %s", tested, cast+p.Clients(), p.Nemesis, p.Seed, p.Length(), where)
}

func describeProgress(p harness.Progress, of plan.Resolved) string {
	text := p.Phase
	if p.Meals > 0 {
		text += ", " + names.Count(p.Meals, grantNoun(of))
	}
	if len(p.Faults) > 0 {
		text += ": " + strings.Join(p.Faults, ", ")
	}
	return text
}

// grantNoun speaks of meals only for a dining system, as its results will.
func grantNoun(p plan.Resolved) string {
	if s, _, err := names.Pick("system", p.System, system.All()); err == nil && s.Dining {
		return "meal"
	}
	return "grant"
}

// fitBar cuts a description, since a bar that wraps cannot be drawn over.
func (a *app) fitBar(text string) string {
	const barWidth = 36
	return fmt.Sprintf("%.*s", max(terminalWidth(a.errOut)-barWidth, 0), printable(text))
}
