#!/usr/bin/env bash
# Audits each lock, and sets the audits side by side in table.md. README.md says what it needs.
#   LOCKS="kazoo pglock"   audits only these, and takes the others as they were last audited
#   ONLY=ROW+ROW           runs only these rows, and publishes nothing
#   AT_ONCE=N              how many locks are audited side by side; one for each core unless given
#   AUDITS=FOLDER          where the audits are kept, by its full path
#   CACHE=FOLDER           where the clients and servers are built
. "$(dirname "$0")/../lib.sh"
# shellcheck source=results/bugs/tools.sh
. ../bugs/tools.sh

here=$PWD bugs=$PWD/../bugs examples=$PWD/../../docs/examples
AUDITS=${AUDITS:-$here/../runs/audits}
AT_ONCE=${AT_ONCE:-$(getconf _NPROCESSORS_ONLN)}
python=$CACHE/python-locks/bin/python3 javascript=$CACHE/javascript-locks

# locks FUNCTION calls it for each lock, with: its name, its promise, the plan whose servers it runs on, the programs
# that it needs, and its command.
locks() {
	local redis=$examples/redis.yaml consul=$examples/consul.yaml agents=("{host:consul"{1,2,3}"}:8500")
	local curator=$examples/curator
	local java=(env CLASSPATH=/usr/share/java/curator-recipes.jar sh "$curator/run.sh")
	"$1" redis-py mutex "$redis" python "$python" "$here/clients/redis_py.py"
	"$1" redis-py-sentinel mutex "$examples/sentinel.yaml" python "$python" "$examples/sentinel_lock.py"
	"$1" redis-semaphore mutex "$redis" javascript node "$javascript/redis-semaphore.mjs"
	"$1" redislock mutex "$redis" redislock-client@v0.10.0 redislock-client -lease 2s
	"$1" rueidislock mutex "$redis" rueidis-client@v1.0.80 rueidis-client -lease 2s
	"$1" redsync mutex "$bugs/redsync-186/plan.yaml" redsync-client@v4.18.1 redsync-client -lease 2s redis{1,2,3}
	"$1" etcd mutex "$bugs/etcd-15247/plan.yaml" "etcd-client@v3.7.5 etcd@v3.5.13" etcd-client -lease 2s -fence -sessions etcd{1,2,3}
	"$1" client-go leader "$bugs/client-go-release/plan.yaml" "client-go-client@v0.37.2 kubernetes-server@1.34.3 etcd@v3.5.13" client-go-client -lease 3s
	"$1" kazoo mutex "$examples/zookeeper.yaml" python "$python" "$here/clients/kazoo_lock.py"
	"$1" curator mutex "$curator/mutex.yaml" "" "${java[@]}" Mutex
	"$1" curator-latch leader "$curator/latch.yaml" "" "${java[@]}" Latch
	"$1" go-zookeeper mutex "$bugs/zk-229/plan.yaml" zk-client@v1.0.4 zk-client -lease 2s
	"$1" advisory-lock mutex "$examples/postgres.yaml" python "$python" "$examples/postgres_lock.py"
	"$1" pglock mutex "$bugs/pglock-18/plan.yaml" pglock-client@v1.9.0 pglock-client -lease 2s
	"$1" consul-lock mutex "$consul" "consul-client@v1.34.5 consul@1.7.3" consul-client -lock-delay 1s "${agents[@]}"
	"$1" consul-semaphore semaphore:2 "$consul" "consul-client@v1.34.5 consul@1.7.3" consul-client -limit 2 "${agents[@]}"
	"$1" filelock mutex "" python "$python" "$here/clients/file_lock.py"
	"$1" proper-lockfile mutex "" javascript node "$javascript/proper-lockfile.mjs"
	"$1" keepalived leader "$examples/keepalived.yaml" ""
	"$1" patroni leader "$examples/patroni.yaml" ""
}

# provide PROGRAM builds or installs it in CACHE.
provide() {
	case $1 in
	python) conda "$CACHE/python-locks" python=3.11 redis-py=7.4.0 kazoo=2.10.0 psycopg2=2.9.11 filelock=4.2.0 ;;
	javascript)
		mkdir -p "$javascript" && cp -L clients/{package.json,*.mjs} "$javascript" &&
			npm install --prefix "$javascript" --loglevel error --ignore-scripts --no-audit --no-fund >&2
		;;
	redislock-client@*) build clients/redislock "${1#*@}" "$CACHE/$1/bin/redislock-client" . ;;
	*) (cd "$bugs" && tool "$1") ;;
	esac
}

