// Package election is the motivated leader election of Donley's thesis (4.2.4):
// the member with the best score leads, and the higher id breaks a tie.
//
// Time is cut into numbered terms. On entering a term a member rounds its score
// down to a whole number of quanta, and freezes that as its ballot. Once it has
// the ballot of every member that it trusts, it counts them. Its leader is the
// best member of the last count that it does not suspect, so a suspected leader
// is replaced at once, with no message.
//
// A member whose score has moved a whole quantum since its ballot opens the next
// term, but no sooner than [Config.Term] after its count. The others follow when
// they hear of it. So noise within a quantum causes no election, and greater
// noise at most one a term.
//
// The one message is a member's term and ballot. It travels as a beat and is
// repeated, so nothing piles up for a dead member, and one that joins or
// restarts catches up by itself.
//
// It assumes that every member runs the election or ends up suspected: a silent,
// trusted member holds up the next count. Once suspicions are right and the
// member lists are the same, all agree on one live leader in each term. Until
// then there may be several, as on the two sides of a partition. So it cannot serve as a lock.
//
// To use it, call [New] on a component of the same name at each member, and
// [Elector.SetMembers] whenever they change. [Elector.Leader] gives the result.
package election
