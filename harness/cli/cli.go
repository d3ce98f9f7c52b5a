// Package cli is the chaos command as a library. A program that registers its
// own systems, checks and Lower strategies, and then calls [Main], has every
// command of chaos for them:
//
//	func main() {
//		system.Register(mySystem)
//		lower.Register(myStrategy)
//		cli.Main()
//	}
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/dining-chaos/chaos/harness"
	"github.com/dining-chaos/chaos/harness/internal/command"
	"github.com/dining-chaos/chaos/harness/internal/trial"
)

const module = "github.com/dining-chaos/chaos"

var commands = []func(*app) *cobra.Command{
	starterCommand, auditCommand, runCommand, checkCommand, reportCommand, compareCommand, tableCommand, exploreCommand, verifyCommand, guardCommand, listCommand, versionCommand,
}

// app is what the commands share.
type app struct {
	out    *stickyWriter // results
	errOut io.Writer     // progress and warnings
	code   int           // the exit code, if the command returns no error
}

// Main runs the command that the arguments name, and exits. The nodes of a live
// run are this same executable, so whatever comes before Main runs in each of them too.
func Main() {
	harness.Main()
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Path != module {
		command.Name = os.Args[0] // plain chaos would not know what this program has registered
	}
	// A closed pipe should be an error to report, not a silent death.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends it at once
	os.Exit(execute(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

func execute(ctx context.Context, args []string, stdout, stderr io.Writer) (code int) {
	defer func() {
		// Left alone, a panic would exit with 2, which means unknown.
		if r := recover(); r != nil {
			fmt.Fprintf(stderr, "chaos: panic: %v\n%s", r, debug.Stack())
			code = exitBroken
		}
	}()
	a := &app{out: &stickyWriter{w: stdout}, errOut: stderr}
	root, accepted := a.root(), false
	root.PersistentPreRun = func(*cobra.Command, []string) { accepted = true }
	root.SetArgs(args)
	called, err := root.ExecuteContextC(ctx)
	if err != nil {
		err = cmp.Or(unknownCommand(root, args), err)
	}
	if err == nil && a.out.err != nil {
		err = fmt.Errorf("write to standard output: %w", a.out.err)
	}
	if err == nil {
		return a.code
	}
	// Every process of a run can fail in the same words.
	fmt.Fprintln(stderr, "chaos:", printable(strings.Join(slices.Compact(strings.Split(err.Error(), "\n")), "\n")))
	// A search or a comparison has flags that the plan of one run lacks.
	if large, is := errors.AsType[*trial.TooManyEventsError](err); is && large.Fitting != nil && called.Name() == "run" {
		fmt.Fprintln(stderr, " ", printable(command.Line(append([]string{"run"}, large.Fitting...)...)))
	}
	switch {
	case errors.Is(err, syscall.EMFILE):
		fmt.Fprintln(stderr, "chaos: raise the limit on open files with ulimit -n")
		return exitBroken
	case a.out.err != nil || errors.Is(err, syscall.ENOSPC):
		return exitBroken
	case !accepted || errors.Is(err, harness.ErrInput):
		return exitInput
	case errors.Is(err, context.Canceled):
		return exitInterrupted
	}
	return exitBroken
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   filepath.Base(command.Name),
		Short: "Find out whether a lock or scheduler survives faults",
		Long: `chaos starts real processes connected by TCP, injects faults, records a history and judges it.

Exit codes: 0 pass, 1 fail, 2 unknown, 130 interrupted, 254 bad input, 255 the harness itself failed.`,
		Example: `  chaos new python mylock     # test your lock: write a starter,
  chaos audit --plan mylock   # and then see what it survives
  chaos compare --sim         # compare schedulers in a table
  chaos guard --help          # guard a service
  chaos run --nemesis crash   # one experiment`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(a.out)
	root.SetErr(a.errOut)
	root.SetFlagErrorFunc(suggestFlag)
	root.SetUsageTemplate(usageTemplate)
	for _, newCommand := range commands {
		root.AddCommand(newCommand(a))
	}
	explainArguments(root)
	addCompletion(root)
	return root
}
