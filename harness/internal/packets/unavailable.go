package packets

import (
	"errors"
	"fmt"
)

// ErrUnavailable matches the errors of a machine on which a user cannot make namespaces.
var ErrUnavailable = errors.New("--network packets cannot run here")

func unavailable(cause string) error {
	return fmt.Errorf("%w: %s. Or use --network proxy, which needs no namespaces", ErrUnavailable, cause)
}
