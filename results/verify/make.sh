#!/usr/bin/env bash
. "$(dirname "$0")/../lib.sh"

printf 'n0 n1\nn1 n2\nn2 n0\nn2 n3\n' >"$SCRATCH/paw"
printf 'n0 n1\nn1 n2\nn2 n0\nn2 n3\nn1 n3\n' >"$SCRATCH/diamond"
go build -C ../../docs/examples/rival -o "$SCRATCH/rival"

# search VERDICT FLAGS... leaves the result in result.json and its processor time in CPU. Another verdict stops the experiment.
search() {
	local want=$1 TIMEFORMAT='%U %S'
	shift
	rm -rf "$SCRATCH/run"
	{ time "$CHAOS" verify --json --time 1h --memory 8192 --out "$SCRATCH/run" "$@" >"$SCRATCH/result.json" 2>"$SCRATCH/errors" || true; } 2>"$SCRATCH/time"
	CPU=$(awk '{ printf "%.0f", $1 + $2 }' "$SCRATCH/time")
	echo "$* => $(field '"\(.verdict), \(.states) states"'), $CPU s" >&2
	if [[ $(field .verdict) != "$want" ]]; then
		cat "$SCRATCH/result.json" "$SCRATCH/errors" >&2
		return 1
	fi
}

field() { jq -r "$1" "$SCRATCH/result.json"; }

heading() {
	printf '| %s | Meals | Crashes | Mistakes | Restarts | Also bounded | Verdict | States | CPU, s |\n|---|--:|--:|--:|--:|---|---|--:|--:|\n' "$1"
}

# proof LABEL MEALS CRASHES MISTAKES RESTARTS FLAGS...
proof() {
	search pass --meals "$2" --crashes "$3" --mistakes "$4" --restarts "$5" "${@:6}"
	printf '| %s | %s | %s | %s | %s | %s | pass | %s | %s |\n' "$1" "${2/#0/any}" "$3" "$4" "$5" \
		"$(field '[if .narrowed then "gap \(.bounds.gap)" else empty end, if .filled then "capacity \(.bounds.capacity)" else empty end] | join(", ")')" \
		"$(field '.states | tostring | gsub("(?<d>\\d)(?=(\\d{3})+$)"; "\(.d),")')" "$CPU"
}

# bug LABEL FLAGS...
bug() {
	search fail "${@:2}"
	printf '| `%s` | `%s` | %s |\n' "$1" "${*:2}" \
		"$(field '.failure as $f | "\($f.check) | \($f.moves)\(if $f.cycle then ", then a cycle of \($f.cycle)" else "" end) | \(.states)"')"
}

mutant() { bug "$1" --mutant "$@"; }

graphs() {
	dine() { proof "${@:1:5}" --lower decrement "${@:6}"; }
	heading Graph
	dine "2: an edge" 3 2 2 2 --nodes 2
	dine "2: an edge" 0 1 2 1 --nodes 2
	dine "3: a path" 4 2 2 0 --nodes 3 --topology path
	dine "3: a path" 1 1 1 1 --nodes 3 --topology path
	dine "3: a path" 0 1 1 0 --nodes 3 --topology path
	dine "3: a triangle" 2 2 2 0 --nodes 3 --topology clique
	dine "3: a triangle" 3 1 1 0 --nodes 3 --topology clique
	dine "3: a triangle" 1 1 0 1 --nodes 3 --topology clique
	dine "3: a triangle" 0 1 0 0 --nodes 3 --topology clique
	dine "4: a path" 2 1 1 0 --nodes 4 --topology path
	dine "4: a star" 2 1 1 0 --nodes 4 --topology star
	dine "4: a cycle" 1 2 2 0 --nodes 4 --topology ring
	dine "4: a triangle with a tail" 1 2 2 0 --topology "$SCRATCH/paw"
	dine "4: a cycle with a chord" 1 1 1 0 --topology "$SCRATCH/diamond"
	dine "4: a clique" 1 3 0 0 --nodes 4 --topology clique
}

strategies() {
	heading Strategy
	for lower in below-min first-fit adaptive; do
		proof "\`$lower\`, an edge" 0 1 1 0 --lower "$lower" --nodes 2
		proof "\`$lower\`, a triangle" 2 1 0 0 --lower "$lower" --nodes 3 --topology clique
	done
}

others() {
	heading System
	proof "\`hygienic\`, 3 nodes" 0 0 0 0 --system hygienic --nodes 3 --lower decrement
	proof "\`hygienic\` with \`--install detector\`, 3 nodes" 2 1 1 0 --system hygienic --nodes 3 --lower decrement --install detector
	proof "\`ring\`, 2 nodes" 1 1 1 1 --system ring --nodes 2
	proof "\`ring\`, 3 nodes" 1 1 1 0 --system ring --nodes 3
	proof "\`ring\`, 3 nodes" 0 1 0 0 --system ring --nodes 3
	proof "\`ring\`, 4 nodes" 1 1 0 0 --system ring --nodes 4
	proof "\`dining\` with \`--swap ring\`, 2 nodes" 1 0 1 0 --nodes 2 --lower decrement --swap ring
	proof "\`dining\` with \`--swap ring\`, 2 nodes" 2 1 0 0 --nodes 2 --lower decrement --swap ring
	proof "\`dining\` with \`--swap ring\`, 2 nodes" 0 0 0 0 --nodes 2 --lower decrement --swap ring
	proof "\`dining\` with \`--swap ring\`, 3 nodes" 1 0 0 0 --nodes 3 --lower decrement --swap ring
	proof "\`ring\` with \`--swap dining\`, 2 nodes" 2 1 0 0 --system ring --nodes 2 --lower decrement --swap dining
	proof "\`dining\` with \`--install mask\`, 2 nodes" 2 0 2 0 --nodes 2 --lower decrement --install mask
	CHAOS=$SCRATCH/rival proof "the rival, 3 nodes" 0 0 0 0 --system ricart-agrawala --nodes 3
}

bugs() {
	printf '| Bug | Flags | Fails | Moves | States |\n|---|---|---|---|--:|\n'
	local bounds=(--meals 2 --crashes 1 --mistakes 1 --lower decrement)
	bug hygienic --system hygienic "${bounds[@]}"
	for name in grant-while-eating keep-fork forget-deferred no-rerequest eat-on-any-suspicion drop-late-fork forge-fork ties-defer; do
		mutant "$name" "${bounds[@]}"
	done
	mutant no-lower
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

		Each row is one [`chaos verify`](../../docs/verify.md), which checked every state within the bounds. Meals are for each node,
		and the faults are for all nodes together. "Also bounded" names the [further bounds](../../docs/verify.md#no-bound-on-meals)
		that a search with any number of meals met. [spin.md](spin.md) sets the speed beside SPIN's.

		## Dining, on every connected graph of up to four diners

		With `--lower decrement`. Ids break ties and place the first forks, and each graph is searched under one numbering.

	END
	graphs
	printf '\n## The other strategies\n\nThese read their neighbours'"'"' heights, so a diner has more states.\n\n'
	strategies
	printf '\n## The other locks, and changes to a running lock\n\n'
	others
	cat <<-'END'

		## Planted bugs

		Each counterexample is a shortest one. A search has three nodes unless its flags say otherwise, or two if meals have no bound.
		The other planted bugs [lie outside the model](../../docs/verify.md#what-it-cannot-verify).

	END
	bugs
	echo
	echo "Made by \`results/make.sh verify\`. $(hardware)"
}

publish page
