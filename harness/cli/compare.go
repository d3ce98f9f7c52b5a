package cli

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/table"
	"github.com/dining-chaos/chaos/harness/internal/compare"
	"github.com/dining-chaos/chaos/harness/internal/secret"
	"github.com/dining-chaos/chaos/harness/plan"
)

const maxCompareJobs = 1024

type compareFlags struct {
	settings *planFlags
	seeds    int
	shard    shardFlag
	compare.Options
	tableFlags
}

func compareCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compare [flags] [-- PROGRAM ARGS]",
		Short: "Make many runs and one table; every comma list is an axis",
		Long: `compare runs every choice of the values given, over the same seeds and faults and for the same time.
With no axis, it compares the Lower strategies. Run again with the same --out, it goes on where it stopped.`,
		Example: `  chaos compare --sim
  chaos compare --sim --lower decrement,random,below-min --workload uniform,wake --nemesis none,crash+delay
  chaos compare --sim --detector fixed:100ms,adaptive,phi --nemesis crash+delay --columns detection,mistakes
  chaos compare --system dining,exec --topology clique -- python3 mylock.py
  chaos compare --sim --lower below-min,first-fit --nodes 5,10,20,50 --columns efficiency --pivot nodes
  chaos compare --sim=true,false --seeds 6 --format markdown
  chaos compare --sim --seeds 400 --shard 2/8 --out slice2`,
	}
	flags := compareFlags{settings: addPlanFlags(cmd)}
	cmd.Flags().Lookup("seed").Usage = "the first seed, or a list of all (default 1)"
	cmd.Flags().IntVar(&flags.seeds, "seeds", 10, "`N` seeds for each row")
	cmd.Flags().IntVar(&flags.Jobs, "jobs", 0, "`N` runs at once (default all cores if simulated, 1 if live)")
	cmd.Flags().Var(&flags.shard, "shard", "run one `SLICE`, such as 2/8; chaos table merges them")
	cmd.Flags().BoolVar(&flags.Keep, "keep", false, "keep the folders of passing runs too")
	cmd.Flags().StringVar(&flags.Dir, "out", "", "a new or empty `DIR`, or one to go on with (default a new one in results/runs)")
	flags.add(cmd)
	junit := addJUnitFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := junit.begin(); err != nil {
			return err
		}
		format, err := flags.pickFormat()
		if err != nil {
			return err
		}
		batch, err := flags.open(cmd, args)
		if err != nil {
			return err
		}
		if err := a.compare(cmd.Context(), batch, flags.view, format); err != nil || junit.path == "" {
			return err
		}
		if err := batch.Each(junit.add); err != nil {
			return err
		}
		return junit.write()
	}
	return cmd
}

func (f *compareFlags) open(cmd *cobra.Command, args []string) (*compare.Batch, error) {
	if f.Jobs < 0 || f.Jobs > maxCompareJobs {
		return nil, badInput("--jobs: %d is not from 1 to %d", f.Jobs, maxCompareJobs)
	}
	spec, err := f.spec(cmd, args)
	if err != nil {
		return nil, err
	}
	spec.Shard = f.shard.Shard
	c, err := compare.New(spec)
	if err != nil {
		return nil, err
	}
	f.View = f.view
	return c.Open(f.Options)
}

func (f *compareFlags) spec(cmd *cobra.Command, args []string) (spec compare.Spec, err error) {
	if spec.Base, err = f.settings.base(cmd, args); err != nil {
		return spec, err
	}
	seeds := []string{"1"}
	if spec.Base.Seed != nil {
		seeds[0] = spec.Base.Get("seed")
	}
	for _, flag := range f.settings.given {
		values, err := splitAxis(flag.text)
		switch {
		case err != nil:
			return spec, badInput("--%s: %w", flag.Name, err)
		case flag.Name == "seed":
			seeds = values
		default:
			spec.Settings = append(spec.Settings, table.Axis{Name: flag.Name, Values: values})
		}
	}
	spec.Seeds, err = f.pickSeeds(seeds, cmd.Flags().Changed("seeds"))
	spec.Command = f.command(len(spec.Seeds), secret.In(spec.Base).HideAll(args))
	return spec, err
}

