#!/usr/bin/env bash
# It needs etcd, Redis and PostgreSQL, and builds Toxiproxy unless TOXIPROXY names its server.
. "$(dirname "$0")/../lib.sh"

if [[ -z ${TOXIPROXY:-} ]]; then
	GOBIN=$SCRATCH go install github.com/Shopify/toxiproxy/v2/cmd/server@v2.11.0
	export TOXIPROXY=$SCRATCH/server
fi

bench() { go test -C ../.. -run '^$' -timeout 1h "$@" | tee -a "$SCRATCH/bench.txt" >&2; }
bench ./nemesis/proxy -bench . -count 3
bench ./harness/internal/packets -bench . -benchtime 1x -count 3
bench ./harness/internal/intercept -bench . -benchtime 30x -count 3
bench ./harness -bench Simulator -cpu 1 -count 3
bench ./analysis/report -bench Report/million/report -benchtime 1x
bench ./harness/cli -bench 'Handover|Services|Namespaces' -benchtime 1x -count 3
bench ./harness/cli -bench 'Overhead|RingOf200|AgainstLive|Clique|Check|LogFile' -benchtime 1x

# go test exits with 0 when only a later repeat fails.
! grep -e '--- FAIL' "$SCRATCH/bench.txt" >&2 || exit 1

# of BENCHMARK UNIT prints the median of the repeats, and their range if they differ.
of() {
	awk -v name="^Benchmark$1(-[0-9]+)?\$" -v unit="$2" '$1 ~ name { for (i = 3; i < NF; i++) if ($(i + 1) == unit) print $i }' "$SCRATCH/bench.txt" |
		sort -g | awk -v what="$*" '
		function short(x) { return sprintf(x >= 100 ? "%.0f" : x >= 10 ? "%.1f" : x >= 0.1 ? "%.2f" : "%.3f", x) }
		{ all[NR] = short($1) }
		END {
			if (!NR) { print "no figure " what > "/dev/stderr"; printf "MISSING"; exit }
			printf "%s", all[int((NR + 1) / 2)]
			if (all[1] != all[NR]) printf " (%s–%s)", all[1], all[NR]
		}'
}

# command_row ARGS... runs chaos in the scratch folder, and prints what that cost.
command_row() {
	(cd "$SCRATCH" && /usr/bin/time -o cost -f '%e %M' "$CHAOS" "$@" >&2)
	awk -v args="$*" '{ printf "| `chaos %s` | %.2f | %.0f |\n", args, $1, $2 / 1024 }' "$SCRATCH/cost"
}

