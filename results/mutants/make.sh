#!/usr/bin/env bash
. "$(dirname "$0")/../lib.sh"

mutants=(grant-while-eating keep-fork forget-deferred no-rerequest no-lower
	eat-on-any-suspicion sticky-suspicion drop-late-fork forge-fork ties-defer)

# field KEY prints the last value of that key in the search's JSON.
field() { sed -n "s/^ *\"$1\": \"\{0,1\}\([^\",]*\).*/\1/p" "$SCRATCH/found.json" | tail -n 1; }

# row MUTANT FLAGS...
row() {
	local code=0 TIMEFORMAT=%1R
	{ time "$CHAOS" explore --seed 1 --json --out "$(mktemp -d "$SCRATCH/run.XXXXXX")" --mutant "$@" \
		>"$SCRATCH/found.json" 2>/dev/null || code=$?; } 2>"$SCRATCH/seconds"
	[[ $code == 1 ]] || { echo "$1 was not caught: exit code $code" >&2; return 1; }
	printf '| `%s` | %s | %s | %s | %s | %s | %s |\n' "$1" "$(field check)" \
		"$(sed -n 's/^  "runs": \([0-9]*\),/\1/p' "$SCRATCH/found.json")" "$(field nodes)" "$(field faults)" \
		"$(awk "BEGIN { printf \"%.1f\", $(field length_ns) / 1e9 }")" "$(cat "$SCRATCH/seconds")"
}

heading() {
	echo '| Mutant | Caught by | Runs | Nodes | Faults | Run (s) | Search and shrink (s) |'
	echo '|---|---|--:|--:|--:|--:|--:|'
}

page() {
	cat <<-'END'
		# Planted bugs

		Each row is `chaos explore --seed 1 --mutant NAME`: the first check to fail, the runs that it took,
		and the size of the shrunk plan. A run always has its calm tail of 4 s.

	END
	heading
	for mutant in "${mutants[@]}"; do row "$mutant"; done
	cat <<-'END'

		The checks that look inside the protocol catch some bugs before they do harm. A user's own lock has no
		such checks, so here is the same search with `--skip-check forks+overtaking`. It leaves out
		`drop-late-fork`, which only `forks` can see: the next request quietly recreates the fork.

	END
	heading
	for mutant in "${mutants[@]}"; do
		[[ $mutant == drop-late-fork ]] || row "$mutant" --skip-check forks+overtaking
	done
	echo
	echo "Made by \`results/make.sh mutants\`. $(hardware)"
}

publish page
