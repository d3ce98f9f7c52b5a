// Package program holds the system "exec": a user's program in any language.
package program

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness/internal/proc"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/harness/plan"
	"github.com/dining-chaos/chaos/harness/system"
	"github.com/dining-chaos/chaos/impl/external"
)

// System runs a copy of the plan's program at each node.
func System() system.System {
	return system.System{
		Name: plan.Exec, About: "your own program in any language, given after --",
		Mesh: true, Fences: true, PlanServers: true,
		Keeps: []history.PromiseKind{history.Semaphore, history.RW, history.Leader}, Deadlines: true,
		Configure: func(s *system.System, _ string, p plan.Plan) error {
			s.Suspicions = p.Suspicions
			return nil
		},
		Connect: greetProgram,
	}
}

func greetProgram(p *system.Process) (func(*system.Node) error, error) {
	config := external.Config{
		Self: p.Self, Names: p.Graph.Names, Neighbours: p.Graph.Neighbours(),
		Suspicions: p.Plan.Suspicions, Patience: p.Plan.Patience, Promise: p.Promise,
	}
	if err := startProgram(p, &config); err != nil {
		return nil, err
	}
	program, err := external.Greet(config, func(answer string) {
		p.Await(fmt.Sprintf("its program, which must flush each line, had sent no %s", answer))
	})
	return func(n *system.Node) error {
		c, err := n.Program.Add("program", 0)
		if err == nil {
			program.Serve(c, n.Port, n.Loop)
		}
		return err
	}, err
}

// startProgram starts it in the node's process group, so that a pause or a crash takes both.
func startProgram(p *system.Process, config *external.Config) error {
	cmd, err := proc.Command(p.Plan.Program, p.Plan.Workdir)
	if err != nil {
		return trial.Input(err)
	}
	cmd.Env = cmd.Environ()
	for i, s := range p.Plan.Servers {
		cmd.Env = append(cmd.Env, trial.Variable(s)+"="+p.Servers[i])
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
	p.AtExit(log.Wait)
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
