package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/harness"
)

type checkFlags struct {
	json    bool
	timeout time.Duration
	jepsenFlags
}

func checkCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check PATH | --model MODEL FILE...",
		Short: "Judge a run folder or a history file again, or histories from Jepsen",
		Example: `  chaos check results/runs/latest
  chaos check --json history.jsonl
  chaos check --model cas-register store/latest/independent/*/history.edn`,
	}
	var flags checkFlags
	cmd.Flags().BoolVar(&flags.json, "json", false, "print the results alone, as JSON")
	cmd.Flags().DurationVar(&flags.timeout, "timeout", 2*time.Minute, "the `TIME` after which Porcupine's search is unknown")
	flags.addJepsen(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if flags.timeout <= 0 {
			return badInput("--timeout: it must be above zero")
		}
		if cmd.Flags().Changed("model") || cmd.Flags().Changed("initial") || cmd.Flags().Changed("views") {
			return a.checkJepsen(cmd.Context(), args, flags)
		}
		if len(args) > 0 && isJepsen(args[0]) {
			return badInput("%s looks like a Jepsen history, which needs --model, as in --model cas-register; `chaos list` shows the models", args[0])
		}
		if len(args) != 1 {
			return badInput("check takes one run folder or history file, such as results/runs/latest")
		}
		o, err := harness.Check(args[0], analysis.Options{Timeout: flags.timeout})
		if err != nil {
			return err
		}
		return a.show(cmd.Context(), o, flags.json)
	}
	return cmd
}
