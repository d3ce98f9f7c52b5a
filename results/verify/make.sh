#!/usr/bin/env bash
. "$(dirname "$0")/search.sh"

# bug LABEL FLAGS...
bug() {
	search fail "${@:2}"
	printf '| `%s` | `%s` | %s |\n' "$1" "${*:2}" \
		"$(field '.failure as $f | "\($f.check) | \($f.moves)\(if $f.cycle then ", then a cycle of \($f.cycle)" else "" end) | \(.states)"')"
}

mutant() { bug "$1" --mutant "$@"; }

graphs() {
	heading Graph
	proof "2: an edge" 0 1 1 0 --nodes 2
	proof "2: an edge" 2 1 1 1 --nodes 2
	proof "3: a path" 3 1 1 0 --nodes 3 --topology path
	proof "3: a triangle" 2 1 1 0 --nodes 3 --topology clique
	proof "4: a path" 1 1 1 0 --nodes 4 --topology path
	proof "4: a star" 1 1 1 0 --nodes 4 --topology star
	proof "4: a cycle" 1 1 0 0 --nodes 4 --topology ring
	proof "4: a triangle with a tail" 1 1 0 0 --topology "$SCRATCH/paw"
	proof "4: a cycle with a chord" 1 1 0 0 --topology "$SCRATCH/diamond"
	proof "4: a clique" 1 1 0 0 --nodes 4 --topology clique
}

bugs() {
	printf '| Bug | Flags | Fails | Moves | States |\n|---|---|---|---|--:|\n'
	local bounds=(--meals 2 --crashes 1 --mistakes 1 --lower decrement)
	bug hygienic --system hygienic "${bounds[@]}"
	for name in grant-while-eating keep-fork forget-deferred no-rerequest eat-on-any-suspicion drop-late-fork forge-fork ties-defer; do
		mutant "$name" "${bounds[@]}"
	done
	mutant no-lower
	mutant no-lower --meals 4 --topology path --lower decrement
	mutant wait-alone --meals 1 --crashes 2
	mutant fork-by-id --nodes 2 --meals 1 --crashes 1 --restarts 1
	for name in pass-while-holding reform-while-holding never-reform drop-want; do
		mutant "$name" --system ring --meals 1 --crashes 1
	done
	mutant no-drain --nodes 2 --meals 1 --swap ring
	mutant drop-held-call --nodes 2 --meals 1 --swap ring
	mutant activate-early --system ring --nodes 2 --meals 1 --swap dining
	mutant mask-on-suspicion --nodes 2 --meals 1 --mistakes 1 --install mask
	CHAOS=$SCRATCH/rival mutant no-tie-break --system ricart-agrawala
}

page() {
	cat <<-'END'
		# Proofs for small systems

		Each row is one [`chaos verify`](../../docs/research/verify.md), which checked every state within the bounds. Meals are for each node,
		and the faults are for all nodes together. "Also bounded" names the [further bounds](../../docs/research/verify.md#no-bound-on-meals)
		that a search with any number of meals met. [others.md](others.md) has the other strategies and locks, and
		[spin.md](spin.md) sets the speed beside SPIN's.

		## Dining, on every connected graph of up to four diners

		With the default strategy, `first-fit`. Every row proves safety, no deadlock and the bounds of `overtaking`. Only the row with any
		number of meals [proves that nobody starves](../../docs/research/verify.md#what---meals-proves), and with one meal the bounds say little.
		Ids break ties and place the first forks, and each graph is searched under one numbering.

	END
	graphs
	cat <<-'END'

		## Planted bugs

		Each counterexample is a shortest one. A search has three nodes unless its flags say otherwise, or two if meals have no bound.
		The other planted bugs [lie outside the model](../../docs/research/verify.md#what-it-cannot-verify).

	END
	bugs
	echo
	echo "Made by \`results/make.sh verify\`. $(hardware)"
}

publish page
