#!/usr/bin/env bash
. "$(dirname "$0")/../lib.sh"

strategies=decrement,random,below-min,adaptive,meal-time

page() {
	cat <<-'END'
		# Lower strategies

		**Pick `below-min`**, the default. It alone avoids both the slow mode on a ring and the long wait after
		an idle spell. [docs/compare.md](../../docs/compare.md) defines the columns.

		## Two throughput modes on a ring

		A ring of five has room for two meals at once. Under `decrement` the first few meals fix an order that
		never changes, so by seed the ring serves either one diner at a time or two. The interval spans both
		modes; a mean would give a rate that no run had. `adaptive` and `meal-time` do the same, since under even
		load they too take a constant step. `random` shakes the order loose, and pays in the tail.

	END
	compare --sim --lower $strategies --duration 36s --seeds 20 --columns meals,p99,max,overtakes
	claim decrement meals_max_per_s '>' 1.9 decrement meals_min_per_s
	claim adaptive meals_max_per_s '>' 1.9 adaptive meals_min_per_s
	claim meal-time meals_max_per_s '>' 1.9 meal-time meals_min_per_s
	claim below-min meals_min_per_s '>' 1.7 decrement meals_min_per_s
	claim random wait_max_ms '>' 2 below-min wait_max_ms

	cat <<-'END'
		## The long wait after an idle spell

		Two diners of a clique idle for 20 s, and keep their height while the others sink. On waking they
		outrank everyone until they have sunk as far, and with a fixed step the others wait for seconds.
		Only the maximum shows it: `decrement` has the p99 of `below-min`. Its fairness is even better, because
		the sleepers get back every meal that they skipped.

	END
	compare --sim --lower $strategies --topology clique --workload wake --duration 40s --columns meals,p99,max,overtakes,fairness --show range,change,notes
	claim decrement wait_max_ms '>' 100 below-min wait_max_ms
	claim decrement wait_p99_ms '<' 1.05 below-min wait_p99_ms
	claim decrement fairness '>' 1 below-min fairness
	claim adaptive wait_max_ms '>' 1 below-min wait_max_ms

	cat <<-'END'
		## By topology and load

		`meal-time` shares out time instead of meals. Where meal lengths differ (`skewed`) it serves more meals, by
		favouring the short ones, so it is the one to pick if that is what fair means to you.

	END
	compare --sim --lower $strategies --workload saturated,light,wake,skewed --topology ring,star,grid,clique --nodes 9 \
		--baseline below-min --columns meals,p99,max,fairness --show change,notes
	claim meal-time,skewed,clique meals_per_s '>' 1.5 below-min,skewed,clique meals_per_s
	claim meal-time,skewed,clique fairness '<' 0.8 below-min,skewed,clique fairness
}
publish page
