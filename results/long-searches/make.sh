#!/usr/bin/env bash
. "$(dirname "$0")/../lib.sh"

# search EXIT FLAGS... leaves the result in $SCRATCH/found.json.
search() {
	local code=0
	"$CHAOS" explore --seed 1 --json --shrink-time 1ms --out "$(mktemp -d "$SCRATCH/run.XXXXXX")" "${@:2}" >"$SCRATCH/found.json" 2>/dev/null || code=$?
	[[ $code == "$1" ]] || { echo "chaos explore ${*:2} exited with $code" >&2; return 1; }
}

# sound SYSTEM RUNS
sound() {
	search 0 --system "$1" --runs "$2"
	jq -r --arg system "$1" '"| `\($system)` | \(.runs) | \(.passed) | \(.unknown) | \(.covered.mistake) |"' "$SCRATCH/found.json"
}

# planted SYSTEM MUTANT...
planted() {
	local mutant
	for mutant in "${@:2}"; do
		search 1 --system "$1" --mutant "$mutant"
		jq -r --arg system "$1" --arg mutant "$mutant" '"| `\($system)` | `\($mutant)` | \(.runs) | \(.failure.check) |"' "$SCRATCH/found.json"
	done
}

page() {
	cat <<-'END'
		# Long searches of the sidecar and the thesis's components

		Each row is `chaos explore --seed 1 --system SYSTEM --runs N`, and no run failed. A run is unknown if it shows too little, as when
		a fault had no effect. [The manual](../../docs/sidecar/under-faults.md#the-agreement-simulated) says what is drawn for the sidecar.

		| System | Runs | Passed | Unknown | With a wrong suspicion |
		|---|--:|--:|--:|--:|
	END
	sound sidecar 10000
	sound sidecar:proceed 3000
	for system in election election:noise=10+term=200ms replicas replicas:life=400ms expense; do sound "$system" 2000; done
	cat <<-'END'

		The same search finds each bug that `--mutant` plants in them. [results/mutants](../mutants/README.md) has those of the locks.

		| System | Mutant | Runs until it failed | Check |
		|---|---|--:|---|
	END
	planted sidecar skip-agreement eager-joiner no-drain activate-early forget-calls forget-installs trust-empty-folder hasty-founder forget-the-living phantom-deadlock clock-fence
	planted election ignore-score both-win unfrozen short-term keep-dead-leader
	planted replicas never-replace overshoot
	planted replicas:life=400ms no-cap
	planted expense no-bound
	echo
	echo "Made by \`results/make.sh long-searches\`. $(hardware)"
}

publish page
