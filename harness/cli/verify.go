package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/memory"
	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/harness"
	"github.com/dining-chaos/chaos/harness/internal/source"
	"github.com/dining-chaos/chaos/harness/internal/verify"
	"github.com/dining-chaos/chaos/harness/plan"
	"github.com/dining-chaos/chaos/harness/system"
)

type verifyFlags struct {
	runFlags
	verify.Bounds
	time   time.Duration
	memory int64 // in MiB
}

func verifyCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify [flags]",
		Short: "Check every interleaving of a small system, for safety and for starvation",
		Long: `Runs the system's own actions in every order, with every crash, restart and wrong suspicion that the bounds
allow. A pass is a proof within those bounds. A failure is a shortest one, and is saved as a run folder.
A search that reaches its limit on time or memory is unknown. So is a system of your own whose source
cannot be read, or lets anything but its inputs and its declared state decide a step.`,
		Example: `  chaos verify --nodes 3 --topology clique --meals 2 --crashes 1 --mistakes 1 --lower decrement
  chaos verify --system hygienic --meals 1 --crashes 1
  chaos verify --nodes 2 --mutant no-lower
  chaos verify --nodes 2 --swap ring --meals 1 --crashes 1`,
	}
	settings := addPlanFlags(cmd)
	for _, s := range plan.Settings() {
		cmd.Flags().Lookup(s.Name).Hidden = !slices.Contains(verify.Settings(), s.Name)
	}
	for name, usage := range map[string]string{
		"plan":      "a plan `FILE` in YAML, or a run folder, for the settings listed here; flags override it",
		"system":    "what is verified (default dining)",
		"exclusion": "which overlaps are excused: strict or eventual (default the system's own)",
		"nodes":     "how many nodes (default 3, or 2 without --meals)",
		"install":   "add the component `NAME`; the order reaches each node at any moment",
		"swap":      "swap to the component `NAME`; the order reaches each node at any moment",
		"seed":      "fixes a random topology (default 1)",
	} {
		cmd.Flags().Lookup(name).Usage = usage
	}
	var flags verifyFlags
	cmd.Flags().IntVar(&flags.Meals, "meals", 0, "each node asks for the lock up to `N` times (default no bound)")
	cmd.Flags().IntVar(&flags.Crashes, "crashes", 0, "up to `N` crashes in all")
	cmd.Flags().IntVar(&flags.Mistakes, "mistakes", 0, "up to `N` mistakes of the failure detectors in all")
	cmd.Flags().IntVar(&flags.Restarts, "restarts", 0, "up to `N` of the crashes are followed by a restart")
	cmd.Flags().Int64Var(&flags.Gap, "gap", 0, fmt.Sprintf("without --meals, take priorities that are further apart to be `N` apart (default %d)", verify.DefaultGap))
	cmd.Flags().IntVar(&flags.Capacity, "capacity", 0, fmt.Sprintf("a channel holds up to `N` messages (default %d without --meals, and otherwise any number)", verify.DefaultCapacity))
	cmd.Flags().DurationVar(&flags.time, "time", 10*time.Minute, "stop after this `TIME`")
	cmd.Flags().Int64Var(&flags.memory, "memory", min(4096, int64(memory.Allowed()>>20)+1), "stop at this many `MiB` of memory")
	cmd.Flags().StringVar(&flags.out, "out", "", "a new or empty `DIR` for a counterexample (default a new one in results/runs)")
	cmd.Flags().BoolVar(&flags.json, "json", false, "print the result as JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		const mostMemory = 1 << 30
		if flags.time <= 0 || flags.memory <= 0 || flags.memory > mostMemory {
			return badInput("--time must be above zero, and --memory between 1 and %d", mostMemory)
		}
		if cmd.Flags().Changed("gap") && flags.Gap == 0 || cmd.Flags().Changed("capacity") && flags.Capacity == 0 {
			return badInput("--gap and --capacity must be 1 or more")
		}
		if err := fitToSearch(settings.given); err != nil {
			return err
		}
		p, err := settings.plan(cmd, args)
		if err != nil {
			return err
		}
		return a.verify(cmd.Context(), p, flags)
	}
	return cmd
}

// fitToSearch refuses the settings that a search would ignore, and lets an install or a swap go without its time.
func fitToSearch(given []*settingFlag) error {
	for _, f := range given {
		switch {
		case f.Name == "nemesis":
			return badInput("--nemesis: a search tries every fault within --crashes, --restarts and --mistakes")
		case !slices.Contains(verify.Settings(), f.Name):
			return badInput("--%s has no bearing on a search, which has no clock, load or real detector, and checks a mutex", f.Name)
		case (f.Name == "install" || f.Name == "swap") && !strings.Contains(f.text, "@") && !strings.EqualFold(strings.TrimSpace(f.text), "none"):
			changes := strings.FieldsFunc(f.text, func(r rune) bool { return r == '+' || r == ',' })
			for i := range changes {
				changes[i] += "@0s"
			}
			f.text = strings.Join(changes, "+")
		}
	}
	return nil
}

func (a *app) verify(ctx context.Context, p plan.Plan, flags verifyFlags) error {
	if flags.out != "" { // refused now, not after the search
		if _, err := harness.NewDir(flags.out); err != nil {
			return fmt.Errorf("--out: %w", err)
		}
	}
	// States hold no pointers, so frequent collections cost little, and they keep the memory near what the states need.
	defer debug.SetGCPercent(debug.SetGCPercent(25))
	progress, finish := a.searchProgress()
	o, err := verify.Verify(ctx, p, flags.Bounds, verify.Options{Time: flags.time, Memory: flags.memory << 20, Progress: progress, ReadSource: source.Read})
	finish()
	if err != nil {
		return err
	}
	if o.Unread != "" {
		a.warn("the search cannot tell when two orders of events lead to one state, so it is far larger than it need be: " + o.Unread)
	}
	if o.Failure != nil {
		if err := a.saveCounterexample(o, flags.out); err != nil {
			return err
		}
	}
	a.conclude(ctx, o.Verdict)
	if flags.json {
		return o.Write(a.out)
	}
	a.summarizeSearch(o)
	return nil
}

