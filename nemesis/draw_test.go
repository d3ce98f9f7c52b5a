package nemesis

import (
	"slices"
	"testing"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
)

func draw(t *testing.T, spec string, c Cluster, duration time.Duration, seed uint64) []Fault {
	t.Helper()
	asked, err := Parse(spec, c)
	if err != nil {
		t.Fatal(err)
	}
	return Drawer{Asked: asked, Cluster: c, Duration: duration}.Draw(seed)
}

func TestDrawnSchedulesStartEarlyAndHealInTime(t *testing.T) {
	for _, spec := range []string{"crash", "restart", "pause", "partition", "partition:bridge", "delay", "reset", "clog", "all", "crash+crash+crash"} {
		for seed := range uint64(50) {
			duration, cluster := []time.Duration{12 * ms, time.Second, 6 * time.Second}[seed%3], square
			cluster.Lease = time.Duration(seed%2) * 2 * time.Second
			schedule := draw(t, spec, cluster, duration, seed)
			w := newWorld(cluster).inject(t, duration, seed, schedule...).until(duration + 5*time.Second)
			if schedule[0].At > duration/3 || len(w.injector.scripts) > 0 || w.disturbed() != "" || len(w.lines) == 0 {
				t.Fatalf("%s, seed %d: %+v gave\n%s", spec, seed, schedule, w.transcript())
			}
		}
	}
}

func TestUnderALeaseFaultsTakeTurnsAndOutlastIt(t *testing.T) {
	const lease = 2 * time.Second
	cluster := expiring(star, lease)
	asked, _ := Parse("all", cluster)
	for seed := range uint64(50) {
		duration := Room(asked, lease) * time.Duration(1+seed%3)
		schedule, free := draw(t, "all", cluster, duration, seed), time.Duration(0)
		if err := Check(schedule, cluster, duration); err != nil || len(schedule) < len(asked) {
			t.Fatalf("seed %d: %v in %+v", seed, err, schedule)
		}
		for _, f := range schedule {
			if f.At < free || f.kind().lasts() && f.For < lease*3/2 {
				t.Fatalf("seed %d: %+v in %+v", seed, f, schedule)
			}
			free = f.At + max(f.For, lease)
		}
	}
	if CheckRoom(asked, lease, lease) == nil || CheckRoom([]Fault{{Kind: "crash"}}, lease, lease) != nil || CheckRoom(asked, 2*lease, lease) != nil {
		t.Error("only a fault that must last needs room")
	}
}

func TestTheFirstFaultOfAKindMeetsAHolder(t *testing.T) {
	known, unknown := expiring(star, 2*time.Second), expiring(star, 0)
	for _, test := range []struct {
		spec     string
		cluster  Cluster
		scenario string
	}{
		{"reset", star, "eater"}, {"delay", star, "eater"}, {"clog:a", star, "held"}, {"pause", star, "eater"}, {"restart:server", star, "held"},
		{"pause", unknown, "expiry"}, {"partition", unknown, "expiry"}, {"restart:server", unknown, "expiry"},
		{"partition", known, "expiry"}, {"restart:server", known, "held"},
		{"pause:random", known, "random"}, {"pause:waiter", known, "waiter"}, {"reset@grant", known, "grant"}, {"reset", square, "random"},
	} {
		for seed := range uint64(10) {
			f := draw(t, test.spec, test.cluster, 6*time.Second, seed)[0]
			if got := f.scenario(test.cluster).Name; got != test.scenario || f.Kind == "partition" && f.Shape != isolate {
				t.Fatalf("%s begins with the scenario %s, want %s: %+v", test.spec, got, test.scenario, f)
			}
			if f.Restarts() && test.cluster.Expires && f.For >= usualTimeout {
				t.Fatalf("no lease would outlast %+v", f)
			}
		}
	}
}

func TestAllIsEveryKindThatCanAct(t *testing.T) {
	packets, files := star, star
	packets.Packets, files.NoNetwork = true, true
	for want, cluster := range map[string]Cluster{
		"clog+crash+delay+partition+pause+reset+restart":                 square,
		"clog+crash+delay+lose-reply+partition+pause+reset+restart":      star,
		"clog+crash+delay+lose-reply+loss+partition+pause+reset+restart": packets,
		"crash+pause+restart": files,
	} {
		if asked, _ := Parse(All, cluster); Spell(asked) != want {
			t.Errorf("got %s, want %s", Spell(asked), want)
		}
	}
}

func TestASearchDrawsEveryScenarioThatHasAnAim(t *testing.T) {
	cluster := expiring(star, time.Second)
	asked, _ := Parse("pause+crash", cluster)
	d := Drawer{Asked: asked, Cluster: cluster, Duration: 8 * time.Second, Search: &Search{
		Timeouts: []time.Duration{time.Second}, Reactions: []time.Duration{50 * ms}, Bursts: []int{1, 2}, Gap: 250 * ms, Longest: 4 * time.Second, Within: 500 * ms,
	}}
	drawn := map[string]bool{}
	for seed := range uint64(20) {
		schedule := d.Draw(seed)
		if err := Check(schedule, cluster, d.Duration); err != nil || crashes(schedule, cluster, false) > 1 || crashes(schedule, cluster, true) > 0 {
			t.Fatalf("seed %d: %v in %+v", seed, err, schedule)
		}
		for _, f := range slices.DeleteFunc(schedule, func(f Fault) bool { return f.Does(history.Permanent) }) {
			drawn[f.scenario(cluster).Name] = true
		}
	}
	for _, s := range scenarios {
		if drawn[s.Name] != (s.aims != nil) {
			t.Errorf("the scenario %s: drawn is %v", s.Name, drawn[s.Name])
		}
	}
}

func TestOneRunOfASearchOpensWithARestartUnderAnUnawareHolder(t *testing.T) {
	for _, c := range []struct {
		spec    string
		cluster Cluster
		want    int
	}{
		{"pause+restart", expiring(star, time.Second), 1},
		{"restart:server", expiring(star, time.Second), 1},
		{"restart:eater", expiring(star, time.Second), 0},
		{"restart:server@grant", expiring(star, time.Second), 0},
		{"pause", expiring(star, time.Second), 0},
		{"restart", star, 0},
	} {
		asked, err := Parse(c.spec, c.cluster)
		if err != nil {
			t.Fatal(err)
		}
		d := Drawer{Asked: asked, Cluster: c.cluster, Duration: 8 * time.Second, Search: &Search{
			Timeouts: []time.Duration{time.Second}, Reactions: []time.Duration{50 * ms}, Bursts: []int{1, 2}, Longest: 4 * time.Second, Within: 500 * ms, Recovers: true,
		}}
		got := 0
		for seed := range uint64(5) {
			schedule := d.Draw(seed)
			at := slices.IndexFunc(schedule, func(f Fault) bool { return f.When == Unaware })
			if err := Check(schedule, c.cluster, d.Duration); err != nil || at > 0 {
				t.Fatalf("%s: %v in %+v", c.spec, err, schedule)
			}
			got += at + 1
		}
		if got != c.want {
			t.Errorf("%s: %d runs open so, want %d", c.spec, got, c.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("crash:a+partition:halves:b, all")
	f.Fuzz(func(t *testing.T, spec string) {
		asked, err := Parse(spec, square)
		if err != nil || len(asked) > 100 {
			return
		}
		if schedule := draw(t, spec, square, time.Second, 1); len(schedule) < len(asked) {
			t.Errorf("%q: %d faults for %d kinds", spec, len(schedule), len(asked))
		}
	})
}
