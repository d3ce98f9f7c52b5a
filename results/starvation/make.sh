#!/usr/bin/env bash
. "$(dirname "$0")/../lib.sh"

page() {
	cat <<-'END'
		# How far starvation spreads

		One diner crashes in the middle of a meal. Under `hygienic` its neighbours wait for its forks for ever, and hold
		their own while they do, so the wait spreads: on a ring, to every survivor. Under `dining` the neighbours suspect
		it and eat, and nobody starves. The failures are the result. [The manual](../../docs/research/compare.md#columns) defines the columns.

	END
	EXITS=1 compare --sim --system dining,hygienic --nodes 9,49 --topology ring,path,star,grid,tree --nemesis crash \
		--columns starved,hops,recovery,meals,max --show range,notes
	claim hygienic,49,ring starved_min == 48
	for nodes in 9 49; do
		for topology in ring path star grid tree; do
			claim "dining,$nodes,$topology" pass == 10
			claim "hygienic,$nodes,$topology" fail == 10
		done
	done
}
publish page
