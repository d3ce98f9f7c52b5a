// Package command spells the commands that the output shows.
package command

import (
	"al.essio.dev/pkg/shellescape"

	"github.com/dining-chaos/chaos/harness/internal/secret"
	"github.com/dining-chaos/chaos/harness/plan"
)

// Name is the program that knows the run's system. cli.Main sets it when that is a user's own.
var Name = "chaos"

// Line spells a command so that it can be pasted into a shell.
func Line(args ...string) string { return shellescape.QuoteCommand(append([]string{Name}, args...)) }

// Repeat is the command that runs a plan file again.
func Repeat(planFile string) string { return Line("run", "--plan", planFile) }

// Tested names what a plan tests: its program, without secrets, or else its system.
func Tested(p plan.Plan) string {
	name := p.System
	if p.Program != nil {
		name = shellescape.QuoteCommand(secret.Hidden(p).Program)
	}
	if p.Wrap {
		name += " COMMAND"
	}
	if p.Mutant != "" {
		name += " with the bug " + p.Mutant
	}
	return name
}
