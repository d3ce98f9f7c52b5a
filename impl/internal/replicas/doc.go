// Package replicas is the server availability protocol of Donley's thesis (4.2.2).
//
// RP1 is a corrector: when the live servers are down to Min, it starts more
// until the live and the starting ones make Max. RP2 is a corrector of RP1's
// capacity: when they fall to half of Min, crashes have outrun RP1, and it raises
// both thresholds, up to Cap. It does so once for each such fall, and not at start-up.
//
// A [Replicator] is local to one node, and sends nothing. Its members are its
// servers. It asks for one through [Config.Start], and is told of it through
// [Replicator.Up] and [Replicator.Lost]; [Replicator.Pick] balances calls over
// those that are up. [Replicator.Sufficient] is the witness. Package pool does
// all of that for HTTP servers started from a command.
//
// It assumes that every server asked for ends up Up or Lost, and that in the
// long run servers start faster than they fail. Thresholds never fall.
package replicas
