// Package mdmc is the platform of Donley's thesis on meta-detectors and
// meta-correctors, with HTTP for middleware: a sidecar that adds tolerance to
// running services without touching their clients.
//
// A [Sidecar] is a reverse proxy for one or more targets. An install makes a
// protocol group from a [Spec]. Its template picks the relevant targets, and
// each of those gets a scope: the sidecars that proxy it, running one protocol.
// Components come from a registry, which [Register] extends. A meta-component
// (meta.go) runs in the scopes of a lock, and watches or changes that.
//
// Sidecars share no coordinator. Each sends every other its card (card.go), and
// works out the groups and scopes from the cards that it holds.
//
// Exclusion that waits for suspected members rests on three rules:
//   - A new sidecar holds its calls until it has learnt the groups, and until
//     every other has acknowledged it (roster.go).
//   - A sidecar declares a view of a scope only when it has no call left from an
//     earlier view, from before the install, or from an earlier life. Its
//     declarations rise in round, and it serves under one only when every member
//     has declared the same (scope.go).
//   - A member drops out of a view only by leaving, after its calls have ended,
//     or on an operator's word.
//
// So if two sidecars serve one target, each is in the other's view and has
// declared it. The views are then one, and its lock keeps them apart.
//
// All of a sidecar's state belongs to one [host.Loop].
package mdmc
