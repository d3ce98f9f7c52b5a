package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dining-chaos/chaos/impl/mdmc"
)

func guardCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "guard",
		Short: "Put a running HTTP service under a lock, through a sidecar",
		Long: `A sidecar is a reverse proxy beside a consumer or a resource. With nothing installed it only passes calls on.
An install puts a component, such as a lock, into all the sidecars while they run.`,
		Example: `  chaos guard serve --listen 8080 --upstream http://127.0.0.1:8000
  chaos guard install ring --acquire 'POST /jobs/*'
  chaos guard status`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return unknownSubcommand(cmd, args[0])
			}
			return cmd.Help()
		},
	}
	cmd.AddCommand(guardServe(a), guardInstall(a), guardRemove(a), guardSwap(a), guardForget(a), guardUnlock(a), guardStatus(a))
	return cmd
}

// guardFlag is a sidecar's setting as a flag.
type guardFlag[T any] struct {
	setting mdmc.Setting[T]
	to      *T
	given   bool
}

func (f *guardFlag[T]) String() string { return "" }
func (f *guardFlag[T]) Type() string   { return f.setting.Param }

func (f *guardFlag[T]) Set(text string) error {
	if f.given && !f.setting.List {
		return errors.New("it is given twice")
	}
	f.given = true
	return f.setting.Set(f.to, text)
}

func addSettings[T any](cmd *cobra.Command, to *T, settings []mdmc.Setting[T]) {
	cmd.Flags().SortFlags = false
	for _, s := range settings {
		cmd.Flags().Var(&guardFlag[T]{setting: s, to: to}, s.Name, s.About)
	}
}

// serveFlags are a configuration with one proxy, or the name of a file.
type serveFlags struct {
	file     string
	config   mdmc.Config
	proxy    mdmc.Proxy
	installs []string
	spec     mdmc.Spec
	grace    time.Duration
}

func guardServe(a *app) *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve (--listen ADDR --upstream URL | --config FILE) [flags] [-- COMMAND ARGS]",
		Short: "Run a sidecar",
		Long: `serve runs until SIGINT or SIGTERM. Then it lets the calls under way end, and tells its peers that it has left.
On SIGHUP it reads its --config and its TLS files again, and keeps the old ones if the new are bad.`,
		Example: `  chaos guard serve --listen 8080 --upstream http://127.0.0.1:8000 --install ring
  chaos guard serve --listen 8081 --upstream http://127.0.0.1:8000 --peer-listen 7002 --peers 7001
  chaos guard serve --config guard.yaml`,
		RunE: func(cmd *cobra.Command, args []string) error {
			config, err := f.read(cmd, args)
			if err != nil {
				return badInput("%w", err)
			}
			return a.serveGuard(cmd.Context(), config, &f)
		},
	}
	addSettings(cmd, &f.proxy, mdmc.ProxySettings())
	cmd.Flags().StringVar(&f.file, "config", "", "a `FILE` in YAML, for several proxies or installs, in place of the other flags")
	addSettings(cmd, &f.config, mdmc.ConfigSettings())
	cmd.Flags().DurationVar(&f.grace, "grace", mdmc.DefaultHold+5*time.Second, "when stopping, wait this `DURATION` for the calls under way")
	cmd.Flags().StringSliceVar(&f.installs, "install", nil, "the `NAME` of a component to install at start; the flags below are its settings")
	addSettings(cmd, &f.spec, mdmc.SpecSettings())
	return cmd
}

func (f *serveFlags) read(cmd *cobra.Command, args []string) (mdmc.Config, error) {
	if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
		return f.config, fmt.Errorf("unexpected argument %q", args[0])
	}
	var given, ofInstall []string
	if len(args) > 0 {
		f.spec.Command, given, ofInstall = args, []string{"a command"}, []string{"a command"}
	}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if !slices.Contains([]string{"config", "grace"}, flag.Name) {
			given = append(given, "--"+flag.Name)
		}
		if _, ok := flag.Value.(*guardFlag[mdmc.Spec]); ok {
			ofInstall = append(ofInstall, "--"+flag.Name)
		}
	})
	switch {
	case f.file != "" && len(given) > 0:
		return f.config, fmt.Errorf("%s cannot go with --config: put it in the file", given[0])
	case f.file != "":
		return mdmc.LoadConfig(f.file)
	case len(ofInstall) > 0 && len(f.installs) != 1:
		return f.config, fmt.Errorf("%s needs exactly one --install; for more, use --config", ofInstall[0])
	}
	for _, f.spec.Component = range f.installs {
		f.config.Install = append(f.config.Install, f.spec)
	}
	f.config.Proxies = []mdmc.Proxy{f.proxy}
	return f.config, nil
}

func (a *app) serveGuard(ctx context.Context, config mdmc.Config, f *serveFlags) error {
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP)
	defer signal.Stop(hangUps)
	config.Log = slog.New(slog.NewTextHandler(a.errOut, nil))
	sidecar, err := mdmc.Start(config)
	if err != nil {
		return badInput("%w", err)
	}
	defer sidecar.Close()
	a.printf("sidecar %s listens on %s, and is managed at %s\n", sidecar.Name(), strings.Join(sidecar.Addrs(), ", "), printable(sidecar.Endpoint()))
	if address := sidecar.MetricsAddr(); address != "" {
		a.printf("it serves http://%s/metrics, /healthz and /readyz\n", address)
	}
	for ctx.Err() == nil {
		select {
		case <-sidecar.Done():
			return sidecar.Err()
		case <-hangUps:
			reload(sidecar, config, f.file)
		case <-ctx.Done():
		}
	}
	config.Log.Info("leaving once the calls under way have ended; another signal stops it at once")
	leaving, cancel := context.WithTimeout(context.Background(), f.grace)
	defer cancel()
	if err := sidecar.Leave(leaving); err != nil {
		a.warn(err.Error())
		a.code = exitInterrupted
	}
	return nil
}

func reload(sidecar *mdmc.Sidecar, started mdmc.Config, file string) {
	load, what := func() (mdmc.Config, error) { return mdmc.LoadConfig(file) }, "the configuration is reloaded"
	if file == "" {
		load, what = func() (mdmc.Config, error) { return started, nil }, "there is no --config to reload, so the flags are applied again, and any TLS files read"
	}
	if err := sidecar.Reload(load); err != nil {
		started.Log.Error("the new configuration is refused, and the old one stays", "error", err)
	} else {
		started.Log.Info(what)
	}
}
