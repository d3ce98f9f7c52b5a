#!/usr/bin/env bash
. "$(dirname "$0")/../lib.sh"

release=177fdbc
mkdir "$SCRATCH/source"
git -C ../.. archive $release | tar -x -C "$SCRATCH/source"
go build -C "$SCRATCH/source" -o "$SCRATCH/release" ./cmd/chaos

# measure NAME PROGRAM FLAGS... adds a line to the file NAME: user, system and elapsed seconds, and peak kilobytes.
measure() {
	rm -rf "$SCRATCH/run"
	/usr/bin/time -a -o "$SCRATCH/$1" -f '%U %S %e %M' "$2" run --sim --seed 1 --out "$SCRATCH/run" "${@:3}" >/dev/null 2>&1
}

# median NAME EXPRESSION
median() { awk "{ print $2 }" "$SCRATCH/$1" | sort -g | awk '{ all[NR] = $1 } END { print all[int((NR + 1) / 2)] }'; }

beside() {
	rm -f "$SCRATCH"/{old,new}
	for _ in 1 2 3 4 5; do
		measure old "$SCRATCH/release" --lower below-min "$@"
		measure new "$CHAOS" --lower below-min "$@"
	done
	echo "$(median new '$1 + $2') $(median old '$1 + $2') $(median new '$4 / 1024') $(median old '$4 / 1024')" |
		awk -v flags="$*" '{ printf "| `%s` | %.1f | %.2f | %.0f | %.2f |\n", flags, $1, $1 / $2, $3, $3 / $4 }'
}

alone() {
	rm -f "$SCRATCH/new"
	measure new "$CHAOS" "$@"
	awk -v flags="$*" '{ printf "| `%s` | %.0f | %.0f |\n", flags, $3, $4 / 1024 }' "$SCRATCH/new"
}

page() {
	cat <<-END
		# Large simulations

		Each row is \`chaos run --sim --seed 1\` with every check on, and includes writing the history and the report.

		## Beside release $release

		With \`--lower below-min\`: the median of five runs of each build, taken in turn. The aim for both ratios is 0.5 or less.

		| Flags | CPU, s | Over the release's | Peak MiB | Over the release's |
		|---|--:|--:|--:|--:|
	END
	beside --duration 1200s
	beside --nodes 1000
	cat <<-'END'

		## Alone

		One run each. The aim for the clique is under a minute.

		| Flags | Elapsed, s | Peak MiB |
		|---|--:|--:|
	END
	alone --duration 1h
	alone --nodes 200 --topology clique
	echo
	echo "Made by \`results/make.sh simulator\`. $(hardware)"
}
publish page
