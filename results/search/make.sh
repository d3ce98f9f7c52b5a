#!/usr/bin/env bash
# It needs redis-server, etcd, flock, and a python3 with redis-py; PYTHON names another. It also copies a row to docs/reference/performance.md.
. "$(dirname "$0")/../lib.sh"

export PYTHONPATH=$PWD/../../docs/examples PYTHONDONTWRITEBYTECODE=1
python=${PYTHON:-python3}
expiring=$PWD/../../harness/cli/testdata/locks/expiring.py
on_redis=(--plan ../sound/redis.yaml --lease 2s --exclusion lease)

# row LOCK NEMESIS FLAGS... prints the figures of one search.
row() {
	local out began=$SECONDS code=0 verdicts=(pass fail unknown) nemesis=()
	out=$(mktemp -d "$SCRATCH/search.XXXXXX")
	if [[ $2 != any ]]; then nemesis=(--nemesis "$2"); fi
	"$CHAOS" explore --seed 1 --nodes 3 --shrink-time 1ms --repeats 0 --out "$out/run" --json "${nemesis[@]}" "${@:3}" >"$out/json" || code=$?
	((code <= 2)) || return 1
	jq -r --arg row "$1 | $2 | ${verdicts[code]}" --argjson seconds $((SECONDS - began)) '([.tried[]?.faults] | add // 0) as $faults |
		"| \($row) | \($seconds) s | \($faults) | \($faults * 60 / $seconds | round) | \(.jobs) | \(.unknown) of \(.runs) |"' "$out/json"
}

page() {
	cat <<-'END'
		# How long a live search takes

		Each row is `chaos explore --seed 1 --nodes 3` on a sound lock, with its default of 20 runs, so a fail would be a false alarm.
		The leases are 2 s. A fault counts if it had an effect. The time is that of the whole search, with its runs that have no fault.
		The `flock` is not told that it never expires, and so waits 65 s to find that out.

		| Lock | Faults | Verdict | Time to the verdict | Faults made | Faults a minute | Runs at once | Unknown runs |
		|---|---|---|--:|--:|--:|--:|--:|
	END
	row "redis-py, renewing" crash "${on_redis[@]}" -- "$python" "$expiring" 2 renews
	row "redis-py, renewing" partition "${on_redis[@]}" -- "$python" "$expiring" 2 renews
	row "redis-py, renewing" any "${on_redis[@]}" -- "$python" "$expiring" 2 renews
	row etcd crash --system etcd
	row "\`flock\`" any --wrap -- flock '{dir}/lock'
	echo
	echo "[results/bugs](../bugs/README.md) has the time to find a bug."
	echo
	echo "Made by \`results/make.sh search\`. $(hardware)"
}

publish page
to_manual "| redis-py, renewing | any |"
