package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/analysis/table"
	"github.com/dining-chaos/chaos/harness/internal/audit"
	"github.com/dining-chaos/chaos/harness/internal/compare"
	"github.com/dining-chaos/chaos/harness/internal/explore"
)

// tableFlags say what a table shows, and in which format.
type tableFlags struct {
	view   table.View
	format string
	json   bool
}

// addViewFlags adds the flags that both a table and a comparison's page take.
func addViewFlags(cmd *cobra.Command, view *table.View) {
	cmd.Flags().StringSliceVar(&view.Columns, "columns", nil, "a `LIST` from "+strings.Join(names.Of(table.Columns()), ", "))
	cmd.Flags().StringVar(&view.Baseline, "baseline", "", "the `VALUE`, AXIS=VALUE or AXIS that changes are against (default the first axis that is not a number)")
	cmd.Flags().StringVar(&view.Pivot, "pivot", "", "an `AXIS` whose values go across the table, or none")
}

func (f *tableFlags) add(cmd *cobra.Command) {
	addViewFlags(cmd, &f.view)
	cmd.Flags().StringSliceVar(&f.view.Show, "show", nil, "a `LIST` from range, ci, change and notes, or none (default all)")
	cmd.Flags().StringVar(&f.format, "format", "text", "a `FORMAT`: "+strings.Join(names.Of(table.Formats()), ", "))
	cmd.Flags().BoolVar(&f.json, "json", false, "the same as --format json")
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(names.Of(table.Formats()), cobra.ShellCompDirectiveNoFileComp))
}

func (f *tableFlags) pickFormat() (table.Format, error) {
	if f.json {
		f.format = "json"
	}
	format, _, err := names.Pick("format", f.format, table.Formats())
	if err != nil {
		return format, badInput("--format: %w", err)
	}
	return format, nil
}

func tableCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "table DIR...",
		Short: "Make a table from saved comparisons, runs or audits, or merge slices",
		Example: `  chaos table results/runs/latest --format latex
  chaos table results/runs/latest --columns meals,p99,max --baseline below-min
  chaos table slice*/ --format markdown`,
		Args: cobra.MinimumNArgs(1),
	}
	var flags tableFlags
	flags.add(cmd)
	cmd.RunE = func(cmd *cobra.Command, dirs []string) error {
		format, err := flags.pickFormat()
		if err != nil {
			return err
		}
		if slices.ContainsFunc(dirs, audit.Holds) {
			return a.showAudits(cmd.Context(), dirs, flags.view, format)
		}
		if slices.ContainsFunc(dirs, explore.HoldsSlices) {
			return a.showMergedSearch(cmd.Context(), dirs, flags.view, format)
		}
		saved, err := compare.Load(dirs...)
		if err != nil {
			return err
		}
		return a.showTable(cmd.Context(), saved, flags.view.Over(saved.View), format)
	}
	return cmd
}

// showTable prints a table and the runs that did not pass, and sets the exit code.
func (a *app) showTable(ctx context.Context, saved *compare.Saved, view table.View, format table.Format) error {
	view.Width = terminalWidth(a.out.w)
	if format.Name == "text" { // on the same screen, the warning below says it
		saved.Notes = slices.DeleteFunc(saved.Notes, func(note string) bool { return note == saved.Gap })
	}
	t, err := table.New(saved.Data, view)
	if err != nil {
		return badInput("%w", err)
	}
	a.conclude(ctx, t.Verdict())
	if err := t.Write(a.out, format); err != nil {
		return err
	}
	showProblems(a.besideTable(format), t.Problems())
	if saved.Gap != "" {
		a.warn(saved.Gap)
	}
	return nil
}

// besideTable keeps other words out of a format that is meant for a file.
func (a *app) besideTable(format table.Format) io.Writer {
	if format.Name == "text" {
		return a.out
	}
	return a.errOut
}

func showProblems(w io.Writer, problems []table.Problem) {
	const most = 5
	for _, p := range problems[:min(len(problems), most)] {
		fmt.Fprint(w, printable(fmt.Sprintf("\n%s: %s, seed %d: %s\n", strings.ToUpper(string(p.Outcome)), p.Row, p.Seed, p.Reason)))
		if p.Repeat != "" {
			fmt.Fprintf(w, "Repeat:  %s\n", printable(p.Repeat))
		}
	}
	if len(problems) > most {
		fmt.Fprintf(w, "\n%d more runs did not pass; --format json lists them all.\n", len(problems)-most)
	}
}
