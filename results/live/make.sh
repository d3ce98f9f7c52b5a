#!/usr/bin/env bash
. "$(dirname "$0")/../lib.sh"

page() {
	cat <<-'END'
		# Real processes beside the simulator

		The same plans, simulated (`sim` true) and on five processes over TCP, with 1 ms added to every link. Both show
		`decrement`'s long wait once two idle diners wake, and that `below-min` has none. Real timers and sockets add to
		every handover, so live runs serve fewer meals. Live figures depend on what else the machine was doing: `host stalls`
		is the time for which it held a run up. [The manual](../../docs/research/compare.md#columns) defines the columns.

	END
	compare --sim=true,false --lower decrement,adaptive,below-min --topology clique --workload wake --latency 1ms --seeds 6 \
		--columns meals,p50,p99,max,overtakes,host-stalls
	for sim in true false; do claim $sim,decrement wait_max_ms '>' 3 $sim,below-min wait_max_ms; done
	claim false,below-min meals_per_s '<' 1 true,below-min meals_per_s
}
publish page
