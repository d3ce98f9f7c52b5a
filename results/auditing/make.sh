#!/usr/bin/env bash
# How long an audit takes, how well it measures a lease, and whether it says the same each time. It needs redis-server and jq.
. "$(dirname "$0")/../lib.sh"

servers=$PWD/../sound/redis.yaml examples=$PWD/../../docs/examples

# audit NAME SECONDS [FLAGS...] audits the careful example with a lease of that many seconds, into SCRATCH/NAME.json.
audit() {
	local folder=$SCRATCH/$1
	mkdir "$folder" && cp -L "$examples"/{chaos_lock,redis_lock}.py "$folder"
	sed "s/^LEASE = 2.0/LEASE = $2.0/" "$examples/leased.py" >"$folder/leased.py"
	(cd "$folder" && "$CHAOS" audit --plan "$servers" --out "${KEEP:-$folder}/$1" --json "${@:3}" -- python3 redis_lock.py >"$folder.json") || (($? <= 2))
}

# row TITLE FILES... prints the range of the leases and of the times in those audits.
row() {
	jq -rs --arg title "$1" 'def range(f): [.[] | f] | if min == max then "\(min)" else "\(min) to \(max)" end;
		"| \($title) | \(length) | \(range(.lease_ns / 1e7 | round / 100)) | \(range(.took_ns / 1e9 | round)) |"' "${@:2}"
}

for i in 1 2 3 4 5; do audit "quiet$i" 2; done
audit lease30 30 &
long=$!
sleep 5 # it then only waits for its lease
for seconds in 1 5; do audit "lease$seconds" "$seconds" --only holder-killed; done
wait $long
yes >/dev/null &
hogs+=($!)
busy=()
for i in 1 2 3 4 5; do
	audit "busy$i" 2 &
	busy+=($!)
done
wait "${busy[@]}"
stop_hogs

page() {
	echo "# The time and the steadiness of an audit"
	echo
	echo "These are [audits](../../docs/testing/audit.md) of [redis_lock.py](../../docs/examples/redis_lock.py), with no flags, on a Redis that keeps a log of its writes."
	echo "The busy ones ran all at once, beside a process that takes a whole core. Those with a lease of 1 s and 5 s tried only the row \`holder-killed\`."
	echo
	echo "| Lease | Audits | Measured, in seconds | Took, in seconds |"
	echo "|---|--:|--:|--:|"
	row "2 s" "$SCRATCH"/quiet?.json
	row "2 s, busy" "$SCRATCH"/busy?.json
	for seconds in 1 5 30; do row "$seconds s" "$SCRATCH/lease$seconds.json"; done
	echo
	echo "The verdicts of the ten audits with a lease of 2 s:"
	echo
	echo "| Row | Verdicts |"
	echo "|---|---|"
	jq -rs '[.[].rows[]] | group_by(.name)[] | "| \(.[0].name) | \(group_by(.verdict) | map("\(length) \(.[0].verdict)") | join(", ")) |"' "$SCRATCH"/{quiet,busy}?.json
	echo
	hardware
}

publish page
