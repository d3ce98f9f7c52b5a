#!/usr/bin/env bash
# Makes the tables of the named experiments again, or of all: results/make.sh [NAME...]
# It builds chaos first, unless CHAOS is the full path of a binary.
set -euo pipefail
cd "$(dirname "$0")"

if (($# == 0)); then
	for script in */make.sh; do set -- "$@" "${script%/make.sh}"; done
fi
for name; do
	if [[ ! -f $name/make.sh ]]; then
		echo "there is no experiment $name; there are:" */make.sh | sed 's,/make.sh,,g' >&2
		exit 254
	fi
done

if [[ -z ${CHAOS:-} ]]; then
	built=$(mktemp -d)
	trap 'rm -rf "$built"' EXIT
	CHAOS=$built/chaos
	go build -o "$CHAOS" ../cmd/chaos
fi
export CHAOS

for name; do
	echo "== $name" >&2
	bash "$PWD/$name/make.sh"
done
