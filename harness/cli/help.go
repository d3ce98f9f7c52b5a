package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dining-chaos/chaos/analysis/names"
)

// usageTemplate is cobra's, with the flags in groups, and the examples last, where they stay on the screen.
const usageTemplate = `Usage:{{if .Runnable}}
  {{.UseLine}}{{end}}{{if .HasAvailableSubCommands}}
  {{.CommandPath}} COMMAND

Commands:{{range .Commands}}{{if .IsAvailableCommand}}
  {{rpad .Name .NamePadding}} {{.Short}}{{end}}{{end}}{{end}}{{groupedFlags .}}{{if .HasExample}}

Examples:
{{.Example}}{{end}}
`

func init() { cobra.AddTemplateFunc("groupedFlags", groupedFlags) }

// flagGroup is a heading in a command's help, and the names of its flags, with spaces between.
type flagGroup struct{ title, flags string }

var experimentGroups = []flagGroup{
	{"What to test", "plan system wrap leads stops probe promise lease exclusion stale-leaders"},
	{"Faults", "nemesis duration wipe grace network latency latency-matrix regions seed"},
	{"Load", "nodes workload eat think threads keys keys-per-hold reentry long-hold"},
	{"Judging", "counter fencing max-wait max-outage check skip-check expect-fail patience stop-early start-timeout"},
	{"Output", "out json junit markdown keep keep-data format columns baseline pivot show"},
	{"Simulator", "sim drift"},
	{"Protocols of the papers", "topology lower detector heartbeat suspicions install swap mutant max-overtakes"},
}

var checkGroups = []flagGroup{
	{"Logs", "acquired released clock-error promise zone year out"},
	{"Jepsen's histories", "model initial views"},
}

var guardGroups = []flagGroup{
	{"The proxy", "listen upstream target host upstream-protocol upstream-timeout client-timeout"},
	{"The sidecar and its peers", "name peer-listen peers manage metrics state-dir grace"},
	{"A lock", "install group acquire release deadline hold queue on-suspect endpoints"},
	{"Mutual TLS", "tls-cert tls-key tls-ca"},
	{"Components of the papers", "template side label state poll peer-detector lower detector score of min max cap health"},
}

func groupsOf(cmd *cobra.Command) []flagGroup {
	switch {
	case cmd.Name() == "check":
		return checkGroups
	case cmd.HasParent() && cmd.Parent().Name() == "guard":
		return guardGroups
	}
	return experimentGroups
}

// groupedFlags lists first the flags that are in no group, which are the command's own. A short list has no groups.
func groupedFlags(cmd *cobra.Command) string {
	const shortList, width = 10, 110
	left := visibleFlags(cmd)
	section := func(title string, flags []*pflag.Flag) string {
		if len(flags) == 0 {
			return ""
		}
		set := pflag.NewFlagSet(title, pflag.ContinueOnError)
		set.SortFlags = false
		for _, f := range flags {
			set.AddFlag(f)
		}
		return "\n\n" + title + ":\n" + strings.TrimRight(set.FlagUsagesWrapped(width), "\n")
	}
	if len(left) <= shortList {
		return section("Flags", left)
	}
	var groups strings.Builder
	for _, group := range groupsOf(cmd) {
		var members []*pflag.Flag
		for name := range strings.FieldsSeq(group.flags) {
			at := slices.Index(left, cmd.Flags().Lookup(name))
			if at >= 0 {
				members = append(members, left[at])
				left = slices.Delete(left, at, at+1)
			}
		}
		groups.WriteString(section(group.title, members))
	}
	return section("Flags", left) + groups.String()
}

func visibleFlags(cmd *cobra.Command) (flags []*pflag.Flag) {
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if !f.Hidden {
			flags = append(flags, f)
		}
	})
	return flags
}

func suggestFlag(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	var valid []string
	for _, f := range visibleFlags(cmd) {
		valid = append(valid, "--"+f.Name)
	}
	typed := "--" + unknown.GetSpecifiedName()
	if letters := unknown.GetSpecifiedShortnames(); letters != "" {
		typed = "-" + letters
	}
	return fmt.Errorf("unknown flag %.64q%s See %s --help", typed, names.Suggest(typed, valid), cmd.CommandPath())
}

// explainArguments makes each command show its usage and an example, where cobra would only count the arguments.
func explainArguments(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		explainArguments(sub)
	}
	check := cmd.Args
	if check == nil {
		return
	}
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if check(cmd, args) == nil {
			return nil
		}
		problem := cmd.Name() + " needs an argument"
		if len(args) > 0 {
			problem = fmt.Sprintf("%s cannot take %.64q", cmd.Name(), strings.Join(args, " "))
		}
		example, _, _ := strings.Cut(strings.TrimSpace(cmd.Example), "\n")
		return fmt.Errorf("%s\nUsage:   %s\nExample: %s", problem, cmd.UseLine(), example)
	}
}

// unknownCommand replaces cobra's error, which would suggest `list` for `test`. It is nil if args name a command.
func unknownCommand(root *cobra.Command, args []string) error {
	_, rest, err := root.Find(args)
	if err == nil {
		return nil
	}
	return unknownSubcommand(root, rest[0])
}

func unknownSubcommand(parent *cobra.Command, typed string) error {
	var valid []string
	for _, cmd := range parent.Commands() {
		if cmd.IsAvailableCommand() {
			valid = append(valid, cmd.Name())
		}
	}
	return badInput("%w", names.Unknown("command", typed, valid))
}
