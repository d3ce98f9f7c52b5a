#!/usr/bin/env bash
. "$(dirname "$0")/../lib.sh"

# row WHAT UNIT prints the median of a benchmark's five repeats, and their range.
row() {
	awk -v unit="$2" '{ for (i = 3; i < NF; i++) if ($(i + 1) == unit) print $i }' "$SCRATCH/bench.txt" | sort -g |
		awk -v what="$1" '
		{ all[NR] = sprintf($1 >= 100 ? "%.0f" : $1 >= 10 ? "%.1f" : "%.2f", $1) }
		END { if (NR != 5) exit 1; print "| " what " | " all[3] " (" all[1] "–" all[5] ") |" }'
}

page() {
	go test ../../impl/mdmc -run '^$' -bench 'EmptySidecar|Keys' -count 5 >"$SCRATCH/bench.txt"
	cat <<-'END'
		# What the sidecar costs

		`go test ./impl/mdmc -run '^$' -bench 'EmptySidecar|Keys' -count 5`: the median of five repeats in one run, with their range.
		For latency, one client calls through a sidecar and a bare `httputil.ReverseProxy` in turn. For keys, 100 clients each call
		for a key of their own, through three sidecars, to an upstream that takes 5 ms.

		| What | Measured |
		|---|--:|
	END
	row "median latency of an empty sidecar, over the bare proxy's" sidecar/bare
	row "calls a second under one lock" one-lock-calls/s
	row "calls a second under a lock by key" by-key-calls/s
	row "the second over the first" keys/one
	echo
	echo "Made by \`results/make.sh sidecar\`. $(hardware)"
}

publish page
