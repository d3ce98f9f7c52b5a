// Package dining is Algorithm 1.1 of Pike, Song and Sastry, "Wait-Free Dining
// Under Eventual Weak Exclusion". actions.go has its six actions, in order.
//
// It assumes reliable FIFO channels, and meals that end.
//
// Each edge has one fork and one request token. A diner sends the token, with
// its height, to ask for the fork. Those are the only two messages.
//
// Without an oracle it is hygienic dining: neighbours never eat together, and
// a crash can starve everyone. [Diner.Consult] weakens the guard of Action 5
// with a failure detector. Then every live hungry diner eats, and neighbours
// eat together only if one suspected the other as its own meal began.
//
// Restarts (edge.go) and withdrawn requests (withdraw.go) are not in the paper.
package dining
