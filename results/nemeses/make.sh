#!/usr/bin/env bash
. "$(dirname "$0")/../lib.sh"

page() {
	cat <<-'END'
		# What each nemesis does to `dining`

		Overlaps come from faults that make a live diner look dead: pauses, partitions, delays and clogs. A crash causes none,
		and a reset is mended before anyone is suspected. Every overlap is explained by a suspicion. Once the last fault
		has healed, the first heartbeat to arrive ends a mistake, so the system converges within a heartbeat and a meal.
		[The manual](../../docs/research/compare.md#columns) defines the columns.

	END
	local faults=(none crash restart pause partition:{isolate,halves,bridge,one-way,edge} delay reset clog all)
	compare --sim --nemesis "$(IFS=,; echo "${faults[*]}")" --seeds 20 --columns overlaps,unexplained,mistakes,converge,meals,max --show range,ci,notes
	for nemesis in "${faults[@]}"; do
		claim "$nemesis" unexplained_max == 0
		claim "$nemesis" converge_max_ms '<=' 55
	done
	claim crash overlaps_max == 0
	claim reset mistakes_max == 0
	for nemesis in pause partition:halves delay clog; do claim $nemesis overlaps_max '>' 0; done
}
publish page
