// Package proc starts child processes, and sees to it that none outlives the
// harness, however that ends.
package proc

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

const rolePrefix = "--chaos-role="

var (
	dispatched bool
	roles      = map[Role]func() error{}
)

// Role is a main function that a child runs in place of this executable's own.
type Role string

// NewRole must be called as a package initialises, so that the child knows the role too.
func NewRole(name string, main func() error) Role {
	roles[Role(name)] = main
	return Role(name)
}

// Dispatch returns at once in a process that was not started in a role.
// Otherwise it runs the role and exits.
func Dispatch() {
	dispatched = true
	if len(os.Args) < 2 || !strings.HasPrefix(os.Args[1], rolePrefix) {
		return
	}
	name := strings.TrimPrefix(os.Args[1], rolePrefix)
	err := fmt.Errorf("there is no role %q", name)
	if main := roles[Role(name)]; main != nil {
		err = main()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// Command runs this executable in the role. The role finds
// args from os.Args[2] on.
func (r Role) Command(args ...string) (*exec.Cmd, error) {
	if !dispatched {
		// Otherwise a test binary would run its tests again in each child, for ever.
		return nil, errors.New("call harness.Main first thing in main or TestMain: nodes are this executable in another role")
	}
	path, err := os.Executable()
	cmd := exec.Command(path, append([]string{rolePrefix + string(r)}, args...)...)
	if replaced(path) {
		cmd.Path = runningImage
	}
	return cmd, err
}

// runningImage is still this program, on Linux, if it is rebuilt during the run.
// It is the second choice, since ps shows such a child as "exe".
const runningImage = "/proc/self/exe"

func replaced(path string) bool {
	running, err := os.Stat(runningImage)
	if err != nil {
		return false
	}
	now, err := os.Stat(path)
	return err != nil || !os.SameFile(running, now)
}

// Words is [Role.Command] as a command of a [Job].
func (r Role) Words(args ...string) []string {
	cmd, err := r.Command(args...)
	if err != nil {
		return nil // and no job can start either
	}
	return append([]string{cmd.Path}, cmd.Args[1:]...)
}
