package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/harness"
	"github.com/dining-chaos/chaos/harness/internal/command"
	"github.com/dining-chaos/chaos/harness/internal/explore"
	"github.com/dining-chaos/chaos/harness/internal/secret"
	"github.com/dining-chaos/chaos/harness/plan"
)

type exploreFlags struct {
	runFlags
	runs, jobs, repeats int
	time, shrink        time.Duration
	shard               shardFlag
	keepGoing           bool
	command             string // of a search in slices, without --shard
}

const mostJobs = 256

// exploration is what `explore --json` prints.
type exploration struct {
	Version int    `json:"chaos_explore"`
	Seed    uint64 `json:"seed"`
	// Interrupted says that the search, or the shrinking, was cut short.
	Interrupted bool `json:"interrupted"`
	explore.Tally
	// FailureRate is that of a slice, which goes on after a failure.
	FailureRate *explore.Rate `json:"failure_rate,omitempty"`
	// UnconfirmedDir holds the first run that failed only beside others.
	UnconfirmedDir string  `json:"unconfirmed_dir,omitempty"`
	Failure        *shrunk `json:"failure,omitempty"`
	// Findings are those of --keep-going, the most frequent first. Failure is then the first of them.
	Findings []*finding `json:"findings,omitempty"`
}

type shrunk struct {
	Check  string        `json:"check"`
	Reason string        `json:"reason"`
	Nodes  int           `json:"nodes"`
	Faults int           `json:"faults"`
	Length time.Duration `json:"length_ns"`
	Dir    string        `json:"dir"`
	// FoundAfter is the time that the search took, without shrinking.
	FoundAfter time.Duration `json:"found_after_ns"`
	// Repeats counts the further live runs of the shrunk plan, and Repeated those that failed in the same way.
	Repeats  int  `json:"repeats,omitempty"`
	Repeated int  `json:"repeated"`
	smaller  bool // than the plan that the search found
}

func exploreCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explore [flags] [-- PROGRAM ARGS]",
		Short: "Search many runs for a failure, then shrink it",
		Long: `Runs one plan after another, from --seed upwards, and draws from each seed whatever the flags leave
open: topology, size, load, strategy, latency, detector, faults, installs and swaps. It saves the first failure
at once, shrinks its plan while the same check still fails, saves that run in its place, and exits with 1.

A system that cannot be simulated, or --sim=false, is searched and shrunk on real processes, several runs
at once. Each run has many faults, whose target, moment and length are drawn wherever --nemesis leaves
them open. Each comes as soon as every node has had a turn after the last. The shrunk plan is run again,
to say how often it fails.

One failure can hide another. With --keep-going, the search makes all its runs, and reports each way to fail.

With --shard, the search makes its slice of --runs, and goes on after a failure. chaos table merges the slices
into a rate of failure.`,
		Example: `  chaos explore --runs 10000
  chaos explore --mutant ties-defer
  chaos explore --system ring --nemesis restart+partition --time 30s
  chaos explore --plan mylock/plan.yaml --nemesis partition+reset+lose-reply --time 2m
  chaos explore --plan mylock/plan.yaml --keep-going
  chaos explore --plan results/runs/latest --runs 1 --shrink-time 5m   # shrink a run that failed
  chaos explore --runs 100000 --shard 2/8 --out search`,
	}
	settings := addPlanFlags(cmd)
	cmd.Flags().Lookup("nemesis").Usage = "the kinds of fault to draw from, joined by + (default all, which leaves out skew, slow-disk, terminate and rolling)"
	var flags exploreFlags
	cmd.Flags().IntVar(&flags.runs, "runs", 0, "stop after `N` runs (default 2000 simulated or 20 live, unless --time is given)")
	cmd.Flags().DurationVar(&flags.time, "time", 0, "start no run after this `TIME`")
	cmd.Flags().DurationVar(&flags.shrink, "shrink-time", 0, "the `TIME` that all shrinking may take (default 10s simulated, 3m live)")
	cmd.Flags().IntVar(&flags.jobs, "jobs", 0, "make `N` runs at once (default one a core simulated; live, as many as the machine has time for)")
	cmd.Flags().IntVar(&flags.repeats, "repeats", 10, "run a live failure `N` times more, once it is shrunk; 3 with --keep-going")
	cmd.Flags().BoolVar(&flags.keepGoing, "keep-going", false, "search on after a failure, and give a shrunk plan and a count for each check and scenario that fails")
	cmd.Flags().StringVar(&flags.out, "out", "", "a new or empty `DIR` for the failing run (default a new one in results/runs)")
	cmd.Flags().Var(&flags.shard, "shard", "make one `SLICE` of the runs, such as 2/8, and count all its failures; chaos table merges slices")
	cmd.Flags().BoolVar(&flags.json, "json", false, "print the counts and the failure as JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		for name, positive := range map[string]bool{"runs": flags.runs > 0, "jobs": flags.jobs > 0, "time": flags.time > 0, "shrink-time": flags.shrink > 0} {
			if cmd.Flags().Changed(name) && !positive {
				return badInput("--%s: it must be above zero", name)
			}
		}
		if flags.jobs > mostJobs || flags.repeats < 0 {
			return badInput("--jobs may be at most %d, and --repeats must not be below zero", mostJobs)
		}
		if flags.keepGoing && !cmd.Flags().Changed("repeats") {
			flags.repeats = 3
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
		flags.command = settings.command("explore", secret.In(p).HideAll(args), "--runs", fmt.Sprint(flags.runsOr(p)))
		return a.explore(cmd.Context(), p, flags)
	}
	return cmd
}

