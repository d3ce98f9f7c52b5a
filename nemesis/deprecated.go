package nemesis

import "time"

// Cast is the former name of [Cluster].
//
// Deprecated: Use [Cluster].
type Cast = Cluster

// Stage is the former name of [Runtime].
//
// Deprecated: Use [Runtime].
type Stage = Runtime

// Conductor is the former name of [Injector].
//
// Deprecated: Use [Injector].
type Conductor = Injector

// Conduct is the former name of [Inject].
//
// Deprecated: Use [Inject].
func Conduct(schedule []Fault, cluster Cluster, duration time.Duration, seed uint64, runtime Runtime, diners Diners) *Injector {
	return Inject(schedule, cluster, duration, seed, runtime, diners)
}
