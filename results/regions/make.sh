#!/usr/bin/env bash
. "$(dirname "$0")/../lib.sh"

dealt=america+europe+asia
blocks=america+america+america+europe+europe+europe+asia+asia+asia

page() {
	cat <<-'END'
		# Three regions

		Nine diners lie in three regions, with the one-way delays of [latencies.csv](latencies.csv): 1 ms within a region, and 40 to 110 ms between two.
		Those are round figures that stand for three continents, and not measurements. The diners are dealt to the regions in turn, or placed in three blocks.

		With equal shares, the slowest link in the graph sets the rate for all: its two ends take turns, and the fork crosses it twice for each pair of meals.
		`first-fit` reaches that rate on a ring under either placement. On a clique, blocks serve over half as many meals again, since the turn can stay in a region for three meals.

	END
	compare --sim --lower below-min,first-fit --topology ring,clique --regions $dealt,$blocks --nodes 9 --latency-matrix latencies.csv \
		--columns meals,efficiency,p99,max,mistakes --show change,notes
	for regions in $dealt $blocks; do claim "first-fit,ring,$regions" efficiency_percent '>' 95; done
	claim first-fit,clique,$blocks meals_per_s '>' 1.5 first-fit,clique,$dealt meals_per_s

	printf '## On real processes\n\nThe same ring, live and simulated.\n\n'
	compare --sim=true,false --nodes 9 --latency-matrix latencies.csv --patience 3s --seeds 6 --columns meals,efficiency,p99,max --show change,notes
	claim false meals_per_s '>' 0.9 true meals_per_s
	claim false meals_per_s '<' 1.1 true meals_per_s
}
publish page