// searchProgress draws a line on a terminal. Elsewhere it prints one now and then.
func (a *app) searchProgress() (show func(verify.Progress), finish func()) {
	const every = 10 * time.Second
	bar, printed := a.progressBar(-1), time.Now()
	return func(p verify.Progress) {
		text := fmt.Sprintf("%s: %s, %s deep", p.Stage, names.Count(p.States, "state"), names.Count(p.Depth, "move"))
		bar.Describe(a.fitBar(text))
		if terminalWidth(a.errOut) == 0 && time.Since(printed) >= every {
			printed = time.Now()
			fmt.Fprintln(a.errOut, text)
		}
	}, func() { _ = bar.Finish() }
}

func (a *app) saveCounterexample(o *verify.Outcome, out string) error {
	dir, err := harness.NewDir(out)
	if err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	var result strings.Builder
	_ = o.Write(&result)
	// The report reads this file, so it comes first.
	if err := os.WriteFile(filepath.Join(dir, verify.File), []byte(result.String()), 0o666); err != nil {
		return err
	}
	run := &harness.Outcome{Plan: o.Plan, History: o.History, Results: o.Results}
	err = run.Save(dir)
	a.warn(run.Warnings...)
	o.Failure.Dir = dir
	return err
}

func (a *app) summarizeSearch(o *verify.Outcome) {
	a.printf("%s\nBounds:  %s\n", printable(describeSearch(o.Plan)), o.Bounds)
	a.printf("Search:  %s\n\n", o.Size())
	switch f := o.Failure; {
	case f != nil:
		a.printf("%s\n", f.Length())
		for i, step := range f.Steps {
			if i == f.Moves {
				a.printf("      and then, over and over:\n")
			}
			a.printf("%4d  %s\n", i+1, oneLine(step))
		}
		a.printf("\n")
		a.showReasons(o.Results)
		if f.Caveat != "" {
			a.printf("%s\n\n", oneLine(f.Caveat))
		}
		a.printf("Verdict: %s\nFiles:   %s\nRepeat:  %s\n", a.paint(analysis.Fail, "FAIL"),
			printable(f.Dir), printable(o.Bounds.Command(filepath.Join(f.Dir, harness.PlanFile))))
	case len(o.Obstacles) > 0:
		a.printf("No proof is possible, since a step may depend on more than a node's inputs and its declared state:\n")
		for _, obstacle := range o.Obstacles {
			a.printf("  %s\n", oneLine(obstacle.String()))
		}
		a.printf("\nVerdict: %s\n", a.paint(analysis.Unknown, "UNKNOWN"))
	case o.Complete && o.Verdict == analysis.Unknown:
		a.printf("There is no proof: %s.\n\nVerdict: %s\n", oneLine(o.Stopped), a.paint(analysis.Unknown, "UNKNOWN"))
	case !o.Complete:
		a.printf("The search stopped early: %s.\n", oneLine(o.Stopped))
		if o.Depth > 0 {
			a.printf("No run of fewer than %s breaks a rule of safety or ends in a deadlock. Nothing is known of longer runs, or of cycles.\n", names.Count(o.Depth, "move"))
		}
		a.printf("\n")
		if o.Bounds.Meals == 0 && o.Depth > 0 {
			a.printf("The nodes could ask for the lock without end. With --meals 1 or 2 a search is often far smaller.\n\n")
		}
		a.printf("Verdict: %s\n", a.paint(analysis.Unknown, "UNKNOWN"))
	default:
		a.printf("Proved, for every run within the bounds:\n  %s\nAssumed:\n  %s\n", strings.Join(o.Proved, "\n  "), strings.Join(o.Assumed, "\n  "))
		for i, check := range o.Unchecked {
			if i == 0 {
				a.printf("Not checked:\n")
			}
			text := string(check)
			if check == analysis.CheckStarvation && o.Bounds.Meals > 0 {
				text += ": with --meals nobody can be overtaken for ever; leave it out to look for that"
			}
			a.printf("  %s\n", oneLine(text))
		}
		a.printf("\nVerdict: %s\n", a.paint(analysis.Pass, "PASS"))
	}
}

func (a *app) showReasons(r *analysis.Results) {
	for _, name := range r.CheckNames() {
		a.printf("%s%s\n\n", a.paint(analysis.Fail, name+": "), printable(r.Checks[name].Reason))
	}
	for _, e := range r.Explanations {
		a.printf("%s\n\n", a.paint(analysis.Fail, oneLine(e.Title()))+printable(strings.TrimPrefix(e.String(), e.Title())))
	}
}

func describeSearch(p plan.Resolved) string {
	text := "System:  " + p.System
	if p.Mutant != "" {
		text += " with " + p.Mutant
	}
	text += fmt.Sprintf(", %s of %d", p.Topology, p.Nodes)
	if s, _, err := names.Pick("system", p.System, system.All()); err == nil && (s.Heights || len(p.Swap) > 0) {
		text += ", lower " + p.Lower
	}
	for _, c := range p.Install {
		text += ", install " + c.Name
	}
	for _, c := range p.Swap {
		text += ", swap to " + c.Name
	}
	return text
}
