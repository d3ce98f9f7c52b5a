package cli

import (
	"fmt"
	"regexp"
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

// release is written here, since Go knows no version under `go run`, without Git, or in a user's own program.
const release = "0.3.0"

func version() string {
	build, _ := debug.ReadBuildInfo()
	return fmt.Sprintf("%s%s, %s %s/%s; formats: plan %d, history %d, results %d",
		release, commitOf(build), runtime.Version(), runtime.GOOS, runtime.GOARCH, plan.Version, history.Version, analysis.ResultsVersion)
}

// commitOf reads the commit from the pseudo-version that Go gives a build of chaos itself, if it has one.
func commitOf(build *debug.BuildInfo) string {
	if build == nil || build.Main.Path != module {
		return ""
	}
	commit := regexp.MustCompile(`\d{14}-([0-9a-f]{12}(\+dirty)?)$`).FindStringSubmatch(build.Main.Version)
	if commit == nil {
		return ""
	}
	return " (commit " + commit[1] + ")"
}
