package clock

import (
	"testing"
	"time"
)

func TestAlarmNeverRingsEarly(t *testing.T) {
	alarm, err := NewAlarm()
	if err != nil {
		t.Fatal(err)
	}
	for _, wait := range []time.Duration{-time.Hour, 0, 3 * time.Millisecond} {
		at := Now() + wait
		alarm.Set(Now() + time.Hour)
		alarm.Set(at)
		if !alarm.Wait() || Now() < at {
			t.Errorf("an alarm set %v ahead was closed or rang early", wait)
		}
	}
	alarm.Close()
	if alarm.Wait() {
		t.Error("a closed alarm rang")
	}
}
