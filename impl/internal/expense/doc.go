// Package expense schedules a guard or a witness that has to be polled, as
// section 3.2.5 of Donley's thesis proposes: less often while it is false, and
// more often while it is true.
//
// Each false answer lengthens the interval by half, and each true one cuts it to
// a quarter. It is steady where about one poll in four is true. It stays from
// [Config.Least] to four fifths of [Config.Bound]; the last fifth is room for a
// late timer. So a condition that turns true and stays so is polled within Bound.
//
// A [Poller] is local to one node, and sends nothing: make one for each thing
// that is polled. It has one poll open at a time, so the bound assumes that a
// poll is answered within it. [Poller.Witness] is the last answer.
package expense