// runsOr is --runs, or its default for a plan.
func (f exploreFlags) runsOr(p plan.Plan) int {
	if p.Sim {
		return cmp.Or(f.runs, 2000)
	}
	return cmp.Or(f.runs, 20)
}

func (a *app) explore(ctx context.Context, p plan.Plan, flags exploreFlags) error {
	if flags.shard.Of > 0 { // all slices must count from the same seed
		p.Seed = cmp.Or(p.Seed, new(uint64(1)))
	}
	whole, err := harness.Resolve(p)
	if err != nil {
		return err
	}
	if err := whole.CheckReadable(); err != nil {
		return badInput("%w", err)
	}
	p.Seed = &whole.Seed
	if flags.shard.Of > 0 {
		return a.exploreSlice(ctx, p, whole, flags)
	}
	out, err := openFailureFolder(flags.out)
	if err != nil {
		return err
	}
	if flags.time == 0 {
		flags.runs = flags.runsOr(p)
	}
	return a.searchAndShrink(ctx, p, whole, flags, out, nil)
}

// searchAndShrink saves its counts in the slice, if the search is one.
func (a *app) searchAndShrink(ctx context.Context, p plan.Plan, whole plan.Resolved, flags exploreFlags, out *failureFolder, slice *explore.Slice) (err error) {
	budget := 3 * time.Minute
	if p.Sim {
		budget = 10 * time.Second
		collectLazily()
	}
	fmt.Fprintf(a.errOut, "exploring %s from seed %d\n", printable(command.Tested(whole.Plan)), *p.Seed)
	a.warn(harness.CheckRepeats(ctx, p)...)
	found := exploration{Version: 1, Seed: *p.Seed}
	fs := &findings{root: out, began: time.Now()}
	var failure *explore.Failure
	if found.Tally, failure, err = a.search(ctx, p, flags, fs, slice); err != nil {
		if !flags.keepGoing || failure == nil {
			return err
		}
		a.warn("the search has ended early, with the failures found so far: " + err.Error())
	}
	if slice != nil {
		slice.Tally, found.FailureRate = found.Tally, explore.RateOf(found.Failed, found.Runs)
		if err := slice.Save(); err != nil {
			return err
		}
	}
	flags.shrink = cmp.Or(flags.shrink, budget)
	switch {
	case failure != nil && flags.keepGoing:
		if found.Findings, err = a.shrinkAll(ctx, fs, found.Failures, flags); err != nil {
			return err
		}
		found.Failure, failure = &found.Findings[0].shrunk, found.Findings[0].failure
	case failure != nil:
		found.Failure = &shrunk{FoundAfter: time.Since(fs.began)}
		if failure, err = a.shrink(ctx, failure, found.Failure, flags, out); err != nil {
			return err
		}
	case found.FirstUnconfirmed != nil && flags.keepGoing:
		found.UnconfirmedDir = filepath.Join(out.path, unconfirmedFolder)
	case found.FirstUnconfirmed != nil:
		found.UnconfirmedDir = out.path
	}
	if saved := cmp.Or(failure, found.FirstUnconfirmed); saved != nil {
		a.warn(saved.Outcome.Warnings...)
	}
	found.Interrupted = ctx.Err() != nil
	a.conclude(ctx, found.Verdict(whole.ExpectFail))
	if flags.json {
		return printJSON(a.out, found)
	}
	err = a.showExploration(found, failure, harness.ServesLock(whole.Plan))
	if verdict := found.Verdict(whole.ExpectFail); (failure == nil || flags.keepGoing) && !found.Interrupted { // a single failure has shown its own
		a.printf("\nVerdict: %s\n", a.paint(verdict, strings.ToUpper(string(verdict))))
	}
	return err
}

