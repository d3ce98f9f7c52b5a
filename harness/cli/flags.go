package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dining-chaos/chaos/harness"
	"github.com/dining-chaos/chaos/harness/internal/command"
	"github.com/dining-chaos/chaos/harness/internal/shard"
	"github.com/dining-chaos/chaos/harness/plan"
)

// planFlags are --plan and a flag for each of a plan's settings.
type planFlags struct {
	file  string
	given []*settingFlag // in the order in which they were typed
}

// settingFlag keeps its text for the plan to read, after the file that it overrides.
type settingFlag struct {
	plan.Setting
	text  string
	typed bool
	flags *planFlags
}

func (f *settingFlag) String() string { return f.text }

func (f *settingFlag) Type() string {
	if f.Arg == "" {
		return "bool"
	}
	return f.Arg
}

func (f *settingFlag) Set(text string) error {
	switch {
	case !f.typed:
		f.flags.given = append(f.flags.given, f)
	case f.List:
		text = f.text + "+" + text
	}
	f.text, f.typed = text, true
	return nil
}

func addPlanFlags(cmd *cobra.Command) *planFlags {
	flags := &planFlags{}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVar(&flags.file, "plan", "", "a plan `FILE` in YAML, or a run folder; flags override it (default plan.yaml, if it is here and no system or program is named)")
	for _, s := range plan.Settings() {
		flag := cmd.Flags().VarPF(&settingFlag{Setting: s, flags: flags}, s.Name, "", s.About)
		if s.Arg == "" {
			flag.NoOptDefVal = "true"
		}
		_ = cmd.RegisterFlagCompletionFunc(s.Name, completeSetting(s))
	}
	return flags
}

// shardFlag is --shard.
type shardFlag struct{ shard.Shard }

func (f *shardFlag) String() string {
	if f.Of == 0 {
		return ""
	}
	return f.Shard.String()
}

func (f *shardFlag) Type() string { return "SLICE" }

func (f *shardFlag) Set(text string) (err error) {
	f.Shard, err = shard.Parse(text)
	return err
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// base is the plan before its flags: the file, if any, and the program after "--". A command that names
// nothing to test means the plan of the current folder, if it has one.
func (f *planFlags) base(cmd *cobra.Command, args []string) (p plan.Plan, err error) {
	switch dash := cmd.ArgsLenAtDash(); {
	case len(args) > 0 && dash != 0:
		return p, badInput("unexpected argument %q; a program follows --, and a plan follows --plan", args[0])
	case len(args) == 0 && dash == 0:
		return p, badInput("no program follows --")
	}
	if f.file == "" && len(args) == 0 && !cmd.Flags().Changed("system") && isFile(harness.PlanFile) {
		f.file = harness.PlanFile
		fmt.Fprintf(cmd.ErrOrStderr(), "using this folder's %s\n", f.file)
	}
	if f.file != "" {
		p, err = harness.LoadPlan(f.file)
	}
	if len(args) > 0 {
		p.SetProgram(args)
	}
	return p, err
}

// plan is the file with the flags laid over it.
func (f *planFlags) plan(cmd *cobra.Command, args []string) (plan.Plan, error) {
	p, err := f.base(cmd, args)
	if err != nil {
		return p, err
	}
	for _, flag := range f.given {
		if err := p.Set(flag.Name, flag.text); err != nil {
			return p, badInput("--%s: %w", flag.Name, err)
		}
	}
	return p, nil
}

// command spells a command with these settings, then its own flags, and then the program.
func (f *planFlags) command(name string, program []string, own ...string) string {
	args := []string{name}
	if f.file != "" {
		args = append(args, "--plan", f.file)
	}
	for _, flag := range f.given {
		if flag.Arg != "" {
			args = append(args, "--"+flag.Name, flag.text)
		} else {
			args = append(args, strings.TrimSuffix("--"+flag.Name+"="+flag.text, "=true"))
		}
	}
	args = append(args, own...)
	if len(program) > 0 {
		args = slices.Concat(args, []string{"--"}, program)
	}
	return command.Line(args...)
}
