#!/usr/bin/env bash
# It also copies the row of the largest run to docs/reference/performance.md. That run needs 3 GB of memory.
. "$(dirname "$0")/../lib.sh"

header='| Flags | Events | Elapsed, s | Processor, s | Peak MiB |
|---|--:|--:|--:|--:|'

# row FLAGS... stops the experiment unless the run passes.
row() {
	rm -rf "$SCRATCH/run"
	/usr/bin/time -o "$SCRATCH/cost" -f '%e %U %S %M' "$CHAOS" run --sim --seed 1 --out "$SCRATCH/run" "$@" >&2
	awk -v flags="$*" -v events="$(($(wc -l <"$SCRATCH/run/history.jsonl") - 1))" '{
		count = events < 1e6 ? events : sprintf("%.1f million", events / 1e6)
		printf "| `%s` | %s | %.1f | %.1f | %.0f |\n", flags, count, $1, $2 + $3, $4 / 1024
	}' "$SCRATCH/cost"
}

page() {
	cat <<-END
		# Large simulations

		Each row is one passing \`chaos run --sim --seed 1\` with every check on, and includes writing the history and the report.

		## Dining

		The graph is a ring unless the flags name another.

		$header
	END
	row --duration 1h
	row --nodes 100 --topology clique
	row --nodes 300
	row --nodes 3000
	row --nodes 100000 --think 500ms --nemesis crash
	cat <<-END

		## Nodes that all talk to each other

		Nearly all their messages are heartbeats, which are not events. Twice the nodes send four times as many in a second.
		The default patience grows with the nodes too, and the run's length with it, so these runs fix it.

		$header
	END
	for system in election ring; do
		for nodes in 100 200; do row --system $system --nodes $nodes --patience 2s; done
	done
	echo
	echo "Made by \`results/make.sh simulator\`. $(hardware)"
}
publish page
to_manual "| \`--nodes 100000 "
