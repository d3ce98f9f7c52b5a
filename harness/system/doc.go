// Package system says what chaos can test. A [System] is one value: what it
// builds at a node, what judges it, where its faults are aimed, and which bugs
// can be planted in it. The built-in systems are such values too.
//
// There are two usual ways to write one:
//   - A protocol in guarded actions needs only a name and [System.Build]. It
//     does no I/O, so it runs both in the simulator and on real processes.
//   - A lock that already exists in Go goes through [OfLock]. It runs on real
//     processes only.
//
// After [Register], every command of package cli and every plan can name it.
package system
