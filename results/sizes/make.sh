#!/usr/bin/env bash
. "$(dirname "$0")/../lib.sh"

page() {
	cat <<-'END'
		# Lower strategies by size

		The first meals go in order of ids, so a larger graph takes longer to reach its steady rate. These runs last 10 s or more.

	END
	sizes=5,10,20,31,50,101,200,401
	compare --sim --lower below-min,first-fit --topology ring,grid --workload saturated,uniform --nodes $sizes --seeds 6 \
		--columns efficiency --pivot nodes --show notes
	for graph in ring grid; do
		for load in saturated uniform; do
			for n in ${sizes//,/ }; do claim "first-fit,$graph,$load,$n" efficiency_min_percent '>' 90; done
		done
	done
	chart efficiency-by-nodes saturated-ring "Efficiency by size, on a saturated ring"
	chart efficiency-by-nodes-4 uniform-grid "Efficiency by size, on a grid under the default load"
}
publish page
