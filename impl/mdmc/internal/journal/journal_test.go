package journal

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

var (
	began  = Clocks{Uptime: time.Hour, Wall: 1000 * time.Hour}
	lock   = Lock{Group: "orders", Target: "shop", Routes: 1 << 63}
	holder = Holder{
		Group: "orders", Key: "7", Client: "x", Targets: []string{"shop"}, Open: []string{"shop"}, Fence: 42, InFlight: true,
		Since: time.Second, Lapses: 31 * time.Second, Lingers: 3 * time.Second,
	}
)

func after(d time.Duration) Clocks { return Clocks{began.Uptime + d, began.Wall + d} }

// written is the memory of a process that was last alive two seconds after its start.
func written(more func(*Journal)) []byte {
	memory := make([]byte, Size(3))
	j, _ := Open(memory, began)
	j.Track(new(Slot), lock)
	j.Put(new(Slot), holder)
	j.SetFence(42)
	j.Mark(2*time.Second, true)
	more(j)
	return memory
}

func TestTheNextProcessReadsWhatWasUnderWay(t *testing.T) {
	sample, err := os.ReadFile("testdata/lock-v2")
	if err != nil {
		t.Fatal(err)
	}
	shifted := holder
	shifted.Since, shifted.Lapses, shifted.Lingers = -9*time.Second, 21*time.Second, -7*time.Second
	want := Past{Busy: true, Alive: -8 * time.Second, Fence: 42, Tracked: []Lock{lock}, Holders: []Holder{shifted}}
	for _, memory := range [][]byte{sample, written(func(*Journal) {})} {
		if _, got := Open(memory, after(10*time.Second)); !cmp.Equal(got, want) {
			t.Error(cmp.Diff(want, got))
		}
		if _, got := Open(memory, after(11*time.Second)); !got.Busy || got.Tracked != nil || got.Fence != 42 {
			t.Errorf("after a second kill, before anything was written again: %+v", got)
		}
	}
}

func TestAClockThatJumpsNeverShortensTheWait(t *testing.T) {
	for name, c := range map[string]struct {
		now  Clocks
		want time.Duration
	}{
		"the wall clock was set forward": {Clocks{after(3 * time.Second).Uptime, after(time.Hour).Wall}, -time.Second},
		"the wall clock was set back":    {Clocks{after(3 * time.Second).Uptime, 0}, 0},
		"a reboot":                       {Clocks{time.Minute, after(time.Hour).Wall}, -time.Minute},
		"another machine":                {Clocks{time.Minute, after(3 * time.Second).Wall}, -time.Second},
	} {
		if _, past := Open(written(func(*Journal) {}), c.now); past.Alive != c.want || past.Rebooted != (c.now.Uptime < began.Uptime) || past.Rebooted != (past.Tracked == nil) {
			t.Errorf("%s: got %+v, want it alive at %v", name, past, c.want)
		}
	}
}

func TestItVouchesForNoLockIfAHolderMayBeMissing(t *testing.T) {
	overflow := func(j *Journal) (s Slot) {
		j.Put(new(Slot), holder)
		j.Put(&s, holder)
		return s
	}
	for name, c := range map[string]struct {
		more    func(*Journal)
		tracked bool
	}{
		"no room":             {func(j *Journal) { overflow(j) }, false},
		"no room for a while": {func(j *Journal) { j.Free(new(overflow(j))) }, true},
		"a long entry":        {func(j *Journal) { j.Put(new(Slot), Holder{Key: strings.Repeat("k", slotSize)}) }, false},
		"a torn write":        {func(j *Journal) { j.slot(2)[5]++ }, false},
		"version 1":           {func(j *Journal) { clear(j.memory[1:]) }, false},
	} {
		if _, past := Open(written(c.more), after(time.Minute)); !past.Busy || (past.Tracked != nil) != c.tracked {
			t.Errorf("%s: %+v", name, past)
		}
	}
}
