// Package verify is a model checker that runs a system's own actions.
//
// A machine is one node, which is a deterministic function of its inputs. It cannot be cloned, so a local state is reached
// by a replay of its inputs, and is known by a fingerprint of all that the node's components have declared. The cache holds
// each step from one local state to the next, so the system's code runs once for each, and not once for each global state.
//
// A global state is then a few small numbers. The model lists its moves, the search visits all states breadth
// first, and cycle.go looks among them for a weakly fair cycle. The audit tests that states which share a
// fingerprint behave alike. A counterexample is played again on fresh machines, which write its history.
package verify