func printJSON[T exploration | *explore.Merged](w io.Writer, value T) error {
	out := json.NewEncoder(w)
	out.SetIndent("", "  ")
	return out.Encode(value)
}

// collectLazily suits a search, which makes garbage fast and keeps almost none.
func collectLazily() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(400)
	}
}

func (a *app) search(ctx context.Context, p plan.Plan, flags exploreFlags, fs *findings, slice *explore.Slice) (explore.Tally, *explore.Failure, error) {
	const steps = 1000
	bar, began := a.progressBar(steps, progressbar.OptionThrottle(100*time.Millisecond)), time.Now()
	defer func() { _ = bar.Finish() }()
	shown := began
	opts := explore.Options{Runs: flags.runs, Time: flags.time, Jobs: flags.jobs, ByScenario: flags.keepGoing, Unconfirmed: fs.root.save}
	if flags.keepGoing {
		opts.Unconfirmed = fs.saveUnconfirmed
	}
	var latest explore.Tally
	if flags.keepGoing || slice != nil {
		opts.Found = func(f *explore.Failure) (err error) {
			if flags.keepGoing {
				_ = bar.Clear()
				err = a.noteFinding(fs, f)
			} else if latest.Failed == 1 {
				err = fs.root.save(f)
			}
			if slice != nil { // a scheduler may kill it at any time, and the merge must then still know of its failure
				slice.Tally = latest
				return cmp.Or(err, slice.Save())
			}
			return err
		}
	}
	opts.Progress = func(t explore.Tally) {
		latest = t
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
		bar.Describe(a.fitBar(fmt.Sprintf("%d runs, %d failed, %d unknown", t.Runs, t.Failed, t.Unknown+t.CatchingUp)))
		_ = bar.Set(min(done, steps-1))
	}
	return explore.Search(ctx, p, opts)
}

// shrink also repeats a live failure, and describes the outcome in s. It saves the failure before and after each step.
func (a *app) shrink(ctx context.Context, f *explore.Failure, s *shrunk, flags exploreFlags, out *failureFolder) (*explore.Failure, error) {
	if err := out.save(f); err != nil {
		return nil, err
	}
	fmt.Fprintf(a.errOut, "%s fails with %s, and is saved in %s; shrinking for up to %v\n", f.Check, size(f.Outcome.Plan), printable(out.path), flags.shrink)
	f, err := explore.Shrink(ctx, f, flags.shrink, func(p plan.Resolved) {
		s.smaller = true
		if !p.Sim { // slow enough to be worth watching
			fmt.Fprintln(a.errOut, "still fails with", size(p))
		}
	})
	if err != nil {
		return nil, err
	}
	return a.repeat(ctx, f, s, flags.repeats, out)
}

func (a *app) repeat(ctx context.Context, f *explore.Failure, s *shrunk, times int, out *failureFolder) (*explore.Failure, error) {
	err := out.save(f)
	if err == nil && ctx.Err() == nil && !f.Outcome.Plan.Sim && times > 0 {
		fmt.Fprintf(a.errOut, "running the plan in %s %s more\n", printable(out.path), names.Count(times, "time"))
		f, s.Repeated, s.Repeats, err = explore.Repeat(ctx, f, times)
	}
	if err != nil {
		return nil, err
	}
	p := f.Outcome.Plan
	s.Check, s.Reason, s.Nodes, s.Faults, s.Length = f.Check, f.Outcome.Results.Checks[f.Check].Reason, p.Nodes, len(p.Faults), p.Length()
	s.Dir = out.path
	return f, out.save(f)
}

// again says how often the shrunk plan failed once more, as the end of a sentence.
func (s shrunk) again() string {
	if s.Repeats == 0 {
		return ""
	}
	return fmt.Sprintf(", which failed again in %d of %d runs", s.Repeated, s.Repeats)
}

func size(p plan.Resolved) string {
	if p.StopEarly { // its planned length says little
		return names.Count(p.Nodes, "node") + " and " + names.Count(len(p.Faults), "fault")
	}
	return fmt.Sprintf("%s, %s and a run of %s", names.Count(p.Nodes, "node"), names.Count(len(p.Faults), "fault"), names.Short(p.Length()))
}
