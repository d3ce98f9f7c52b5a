#!/usr/bin/env bash
. "$(dirname "$0")/../lib.sh"

# search EXIT FLAGS... leaves the result in $SCRATCH/found.json.
search() {
	local code=0
	"$CHAOS" explore --seed 1 --json --shrink-time 1ms --out "$(mktemp -d "$SCRATCH/run.XXXXXX")" "${@:2}" >"$SCRATCH/found.json" 2>/dev/null || code=$?
	[[ $code == "$1" ]] || { echo "chaos explore ${*:2} exited with $code" >&2; return 1; }
}

sound() {
	search 0 --system "$1" --runs "$2"
	jq -r --arg system "$1" '"| `\($system)` | \(.runs) | \(.passed) | \(.unknown) | \(.runs - .passed - .unknown) | \(.covered.mistake) | \(.covered.crash_mid_meal) |"' "$SCRATCH/found.json"
}

planted() {
	search 1 --system sidecar --mutant "$1"
	jq -r --arg mutant "$1" '"| `\($mutant)` | \(.runs) | \(.failure.check) |"' "$SCRATCH/found.json"
}

# row WHAT UNIT [AIM] prints the median of a benchmark's five repeats, and their range.
row() {
	awk -v unit="$2" '{ for (i = 3; i < NF; i++) if ($(i + 1) == unit) print $i }' "$SCRATCH/bench.txt" | sort -g |
		awk -v what="$1" -v aim="${3:-}" '
		{ all[NR] = sprintf($1 >= 100 ? "%.0f" : $1 >= 10 ? "%.1f" : "%.2f", $1) }
		END { if (NR != 5) exit 1; print "| " what " | " all[3] " (" all[1] "–" all[5] ") | " aim " |" }'
}

page() {
	go test ../../impl/mdmc -run '^$' -bench 'EmptySidecar|Keys' -count 5 >"$SCRATCH/bench.txt"
	cat <<-'END'
		# The sidecar

		## Cost

		`go test ./impl/mdmc -run '^$' -bench 'EmptySidecar|Keys' -count 5`: the median of five repeats in one run, with their range.
		For latency, one client calls through a sidecar and a bare `httputil.ReverseProxy` in turn. For keys, 100 clients each call
		for a key of their own, through three sidecars, to an upstream that takes 5 ms.

		| What | Measured | Aim |
		|---|--:|--:|
	END
	row "median latency of an empty sidecar, over the bare proxy's" sidecar/bare "at most 1.1"
	row "calls a second under one lock" one-lock-calls/s
	row "calls a second under a lock by key" by-key-calls/s
	row "the second over the first" keys/one "at least 10"
	cat <<-'END'

		## The agreement under faults

		Each row is `chaos explore --seed 1 --system SYSTEM --runs N`. [guard-harness.md](../../docs/sidecar/under-faults.md#the-agreement-simulated) says what is drawn.
		A run is unknown if it shows too little: mostly a fault had no effect, or no two nodes met at a key.

		| System | Runs | Passed | Unknown | Failed | With a wrong suspicion | With a crash of a holder |
		|---|--:|--:|--:|--:|--:|--:|
	END
	sound sidecar 10000
	sound sidecar:proceed 3000
	cat <<-'END'

		## Planted bugs

		Each row is `chaos explore --seed 1 --system sidecar --mutant NAME`.

		| Mutant | Runs until it failed | Check |
		|---|--:|---|
	END
	for mutant in skip-agreement eager-joiner no-drain activate-early forget-calls forget-installs trust-empty-folder hasty-founder forget-the-living phantom-deadlock clock-fence; do planted "$mutant"; done
	echo
	echo "Made by \`results/make.sh sidecar\`. $(hardware)"
}

publish page
