package history

// The events of HTTP services behind sidecars. Resources go by number, and a
// consumer by its place among the nodes.
const (
	ResourceUp   Kind = iota + 44 // Value "resource"; Note.Kind is ExclusiveResource if it must not be shared
	ResourceDown                  // Value "resource"
	Use                           // Value "resource", Aux "consumer": stamped by the resource as a call enters it
	Used                          // the same, as the call leaves
	CallLost                      // Node; Value "resource", Aux "ns" (how long the call took); Note.Cause
	Installing                    // Note.Component: an install or a swap was ordered
)

// ExclusiveResource is the Note.Kind of a resource that matches the install's template.
const ExclusiveResource = "exclusive"

func init() {
	resource, consumer := addKey("resource"), addKey("consumer")
	shapes[ResourceUp] = shape{name: "resource_up", value: resource, needsValue: true, note: true}
	shapes[ResourceDown] = shape{name: "resource_down", value: resource, needsValue: true}
	shapes[Use] = shape{name: "use", value: resource, needsValue: true, aux: consumer}
	shapes[Used] = shape{name: "used", value: resource, needsValue: true, aux: consumer}
	shapes[CallLost] = shape{name: "call_lost", node: true, value: resource, needsValue: true, aux: keyNS, note: true}
	shapes[Installing] = shape{name: "installing", note: true}
}