// splitAxis reads a line of CSV, so that a value in double quotes may hold a comma.
func splitAxis(text string) ([]string, error) {
	r := csv.NewReader(strings.NewReader(text))
	r.LazyQuotes, r.TrimLeadingSpace = true, true
	lines, err := r.ReadAll()
	if err != nil || len(lines) != 1 {
		return nil, errors.New("it needs a value, or several on one line with commas between")
	}
	for i, value := range lines[0] {
		lines[0][i] = strings.TrimSpace(value)
	}
	return lines[0], nil
}

func (f *compareFlags) pickSeeds(typed []string, counted bool) (seeds []uint64, err error) {
	for _, text := range typed {
		var p plan.Plan
		if err := p.Set("seed", text); err != nil {
			return nil, badInput("--seed: %w", err)
		}
		seeds = append(seeds, *p.Seed)
	}
	switch {
	case f.seeds < 1 || f.seeds > compare.MaxRuns:
		return nil, badInput("--seeds: %d is not from 1 to %d, the limit on runs", f.seeds, compare.MaxRuns)
	case len(seeds) == 1:
		for n := 1; n < f.seeds; n++ {
			seeds = append(seeds, seeds[0]+uint64(n))
		}
	case counted && f.seeds != len(seeds):
		return nil, badInput("--seeds is %d, but --seed lists %d", f.seeds, len(seeds))
	}
	return seeds, nil
}

// command spells the comparison without the flags that have no bearing on its table.
func (f *compareFlags) command(seeds int, program []string) string {
	own := []string{"--seeds", fmt.Sprint(seeds)}
	for _, flag := range [][]string{
		{"--baseline", f.view.Baseline}, {"--pivot", f.view.Pivot},
		{"--columns", strings.Join(f.view.Columns, ",")}, {"--show", strings.Join(f.view.Show, ",")},
	} {
		if flag[1] != "" {
			own = append(own, flag...)
		}
	}
	return f.settings.command("compare", program, own...)
}

func (a *app) compare(ctx context.Context, batch *compare.Batch, view table.View, format table.Format) error {
	fmt.Fprintf(a.errOut, "%d runs to make and %d done, in %s\n", batch.Left, batch.Done, printable(batch.Dir))
	if err := a.runBatch(ctx, batch); err != nil && ctx.Err() == nil {
		return err
	}
	saved, err := batch.Load()
	if err != nil {
		return err
	}
	if err := a.showTable(ctx, saved, view, format); err != nil {
		return err
	}
	if err := compare.WriteReport(view, batch.Dir); err != nil {
		a.warn("the report is missing or incomplete: " + err.Error())
	}
	fmt.Fprintf(a.besideTable(format), "\nFiles:   %s\n", printable(batch.Dir))
	if saved.Gap != "" {
		fmt.Fprintf(a.errOut, "Interrupted. To go on, give the same command with --out %s\n", printable(batch.Dir))
	}
	return nil
}

func (a *app) runBatch(ctx context.Context, batch *compare.Batch) error {
	const steps = 10_000
	collectLazily()
	bar := a.progressBar(steps)
	defer func() { _ = bar.Finish() }()
	_ = bar.RenderBlank()
	began, done := time.Now(), batchProgress{runs: batch.Left, outcomes: map[analysis.Status]int{}}
	return batch.Run(ctx, func(p compare.Progress) {
		a.warn(p.Warnings...)
		done.add(p)
		bar.Describe(a.fitBar(done.String()))
		_ = bar.Set(min(int(done.share*steps), steps-1))
		if terminalWidth(a.errOut) == 0 {
			done.log(a.errOut, time.Since(began))
		}
	})
}

// batchProgress counts the runs that are done.
type batchProgress struct {
	runs, made int
	outcomes   map[analysis.Status]int
	share      float64       // of the batch's time
	logged     time.Duration // when its last line was written
}

func (b *batchProgress) add(p compare.Progress) {
	b.made++
	b.share += p.Share
	b.outcomes[p.Outcome]++
}

func (b *batchProgress) String() string {
	return fmt.Sprintf("%d of %d runs: %d pass, %d fail, %d unknown",
		b.made, b.runs, b.outcomes[analysis.Pass], b.outcomes[analysis.Fail], b.outcomes[analysis.Unknown])
}

// log stands in for the bar in a log file, with a line every ten seconds at most.
func (b *batchProgress) log(w io.Writer, elapsed time.Duration) {
	if elapsed-b.logged < 10*time.Second || b.made == b.runs {
		return
	}
	b.logged = elapsed
	left := time.Duration(float64(elapsed) * (1 - b.share) / b.share)
	fmt.Fprintf(w, "%s; about %v left\n", b, left.Round(time.Second))
}
