package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/harness/plan"
	"github.com/dining-chaos/chaos/impl/mdmc"
)

// addCompletion is cobra's command, which alone would exit with 0 for a shell that it does not know.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	cmd, _, _ := root.Find([]string{"completion"})
	cmd.Example = "  source <(chaos completion bash)"
	cmd.RunE = func(*cobra.Command, []string) error { return badInput("name a shell: bash, zsh, fish or powershell") }
	for _, shell := range cmd.Commands() {
		shell.Example = "  chaos completion " + shell.Name()
	}
}

// completeSetting completes the last name of a list such as crash+pause.
func completeSetting(s plan.Setting) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) (list []cobra.Completion, _ cobra.ShellCompDirective) {
		for _, choices := range allChoices() {
			if choices.Setting == s.Name || (s.Arg == "CHECK" && choices.Setting == "check") {
				list = append(list, described(typed[:strings.LastIndexAny(typed, "+,")+1], choices.Entries)...)
			}
		}
		if strings.Contains(s.Arg, "FILE") {
			return list, cobra.ShellCompDirectiveDefault
		}
		return list, cobra.ShellCompDirectiveNoFileComp
	}
}

func completeComponent(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	return described("", mdmc.Components()), cobra.ShellCompDirectiveNoFileComp
}

func described(prefix string, entries []names.Entry) (list []cobra.Completion) {
	for _, e := range entries {
		list = append(list, cobra.CompletionWithDesc(prefix+e.Name, e.About))
	}
	return list
}
