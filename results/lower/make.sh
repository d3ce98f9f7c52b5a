#!/usr/bin/env bash
. "$(dirname "$0")/../lib.sh"

strategies=below-min,first-fit,decrement,random,adaptive,meal-time

page() {
	cat <<-'END'
		# Lower strategies

		**Pick `first-fit`**, the default. It comes near [the limit](../../docs/research/compare.md#efficiency) on every graph here, and an
		idle spell costs it no long wait. Pick another only for one of these reasons:

		| If | Pick | And pay with |
		|---|---|---|
		| every diner must get the same number of meals on an irregular graph | `below-min` | fewer meals, most of all on a saturated ring |
		| meals differ in length, and each diner should get the same time at the table | `meal-time` | waits of seconds after an idle spell |

		[The manual](../../docs/research/compare.md#columns) defines the columns, and [results/sizes](../sizes/README.md) has other numbers of diners.

		## How near the limit

		Ten diners of a ring of 20 could eat at once. A strategy that takes a constant step, or drops below every neighbour, is
		edge reversal, which keeps the concurrency of the first orientation for ever (Barbosa and Gafni, 1989). On a saturated ring that is one
		diner at a time. `first-fit` colours the graph greedily instead. On the random graph it passes 100%, since diners with few neighbours get extra meals.

	END
	compare --sim --lower $strategies --workload saturated,uniform --topology ring,grid,star,clique,random --nodes 20 \
		--columns efficiency --pivot topology --show notes
	claim below-min,saturated,ring efficiency_percent '<' 11
	for load in saturated uniform; do
		for graph in ring grid star clique random; do claim first-fit,$load,$graph efficiency_percent '>' 90; done
	done

	cat <<-'END'
		## The long wait after an idle spell

		A quarter of the diners idle for 20 s, and keep their height while the others sink. On waking they
		outrank everyone until they have sunk as far, and with a fixed step the others wait for seconds. A run is unknown if such a wait outlasts it.

	END
	EXITS="0 2" compare --sim --lower $strategies --topology ring,grid,star,clique,random --nodes 20 --workload wake --duration 40s \
		--columns max --pivot topology --show notes
	for graph in ring grid star clique random; do claim first-fit,$graph wait_max_ms '<' 2 below-min,$graph wait_max_ms; done
	for graph in ring grid star clique random; do claim first-fit,$graph pass == 10; done
	claim decrement,clique wait_max_ms '>' 20 below-min,clique wait_max_ms
	claim meal-time,clique wait_max_ms '>' 2000

	cat <<-'END'
		## Shares and costs

		`meal-time` shares out time instead of meals. Where meal lengths differ (`skewed`) it serves more meals, by favouring the short ones.

	END
	compare --sim --lower $strategies --workload uniform,skewed --topology random --nodes 20 \
		--columns meals,p99,max,fairness,messages,bytes,spread --show change,notes
	claim below-min,uniform fairness '>' 1.02 first-fit,uniform fairness
	claim first-fit,uniform meals_per_s '>' 1.1 below-min,uniform meals_per_s
	claim meal-time,skewed meals_per_s '>' 1.3 first-fit,skewed meals_per_s
	claim meal-time,skewed fairness '<' 0.8 first-fit,skewed fairness
}
publish page
