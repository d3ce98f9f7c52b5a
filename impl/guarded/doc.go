// Package guarded runs protocols written as guarded actions.
//
// A [Program] holds named components. A [Component] holds labelled actions. An
// [Action] has a guard, a statement, and named conditions that strengthen or
// weaken the guard. All of these can be added and removed while the program runs.
//
// A protocol does no I/O and reads no clock except through its [Env], so the
// same code runs in a process, in the simulator and in a sidecar.
//
// The scheduler guarantees:
//   - One action runs at a time. Nothing here is safe for concurrent use.
//   - Asynchronous actions take turns, so one that stays enabled runs (weak fairness).
//   - On a message, the guards of all the component's synchronous actions are
//     evaluated first; then the enabled statements run in order of registration.
//
// Guards must be pure functions of the program's state: they are evaluated
// after each input, and never polled.
package guarded
