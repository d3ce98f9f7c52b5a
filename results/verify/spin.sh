#!/usr/bin/env bash
# Sets chaos verify beside SPIN, and writes spin.md: CHAOS=/path/to/chaos results/verify/spin.sh MODEL.pml
# The model is of dining on a clique, and takes the macros N (diners), K (meals), C (crashes), M (mistakes) and RING (0).
# It needs spin, gcc, jq and GNU time.
model=$(realpath "${1:?name a Promela model}")
: "${CHAOS:?set it to the full path of a chaos binary}"
. "$(dirname "$0")/../lib.sh"

(cd "$SCRATCH" && spin -DN=3 -DK=2 -DC=1 -DM=1 -DRING=0 -a "$model" && gcc -O2 -DSAFETY -DMEMLIM=6000 -o pan pan.c) >&2

# measure NAME COMMAND... adds a line to the file NAME: elapsed, user and system seconds, and peak kilobytes.
measure() { (cd "$SCRATCH" && /usr/bin/time -a -o "$1" -f '%e %U %S %M' "${@:2}" >"$1.out"); }

for _ in 1 2 3; do
	measure spin ./pan -m100000 -w26
	measure chaos "$CHAOS" verify --nodes 3 --topology clique --meals 2 --crashes 1 --mistakes 1 --lower decrement --json
done
grep -q 'errors: 0' "$SCRATCH/spin.out"

# row LABEL NAME STATES prints the run whose elapsed time is the median.
row() {
	sort -n "$SCRATCH/$2" | awk -v label="$1" -v states="$3" \
		'NR == 2 { printf "| %s | %d | %.1f | %.1f | %d | %d |\n", label, states, $1, $2 + $3, $4 / 1024, $4 * 1024 / states }'
}

{
	cat <<-END
		# Beside SPIN

		Three diners on a clique, two meals each, one crash and one mistake, with \`decrement\`. SPIN searches a Promela model of the
		same algorithm for one assertion, on one core, and its time leaves out compiling. \`chaos verify\` uses every core, and its time
		includes the audit and the search for cycles. Each row is the median of three runs, taken in turn. Memory is the peak of the whole process.

		| Checker | States | Elapsed, s | CPU, s | Memory, MiB | Bytes a state |
		|---|--:|--:|--:|--:|--:|
		$(row "$(spin -V | cut -d' ' -f1-3), \`pan -m100000 -w26\`" spin "$(awk '/states, stored/ { print $1 }' "$SCRATCH/spin.out")")
		$(row "\`chaos verify\`" chaos "$(jq .states "$SCRATCH/chaos.out")")

		SPIN's memory includes a hash table of 512 MiB, which \`-w26\` asks for.

		The counts of states differ since the two do not call the same things a state:

		- The model keeps the variables of a diner that has crashed, and the messages on their way to it. \`chaos verify\` forgets both, which makes its count smaller.
		- In the real code the client's request and release are steps of their own, before Actions 1 and 6. That makes its count larger.
		- \`chaos verify\` also lets a detector trust a crashed diner again, and a channel lose a crashed diner's last messages. That too makes its count larger.

		Made by \`results/verify/spin.sh MODEL.pml\`; the model is not part of this repository. $(hardware)
	END
} >"$SCRATCH/spin.md"
mv "$SCRATCH/spin.md" spin.md
