#!/usr/bin/env bash
# Searches for each reported bug, given only the kinds of fault. It needs redis-server, postgresql, zookeeper,
# libcurator-recipes-java, a JDK, curl, openssl and micromamba.
#   ROWS="zk-229 nats-4320"   prints only these rows, and publishes nothing
#   SEEDS="1000 2000 3000"    where each search begins
#   LIMIT=100                 the seconds that a search may take
#   KEEP=FOLDER               where each search's outcome is kept
#   CACHE=FOLDER              where the clients and servers are built
. "$(dirname "$0")/../lib.sh"
. ./tools.sh

# Far apart, since a search counts upwards from its seed.
read -ra seeds <<<"${SEEDS:-1000 2000 3000}"
limit=${LIMIT:-100}

# rows FUNCTION calls it for each row, with: its folder, the report, the check that the bug fails, the programs that
# have the bug, those that are mended, and why a search can miss it.
rows() {
	local etcd=etcd@v3.5.13 kubernetes="kubernetes-server@1.34.3 etcd@v3.5.13"
	"$1" zk-229 samuel/go-zookeeper/issues/229 starvation zk-client@v1.0.4 "" \
		"a connection must break between two requests of one acquire"
	"$1" redsync-151 go-redsync/redsync/pull/151 exclusion redsync-client@v4.12.0 redsync-client@v4.12.1 \
		"a hold must outlast a renewal while one server is down"
	"$1" redsync-71 go-redsync/redsync/pull/71 exclusion redsync-client@v4.3.0 redsync-client@v4.11.0 \
		"the answer to an extension must be held back for longer than the lease"
	"$1" redsync-186 go-redsync/redsync/issues/186 exclusion redsync-client@v4.18.1 "" \
		"the server that restarts must be one of a bare majority that has the holder's key"
	"$1" etcd-11456 etcd-io/etcd/issues/11456 exclusion "etcd-client@v3.4.13 $etcd" "etcd-client@v3.5.13 $etcd" \
		"a waiter must be cut off for longer than the lease, and come back during another's hold"
	"$1" etcd-11051 etcd-io/etcd/issues/11051 exclusion "etcd-client@v3.7.5 $etcd" "" \
		"a waiter must be cut off for longer than the lease, and come back during another's hold"
	"$1" etcd-22082 etcd-io/etcd/issues/22082 exclusion "etcd-client@v3.7.5 $etcd" "" \
		"the reply to a release must be lost, and the same node must hold the lock again at the retry"
	"$1" etcd-15247 etcd-io/etcd/issues/15247 exclusion "etcd-client@v3.7.5 etcd@v3.5.12" "etcd-client@v3.7.5 $etcd" \
		"the leader's disk must stall for longer than the lease, during a hold"
	"$1" consul-18271 hashicorp/consul/issues/18271 exclusion "consul-client@v1.34.5 consul@1.7.3" "" \
		"a holder must be cut off for longer than the lease"
	"$1" nats-4320 nats-io/nats-server/issues/4320 exclusion "nats-client@v1.28.0 nats-server@v2.9.20" "nats-client@v1.28.0 nats-server@v2.9.21" \
		"two nodes must ask within a few milliseconds"
	"$1" pglock-18 cirello-io/pglock/issues/18 exclusion pglock-client@v1.8.0 pglock-client@v1.9.0 \
		"a hold must outlast a restart of the server by two leases"
	"$1" rueidis-923 redis/rueidis/issues/923 stability rueidis-client@v1.0.69 rueidis-client@v1.0.70 \
		"a leader must be left in peace for some twenty leases"
	"$1" controller-runtime-2719 kubernetes-sigs/controller-runtime/issues/2719 exclusion \
		"controller-runtime-client@v0.17.2 $kubernetes" "controller-runtime-client@v0.17.3 $kubernetes" \
		"a follower must be told to stop while another node leads"
	"$1" client-go-release "" exclusion "client-go-client@v0.37.2 $kubernetes" "client-go-client@mended $kubernetes" \
		"a leader must be paused for longer than the lease while a renewal is on its way"
	"$1" fasteners-93 harlowja/fasteners/issues/93 exclusion fasteners-client@0.17.3 fasteners-client@0.17.3+workaround \
		"a thread must ask while another of its process holds the lock"
	"$1" fasteners-115 harlowja/fasteners/issues/115 health fasteners-client@0.17.3 fasteners-client@0.17.3+workaround \
		"a holder must take the lock again"
	"$1" redis-py-3847 redis/redis-py/issues/3847 starvation redis-py-client@4.3.4 redis-py-client@7.2.1 \
		"a release must be cancelled before it has sent its request"
	"$1" etcd-website-710 etcd-io/website/issues/710 independence "etcd-client@v3.7.5 $etcd" "etcd-client@v3.7.5+workaround $etcd" \
		"a key must be asked for during a long hold of that key and a slash"
	"$1" etcd-10756 etcd-io/etcd/issues/10756 exclusion "etcd-client@v3.7.5 $etcd" "etcd-client@v3.7.5+workaround $etcd" \
		"a goroutine must ask while another of its process holds the lock"
	"$1" curator-1211 apache/curator/issues/1211 exclusion curator-client@5.4.0 curator-client@5.4.0+workaround \
		"the server must be down for longer than the session, and the leader back before its old node expires"
}

wanted() { [[ -z ${ROWS:-} || " $ROWS " == *" $1 "* ]]; }

prepare() {
	wanted "$1" || return 0
	local one
	for one in $4 $5; do tool "$one"; done
}

