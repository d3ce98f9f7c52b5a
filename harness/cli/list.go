package cli

import (
	"fmt"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/jepsen"
	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/harness/plan"
	"github.com/dining-chaos/chaos/harness/system"
	"github.com/dining-chaos/chaos/impl/lower"
	"github.com/dining-chaos/chaos/impl/protocols"
	"github.com/dining-chaos/chaos/nemesis"
	"github.com/dining-chaos/chaos/workloads"
	"github.com/dining-chaos/chaos/workloads/topology"
)

func listCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "list [KIND]",
		Short:   "List every name that a flag takes: systems, faults, workloads, checks and more",
		Example: "  chaos list\n  chaos list nemesis",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			kinds := allChoices()
			if len(args) == 1 {
				kind, _, err := names.Pick("kind", args[0], kinds)
				if err != nil {
					return badInput("%w", err)
				}
				kinds = []choices{kind}
			}
			out := tabwriter.NewWriter(a.out, 0, 0, 2, ' ', 0)
			for _, choices := range kinds {
				for _, e := range choices.Entries {
					name := e.Name
					if e.Param != "" {
						name += "[:" + e.Param + "]"
					}
					fmt.Fprintf(out, "%s\t%s\t%s\n", choices.Setting, name, e.About)
				}
			}
			return out.Flush()
		},
	}
}

// choices are the names that one setting takes.
type choices struct {
	Setting string
	Entries []names.Entry
}

func (c choices) Describe() names.Entry { return names.Entry{Name: c.Setting} }

// allChoices returns everything that a plan or a flag can name.
func allChoices() []choices {
	return []choices{
		{"system", names.Entries(system.All())},
		{"promise", trial.Promises()},
		{"exclusion", plan.Exclusions()},
		{"nemesis", nemesis.List()},
		{"target", nemesis.Targets()},
		{"when", nemesis.Moments()},
		{"network", plan.Networks()},
		{"topology", topology.List()},
		{"workload", workloads.List()},
		{"lower", lower.List()},
		{"detector", protocols.Detectors()},
		{"mutant", ofAnySystem(func(s system.System) []names.Entry { return s.Mutants })},
		{"install", ofAnySystem(func(s system.System) []names.Entry { return s.Installs })},
		{"swap", ofAnySystem(func(s system.System) []names.Entry { return s.Swaps })},
		{"check", analysis.Checks()},
		{"model", jepsen.Models()},
		{"row", names.Entries(nemesis.Rows())},
	}
}

func ofAnySystem(entries func(system.System) []names.Entry) (list []names.Entry) {
	for _, s := range system.All() {
		for _, e := range entries(s) {
			if !slices.Contains(names.Of(list), e.Name) {
				list = append(list, e)
			}
		}
	}
	return list
}
