// Package swap is the hot swap of Donley's thesis, section 4.2.3. A [Switch]
// stands between a client and a lock, and replaces the lock, its Lower strategy
// or its detector on every member while calls keep coming.
//
// Any one member can initiate (prepare.go). It asks all the others whether they
// can build the replacement. They keep nothing and go on serving, so a refusal,
// or a crash of the initiator, rolls back by doing nothing. Once all have
// agreed, the initiator raises the epoch.
//
// From then on the swap needs no initiator (reports.go). Each member reports its
// [Setting] to all, and takes over any later one that it hears of. That is also
// how a joiner, or a restarted node, learns what is in force.
//
// A member whose lock is out of date (relay.go) holds new calls, lets a meal
// end, removes the old lock with its token or forks, and reports that it has
// drained. It activates the new lock once the same report has come from every
// member. So two nodes serve calls from different locks only if
// [Config.Proceed] let one of them activate while it suspected the other.
//
// Those two steps are a [Handover]. The sidecar runs it too, for each swap and
// each change of members, and decides on them by gossip in place of a vote.
package swap
