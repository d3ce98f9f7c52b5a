#!/usr/bin/env bash
. "$(dirname "$0")/../lib.sh"

mutants=(grant-while-eating keep-fork forget-deferred no-rerequest no-lower
	eat-on-any-suspicion sticky-suspicion drop-late-fork forge-fork ties-defer)
rare=(wait-alone never-adapt keep-strategy fork-by-id "drop-want --system ring")

# field KEY prints the last value of that key in the search's JSON.
field() { sed -n "s/^ *\"$1\": \"\{0,1\}\([^\",]*\).*/\1/p" "$SCRATCH/found.json" | tail -n 1; }

runs() { sed -n 's/^  "runs": \([0-9]*\),/\1/p' "$SCRATCH/found.json"; }

# row MUTANT FLAGS...
row() {
	local code=0 TIMEFORMAT=%1U
	{ time "$CHAOS" explore --seed 1 --json --out "$(mktemp -d "$SCRATCH/run.XXXXXX")" --mutant "$@" \
		>"$SCRATCH/found.json" 2>/dev/null || code=$?; } 2>"$SCRATCH/seconds"
	[[ $code == 1 ]] || { echo "$1 was not caught: exit code $code" >&2; return 1; }
	printf '| `%s` | %s | %s | %s | %s | %s | %s |\n' "$1" "$(field check)" \
		"$(runs)" "$(field nodes)" "$(field faults)" \
		"$(awk "BEGIN { printf \"%.1f\", $(field length_ns) / 1e9 }")" "$(cat "$SCRATCH/seconds")"
}

heading() {
	echo '| Mutant | Caught by | Runs | Nodes | Faults | Run (s) | Processor time (s) |'
	echo '|---|---|--:|--:|--:|--:|--:|'
}

# spread MUTANT FLAGS... prints a row of the runs that ten searches took.
spread() {
	local seed code
	for seed in $(seq 1 1000 9001); do
		code=0
		"$CHAOS" explore --seed "$seed" --runs 1000 --shrink-time 1ms --json --out "$(mktemp -d "$SCRATCH/run.XXXXXX")" --mutant "$@" \
			>"$SCRATCH/found.json" 2>/dev/null || code=$?
		[[ $code == 1 ]] || { echo "$1 was not caught from seed $seed: exit code $code" >&2; return 1; }
		echo "$(runs) $(field check)"
	done >"$SCRATCH/spread"
	printf '| `%s` | %s | %s |\n' "$*" "$(cut -d' ' -f2 "$SCRATCH/spread" | sort -u | paste -sd, - | sed 's/,/, /g')" \
		"$(sort -n "$SCRATCH/spread" | awk '{ n[NR] = $1 } END { print n[1] " | " (n[5] + n[6]) / 2 " | " n[10] }')"
}

page() {
	cat <<-'END'
		# Planted bugs

		Each row is `chaos explore --seed 1 --mutant NAME`: the first check to fail, the runs that it took,
		the size of the shrunk plan, and the time to find and shrink it. A run always has a calm tail of at least 4 s.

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
	cat <<-'END'

		## Bugs that need a rare draw

		Each row is ten searches, `chaos explore --runs 1000 --mutant NAME`, from the seeds 1, 1001 and so on to 9001.

		| Mutant | Caught by | Fewest runs | Median | Most |
		|---|---|--:|--:|--:|
	END
	# shellcheck disable=SC2086 # a mutant may come with flags
	for mutant in "${rare[@]}"; do spread $mutant; done
	cat <<-'END'

		## One-line changes

		[`mutate`](mutate/main.go) finds every way to drop a statement, drop a term of `&&` or `||`, force an `if` either way, or move a
		comparison's boundary in the protocols under `impl/internal`. It tries a sample, drawn from the seed 2, each with
		`chaos explore --seed 1 --runs 1000 --system SYSTEM`. If the search misses a change, it also runs the tests of that package.
		It logs what became of each change.
		`go run . -sample 9999 -only ring/token.go`, in its folder, tries all the changes to one file.

		The draws and the checks were made with another sample in view, that of the seed 1, and not with this one. About a tenth of it is in both.

		Not every miss is a gap. Some changes alter nothing, or only a cost. Others matter only for what the simulator never does: members that come
		and go, a frame that is malformed or large, a refused swap, or a figure that only the sidecar shows. The search is known to miss
		a bug that needs two things to happen within one step of a swap, an `auto-swap` that goes by one node's demand alone, a monitor that sees
		an overlap and raises no alarm, an election that never opens another term, and a timeout that a peer's restart does not reset.

	END
	go -C mutate run .
	echo
	echo "Made by \`results/make.sh mutants\`. $(hardware)"
}

publish page
