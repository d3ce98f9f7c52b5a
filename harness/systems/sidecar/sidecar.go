// Package sidecar registers the systems "http" and "sidecar" when it is imported.
package sidecar

import (
	"github.com/dining-chaos/chaos/harness/internal/systems/sidecar"
	"github.com/dining-chaos/chaos/harness/internal/systems/web"
	"github.com/dining-chaos/chaos/harness/system"
	_ "github.com/dining-chaos/chaos/harness/systems/etcd" // whose servers http runs for the lock etcd
)

func init() { system.Register(web.System(), sidecar.System()) }