# search ROW PROGRAMS SEED SECONDS sets code, seconds and check, which is the one that failed.
search() {
	local out began=$SECONDS programs
	read -ra programs <<<"$2"
	out=$(mktemp -d "$SCRATCH/search.XXXXXX")
	code=0
	# Shrinking is no part of the time to find a bug.
	PATH=$(path_of "${programs[@]}") "$CHAOS" explore --plan "$1/plan.yaml" --seed "$3" --time "$4s" \
		--shrink-time 1ms --repeats 0 --out "$out/run" --json >"$out/json" || code=$?
	seconds=$((SECONDS - began))
	if ((code > 2)); then
		echo "the search of $1 with $2 exited with $code" >&2
		return 1
	fi
	check=$(awk -F'"' '$2 == "failure" { failed = 1 } failed && $2 == "check" { print $4; exit }' "$out/json")
	echo "$1, $2, seed $3: exit $code after $seconds s${check:+, on $check}" >&2
	if [[ -n ${KEEP:-} ]]; then cp -r "$out" "$KEEP/$1-${2%% *}-$3"; fi
}

row() {
	wanted "$1" || return 0
	local code seconds check seed times=() median report="client-go's \`ReleaseOnCancel\`; no report found" found fixed="no such version"
	for seed in "${seeds[@]}"; do
		search "$1" "$4" "$seed" "$limit"
		if [[ $check == "$3" ]] && ((seconds <= limit)); then times+=("$seconds"); fi
	done
	# A miss counts as longer than any find.
	median=$(printf '%s\n' ${times[@]+"${times[@]}"} | sort -n | sed -n "$((${#seeds[@]} / 2 + 1))p")
	found="${median:+$median s}"
	found="${found:-missed: $6} (${#times[@]} of ${#seeds[@]})"
	if [[ -n $5 ]]; then
		search "$1" "$5" "${seeds[0]}" $((limit / 2))
		local verdicts=(pass "fails \`$check\`" unknown)
		fixed="$(differing "$5" "$4"): ${verdicts[code]}"
	fi
	if [[ -n $2 ]]; then report="[${2%/*/*}#${2##*/}](https://github.com/$2)"; fi
	local versions=${4// /, }
	echo "| $report | ${versions//@/ } | \`ROWS=$1 results/make.sh bugs\` | $found | ${fixed//@/ } |"
}

# several prints what one search that keeps going finds in a library that has more than one bug.
several() {
	wanted rueidis-several || return 0
	local out=$SCRATCH/several began=$SECONDS
	tool rueidis-client@v1.0.80
	PATH=$(path_of rueidis-client@v1.0.80) "$CHAOS" explore --plan rueidis-several/plan.yaml --seed "${seeds[0]}" --keep-going --out "$out" --json >"$out.json" || (($? == 1))
	cat <<-END
		## Several bugs in one search

		rueidislock 1.0.80 [loses waiters, and is late to tell a holder that is cut off](../audits/README.md#rueidislock). One search with
		\`--keep-going\` took $((SECONDS - began)) s, with its shrinking. \`ROWS=rueidis-several results/make.sh bugs\` repeats it.

		| Check | Scenario | Runs, of $(jq .runs "$out.json") | Faults in the shrunk plan | That failed again |
		|---|---|--:|--:|--:|
	END
	jq -r '.findings[] | "| \(.check) | \(.scenario) | \(.runs) | \(.faults) | \(.repeated) of \(.repeats) |"' "$out.json"
	echo
}

# differing A B prints the words of A that B lacks.
differing() {
	local one
	for one in $1; do [[ " $2 " == *" $one "* ]] || echo "$one"; done
}

page() {
	cat <<-END
		# Bugs in public lock libraries

		Each row is a known bug, and a folder here whose \`plan.yaml\` names kinds of fault but no schedule; that of client-go also names its target. Its command builds
		a [client](clients) and the servers, and runs \`chaos explore --plan\` for up to $limit s from each of ${#seeds[@]} seeds.
		The fixed version gets the same search from the first seed, for half as long. A client's version is that of its library.

		| Report | Versions | Command | Median time to find it | Fixed version |
		|---|---|---|---|---|
	END
	rows row
	echo
	echo "\`mended\` is client-go v0.37.2 with the check that v0.38.0 adds to \`tryRelease\`."
	echo "\`+workaround\` is the same library with a client that avoids the bug; its source says how. The reports on fasteners and etcd led to no"
	echo "fix that we know of. Debian's Curator is older than the fix, so that client makes the fix's check itself."
	echo
	echo "For the bugs of threads, keys, re-entry and cancellation, the client only [lists the feature](../../docs/testing/starters.md#threads-keys-re-entry-and-cancellation), and the search draws"
	echo "how to use it. redis-py's client releases in a task of its own, as the report does. Awaited in place, that release did not fail in a search of 40 s."
	echo
	echo "A fixed version can fail for another reason. etcd's client 3.5.13 may grant a waiter that was cut off for nearly a lease just before"
	echo "its session expires, and [does not tell it in time](../audits/README.md#etcd). The times of the two rows about"
	echo "etcd's waiters may include such a failure. A client that renewed after each grant would avoid it, but would hide their bug too."
	echo "rueidislock 1.0.70 can lose all the waiters for a key when many keys are asked for at once: no call of \`WithContext\` returns, on any node."
	echo "pglock 1.9.0 repeats a release that conflicts with its waiters' transactions, which can take seconds. If that does not come back in a run alone, the search is unknown."
	echo
	several
	echo "[The audits](../audits/README.md) say what recent releases survive."
	echo
	hardware
}

for name in ${ROWS:-}; do
	[[ -f $name/plan.yaml ]] || { echo "there is no row $name; there are:" */plan.yaml | sed 's,/plan.yaml,,g' >&2 && exit 254; }
done
rows prepare
if [[ -n ${ROWS:-} ]]; then page; else publish page; fi
