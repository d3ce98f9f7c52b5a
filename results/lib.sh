# shellcheck shell=bash
# What the experiments share. Source it from results/NAME/make.sh:
#
#   . "$(dirname "$0")/../lib.sh"
#   page() { echo "# Title"; compare --sim --lower decrement,below-min; }
#   publish page
set -euo pipefail
: "${CHAOS:?run this through results/make.sh, which builds the binary}"
cd "$(dirname "$0")"
SCRATCH=$(mktemp -d)
hogs=()
trap 'stop_hogs; rm -rf "$SCRATCH"' EXIT

# start_hogs keeps every core busy until stop_hogs.
start_hogs() {
	for _ in $(seq "$(getconf _NPROCESSORS_ONLN)"); do
		yes >/dev/null &
		hogs+=($!)
	done
}

stop_hogs() {
	if ((${#hogs[@]})); then kill "${hogs[@]}"; fi
	hogs=()
}

# compare FLAGS... prints the table of `chaos compare` in Markdown, with its
# legend, hardware and command. A verdict other than pass stops the experiment,
# unless EXITS lists its exit code: EXITS="0 1" compare ...
compare() {
	local code=0
	LAST=$(mktemp -d "$SCRATCH/compare.XXXXXX")
	"$CHAOS" compare --out "$LAST" --format markdown "$@" || code=$?
	if [[ " ${EXITS:-0} " != *" $code "* ]]; then
		echo "chaos compare $* exited with $code" >&2
		return 1
	fi
	echo
}

# figure ROW FIELD prints a number of the last comparison: the field of its CSV,
# in the row that starts with ROW, as in `figure decrement,wake wait_max_ms`.
figure() {
	{ "$CHAOS" table "$LAST" --format csv --pivot none 2>/dev/null || true; } | awk -F, -v row="$1," -v field="$2" '
		NR == 1 { for (i = 1; i <= NF; i++) if ($i == field) at = i }
		at && index($0, row) == 1 && $at != "" { print $at; found = 1; exit }
		END { if (!found) { print "no figure " field " in row " row > "/dev/stderr"; exit 1 } }'
}

# claim ROW FIELD OP FACTOR [ROW FIELD] stops the experiment unless a figure
# bears out the text: `claim a x '>' 10 b x` says that a's is over 10 times b's.
claim() {
	local left right=1
	left=$(figure "$1" "$2")
	if (($# > 4)); then right=$(figure "$5" "$6"); fi
	if ! awk "BEGIN { inf = 1e300; exit !($left $3 $4 * $right) }"; then
		echo "the figures no longer bear out the text: $* ($left against $right)" >&2
		return 1
	fi
}

# chart NAME FILE TEXT keeps a chart of the last comparison as FILE.svg, and prints it in Markdown.
chart() {
	cp "$LAST/charts/$1.svg" "$SCRATCH/$2.chart"
	printf '![%s](%s.svg)\n\n' "$3" "$2"
}

# hardware prints a line for tables that do not come from compare.
hardware() {
	local model
	model=$(sysctl -n machdep.cpu.brand_string 2>/dev/null || awk -F': ' '/^model name/ { print $2; exit }' /proc/cpuinfo)
	echo "Hardware: $(getconf _NPROCESSORS_ONLN) cores × ${model:-an unnamed processor}, $(uname -sm)."
}

# publish FUNCTION makes what the function prints the experiment's README.md, with its charts.
# If the function fails, the old ones stay.
publish() {
	"$@" >"$SCRATCH/README.md"
	mv "$SCRATCH/README.md" README.md
	for file in "$SCRATCH"/*.chart; do
		if [[ -e $file ]]; then mv "$file" "$(basename "$file" .chart).svg"; fi
	done
}

# to_manual START copies the row of README.md that starts so over its old copy in the manual's page on performance.
to_manual() {
	local manual=../../docs/reference/performance.md
	awk -v start="$1" 'index($0, start) == 1 { if (NR == FNR) row = $0; else $0 = row } NR != FNR' README.md $manual >"$SCRATCH/manual"
	cp "$SCRATCH/manual" $manual
}
