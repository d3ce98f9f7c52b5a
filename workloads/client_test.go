package workloads

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/impl/guarded"
	"github.com/dining-chaos/chaos/impl/host"
)

const ms = time.Millisecond

var scale = Scale{Eat: 5 * ms, Think: ms, Duration: 6 * time.Second, Nodes: 5, Seed: 1}

// solo is a client whose lock grants at once, after refusing so many times.
type solo struct {
	*Client
	node     *host.Node
	events   []history.Event
	refusals int
	stuck    bool // the lock answers no release
}

func newSolo(t *testing.T, spec string, self history.Node) *solo {
	t.Helper()
	load, err := New(spec, scale)
	if err != nil {
		t.Fatal(err)
	}
	s, port := &solo{}, &guarded.Port{}
	s.node = host.NewNode(host.Config{Self: self, Incarnation: host.First, Record: func(e history.Event) { s.events = append(s.events, e) }})
	c, _ := s.node.Program().Add("client", 0)
	s.Client = NewClient(c, []*guarded.Port{port}, load, s.node.Sent)
	c.Async("answer", port.Asked, func() {
		if s.refusals--; s.refusals >= 0 {
			port.Fail()
		} else {
			port.Grant(guarded.Grant{})
		}
	})
	c.Async("release", func() bool { return port.Releasing() && !s.stuck }, port.Done)
	return s
}

func (s *solo) until(end time.Duration) *solo {
	for next := s.node.Program().Deadline(); next < end; next = s.node.Program().Deadline() {
		s.node.Step(max(next, s.c.Now()), nil)
	}
	return s
}

func (s *solo) all(kind history.Kind) []history.Event {
	return slices.DeleteFunc(slices.Clone(s.events), func(e history.Event) bool { return e.Kind != kind })
}

func TestPaces(t *testing.T) {
	const span = 100 * time.Second
	for spec, perSecond := range map[string]float64{
		"uniform": 1000. / 6, "saturated": 200, "light": 1000. / 106, "poisson:250": 50, "bursty": 1000. / 6 / 2,
	} {
		got := float64(newSolo(t, spec, 0).until(span).Meals()) / span.Seconds()
		if math.Abs(got/perSecond-1) > 0.1 {
			t.Errorf("%s: %.1f meals a second, want about %.1f", spec, got, perSecond)
		}
	}
}

func TestWakeAndSkewedSingleOutSomeDiners(t *testing.T) {
	idle, meals := 0, []time.Duration{}
	for node := range history.Node(scale.Nodes) {
		if newSolo(t, "wake", node).until(scale.Duration).events[0].T >= scale.Duration/2 {
			idle++
		}
		s := newSolo(t, "skewed", node).until(time.Second)
		meals = append(meals, s.all(history.Exit)[0].T-s.all(history.Eat)[0].T)
	}
	slices.Sort(meals)
	if idle != 2 || !slices.Equal(meals, []time.Duration{5 * ms / 4, 5 * ms / 2, 5 * ms, 10 * ms, 20 * ms}) {
		t.Errorf("%d idle diners; meals of %v", idle, meals)
	}
}

func TestAnOpenLoopKeepsItsScheduleWhenServiceLags(t *testing.T) {
	hungers := newSolo(t, "poisson:5000", 0).until(time.Second).all(history.Hungry)
	// 200 meals a second are served of the 1000 that come due.
	if last := hungers[len(hungers)-1]; time.Duration(last.Aux) > 300*ms || last.T < 990*ms {
		t.Errorf("the last request, at %v, was due at %v", last.T, time.Duration(last.Aux))
	}
}

func TestARefusedClientStaysHungryAndAsksAgain(t *testing.T) {
	s := newSolo(t, "saturated", 0)
	s.refusals = 3
	if s.until(4 * ms); len(s.events) != 2 || s.events[1].Kind != history.Eat || s.events[1].T != 3*retryAfter {
		t.Errorf("events: %+v", s.events)
	}
}

func TestAHeldMealBeginsAtOnceAndLastsUntilUnhold(t *testing.T) {
	s, told := newSolo(t, "poisson:0.01", 0), 0
	s.node.Step(ms, func() { s.Hold(func() { told++ }) })
	s.until(time.Second).node.Step(time.Second, s.Unhold)
	if eat, exit := s.all(history.Eat), s.all(history.Exit); told != 1 || eat[0].T != ms || exit[0].T != time.Second {
		t.Errorf("told %d times; events: %+v", told, s.events)
	}
}

func TestALossThatCrossesTheReleaseCountsIfItDatesFromTheMeal(t *testing.T) {
	for stopped, counts := range map[time.Duration]bool{3 * ms: true, 5 * ms: false, 6 * ms: false, guarded.Never: false} {
		s := newSolo(t, "saturated", 0)
		s.stuck = true
		s.until(7*ms).node.Step(7*ms, func() { s.port.LoseAt(stopped) })
		lost := s.all(history.Lost)
		if s.all(history.Exit)[0].T != 5*ms || (len(lost) == 1) != counts || counts && lost[0].T != stopped {
			t.Errorf("stopped at %v; events: %+v", stopped, s.events)
		}
	}
}

func TestBadLoadsAreRefused(t *testing.T) {
	for _, spec := range []string{"poisson", "poisson:0", "poisson:fast", "uniform:2", "heavy"} {
		if _, err := New(spec, scale); err == nil {
			t.Errorf("%q was accepted", spec)
		}
	}
}
