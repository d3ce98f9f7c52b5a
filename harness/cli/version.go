package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness/plan"
)

func versionCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version of this program and of its file formats",
		Example: "  chaos version",
		Args:    cobra.NoArgs,
		Run:     func(*cobra.Command, []string) { a.printf("chaos version %s\n", version()) },
	}
}

func version() string {
	build := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		build = info.Main.Version
	}
	return fmt.Sprintf("%s, %s %s/%s; formats: plan %d, history %d, results %d",
		build, runtime.Version(), runtime.GOOS, runtime.GOARCH, plan.Version, history.Version, analysis.ResultsVersion)
}
