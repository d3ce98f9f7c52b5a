package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/harness"
	"github.com/dining-chaos/chaos/harness/explore"
	"github.com/dining-chaos/chaos/harness/plan"
)

type exploreFlags struct {
	runFlags
	runs         int
	time, shrink time.Duration
}

// exploration is what `explore --json` prints.
type exploration struct {
	Version int    `json:"chaos_explore"`
	Seed    uint64 `json:"seed"`
	explore.Tally
	Failure *shrunk `json:"failure,omitempty"`
}

type shrunk struct {
	Check  string        `json:"check"`
	Reason string        `json:"reason"`
	Nodes  int           `json:"nodes"`
	Faults int           `json:"faults"`
	Length time.Duration `json:"length_ns"`
	Dir    string        `json:"dir"`
}

func exploreCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explore [flags] [-- PROGRAM ARGS]",
		Short: "Search simulated runs for a failure, then shrink it",
		Long: `Runs one plan after another, from --seed upwards, and draws from each seed whatever the flags leave
open: topology, size, load, strategy, latency and faults. At the first failure it shrinks the plan while
the same check still fails, saves that run, and exits with 1.

A system that cannot be simulated, or --sim=false, is searched and shrunk on real processes, one run at
a time, and only its faults are drawn.`,
		Example: `  chaos explore --runs 10000
  chaos explore --mutant ties-defer
  chaos explore --system ring --nemesis restart+partition --time 30s
  chaos explore --plan results/runs/latest --runs 1 --shrink-time 5m   # shrink a run that failed`,
	}
	settings := addPlanFlags(cmd)
	var flags exploreFlags
	cmd.Flags().IntVar(&flags.runs, "runs", 0, "stop after `N` runs (default 2000 simulated or 10 live, unless --time is given)")
	cmd.Flags().DurationVar(&flags.time, "time", 0, "start no run after this `TIME`")
	cmd.Flags().DurationVar(&flags.shrink, "shrink-time", 0, "the `TIME` that shrinking may take (default 10s simulated, 3m live)")
	cmd.Flags().StringVar(&flags.out, "out", "", "a new or empty `DIR` for the failing run (default a new one in results/runs)")
	cmd.Flags().BoolVar(&flags.json, "json", false, "print the counts and the failure as JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		for name, positive := range map[string]bool{"runs": flags.runs > 0, "time": flags.time > 0, "shrink-time": flags.shrink > 0} {
			if cmd.Flags().Changed(name) && !positive {
				return badInput("--%s: it must be above zero", name)
			}
		}
		p, err := settings.plan(cmd, args)
		if err != nil {
			return err
		}
		if !cmd.Flags().Changed("sim") {
			p.Sim = true
			_, err := harness.Resolve(p)
			p.Sim = err == nil
		}
		return a.explore(cmd.Context(), p, flags)
	}
	return cmd
}

func (a *app) explore(ctx context.Context, p plan.Plan, flags exploreFlags) error {
	whole, err := harness.Resolve(p)
	if err != nil {
		return err
	}
	if flags.out != "" { // refused now, not after the search
		if _, err := harness.NewDir(flags.out); err != nil {
			return fmt.Errorf("--out: %w", err)
		}
	}
	p.Seed = whole.Seed
	runs, budget := 10, 3*time.Minute
	if p.Sim {
		runs, budget = 2000, 10*time.Second
		collectLazily()
	}
	if flags.time == 0 {
		flags.runs = cmp.Or(flags.runs, runs)
	}
	fmt.Fprintf(a.errOut, "exploring %s from seed %d\n", printable(whole.System), *p.Seed)
	found := exploration{Version: 1, Seed: *p.Seed}
	var failure *explore.Failure
	if found.Tally, failure, err = a.search(ctx, p, flags); err != nil {
		return err
	}
	if failure != nil {
		if failure, found.Failure, err = a.shrink(ctx, failure, cmp.Or(flags.shrink, budget), flags.out); err != nil {
			return err
		}
	}
	a.conclude(ctx, found.verdict(whole.ExpectFail, failure))
	if flags.json {
		out := json.NewEncoder(a.out)
		out.SetIndent("", "  ")
		return out.Encode(found)
	}
	return a.showExploration(found, failure, harness.Dines(whole))
}

