package web

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness/system"
	"github.com/dining-chaos/chaos/impl/guarded"
)

var (
	visitors  = []string{"joiner", "leaver"}
	resources = []string{"resource-0", "resource-1", "resource-2"}
)

// Resource 0 and the late one match the lock's template. The shared one does not.
const sharedResource, lateResource = 1, 2

// layout numbers the nodes of a run: the plan's consumers, the joiner, the leaver, and then the resources.
type layout struct{ *system.Process }

func (l layout) joiner() history.Node             { return history.Node(l.Plan.Nodes) }
func (l layout) leaver() history.Node             { return l.joiner() + 1 }
func (l layout) resource(number int) history.Node { return l.leaver() + 1 + history.Node(number) }

// resourceNumber is negative at a consumer.
func (l layout) resourceNumber() int { return int(l.Self - l.resource(0)) }

func (l layout) names() []string {
	return slices.Concat(l.Graph.Names, visitors, resources)
}

// stay is when a node takes part in the run.
func (l layout) stay(n history.Node) (from, until time.Duration) {
	switch p := l.Plan; n {
	case l.joiner():
		return p.Duration / 2, guarded.Never
	case l.leaver():
		return 0, p.Duration * 3 / 4
	case l.resource(lateResource):
		return p.Duration * 6 / 10, p.Duration + p.Patience/2
	}
	return 0, guarded.Never
}

// A node's first listener is for other sidecars. A consumer has one more for each resource, and a resource has one for its callers.
func (l layout) peerAddr(n history.Node) string         { return l.Addrs[n][0] }
func (l layout) proxyAddr(n history.Node, i int) string { return l.Addrs[n][1+i] }

func (l layout) stateDir(n history.Node) string { return filepath.Join(l.Dir, fmt.Sprint(n)) }

func kindOf(resource int) string {
	if resource == sharedResource {
		return "shared"
	}
	return history.ExclusiveResource
}
