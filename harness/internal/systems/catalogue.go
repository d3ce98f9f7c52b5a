// Package systems registers the built-in systems, as a user's program registers
// its own. Each has a folder here. The folders adapt, service and settings hold
// what several of them share.
package systems

import (
	"github.com/dining-chaos/chaos/harness/internal/systems/dining"
	"github.com/dining-chaos/chaos/harness/internal/systems/election"
	"github.com/dining-chaos/chaos/harness/internal/systems/etcd"
	"github.com/dining-chaos/chaos/harness/internal/systems/expense"
	"github.com/dining-chaos/chaos/harness/internal/systems/postgres"
	"github.com/dining-chaos/chaos/harness/internal/systems/program"
	"github.com/dining-chaos/chaos/harness/internal/systems/redis"
	"github.com/dining-chaos/chaos/harness/internal/systems/replicas"
	"github.com/dining-chaos/chaos/harness/internal/systems/ring"
	"github.com/dining-chaos/chaos/harness/internal/systems/sidecar"
	"github.com/dining-chaos/chaos/harness/internal/systems/web"
	"github.com/dining-chaos/chaos/harness/system"
)

func init() {
	system.Register(
		dining.WaitFree(), dining.Hygienic(), ring.System(),
		program.System(), etcd.System(), redis.Single(), redis.Redlock(), postgres.System(),
		web.System(), sidecar.System(),
		election.System(), replicas.System(), expense.System(),
	)
}