// collectLazily suits a search, which makes garbage fast and keeps almost none.
func collectLazily() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(400)
	}
}

func (a *app) search(ctx context.Context, p plan.Plan, flags exploreFlags) (explore.Tally, *explore.Failure, error) {
	const steps = 1000
	bar, began := a.progressBar(steps, progressbar.OptionThrottle(100*time.Millisecond)), time.Now()
	defer func() { _ = bar.Finish() }()
	shown := began
	return explore.Search(ctx, p, explore.Options{Runs: flags.runs, Time: flags.time, Progress: func(t explore.Tally) {
		if time.Since(shown) < 100*time.Millisecond {
			return
		}
		shown = time.Now()
		done := 0
		if flags.runs > 0 {
			done = steps * t.Runs / flags.runs
		}
		if flags.time > 0 {
			done = max(done, int(steps*time.Since(began)/flags.time))
		}
		bar.Describe(a.fitBar(fmt.Sprintf("%d runs, %d unknown", t.Runs, t.Unknown+t.CatchingUp)))
		_ = bar.Set(min(done, steps-1))
	}})
}

func (a *app) shrink(ctx context.Context, f *explore.Failure, budget time.Duration, out string) (*explore.Failure, *shrunk, error) {
	fmt.Fprintf(a.errOut, "%s fails with %s; shrinking for up to %v\n", f.Check, size(f.Outcome.Plan), budget)
	f, err := explore.Shrink(ctx, f, budget, func(p plan.Plan) {
		if !p.Sim { // slow enough to be worth watching
			fmt.Fprintln(a.errOut, "still fails with", size(p))
		}
	})
	if err != nil {
		return nil, nil, err
	}
	dir, err := harness.NewDir(out)
	if err == nil {
		err = f.Outcome.Save(dir)
	}
	a.warn(f.Outcome.Warnings...)
	p := f.Outcome.Plan
	return f, &shrunk{f.Check, f.Outcome.Results.Checks[f.Check].Reason, p.Nodes, len(p.Faults), p.Length(), dir}, err
}

func size(p plan.Plan) string {
	return fmt.Sprintf("%s, %s and a run of %s", names.Count(p.Nodes, "node"), names.Count(len(p.Faults), "fault"), names.Short(p.Length()))
}

func (e exploration) verdict(expected []string, failure *explore.Failure) analysis.Status {
	switch {
	case failure != nil && slices.Contains(expected, failure.Check):
		return analysis.Pass
	case failure != nil:
		return analysis.Fail
	case 2*e.Passed < e.Runs || e.Runs == 0:
		return analysis.Unknown
	case len(expected) > 0:
		return analysis.Fail
	}
	return analysis.Pass
}

func (a *app) showExploration(e exploration, failure *explore.Failure, dines bool) error {
	c := e.Covered
	rows := [][]string{
		{"runs", fmt.Sprintf("%d, from seed %d", e.Runs, e.Seed)},
		{"passed", strconv.Itoa(e.Passed)},
		{"unknown", strconv.Itoa(e.Unknown)},
	}
	if dines {
		rows = append(rows,
			[]string{"catching up", fmt.Sprintf("%d, unknown only for a long wait that is on its way to an end", e.CatchingUp)},
			[]string{"covered", fmt.Sprintf("a mistake in %d, an overlap in %d, a crash mid-meal in %d, a stale request in %d",
				c.Mistake, c.Overlap, c.CrashMidMeal, c.StaleRequest)})
	} else if c.Mistake > 0 {
		rows = append(rows, []string{"covered", fmt.Sprintf("a mistake in %d", c.Mistake)})
	}
	err := a.plainTable(rows)
	if err != nil {
		return err
	}
	for _, d := range e.Doubts {
		a.printf("\n%s was unknown in %s. In the first, %s\nIt drew: %s\n", d.Check, names.Count(d.Runs, "run"), printable(d.Reason), strings.Join(d.Drawn, " "))
	}
	if failure == nil {
		a.printf("\nNo failure found.\n")
		return nil
	}
	a.printf("\nRun %d failed %s. Shrunk to %s:\n%s\n\n", e.Runs, failure.Check, size(failure.Outcome.Plan), printable(describe(failure.Outcome.Plan)))
	err = a.summarize(failure.Outcome.Results)
	a.showRepeat(e.Failure.Dir)
	return err
}
