package mdmc

import (
	"errors"
	"slices"

	"github.com/dining-chaos/chaos/impl/pool"
)

// A sidecar runs a command only on its own operator's word: from its
// configuration, its socket, or the program that embeds it. A certificate lets a
// peer or a manager change locks, which is far less than running programs as this user.

var errRemoteCommand = errors.New("a command is taken only through a sidecar's own socket or its configuration, never over TCP")

// checkCommand is for the sidecar that takes the order. Its peers need not have the program.
func (s Spec) checkCommand() error {
	if s.Command == nil {
		return nil
	}
	_, err := pool.Program(s.Command, nil)
	return err
}

// approve covers the whole install, so that no peer can raise its cap or widen its template.
func (s *Sidecar) approve(spec Spec) {
	if spec.Command != nil && !s.mayRun(spec) {
		s.approved, s.stale = append(s.approved, spec), true
	}
}

func (s *Sidecar) mayRun(spec Spec) bool {
	return slices.ContainsFunc(s.approved, func(other Spec) bool { return digest(other) == digest(spec) })
}

// revoke ends an approval with its install, so that no peer can bring it back.
func (s *Sidecar) revoke(next Spec) {
	s.approved = slices.DeleteFunc(s.approved, func(old Spec) bool { return old.Name == next.Name && digest(old) != digest(next) })
}