page() {
	cat <<-END
		# The speed of the harness

		A figure with a range is the median of three repeats, and any other is from one run. Each ratio comes from one run.
		[The manual](../../docs/reference/performance.md) says how to read them.

		## The fault proxy

		| What | Measured | Aim |
		|---|--:|--:|
		| round trip with no fault, over Toxiproxy 2.11's | $(of RoundTrip chaos/toxiproxy) | at most 1 |
		| bulk rate, over Toxiproxy's | $(of Bulk chaos/toxiproxy) | at least 1.5 |
		| bulk rate under a delay of 100 ms, in MB a second | $(of DelayedBulk chaos-MB/s) | |
		| median error of a 10 ms delay, over Toxiproxy's | $(of DelayError chaos/toxiproxy) | at most 0.5 |
		| that error, in µs | $(of DelayError chaos-µs) | |

		## Packets

		Under [\`--network packets\`](../../docs/testing/clusters.md), beside the proxy in the same run.

		| What | Measured | Aim |
		|---|--:|--:|
		| round trip, over the proxy's | $(of BesideTheProxy trip/proxy) | at most 2 |
		| that round trip, in µs | $(of BesideTheProxy µs) | |
		| bulk rate, over the proxy's | $(of BesideTheProxy bulk/proxy) | at least 0.33 |
		| that rate, in MB a second | $(of BesideTheProxy MB/s) | |
		| seconds to start 50 nodes in their namespaces, stop them, and judge the run | $(of NamespacesOf50 s-over-plan) | under 2 |

		## Clocks

		What \`time.Now\` costs a Go program, over what it costs outside the harness. Each repeat is the best of 30 batches.

		| The program | Measured | Aim |
		|---|--:|--:|
		| may be hit by a [\`skew\`](../../docs/reference/faults.md#clocks), and has not been | $(of ReadTheClock untouched/outside) | 1 |
		| has its clock moved | $(of ReadTheClock moved/outside) | |
		| after the heal | $(of ReadTheClock healed/outside) | 1 |

		## Live runs

		| What | Measured | Aim |
		|---|--:|--:|
		| a meal of two diners that neither eat nor think, in bare TCP round trips | $(of Handover trips/meal) | at most 4 |
		| the same, counting only the meals at which the fork changed hands | $(of Handover trips/handover) | |
		| share of the time that a saturated clique of 5 eats, at \`--eat 20ms\` | $(of SaturatedClique of-limit) | at least 0.9 |
		| seconds that a default run takes beyond its plan | $(of Overhead s-over-plan) | under 0.5 |
		| MB a node (PSS), in a passing ring of 200 with a crash | $(of RingOf200 MB-PSS/node) | under 10 |
		| meals a second live over simulated, at \`--latency 5ms --eat 20ms\`: clique | $(of SimulatorAgainstLive clique-live/sim) | 0.9 to 1.1 |
		| the same on a ring | $(of SimulatorAgainstLive ring-live/sim) | 0.9 to 1.1 |

		\`dining\` over each lock service, on a saturated clique of 5 at \`--eat 1ms\`. The aim is more meals and a shorter wait.

		| Service | Meals a second | Wait p99 | Longest wait |
		|---|--:|--:|--:|
	END
	for service in etcd redis postgres; do
		echo "| \`$service\` | $(of AgainstServices "meals-over-$service") | $(of AgainstServices "p99-over-$service") | $(of AgainstServices "max-over-$service") |"
	done
	cat <<-END

		## Judging and drawing

		| What | Measured | Aim |
		|---|--:|--:|
		| \`chaos check\` on 10 million events: millions of events a second | $(of Check M-events/s) | at least 1 |
		| its time, over that for 1 million | $(of Check large/small) | at most 12 |
		| its peak memory, in MB | $(of Check peak-MB) | under 1,000 |
		| MB in the report of a million events | $(of Report/million-events/report MB) | under 5 |

		## Logs

		\`chaos check\` on a [log](../../docs/testing/logs.md) of 1 GB, whose 15 million lines all match, with two holds on each key.

		| What | Measured | Aim |
		|---|--:|--:|
		| seconds | $(of LogFile s) | under 60 |
		| seconds of processor time | $(of LogFile cpu-s) | |
		| that time, over that for 100 MB | $(of LogFile large/small) | about 10 |
		| peak memory, in MB | $(of LogFile peak-MB) | under 1,000 |

		## Simulating

		| The default plan, judged, on one core | Times real time | Aim |
		|---|--:|--:|
		| with every check | $(of Simulator/porcupine=true x-real-time) | at least 200 |
		| without Porcupine, as \`explore\` runs it | $(of Simulator/porcupine=false x-real-time) | at least 200 |

		## Commands

		| Command | Seconds | Peak MiB |
		|---|--:|--:|
	END
	command_row list
	command_row new python lock
	command_row run --sim --seed 1 --out run
	command_row check run
	command_row report run
	command_row compare --sim --seeds 20 --out comparison
	command_row table comparison
	command_row verify --nodes 3 --meals 2 --crashes 1
	command_row explore --runs 2000 --seed 1
	echo
	echo "Made by \`results/make.sh speed\`. $(hardware)"
}

checked_page() { page | awk '/MISSING/ { missing = 1 } { print } END { exit missing }'; }
publish checked_page
