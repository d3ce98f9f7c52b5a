package cli

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/dining-chaos/chaos/harness"
)

func listCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List every system, nemesis, moment, network, topology, workload, strategy, detector, mutant and check",
		Example: "  chaos list\n  chaos list | grep ^nemesis",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			out := tabwriter.NewWriter(a.out, 0, 0, 2, ' ', 0)
			for _, choices := range harness.List() {
				for _, e := range choices.Entries {
					name := e.Name
					if e.Param != "" {
						name += "[:" + e.Param + "]"
					}
					fmt.Fprintf(out, "%s\t%s\t%s\n", strings.TrimPrefix(choices.Setting, "skip-"), name, e.About)
				}
			}
			return out.Flush()
		},
	}
}
