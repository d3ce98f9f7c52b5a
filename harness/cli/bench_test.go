package cli

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness"
)

// These benchmarks time the built command, since a test binary is larger and slower to start.
func build(b *testing.B) string {
	b.Helper()
	binary := filepath.Join(b.TempDir(), "chaos")
	if text, err := exec.Command("go", "build", "-o", binary, "../../cmd/chaos").CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, text)
	}
	return binary
}

// timeRun runs the command to a pass. It calls during, if set, once it has started.
func timeRun(b *testing.B, binary, flags string, during func(pid int)) (*harness.Outcome, time.Duration) {
	b.Helper()
	out := b.TempDir()
	cmd, began := exec.Command(binary, append([]string{"run", "--out", out}, strings.Fields(flags)...)...), time.Now()
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	if during != nil {
		during(cmd.Process.Pid)
	}
	failed, took := cmd.Wait(), time.Since(began)
	o, err := harness.Check(out, analysis.Options{SkipLinearizable: true})
	if err != nil {
		b.Fatal(err)
	} else if failed != nil {
		b.Fatalf("%v: %+v", failed, o.Results.Checks)
	}
	return o, took
}

func BenchmarkOverhead(b *testing.B) {
	binary := build(b)
	for b.Loop() {
		o, took := timeRun(b, binary, "", nil)
		b.ReportMetric((took - o.Results.End).Seconds(), "s-over-plan")
	}
}

// BenchmarkHandover counts only the meals at which the fork changed hands: a
// diner that nobody has asked yet eats again for free.
func BenchmarkHandover(b *testing.B) {
	binary := build(b)
	for b.Loop() {
		before := roundTrip(b)
		o, _ := timeRun(b, binary, "--nodes 2 --eat 0 --think 0 --duration 1s --patience 1s", nil)
		trip := (before + roundTrip(b)) / 2
		handovers, last := 0, history.Nobody
		for _, e := range o.History.Events {
			if e.Kind == history.Eat && e.Node != last {
				handovers, last = handovers+1, e.Node
			}
		}
		b.ReportMetric(float64(trip.Microseconds()), "µs/trip")
		b.ReportMetric(float64(o.Results.End)/float64(o.Results.Meals)/float64(trip), "trips/meal")
		b.ReportMetric(float64(o.Results.End)/float64(handovers)/float64(trip), "trips/handover")
	}
}

// echo is the far end of roundTrip.
func echo() {
	conn, err := net.Dial("tcp", os.Args[1])
	for buf := make([]byte, 32); err == nil; {
		if _, err = io.ReadFull(conn, buf); err == nil {
			_, err = conn.Write(buf)
		}
	}
}

// roundTrip is the mean time of a bare TCP ping-pong with another process.
func roundTrip(b *testing.B) time.Duration {
	b.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	defer listener.Close()
	far := exec.Command("tcp-echo", listener.Addr().String())
	if err := far.Start(); err != nil {
		b.Fatal(err)
	}
	defer func() { _ = far.Wait() }()
	conn, err := listener.Accept()
	if err != nil {
		b.Fatal(err)
	}
	defer conn.Close()
	trips, began := 0, time.Now()
	for buf := make([]byte, 32); err == nil && time.Since(began) < time.Second; trips++ {
		if _, err = conn.Write(buf); err == nil {
			_, err = io.ReadFull(conn, buf)
		}
	}
	if err != nil {
		b.Fatal(err)
	}
	return time.Since(began) / time.Duration(trips)
}

func BenchmarkRingOf200(b *testing.B) {
	if _, err := os.Stat("/proc/self/smaps_rollup"); err != nil {
		b.Skip("PSS is read from /proc")
	}
	binary := build(b)
	for b.Loop() {
		// On the busy machine it takes seconds to read them all.
		timeRun(b, binary, "--nodes 200 --workload light --nemesis crash --duration 20s", func(pid int) {
			time.Sleep(5 * time.Second)
			var total, nodes float64
			for _, p := range processes(b) {
				if p.parent != pid {
					continue
				}
				// A node that has ended reads as 0, which would flatter the mean.
				if size := proportionalSetSize(p.pid); size > 0 {
					total, nodes = total+size, nodes+1
				}
			}
			if nodes < 199 {
				b.Errorf("only %.0f nodes were there to measure", nodes)
			}
			b.ReportMetric(total/nodes/1024, "MB-PSS/node")
		})
	}
}

// proportionalSetSize is in kB.
func proportionalSetSize(pid int) (size float64) {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
	for lines := bufio.NewScanner(strings.NewReader(string(text))); lines.Scan() && size == 0; {
		_, _ = fmt.Sscanf(lines.Text(), "Pss: %f", &size)
	}
	return size
}

// BenchmarkSimulatorAgainstLive gives live meals a second over simulated ones, for one plan.
func BenchmarkSimulatorAgainstLive(b *testing.B) {
	binary := build(b)
	for b.Loop() {
		for _, topology := range []string{"clique", "ring"} {
			flags := "--latency 5ms --eat 20ms --topology " + topology + " --seed 1"
			live, _ := timeRun(b, binary, flags, nil)
			simulated, _ := timeRun(b, binary, flags+" --sim", nil)
			b.ReportMetric(live.Results.MealsPerSecond/simulated.Results.MealsPerSecond, topology+"-live/sim")
		}
	}
}

// BenchmarkSaturatedClique gives the share of the time in which the one lock was in use.
func BenchmarkSaturatedClique(b *testing.B) {
	binary := build(b)
	for b.Loop() {
		o, _ := timeRun(b, binary, "--topology clique --workload saturated --eat 20ms", nil)
		b.ReportMetric(o.Results.MealsPerSecond/50, "of-limit")
	}
}

// BenchmarkAgainstServices gives dining's figures over each service's, on a saturated clique of 5.
func BenchmarkAgainstServices(b *testing.B) {
	binary := build(b)
	measure := func(system string) *analysis.Results {
		needsService(b, system)
		// A lock that polls is unfair, and may leave a diner waiting at the end.
		o, _ := timeRun(b, binary, "--topology clique --workload saturated --eat 1ms --duration 1s --patience 2s --skip-check starvation --system "+system, nil)
		return o.Results
	}
	for b.Loop() {
		dining := measure("dining")
		for _, system := range []string{"etcd", "redis", "postgres"} {
			theirs := measure(system)
			b.ReportMetric(dining.MealsPerSecond/theirs.MealsPerSecond, "meals-over-"+system)
			b.ReportMetric(float64(dining.Wait.P99)/float64(theirs.Wait.P99), "p99-over-"+system)
			b.ReportMetric(float64(dining.Wait.Max)/float64(theirs.Wait.Max), "max-over-"+system)
		}
	}
}

// BenchmarkNamespacesOf50 gives an upper bound on the time to start, since it includes stopping the nodes and judging.
func BenchmarkNamespacesOf50(b *testing.B) {
	binary := build(b)
	for b.Loop() {
		o, took := timeRun(b, binary, "--network packets --nodes 50 --eat 20ms --think 100ms --duration 100ms --patience 2s", nil)
		b.ReportMetric((took - o.Results.End).Seconds(), "s-over-plan")
	}
}
