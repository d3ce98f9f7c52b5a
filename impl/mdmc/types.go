package mdmc

import (
	"github.com/dining-chaos/chaos/impl/mdmc/internal/agreement"
	"github.com/dining-chaos/chaos/impl/mdmc/internal/proxy"
)

type (
	// Spec is what to install. Only its Component is needed. [SpecSettings] describes the other fields.
	Spec = agreement.Spec
	// Mode says what a lock does about a suspected member.
	Mode = agreement.Mode
	// Side is which end of a call a proxy stands beside. Locks act beside consumers.
	Side = agreement.Side
	// Kind says how far a component's scopes reach.
	Kind = agreement.Kind

	// Status is what one sidecar knows.
	Status = agreement.Status
	// PeerStatus is another sidecar.
	PeerStatus = agreement.PeerStatus
	// TargetStatus maps a target to the sidecars that proxy it.
	TargetStatus = agreement.TargetStatus
	// GroupStatus is a protocol group.
	GroupStatus = agreement.GroupStatus
	// ScopeStatus is one protocol of a group.
	ScopeStatus = agreement.ScopeStatus
	// HolderStatus is a client that holds a lock.
	HolderStatus = agreement.HolderStatus
	// WaiterStatus is a call that waits for a lock.
	WaiterStatus = agreement.WaiterStatus
	// Blockage is something other than a client that keeps calls waiting.
	Blockage = agreement.Blockage

	// Point is a place where calls are intercepted (6.1). A sidecar beside a
	// consumer has the first and the last, and one beside a resource the other two.
	Point = proxy.Point
	// Call is what an interceptor sees: its Target, when it Began, its Request, and its Response or Err.
	// An interceptor that sets one of the last two on the way out answers the call, and the upstream never sees it.
	Call = proxy.Call
)

// The modes.
const (
	Wait    = agreement.Wait    // callers get a 503, and exclusion is never broken
	Proceed = agreement.Proceed // wait-free, and exclusion is eventual
)

// The sides. Both is for a proxy that is the only one between its clients and the resource.
const (
	Both     = agreement.Both
	Consumer = agreement.Consumer
	Resource = agreement.Resource
)

// The kinds. A protocol with members is made anew whenever they change.
const (
	// Local has a scope for each target at each sidecar.
	Local = agreement.Local
	// Shared has a scope for each target, with all its users as members.
	Shared = agreement.Shared
	// Lock is Shared, and serves [Site.Port]. Calls are held until it grants.
	Lock = agreement.Lock
	// JointLock is a Lock with one scope for all targets that share a user. A
	// grant covers all of the sidecar's targets in it.
	JointLock = agreement.JointLock
)

// The points, in the order in which a call passes them.
const (
	ProxySend     = proxy.ProxySend
	TargetReceive = proxy.TargetReceive
	TargetSend    = proxy.TargetSend
	ProxyReceive  = proxy.ProxyReceive
)

const (
	// DefaultHold is the hold of a [Spec] that gives none. [Sidecar.Leave] may need that long.
	DefaultHold = agreement.DefaultHold
	// ClientHeader is how a client announces itself (6.2.5).
	ClientHeader = proxy.ClientHeader
	// FenceHeader gives the upstream a number that rises with every grant of a lock.
	FenceHeader = proxy.FenceHeader
)
