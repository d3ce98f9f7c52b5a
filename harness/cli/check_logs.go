package cli

import (
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/logs"
	"github.com/dining-chaos/chaos/harness"
)

type logFlags struct {
	acquired, released, promise, zone, folder string
	clockError                                time.Duration
	year                                      int
}

// addLogs returns a test of whether any of its flags was given.
func (f *logFlags) addLogs(cmd *cobra.Command) (given func() bool) {
	flags := cmd.Flags()
	flags.StringVar(&f.acquired, "acquired", "", "the `REGEX` that matches an acquire; its groups are time, and maybe node and key")
	flags.StringVar(&f.released, "released", "", "the `REGEX` that matches a release, with the same groups")
	flags.DurationVar(&f.clockError, "clock-error", 0, "the most `TIME` by which two nodes' clocks differ; an overlap within it is unknown")
	flags.StringVar(&f.promise, "promise", "", "the `NAME` mutex, or leader if nodes may repeat that they lead or that they do not (default mutex)")
	flags.StringVar(&f.zone, "zone", "", "the `ZONE` of times that have none, such as UTC or Europe/Berlin")
	flags.IntVar(&f.year, "year", 0, "the `YEAR` of the first time that has none (default by the file's date)")
	flags.StringVar(&f.folder, "out", "", "a new or empty `DIR` for the history and the report (default a new one in results/runs)")
	return func() bool {
		return slices.ContainsFunc([]string{"acquired", "released", "clock-error", "promise", "zone", "year", "out"}, flags.Changed)
	}
}

func (f *logFlags) options() (opts logs.Options, err error) {
	opts.ClockError, opts.Year = f.clockError, f.year
	switch {
	case f.acquired == "" || f.released == "":
		return opts, badInput("logs need both --acquired and --released")
	case f.clockError < 0:
		return opts, badInput("--clock-error: it must not be below zero")
	}
	if opts.Patterns.Begins, err = logs.Compile(f.acquired); err != nil {
		return opts, badInput("--acquired: %w", err)
	}
	if opts.Patterns.Ends, err = logs.Compile(f.released); err != nil {
		return opts, badInput("--released: %w", err)
	}
	if opts.Promise, err = history.ParsePromise(f.promise); err != nil {
		return opts, badInput("--promise: %w", err)
	}
	if f.zone == "" {
		return opts, nil
	}
	if opts.Zone, err = time.LoadLocation(f.zone); err != nil {
		return opts, badInput("--zone: %w; it takes a name such as UTC or Europe/Berlin", err)
	}
	return opts, nil
}

func (a *app) checkLogs(cmd *cobra.Command, paths []string, flags checkFlags) error {
	opts, err := flags.options()
	switch {
	case err != nil:
		return err
	case cmd.Flags().Changed("model"):
		return badInput("--model is for Jepsen's histories, and does not go with --acquired")
	case len(paths) == 0:
		return badInput("name the log files, or /dev/stdin")
	}
	o, dir, err := harness.CheckLogs(cmd.Context(), paths, opts, flags.folder)
	if err != nil {
		return err
	}
	if err := a.show(cmd.Context(), o, flags.json); err != nil || flags.json {
		return err
	}
	a.printf("Files:   %s\n", printable(dir))
	return nil
}
