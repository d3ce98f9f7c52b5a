// Package command spells the commands that the output tells a user to run.
package command

import "al.essio.dev/pkg/shellescape"

// Name is the program that knows the run's system. cli.Main sets it when that is a user's own.
var Name = "chaos"

// Line spells a command so that it can be pasted into a shell.
func Line(args ...string) string { return shellescape.QuoteCommand(append([]string{Name}, args...)) }

// Repeat is the command that runs a plan file again.
func Repeat(planFile string) string { return Line("run", "--plan", planFile) }
