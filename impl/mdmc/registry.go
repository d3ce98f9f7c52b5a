package mdmc

import (
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/impl/guarded"
	"github.com/dining-chaos/chaos/impl/host"
)

// Factory makes a component's protocols: one for each scope, at each member.
type Factory struct {
	names.Entry
	Kind Kind
	// Check, if set, may refuse an install before anything has changed.
	Check func(spec Spec, param string) error
	// New runs between actions, and must not block.
	New func(*Site) (Protocol, error)

	takes []string      // which settings it uses, of those that belong to one component
	tend  func() tender // in place of New, for a meta-component: once for each install
	masks bool
}

// Kind says how far a component's scopes reach.
type Kind uint8

// The kinds. A protocol with members is made anew whenever they change.
const (
	// Local has a scope for each target at each sidecar.
	Local Kind = iota
	// Shared has a scope for each target, with all its users as members.
	Shared
	// Lock is Shared, and serves [Site.Port]. Calls are held until it grants.
	Lock
	// JointLock is a Lock with one scope for all targets that share a user. A
	// grant covers all of the sidecar's targets in it.
	JointLock
)

func (k Kind) locks() bool { return k >= Lock }

// Site is where a protocol runs.
type Site struct {
	// Component has the same name at every member.
	*guarded.Component
	Loop  *host.Loop
	Log   *slog.Logger
	Spec  Spec
	Param string // what followed the colon in the component's name
	// Targets are this sidecar's in the scope: one, but for a [JointLock].
	Targets []string
	// Members includes this sidecar. Neighbours are the others that share a target with it.
	Members, Neighbours []guarded.Peer
	Suspects            func(guarded.Peer) bool
	Port                *guarded.Port

	group *group
	swap  func(to string) // changes the lock that a meta-component looks after
}

// Protocol is what a component attaches to a scope. Every field is optional.
type Protocol struct {
	// Interceptors run on each call's own goroutine, in order of their groups' names.
	Interceptors [points]func(*Call)
	// Transport wraps the trip to the upstream.
	Transport func(next http.RoundTripper) http.RoundTripper
	// Witness is shown by status, with Detail. Both are called between actions.
	Witness guarded.Witness
	Detail  func() string
	// Close is called between actions, and must not block.
	Close func()

	pending  func() string            // why it is not yet in force, if it is not
	upstream func() http.RoundTripper // in place of the proxy's own, unless nil
	leader   func() *leadership
	unsafe   *guarded.Action // the one by which a lock can break exclusion
	safe     func() bool     // the condition under which it cannot
}

// show is for status. A protocol that did not start has only the reason.
func (p Protocol) show(broken string) (witness bool, detail string) {
	if broken != "" {
		return false, broken
	}
	if p.Detail != nil {
		detail = p.Detail()
	}
	return p.Witness == nil || p.Witness(), detail
}

// Point is a place where calls are intercepted (6.1). A sidecar beside a
// consumer has the first and the last, and one beside a resource the other two.
type Point uint8

// The points, in the order in which a call passes them.
const (
	ProxySend Point = iota
	TargetReceive
	TargetSend
	ProxyReceive
	points
)

func (p Point) String() string {
	return [points]string{"proxy-send", "target-receive", "target-send", "proxy-receive"}[p]
}

// Call is what an interceptor sees. One that sets Response or Err on the way
// out answers the call, and the upstream never sees it.
type Call struct {
	Target   string
	Began    time.Time
	Request  *http.Request
	Response *http.Response
	Err      error
}

var registry = []Factory{
	ringFactory, diningFactory, logFactory, retryFactory,
	electionFactory, replicasFactory, expenseFactory, monitorFactory, autoSwapFactory, maskFactory,
}

// Register adds a component. Call it from an init function, in every sidecar.
func Register(f Factory) {
	if slices.ContainsFunc(registry, func(other Factory) bool { return other.Name == f.Name }) {
		panic(fmt.Sprintf("mdmc: %q is registered twice", f.Name))
	}
	registry = append(registry, f)
}

// Components describes what can be installed.
func Components() []names.Entry { return names.Entries(registry) }
