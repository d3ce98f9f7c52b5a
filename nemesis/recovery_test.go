package nemesis

import (
	"strings"
	"testing"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
)

// finished plays a run that stops early, and says when its load stopped.
func (w *world) finished(t *testing.T, faults ...Fault) (at time.Duration, allHadTurns bool) {
	t.Helper()
	w.inject(t, time.Hour, 1, faults...)
	w.injector.schedule.StopsEarly = true
	w.injector.Finish(2*time.Hour, func(had bool) { at, allHadTurns = w.now, had })
	w.until(3 * time.Hour)
	return at, allHadTurns
}

var pausesInTurn = []Fault{
	{Kind: "pause", Target: "a", For: 10 * ms, AfterRecovery: true},
	{Kind: "pause", Target: "c", At: 20 * ms, For: 10 * ms, AfterRecovery: true},
}

func TestARunEndsOnceTheLockHasRecoveredFromItsLastFault(t *testing.T) {
	w := newWorld(star)
	if at, had := w.finished(t, pausesInTurn...); !had || at > 3*time.Second || !strings.Contains(w.transcript(), "pause of c") {
		t.Errorf("%v, %v:\n%s", at, had, w.transcript())
	}
}

func TestNoFaultFollowsOneFromWhichTheLockDidNotRecover(t *testing.T) {
	w := newWorld(star)
	w.starved = "b"
	at, had := w.finished(t, pausesInTurn...)
	if text := w.transcript(); had || at < 20*time.Second || at > 22*time.Second || strings.Contains(text, "pause of c") || !strings.Contains(text, "skipped") {
		t.Errorf("%v, %v:\n%s", at, had, text)
	}
}

func TestADrawnCutPartsEndsThatTalk(t *testing.T) {
	cluster := star
	cluster.Links = append([]history.Edge{{0, 1}, {0, 2}, {1, 2}}, star.Links...)
	for seed := range uint64(20) {
		for _, shape := range []string{"edge", "bridge", "halves"} {
			w := newWorld(cluster)
			w.sent[direction{0, 3}], w.sent[direction{1, 3}], w.sent[direction{2, 3}] = 1, 1, 1
			w.inject(t, time.Second, seed, Fault{Kind: "partition", Shape: shape, Target: AnyServer, For: 10 * ms, Optional: true},
				Fault{Kind: "partition", Shape: shape, At: 20 * ms, For: 10 * ms, Optional: true})
			for _, at := range []time.Duration{5 * ms, 25 * ms} {
				if cut := w.until(at).disturbed(); !strings.Contains(cut, "s") {
					t.Errorf("seed %d: %s cut only %s", seed, shape, cut)
				}
			}
		}
	}
}

func TestOnlyAnExitSoonAfterAFaultIsFollowedByAStart(t *testing.T) {
	w := newWorld(star).start(t, Fault{Kind: "pause", Target: "a", At: time.Second, For: time.Second})
	for _, c := range []struct {
		at   time.Duration
		want bool
	}{{500 * ms, false}, {1500 * ms, true}, {3 * time.Second, true}, {5 * time.Second, false}} {
		w.At(c.at, func() {
			if got := w.injector.MayExplainAnExit(0); got != c.want || w.injector.MayExplainAnExit(1) {
				t.Errorf("%+v: got %v", c, got)
			}
		})
	}
	w.At(3*time.Second, func() {
		w.injector.Supervise(0)
		w.injector.Died(0)
	})
	if text := w.until(time.Hour).transcript(); !strings.Contains(text, "3500 start a") || w.injector.Down(0) {
		t.Error(text)
	}
}

func TestAFaultOfAServerOrOfALinkMayExplainAnyExit(t *testing.T) {
	for _, f := range []Fault{{Kind: "pause", Target: "s", For: time.Second}, {Kind: "partition", Target: "a", For: time.Second}} {
		if w := newWorld(star).start(t, f).until(500 * ms); !w.injector.MayExplainAnExit(1) {
			t.Errorf("%+v", f)
		}
	}
}
