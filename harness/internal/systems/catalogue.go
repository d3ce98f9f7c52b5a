// Package systems registers the built-in systems, as a user's program registers
// its own. Each has a folder here. The folders adapt, service and settings hold
// what several of them share.
//
// A system that needs a large library is registered by a package of harness/systems
// instead, so that only a program that imports that package compiles the library.
package systems

import (
	"fmt"
	"strings"

	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/harness/internal/systems/dining"
	"github.com/dining-chaos/chaos/harness/internal/systems/election"
	"github.com/dining-chaos/chaos/harness/internal/systems/expense"
	"github.com/dining-chaos/chaos/harness/internal/systems/program"
	"github.com/dining-chaos/chaos/harness/internal/systems/replicas"
	"github.com/dining-chaos/chaos/harness/internal/systems/ring"
	"github.com/dining-chaos/chaos/harness/system"
)

func init() {
	system.Register(
		dining.WaitFree(), dining.Hygienic(), ring.System(), program.System(),
		election.System(), replicas.System(), expense.System(),
	)
}

// packageOf gives the package of harness/systems that registers each of the other built-in systems.
var packageOf = map[string]string{
	"etcd": "etcd", "redis": "redis", "redlock": "redis", "postgres": "postgres", "http": "sidecar", "sidecar": "sidecar",
}

// CheckImported says which import a program lacks, if it names a built-in system that is not registered.
func CheckImported(text string) error {
	name, _, _ := strings.Cut(text, ":")
	name = strings.ToLower(strings.TrimSpace(name))
	_, _, err := names.Pick("system", name, system.All())
	if err == nil || packageOf[name] == "" {
		return nil
	}
	return fmt.Errorf(`%s is not compiled into this program; add the line: import _ "github.com/dining-chaos/chaos/harness/systems/%s"`, name, packageOf[name])
}
