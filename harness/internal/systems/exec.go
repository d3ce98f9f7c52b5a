package systems

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/harness/internal/proc"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/harness/plan"
	"github.com/dining-chaos/chaos/impl/external"
)

func usersProgram() trial.System {
	return trial.System{
		Entry:    names.Entry{Name: plan.Exec, About: "your own program in any language, given after --"},
		Topology: "clique", Exclusion: history.Strict, Mesh: true, Fences: true,
		For: func(s trial.System, p plan.Plan) trial.System {
			s.Suspicions = p.Suspicions
			for _, server := range p.Servers {
				s.Servers = append(s.Servers, trial.Server{Server: server})
			}
			return s
		},
		Connect: greetProgram,
	}
}

func greetProgram(site trial.Site) (func(*trial.Member) error, error) {
	config := external.Config{
		Self: site.Self, Names: site.Graph.Names, Neighbours: site.Neighbours,
		Suspicions: site.Plan.Suspicions, Patience: site.Plan.Patience,
	}
	if err := startProgram(site, &config); err != nil {
		return nil, err
	}
	program, err := external.Greet(config, func(answer string) {
		site.Await(fmt.Sprintf("its program, which must flush each line, had sent no %s", answer))
	})
	return func(m *trial.Member) error {
		c, err := m.Node.Program().Add("program", 0)
		if err == nil {
			program.Serve(c, m.Port, m.Loop)
		}
		return err
	}, err
}

// startProgram starts it in the node's process group, so that a pause or a crash takes both.
func startProgram(site trial.Site, config *external.Config) error {
	cmd, err := proc.Command(site.Plan.Program, site.Plan.Workdir)
	if err != nil {
		return trial.Input(err)
	}
	cmd.Env = cmd.Environ()
	for i, s := range site.System.Servers {
		cmd.Env = append(cmd.Env, s.Variable()+"="+site.Servers[i])
	}
	proc.Adopt()
	log, logErr := proc.NewDrain(os.Stderr)
	stdout, theirStdout, outErr := os.Pipe()
	stdin, inErr := cmd.StdinPipe()
	if err := cmp.Or(logErr, outErr, inErr); err != nil {
		return err
	}
	cmd.Stdout, cmd.Stderr = theirStdout, log.In
	if err := cmd.Start(); errors.Is(err, syscall.ENOEXEC) || errors.Is(err, syscall.ENOENT) {
		return trial.Input(fmt.Errorf("%w; a script needs a first line such as #!/usr/bin/env python3, with a Unix line end", err))
	} else if err != nil {
		return trial.Input(err)
	}
	site.AtExit(log.Wait)
	config.Stdin, config.Stdout, config.Ended = stdin, stdout, watchProgram(cmd)
	return errors.Join(theirStdout.Close(), log.In.Close())
}

// watchProgram returns what says why the program's output has ended.
func watchProgram(cmd *exec.Cmd) func() string {
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(exited)
		proc.KillDescendants() // one of them might keep its stdout open
	}()
	return func() string {
		select {
		case <-exited:
			return cmd.ProcessState.String()
		case <-time.After(time.Second):
			return "it closed its stdout"
		}
	}
}
