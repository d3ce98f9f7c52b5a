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
		3.5 s. Recovery is the time from a holder's crash to the next meal. The [manual](../../docs/testing/services.md)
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
	clusters
}

# recipe PLAN FAULTS COLUMNS compares a recipe under each fault of a holder, and under more. It names the plan from the top folder.
recipe() {
	pushd ../.. >/dev/null
	EXITS="0 1 2" compare --plan "docs/examples/$1" --nemesis "crash,pause,partition:isolate,delay:eater,loss:eater,reset:eater,$2" \
		--seeds 1 --jobs 4 --think 10ms --show notes --columns "$3"
	popd >/dev/null
}

clusters() {
	local of_leader=partition:isolate:leader,pause:leader,restart:leader
	PATH=$PATH:$(pg_config --bindir)
	go build -C ../../docs/examples/raft
	cat <<-'END'

		## Clusters

		These are the [recipes](../../docs/testing/clusters.md#recipes) that [the audits](../audits/README.md) leave out, under `--network packets` and `--exclusion lease`.
		The first six faults hit the lock's holder, and the rest the leading server. Wherever a paused holder overlaps, it says `lost` on waking, which that rule excuses.

		### Consul

	END
	recipe consul.yaml $of_leader overlaps,unexplained,exclusion.margin,max,servers.failovers
	for fault in partition:isolate ${of_leader//,/ }; do claim "$fault" unexplained == 0; done
	cat <<-'END'
		A holder stops at the first renewal that fails, and its session and lock-delay keep the others out for longer than that.
		With no leader nothing can be written, so the longest waits are those for an election.

		### hashicorp/raft

	END
	recipe raft/plan.yaml partition:one-way,partition:halves starvation.terms,exclusion.margin
	claim partition:isolate exclusion_margin_ms '>' 0
	claim partition:isolate starvation_terms '>' 1
	cat <<-'END'
		The lock belongs to the leader. One that is cut off steps down, and the margin is the time from then until the others have elected another.
		Where there is no margin, the leader kept its majority, won again, died or was paused.

		### PostgreSQL with keepalives

		The server ends the session of a holder that has been cut off for 2 s. A holder that never asks whether its session is still there
		is caught under either network, since both let the server's keepalives run out:

	END
	pushd ../../docs/examples >/dev/null
	EXITS=1 compare --plan postgres.yaml --network proxy,packets --seeds 2 --jobs 4 --think 10ms --show notes --columns max,unexplained -- python3 postgres_lock.py works-on
	popd >/dev/null
	claim proxy unexplained '>' 0
	claim packets unexplained '>' 0
}

publish page
