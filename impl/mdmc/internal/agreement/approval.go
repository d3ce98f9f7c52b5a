package agreement

import (
	"slices"
)

// A sidecar runs a command only on its own operator's word: from its
// configuration, its socket, or the program that embeds it. A certificate lets a
// peer or a manager change locks, which is far less than running programs as this user.

// approve covers the whole install, so that no peer can raise its cap or widen its template.
func (n *Node) approve(spec Spec) {
	if spec.Command != nil && !n.mayRun(spec) {
		n.approved, n.stale = append(n.approved, spec), true
	}
}

func (n *Node) mayRun(spec Spec) bool {
	return slices.ContainsFunc(n.approved, func(other Spec) bool { return digest(other) == digest(spec) })
}

// revoke ends an approval with its install, so that no peer can bring it back.
func (n *Node) revoke(next Spec) {
	n.approved = slices.DeleteFunc(n.approved, func(old Spec) bool { return old.Name == next.Name && digest(old) != digest(next) })
}
