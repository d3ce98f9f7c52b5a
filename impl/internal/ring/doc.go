// Package ring is the dynamic token ring of Donley's thesis, section 6.5: one
// lock for all its members. It assumes reliable FIFO channels, and meals that end.
//
// Within an epoch (token.go) it is Dijkstra's K-state ring with a 64-bit
// counter. After a lap that served nobody the token rests with the leader, so
// an idle ring sends nothing.
//
// An epoch (epoch.go) is a set of members that all have the same view. The
// least of them leads. Any change of view, and any restart, ends the epoch and
// its token. The leader invites its view to a new one, each member accepts once
// it no longer holds the lock, and the new token's first lap serves nobody.
// While views differ there is no ring, and calls wait.
//
// Members may learn of a join or a leave at different times (members.go).
// Without [Config.Proceed], two nodes never hold the lock together if each lists
// the other, or if their lists share a member that has not restarted. With it, a
// view leaves out the suspected, so the ring survives crashes, and two nodes hold
// the lock together only after some node was suspected by mistake.
package ring
