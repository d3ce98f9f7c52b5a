#!/usr/bin/env bash
# The tables of the hot swap, the monitor, auto-swap and the mask. Needs jq.
. "$(dirname "$0")/../lib.sh"
seeds=20

# row LABEL CELLS FLAGS... runs the flags once a seed, and prints a row. CELLS is
# a jq list over the runs' results, each with its waits in ms by phase of the load.
row() {
	local label=$1 cells=$2 seed
	shift 2
	for seed in $(seq "$seeds"); do
		rm -rf "$SCRATCH/run"
		# A failed or unknown run is a result.
		"$CHAOS" run "$@" --seed "$seed" --json --out "$SCRATCH/run" >/dev/null 2>"$SCRATCH/log" || [ $? -le 2 ] || { cat "$SCRATCH/log" >&2; exit 1; }
		jq --argjson waits "$(waits)" '. + $waits' "$SCRATCH/run/results.json"
	done | jq -rs --arg name "$label" '
		def places(n): . * pow(10; n) | round / pow(10; n);
		def ms: . / 1e6 | places(1);
		def mean(f): map(f) | add / length;
		def total(f): map(f // 0) | add;
		def most(f): map(f // 0) | max;
		def passed: "\(map(select(.verdict == "pass")) | length) of \(length)";
		"| \($name) | \('"$cells"' | join(" | ")) |"'
}

# The load "shift" is heavy from 3 s to 6 s.
waits() {
	awk -F'[:,]' '/"ev":"hungry"/ { asked[$4] = $2 }
		/"ev":"eat"/ { heavy = asked[$4] >= 3e9 && asked[$4] < 6e9; sum[heavy] += $2 - asked[$4]; n[heavy]++ }
		END { printf "{\"light\":%f,\"heavy\":%f}", sum[0] / (n[0] + !n[0]), sum[1] / (n[1] + !n[1]) }' "$SCRATCH/run/history.jsonl"
}

swap() {
	row "$1: \`${*:2}\`" '[passed, total(.overlaps.total), total(.swap.carried), (most(.swap.longest_stall_ns) | ms), (most(.wait_ns.max) | ms)]' \
		"${@:2}" --sim="$([ "$1" = simulated ] && echo true || echo false)"
}

monitor() {
	row "\`$*\`" '[passed, total(.mistakes.count), total(.overlaps.total), total(.monitor.alarms), total(.monitor.overlaps_seen), total(.swap.count)]' --sim "$@"
}

choice() {
	row "$1 | \`${*:2}\`" '[passed, (mean(.light) | ms), (mean(.heavy) | ms), (mean(.messages_per_meal) | places(1)), (mean(.meals_per_second) | places(1)), (mean(.swap.count // 0) | places(1))]' \
		--sim --topology clique --workload shift --nodes "$@"
}

mask() {
	row "\`$*\`" '[total(.overlaps.total), (mean(.meals_per_second) | places(1)), (mean(.wait_ns.max) | ms), (map(select(.starved != [])) | length)]' --sim "$@"
}

page() {
	cat <<-END
		# Components that maintain components

		Made by \`results/make.sh swap\`. Each row is \`chaos run\` with the flags shown, on seeds 1 to $seeds, simulated
		with links of 1 ms. Live rows and steady loads have 3 seeds. Counts are totals over the seeds, and times are in ms.
		[The manual](../../docs/research/swap.md) explains the mechanisms.

		$(hardware)

		## Hot swap

		| Run | Passed | Overlaps | Calls carried over | Longest stall | Longest wait |
		|---|---|---|---|---|---|
	END
	swap simulated --system ring
	swap simulated --system ring --swap dining@3s
	swap simulated --system dining
	swap simulated --system dining --swap ring@3s
	swap simulated --system dining --swap lower=random@2s+detector=phi@3s
	swap simulated --system ring --swap dining@3s --nemesis crash
	swap simulated --system ring --swap dining@3s --nemesis all
	seeds=3 swap live --system ring --swap dining@3s
	seeds=3 swap live --system dining --swap ring@3s
	cat <<-END

		Without faults a swap causes no overlap, and a node holds its calls for little more than a meal.
		The longest wait can grow by more than the stall, since the new lock knows nothing of the old queue. Under faults,
		a swap stalls until the silent member is suspected or heard from.

		## Accuracy

		| Run | Passed | Mistakes | Overlaps | Alarms | Meals seen to overlap | Corrections |
		|---|---|---|---|---|---|---|
	END
	monitor --install monitor@0s
	monitor --install monitor@0s --nemesis partition
	monitor --install monitor@0s --detector fixed:40ms
	monitor --install monitor:adaptive@0s --detector fixed:40ms
	cat <<-END

		A timeout of 40 ms is shorter than the heartbeat, so that detector errs for ever. The monitor's corrector
		replaces it within the first few mistakes, and the run then passes. An overlap has two meals, and a meal may be in
		several overlaps, so the two counts need not agree.

		## Preferability

		A clique under \`--workload shift\`, which is light, heavy from 3 s to 6 s, and light again.

		| Nodes | Run | Passed | Mean wait, light | Mean wait, heavy | Messages a meal | Meals a second | Swaps a run |
		|---|---|---|---|---|---|---|---|
	END
	for nodes in 5 10; do
		choice $nodes --system dining
		choice $nodes --system ring
		choice $nodes --system dining --install auto-swap@0s
	done
	cat <<-END

		Auto-swap beats each fixed choice on the figure that is that choice's weakness: it waits less than the ring under
		the light load, and sends fewer messages than dining. It beats neither at its strength. None of the loads below
		lets the ring wait markedly less than dining, so where messages cost nothing, keep dining.

		The rule comes from steady loads on a clique of 8. Demand is the share of time spent waiting or eating.

		| Think | Lock | Demand | Median wait | Messages a meal |
		|---|---|---|---|---|
	END
	for think in 200 50 30 20 10 1; do
		for system in dining ring; do
			seeds=3 row "$think | $system" "[(1 - mean(.meals_per_second) * $think / 8000 | places(2)), (mean(.wait_ns.p50) | ms), (mean(.messages_per_meal) | places(1))]" \
				--sim --topology clique --nodes 8 --system $system --think ${think}ms
		done
	done
	cat <<-END

		Above a demand of 0.7 the ring waits no longer, for a fraction of the messages. Below 0.5 it waits longer.

		## From nonmasking to masking

		| Run | Overlaps | Meals a second | Longest wait, mean of runs | Runs that starved |
		|---|---|---|---|---|
	END
	for system in dining ring; do
		for nemesis in partition crash; do
			mask --system $system --nemesis $nemesis
			mask --system $system --nemesis $nemesis --install mask@0s
		done
	done
	cat <<-END

		With the mask a partition breaks exclusion no more. The price is that callers wait the partition out, and that a
		crash for good starves them: silence cannot tell the two apart.
	END
}

publish page
