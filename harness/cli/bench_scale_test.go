package cli

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/dining-chaos/chaos/analysis"
)

// cost is what one command took.
type cost struct {
	seconds, cpuSeconds, peakMB float64
	stdout                      []byte
}

func costOf(b *testing.B, binary string, args ...string) cost {
	b.Helper()
	cmd, began := exec.Command(binary, args...), time.Now()
	cmd.Dir = b.TempDir()
	stdout, err := cmd.Output()
	if err != nil {
		b.Fatalf("%v: %v\n%s", args, err, stdout)
	}
	peak := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	if runtime.GOOS == "darwin" { // counts bytes, where Linux counts kB
		peak /= 1024
	}
	return cost{time.Since(began).Seconds(), (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), peak, stdout}
}

func (c cost) events(b *testing.B) float64 {
	b.Helper()
	r, err := analysis.ReadResults(bytes.NewReader(c.stdout))
	if err != nil {
		b.Fatal(err)
	}
	return float64(r.Events)
}

// BenchmarkCheck judges histories of about one and ten million events, with every check.
func BenchmarkCheck(b *testing.B) {
	binary := build(b)
	record := func(seconds int) string {
		out := b.TempDir()
		costOf(b, binary, "run", "--sim", "--seed", "1", "--duration", fmt.Sprint(seconds-4, "s"), "--out", out)
		return filepath.Join(out, "history.jsonl")
	}
	short, long := record(275), record(2750)
	for b.Loop() {
		small, large := costOf(b, binary, "check", "--json", short), costOf(b, binary, "check", "--json", long)
		b.ReportMetric(large.events(b)/1e6, "M-events")
		b.ReportMetric(large.events(b)/1e6/large.seconds, "M-events/s")
		b.ReportMetric(large.seconds/small.seconds, "large/small")
		b.ReportMetric(large.peakMB, "peak-MB")
	}
}

// BenchmarkLogFile judges logs of 100 MB and of 1 GB. Every line of them matches, and each key has two holds.
func BenchmarkLogFile(b *testing.B) {
	binary := build(b)
	write := func(size int) string {
		file, err := os.Create(filepath.Join(b.TempDir(), "app.log"))
		out := bufio.NewWriter(file)
		for i := 0; err == nil && (size > 0 || i%2 == 1); i++ {
			at, written := time.UnixMilli(1798880400000+int64(i)).UTC().Format("2006-01-02T15:04:05.000Z"), 0
			written, err = fmt.Fprintf(out, "%s host=n%d lock %s key=order-%d\n", at, i/2%5, [2]string{"acquired", "released"}[i%2], i/4)
			size -= written
		}
		if err := errors.Join(err, out.Flush(), file.Close()); err != nil {
			b.Fatal(err)
		}
		return file.Name()
	}
	check := func(path string) cost {
		const pattern = `^(?P<time>\S+) host=(?P<node>\S+) lock %s key=(?P<key>\S+)`
		return costOf(b, binary, "check", "--acquired", fmt.Sprintf(pattern, "acquired"), "--released", fmt.Sprintf(pattern, "released"), path)
	}
	short, long := write(1e8), write(1e9)
	for b.Loop() {
		small, large := check(short), check(long)
		b.ReportMetric(large.seconds, "s")
		b.ReportMetric(large.cpuSeconds, "cpu-s")
		b.ReportMetric(large.cpuSeconds/small.cpuSeconds, "large/small")
		b.ReportMetric(large.peakMB, "peak-MB")
	}
}
