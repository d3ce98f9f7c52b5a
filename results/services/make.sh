#!/usr/bin/env bash
. "$(dirname "$0")/../lib.sh"

# The same lease gives dining the same faults. Runs mostly wait, so three go at once.
same=(--topology clique --lease 2s --patience 4s --seeds 2 --jobs 3 --show notes)
columns=meals,p50,p99,max,overlaps,lost-updates

version() { "$CHAOS" run --system "$1" --duration 100ms --patience 100ms --out "$SCRATCH/$1" --json 2>/dev/null | grep -m1 '"version"' | cut -d'"' -f4 || true; }

page() {
	cat <<-END
		# Lock services

		Five diners share one lock, with a lease of 2 s, and each meal adds one to a counter. A fault lasts 3 to
		3.5 s. Recovery is the time from a holder's crash to the next meal. The [manual](../../docs/services.md)
		says how each client locks. The servers were:

		- $(version etcd)
		- $(version redis)
		- $(version postgres)

		## Faults of a diner

	END
	EXITS="0 1 2" compare --nemesis none,crash,pause,partition:isolate --system etcd,redis,redlock,postgres,dining \
		--counter "${same[@]}" --columns "$columns,recovery"
	for system in etcd redis redlock postgres dining; do
		claim "none,$system" lost_updates == 0
		claim "crash,$system" lost_updates == 0
	done
	for system in etcd redis redlock dining; do claim "pause,$system" lost_updates '>' 0; done
	for system in etcd redis redlock; do claim "crash,$system" recovery_ms '>' 2 crash,dining recovery_ms; done
	claim pause,postgres overlaps == 0
	claim pause,postgres wait_max_ms '>' 2900
	claim crash,postgres recovery_ms '<' 1 crash,dining recovery_ms
	cat <<-'END'
		Whatever goes on without a silent holder loses updates when that holder was only paused. That holds for
		the three leases, and for `dining`, which promises only that such overlaps end: its failed check is
		`register`. PostgreSQL never gives up on a holder whose connection is open, so it loses nothing, and
		everyone waits out the pause. It is also the quickest to recover from a crash, since the kernel closes
		the connection. A lease has to run out, which takes longer than `dining`'s detector.

		## Under each rule of exclusion

	END
	EXITS="0 1 2" compare --nemesis pause,partition --system etcd,redis,redlock,postgres --exclusion strict,eventual,lease \
		"${same[@]}" --columns overlaps,unexplained,exclusion.margin
	for system in etcd redis redlock; do
		claim "pause,$system,strict" unexplained '>' 0
		claim "pause,$system,lease" unexplained == 0
		claim "partition,$system,strict" overlaps == 0
	done
	cat <<-'END'
		Each fault is aimed at a holder. One that is cut off says `lost` before its lease can have run out, and the margin
		is the time from then to the next grant. One that is paused cannot, so no lease is `strict`. The rule `lease` excuses
		just those overlaps, and `eventual` excuses any that is near a fault.

		## Fences

	END
	EXITS="0 1 2" compare --fencing=false,true --system etcd --nemesis pause --counter "${same[@]}" --columns "$columns"
	claim true overlaps '>' 0
	claim true lost_updates == 0
	cat <<-'END'
		With fences the overlaps stay, but the store refuses the paused holder's write.

		## Faults of a server

	END
	EXITS="0 1 2" compare --system etcd,redis,redlock,postgres --nemesis restart:server --counter "${same[@]}" --columns "$columns"
	for system in redis postgres; do claim "$system" wait_max_ms '>' 2900; done
	echo "With a single server, everyone waits until it is back."
}

publish page
