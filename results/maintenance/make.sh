#!/usr/bin/env bash
# The tables of the election, the replicator and the poller. Needs jq.
. "$(dirname "$0")/../lib.sh"

# list WORDS... joins the values of an axis.
list() { local IFS=,; echo "$*"; }

# failures FLAGS... prints a row of failed calls in each 5 s of faults, summed over ten seeds.
failures() {
	local seed
	for seed in $(seq 10); do
		rm -rf "$SCRATCH/run"
		"$CHAOS" run --sim --duration 30s "$@" --seed "$seed" --json --out "$SCRATCH/run" 2>/dev/null
	done | jq -rs --arg name "$*" '
		[.[].availability.calls[]] | group_by(.from_ns / 5e9 | floor) | map(map(.failed) | add)
		| "| `\($name)` | \(.[:6] + [.[6:] | add] | join(" | ")) |"'
}

elections() {
	cat <<-'END'
		## Noisy scores

		Merits are steady, between 40 and 60, and each reading of a score is off by up to `noise`. The first three rows
		have next to no damping. The others have the default quantum of 5, and the default term of 1 s unless given.

	END
	local steady=election:shift=0s
	compare --sim --duration 56s --columns terms,leader-changes,disputed --show range,notes \
		--system "$(list $steady+quantum=0.001+term=10ms+noise={1,2,10} $steady+noise={1,2,10} $steady+term=10s+noise=10 $steady+quantum=25+noise=10)"
	claim $steady+noise=2 terms_max == 1
	claim $steady+quantum=25+noise=10 terms_max == 1
	claim $steady+noise=10 terms_max '<=' 61
	claim $steady+quantum=0.001+term=10ms+noise=10 leader_changes '>' 30 $steady+noise=10 leader_changes
	cat <<-'END'
		Noise that spans less than a quantum causes no election after the first. Greater noise causes at most one a term.
		The price of a wide quantum is that ids choose among scores in the same step; that of a long term, that a real
		change waits as long.

		## Losing the leader

	END
	compare --sim --system election --nemesis none,crash,restart,pause,crash+partition --columns terms,leader-changes,disputed,failover --show range,notes
	compare --seeds 3 --system election --nemesis crash,crash+partition --columns terms,leader-changes,disputed,failover --show range,notes
	echo 'Failover takes as long as the detector does, unless a partition keeps the survivors apart for longer.'
	echo
}

replicas() {
	cat <<-'END'
		## Failed calls, with RP2 and without

		A server takes 250 ms to start, and is killed after a random time whose mean is `life`. There are 100 calls a second.
		Each row is `chaos run --sim --duration 30s` on seeds 1 to 10, so 5,000 calls a column.

		| Run | 0–5 s | 5–10 s | 10–15 s | 15–20 s | 20–25 s | 25–30 s | After 30 s |
		|---|--:|--:|--:|--:|--:|--:|--:|
	END
	for system in replicas:life={1s,400ms,150ms}+rp2={off,on}; do failures --system "$system"; done
	echo
	compare --sim --duration 30s --system "$(list replicas:life={1s,400ms,150ms}+rp2={off,on})" --columns failed-calls,no-server,servers-started,raises --show range,notes
	claim replicas:life=400ms+rp2=off failed_calls_min '>' 1 replicas:life=400ms+rp2=on failed_calls_max
	claim replicas:life=150ms+rp2=off failed_calls '>' 10 replicas:life=150ms+rp2=on failed_calls
	claim replicas:life=400ms+rp2=on servers_started '>' 2 replicas:life=400ms+rp2=off servers_started
	cat <<-'END'
		Without RP2 calls keep failing for as long as servers do. With it they all but stop, and the price is more servers.
		RP2 acts when half of the minimum is gone, however many are left, so under steady loss it climbs to the cap, which
		takes 12 raises.

		The same on real processes, and the crash of one machine, which RP1 covers alone:

	END
	compare --seeds 3 --duration 15s --system "$(list replicas:life=400ms+rp2={off,on})" --columns failed-calls,no-server,servers-started,raises --show range,notes
	compare --seeds 3 --system replicas --sim=true,false --nemesis crash --columns failed-calls,servers-started,raises --show range,notes
}

polling() {
	cat <<-'END'
		## Polls saved against delay added

		Work arrives every 5 ms on average for `busy` percent of each 5 s, and every 2 s otherwise. The delay runs from each
		arrival to the poll that finds it. With `adapt=off` a node polls every `least`, which is 10 ms unless given.

	END
	compare --sim --duration 56s --columns polls,mean-delay,max-delay --show range,notes --system "$(list \
		expense:busy=0{+adapt=off,} \
		expense:busy=20{+adapt=off,+bound=100ms,,+bound=2s,+adapt=off+least=50ms,+adapt=off+least=400ms} \
		expense:busy=100{+adapt=off,})"
	claim expense:busy=0+adapt=off polls '>' 20 expense:busy=0 polls
	claim expense:busy=20+adapt=off polls '>' 4 expense:busy=20 polls
	claim expense:busy=20 max_delay_max_ms '<=' 500
	claim expense:busy=20+adapt=off+least=400ms mean_delay_ms '>' 3 expense:busy=20 mean_delay_ms
	claim expense:busy=20+adapt=off+least=50ms mean_delay_ms '<' 1 expense:busy=20 mean_delay_ms
	claim expense:busy=20+bound=100ms mean_delay_ms '<' 1.5 expense:busy=20+adapt=off mean_delay_ms
	claim expense:busy=20+adapt=off polls '>' 3 expense:busy=20+bound=100ms polls
	cat <<-'END'
		Adapting saves nearly all polls when work is rare, and few when it is constant. It does not beat every fixed rate:
		at the default bound each burst begins with a long wait, and polling every 50 ms costs about as much for less delay.
		With a bound well below the length of a burst, under a third of the polls give nearly the mean delay of the fastest rate.

	END
}

page() {
	cat <<-'END'
		# Elections, replicas and polling

		Made by `results/make.sh maintenance`. [The manual](../../docs/research/maintenance.md) explains the mechanisms and the figures.

	END
	elections
	replicas
	polling
}

publish page
