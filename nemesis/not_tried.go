package nemesis

import (
	"slices"
)

// KindsNotTried lists the kinds of fault that could act on the cluster, and that are not in the schedule.
func KindsNotTried(schedule []Fault, c Cluster) (list []string) {
	tried := func(is func(Fault) bool) bool { return slices.ContainsFunc(schedule, is) }
	for _, f := range everyKind(c, "") {
		if !tried(f.matches) {
			list = append(list, f.Kind)
		}
	}
	for _, k := range kinds {
		if k.notInAll && c.External && !tried(Fault{Kind: k.Name}.matches) { // a built-in protocol has no wall clock, disk or shutdown
			list = append(list, k.Name)
		}
	}
	return list
}

// NotTried lists, in words, what a run with that schedule says nothing about.
func NotTried(schedule []Fault, c Cluster) []string {
	tried := func(is func(Fault) bool) bool { return slices.ContainsFunc(schedule, is) }
	list := KindsNotTried(schedule, c)
	if len(c.Names) > c.Nodes && !tried(func(f Fault) bool { return c.IsServer(f.Target) }) {
		list = append(list, "any fault of a server")
	}
	outlastsLease := func(f Fault) bool {
		return f.Silences() && f.scenario(c).ofAHolder && !c.IsServer(f.Target) && (f.When == Expiry || c.Lease > 0 && f.For > c.Lease)
	}
	if c.Expires && !tried(outlastsLease) {
		list = append(list, "a holder that is silent for longer than its lease")
	}
	if c.leaseUnknown() && tried(func(f Fault) bool { return f.By < 0 }) {
		list = append(list, "a holder whose clock stays behind for longer than its lease (give --lease)")
	}
	return list
}
