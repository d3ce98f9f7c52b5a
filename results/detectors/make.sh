#!/usr/bin/env bash
. "$(dirname "$0")/../lib.sh"

detectors=fixed:75ms,fixed:250ms,fixed:1s,adaptive:75ms,adaptive:250ms,adaptive:1s,phi:2,phi:8

page() {
	cat <<-'END'
		# Detectors and timeouts

		A short timeout finds a crash sooner, and is fooled more often. Every mistake lets neighbours eat together.
		[The manual](../../docs/research/compare.md#columns) defines the columns.

		## A crash on a quiet network

		Detection takes about the timeout, and the crashed diner's neighbours wait that long.
		Until it has made a mistake, `adaptive` is `fixed`.

	END
	compare --sim --lower below-min --detector $detectors --nemesis crash --columns detection,recovery,max,mistakes --show range,notes
	claim fixed:1s detection_ms '>' 10 fixed:75ms detection_ms
	claim adaptive:250ms detection_ms == 1 fixed:250ms detection_ms

	cat <<-'END'
		## A minute of delay spikes, and no crash

		`fixed` repeats its mistakes for as long as spikes come. `adaptive` outgrows them, so it can start from a short
		timeout and still make far fewer. A timeout above the longest spike makes none, at the price shown above.

	END
	compare --sim --lower below-min --detector $detectors --nemesis delay --duration 60s --baseline fixed:250ms --columns mistakes,overlaps,unexplained,accuracy,p99
	claim fixed:75ms mistakes '>' 5 adaptive:75ms mistakes
	claim fixed:250ms overlaps '>' 1.5 adaptive:250ms overlaps
	claim fixed:1s mistakes_max == 0

	cat <<-'END'
		## Both

		What `adaptive` has learnt from a spike makes it slower to find a later crash of that peer: see the slowest seeds.

	END
	compare --sim --lower below-min --detector $detectors --nemesis crash+delay --duration 60s --baseline fixed:250ms --columns detection,mistakes,overlaps --show range,notes
	claim adaptive:75ms detection_max_ms '>' 1 fixed:75ms detection_max_ms
}
publish page
