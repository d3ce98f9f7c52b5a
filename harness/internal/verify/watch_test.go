package verify

import (
	"strings"
	"testing"
	"time"

	"github.com/dining-chaos/chaos/analysis"
)

func TestAStepThatNoChannelHoldsGivesNoProof(t *testing.T) {
	p := toyPlan(func(t *toy) {
		t.declare().Action("pass").Replace(func() {
			for range DefaultCapacity {
				t.Send(t.peer, []byte{0})
			}
			t.pass()
		})
	})
	if o := mustVerify(t, p, Bounds{}); o.Verdict != analysis.Unknown || !strings.Contains(o.Stopped, `"toy:pass" sends one peer more than the 4 messages`) {
		t.Errorf("%+v", o.Result)
	}
	if o := mustVerify(t, p, Bounds{Capacity: DefaultCapacity + 1}); o.Verdict != analysis.Pass {
		t.Errorf("with room for the step: %+v", o.Result)
	}
}

func TestAStepThatNeverReturnsIsUnknown(t *testing.T) {
	defer func(was time.Duration) { grace = was }(grace)
	grace = time.Millisecond
	p := toyPlan(func(*toy) { <-t.Context().Done() })
	o, err := Verify(t.Context(), p, Bounds{}, Options{Time: time.Millisecond})
	if err != nil || o.Verdict != analysis.Unknown || !strings.Contains(o.Stopped, "did not return") {
		t.Errorf("%+v, %v", o, err)
	}
}

func TestAPanicIsToldWithItsActionAndItsLine(t *testing.T) {
	f := mustVerify(t, toyPlan(func(t *toy) { t.declare().Action("enter").Replace(func() { panic("no") }) }), Bounds{Meals: 1}).Failure
	if f == nil || !strings.Contains(f.Reason, "panic: no, at watch_test.go:") || !strings.Contains(f.Steps[0], "n0: its client asks") {
		t.Errorf("%+v", f)
	}
}
