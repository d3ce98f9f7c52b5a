package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/impl/mdmc"
)

// manager is the flags that every management command has.
type manager struct {
	*app
	sidecar string
	config  mdmc.Config // for its TLS
	timeout time.Duration
	json    bool
}

// manage finishes a command that talks to a sidecar.
func (a *app) manage(cmd *cobra.Command, run func(m *manager, c *mdmc.Client, args []string) error) *cobra.Command {
	m := &manager{app: a}
	cmd.Flags().StringVar(&m.sidecar, "sidecar", "", "a sidecar's `NAME`, state folder or management endpoint (default: the only one running)")
	cmd.Flags().DurationVar(&m.timeout, "timeout", 10*time.Second, "wait this `DURATION` for the other sidecars")
	cmd.Flags().BoolVar(&m.json, "json", false, "print JSON")
	addSettings(cmd, &m.config, mdmc.TLSSettings())
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if m.timeout <= 0 || m.timeout > 24*time.Hour {
			return badInput("--timeout must be above 0 and at most 24h")
		}
		client, err := mdmc.NewClient(m.sidecar, m.config.TLS)
		if err == nil {
			client.Timeout = m.timeout
			err = run(m, client, args)
		}
		if err == nil || errors.Is(err, context.Canceled) {
			return err
		}
		return badInput("%w", err)
	}
	return cmd
}

func guardInstall(a *app) *cobra.Command {
	var spec mdmc.Spec
	var components strings.Builder
	for _, c := range mdmc.Components() {
		if c.Param != "" {
			c.Name += "[:" + c.Param + "]"
		}
		fmt.Fprintf(&components, "\n  %-24s %s", c.Name, c.About)
	}
	cmd := &cobra.Command{
		Use:               "install COMPONENT [flags] [-- COMMAND ARGS]",
		ValidArgsFunction: completeComponent,
		Short:             "Put a component into all the sidecars",
		Long: `install returns once the component is in force. If that takes longer than --timeout, it says which sidecars
it has not reached and exits with 2, and the install goes on spreading.

Components:` + components.String(),
		Example: `  chaos guard install ring --acquire 'POST /open' --release 'POST /close'
  chaos guard install dining --template 'labels.kind == "printer"' --on-suspect proceed
  chaos guard install ring --acquire 'POST /orders/{id}/*'
  chaos guard install etcd --endpoints 127.0.0.1:2379 --acquire 'POST /orders/{id}/*'
  chaos guard install retry:5
  chaos guard install election --score '-state.load'
  chaos guard install replicas --cap 8 -- python3 -m http.server {port} --bind 127.0.0.1`,
		Args: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); dash >= 0 {
				spec.Command, args = args[dash:], args[:dash]
			}
			if err := cobra.ExactArgs(1)(cmd, args); err != nil {
				return err
			}
			spec.Component = args[0]
			return nil
		},
	}
	addSettings(cmd, &spec, mdmc.SpecSettings())
	return a.manage(cmd, func(m *manager, c *mdmc.Client, _ []string) error { return m.outcome(c.Install(cmd.Context(), spec)) })
}

func guardRemove(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "remove GROUP", Short: "Take a group out of all the sidecars, and let its held calls go",
		Example: "  chaos guard remove ring", Args: cobra.ExactArgs(1),
	}
	return a.manage(cmd, func(m *manager, c *mdmc.Client, args []string) error {
		return m.outcome(c.Remove(cmd.Context(), args[0]))
	})
}

func guardSwap(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:       "swap (ring | dining | lower=STRATEGY | detector=KIND)",
		ValidArgs: []string{"ring", "dining", "lower=", "detector="},
		Short:     "Change a lock under load, with no overlap and no call lost",
		Example:   "  chaos guard swap dining\n  chaos guard swap lower=decrement:10 --group printers",
		Args:      cobra.ExactArgs(1),
	}
	group := cmd.Flags().String("group", "", "the lock group's `NAME` (default: the only one)")
	return a.manage(cmd, func(m *manager, c *mdmc.Client, args []string) error {
		return m.outcome(c.Swap(cmd.Context(), *group, args[0]))
	})
}

func guardForget(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "forget PEER",
		Short: "Go on without a sidecar that is dead for good",
		Long: `A lock that waits never gives up on a suspected member by itself. forget is your word that none of that
sidecar's calls still runs. It is refused unless the sidecar's port refuses connections, which shows that it is dead.`,
		Example: "  chaos guard forget 127.0.0.1:7002", Args: cobra.ExactArgs(1),
	}
	force := cmd.Flags().Bool("force", false, "take your word that it is dead, as when its machine is gone; if it is only paused or cut off, exclusion can break")
	return a.manage(cmd, func(m *manager, c *mdmc.Client, args []string) error {
		forget := c.Forget
		if *force {
			forget = c.ForceForget
		}
		err := forget(cmd.Context(), args[0])
		if err == nil && !m.json {
			m.printf("%s is forgotten\n", printable(args[0]))
		}
		return err
	})
}

func guardUnlock(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "unlock",
		Short: "Take a lock from the clients that hold it at one sidecar",
		Long: `unlock ends the sessions at one sidecar, and its wait for calls that were cut off, without waiting for hold.
It is your word that the service has finished their calls. If it has not, exclusion can break.`,
		Example: "  chaos guard unlock --sidecar alice\n  chaos guard unlock --sidecar alice --group orders --key 42", Args: cobra.NoArgs,
	}
	group := cmd.Flags().String("group", "", "the lock group's `NAME` (default: the only one)")
	key := cmd.Flags().String("key", "", "only this `KEY` (default: every one)")
	return a.manage(cmd, func(m *manager, c *mdmc.Client, _ []string) error {
		if cmd.Flags().Changed("key") && *key == "" { // as from a variable that is not set
			return errors.New("--key is empty: leave it out to unlock every key")
		}
		holders, err := c.Unlock(cmd.Context(), *group, *key)
		switch {
		case err != nil:
			return err
		case m.json:
			return m.printJSON(map[string]int{"holders": holders})
		case holders == 0:
			m.printf("unlocked: the lock no longer waits for calls from before the restart\n")
			return nil
		}
		m.printf("unlocked: %s ended\n", names.Count(holders, "holder"))
		return nil
	})
}

// outcome reports a change. One that is not yet in force is unknown.
func (m *manager) outcome(g mdmc.GroupStatus, err error) error {
	if err != nil {
		return err
	}
	if !g.InForce {
		m.code = exitUnknown
	}
	if m.json {
		return m.printJSON(g)
	}
	m.printGroup(g)
	if !g.Removed && g.InForce && len(g.Scopes) == 0 {
		m.warn("it acts on nothing yet: no target with a user is relevant to it, or to a lock that it looks after")
	}
	return nil
}

func (m *manager) printJSON(v any) error {
	out := json.NewEncoder(m.out)
	out.SetIndent("", "  ")
	out.SetEscapeHTML(false)
	return out.Encode(v)
}
