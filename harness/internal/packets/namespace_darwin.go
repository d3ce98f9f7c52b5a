package packets

import (
	"os/exec"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
)

var errMacOS = unavailable("macOS has no network namespaces; run chaos in a Linux virtual machine")

// Isolate needs Linux.
func Isolate(*exec.Cmd) error { return errMacOS }

// Explain has nothing to add.
func Explain(err error) error { return err }

// New needs Linux.
func New(int, func(from, to history.Node) time.Duration, uint64) (*Network, error) {
	return nil, errMacOS
}

// In needs Linux.
func (*Network) In(history.Node, func() error) error { return errMacOS }

// Listening needs Linux.
func (*Network) Listening(history.Node) bool { return false }

// Overflowed needs Linux.
func (*Network) Overflowed() int64 { return 0 }