# plan PROMISE SERVERS COMMAND... prints a plan. Of the plan SERVERS it takes only what starts them. A daemon has no command, since that plan is its own.
plan() {
	if (($# == 2)); then
		cat "$2"
		return
	fi
	echo "program: $(jq -cn '$ARGS.positional' --args -- "${@:3}")"
	echo "promise: $1"
	if [[ -n $2 ]]; then sed -n '/^network:/p; /^start-timeout:/p; /^stale-leaders:/p; /^servers:/,$p' "$2"; fi
}

wanted() { [[ -z ${LOCKS:-} || " $LOCKS " == *" $1 "* ]]; }

# prepare leaves in AUDITS/NAME the lock's plan and its environment. It builds, so it must not run beside an audit.
prepare() {
	local folder=$AUDITS/$1 programs program
	wanted "$1" || return 0
	echo "-- preparing $1" >&2
	rm -rf "$folder" && mkdir -p "$folder"
	read -ra programs <<<"$4"
	for program in "${programs[@]}"; do
		provide "$program" || { echo "there is no $program, so $1 is left out" >&2 && return 0; }
	done
	plan "$2" "$3" "${@:5}" >"$folder/plan.yaml"
	printf 'export PATH=%q PYTHONPATH=%q CLASSPATH=%q\n' "$(path_of "${programs[@]}")" "$examples" "$CLASSPATH" >"$folder/env.sh"
}

# audit NAME adds to that folder the audit, what it printed, and if it reached a verdict, how long it took.
audit() (
	SECONDS=0 code=0
	cd "$AUDITS/$1"
	# shellcheck source=/dev/null
	. ./env.sh
	"$CHAOS" audit --plan plan.yaml --name "$1" --out audit ${ONLY:+--only "$ONLY"} >output.txt 2>&1 || code=$?
	if ((code <= 2)); then echo "$SECONDS" >seconds; fi
	echo "-- $1, after $SECONDS s: $(grep -E '^(Verdict|Every processor|chaos):?' output.txt)" >&2
)

# audit_all goes from the last lock to the first, since the daemons take longest. Each audit has its own servers and ports,
# spends most of its time waiting for leases, and starts fewer runs while the processors are busy.
audit_all() {
	local i running=0
	for ((i = ${#names[@]} - 1; i >= 0; i--)); do
		if ! wanted "${names[i]}" || [[ ! -f $AUDITS/${names[i]}/env.sh ]]; then continue; fi
		if ((++running > AT_ONCE)); then wait -n || true; fi
		audit "${names[i]}" &
	done
	wait
}

names=()
note_name() { names+=("$1"); }
locks note_name
for name in ${LOCKS:-}; do
	[[ " ${names[*]} " == *" $name "* ]] || { echo "there is no lock $name; there are: ${names[*]}" >&2 && exit 254; }
done
if [[ -n ${ONLY:-} ]]; then AUDITS=$AUDITS-partial; fi
locks prepare
audit_all

folders=() missing=() seconds=0
for name in "${names[@]}"; do
	if [[ -f $AUDITS/$name/seconds ]]; then
		folders+=("$AUDITS/$name/audit") seconds=$((seconds + $(<"$AUDITS/$name/seconds")))
	else
		missing+=("$name")
	fi
done
((${#folders[@]})) || exit 1

page() {
	echo "# What public locks survive"
	echo
	echo "[README.md](README.md) says how each lock was used, and why it fails where it does."
	echo
	# A table that has a failure in it exits with 1, and one with an unknown with 2.
	"$CHAOS" table --format markdown "${folders[@]}" || (($? <= 2))
	echo
	if ((${#missing[@]})); then printf 'There is no audit of: %s.\n\n' "${missing[*]}"; fi
	echo "\`results/make.sh audits\` made these ${#folders[@]} audits, whose times add up to $(((seconds + 30) / 60)) minutes."
	hardware
}

page >"$SCRATCH/table.md"
if [[ -n ${ONLY:-} || -n ${LOCKS:-} && ${#missing[@]} != 0 ]]; then
	cat "$SCRATCH/table.md"
	echo "table.md stays as it was, since this is only a part of it" >&2
else
	mv "$SCRATCH/table.md" table.md
fi
